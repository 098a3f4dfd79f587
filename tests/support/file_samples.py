"""Small, valid files of each kind that a project or a runner saves, for the fuzzer to damage."""

import json

_TSCONFIG = """{
  // the paths
  "extends": ["../../tsconfig.json", "@shop/b/tsconfig"],
  "compilerOptions": {"baseUrl": ".", "paths": {"~/*": ["../b/src/*", "${configDir}/x"]}, "types": ["@shop/b"],},
  "include": ["src", "../c/*.ts"], /* and */ "references": [{"path": "../b"}]
}
"""
_PACKAGE_A = {
    "name": "@shop/a",
    "bin": {"a": "a.js"},
    "scripts": {"test": "vitest run && node ../b/x.js", "lint": "eslint ."},
    "dependencies": {"@shop/b": "workspace:*", "c": "file:../c", "d": "npm:@shop/b@1"},
}

#: For each language: the files of a workspace, and some checks to run in it.
WORKSPACES = [
    (
        {
            "package.json": json.dumps({"workspaces": ["p/*", "!p/x"], "devDependencies": {"eslint-a": "file:p/c"}}),
            "pnpm-workspace.yaml": "packages:\n  - 'p/**' # all\n  - &a \"!**/test\"\ncatalog: {a: *a}\n",
            "tsconfig.json": '{"compilerOptions": {"rootDirs": ["p"]}}',
            "p/a/package.json": json.dumps(_PACKAGE_A),
            "p/a/tsconfig.json": _TSCONFIG,
            "p/a/src/a.test.ts": "import b from '@shop/b'; require('~/c'); join(__dirname, '..', '..', 'c');\n",
            "p/a/vitest.config.ts": "export default {alias: {c: '../c/index.js'}};\n",
            "p/b/package.json": '{"name": "@shop/b", "exports": {".": "./src/b.ts"}}',
            "p/b/tsconfig.json": "{}",
            "p/c/package.json": '{"name": "c", "scripts": {"test": "jest"}}',
        },
        ["pnpm --filter @shop/a... test", "cd p/a && npx tsc", "npm test -w p/c", "cd p/a && npx eslint ."],
    ),
    (
        {
            "Cargo.toml": '[workspace]\nmembers = ["c/*"]\nexclude = ["c/x"]\ndefault-members = ["c/a"]\n'
            '[workspace.dependencies]\nb = { path = "c/b" }\n[patch.crates-io]\nz = { path = "c/b" }\n',
            "c/a/Cargo.toml": "[package]\nname = \"a\"\n[target.'cfg(unix)'.dependencies]\nb.workspace = true\n",
            "c/a/src/lib.rs": 'mod x;\n#[path = "../../b/y.rs"] mod y;\ninclude_str!("../../b/data.txt");\n',
            "c/b/Cargo.toml": '[package]\nname = "b"\n[dev-dependencies]\na = { path = "../a" }\n',
        },
        ["cargo test", "cargo test -p b", "cargo clippy --workspace --exclude a"],
    ),
    (
        {
            "go.mod": 'module x.io/shop // ours\n\nreplace (\n\tx.io/lib v1.0.0 => "./lib"\n)\n',
            "go.work": "use (\n\t.\n\t./lib\n)\n",
            "a/a.go": 'package a\n\nimport (\n\tb "x.io/shop/b"\n\t"x.io/lib"\n)\n\n//go:embed data/*\n',
            "b/b_test.go": 'package b\n\nvar path = filepath.Join("..", "a", "x")\n',
            "lib/go.mod": "module x.io/lib\n",
            "lib/lib.go": "package lib\n",
        },
        ["go test ./a", "go vet ./...", "go test x.io/shop/b"],
    ),
    (
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["l/*"]\nexclude = ["l/x"]\n'
            '[tool.pytest.ini_options]\ntestpaths = ["l/a"]\npythonpath = ["l/b"]\naddopts = "-p b"\n',
            "l/a/pyproject.toml": '[project]\nname = "a"\ndependencies = ["b[x]>=1"]\n[dependency-groups]\nd = ["b"]\n',
            "l/a/test_a.py": "import b.c\nfrom ..b import (c,\n d)\nPath(__file__).parents[2] / 'b' / 'x'\n",
            "l/b/pyproject.toml": '[project]\nname = "b"\n',
            "l/b/b/__init__.py": "import_module('a.x')\n",
        },
        ["pytest", "pytest l/a", "cd l/b && mypy ."],
    ),
]

_PACKAGE_SCRIPTS = {"pretest": "tsc -p .", "test": "run-s lint 'unit:*' -- -u", "lint": "eslint .", "unit:a": "jest"}

#: Each: a file's name, its text, and a call of a task in it.
TASK_FILES = [
    (
        "Makefile",
        "PY ?= python3\nARGS := -q $(EXTRA)\nifeq ($(CI),1)\nARGS += -x\nendif\n-include other.mk\n"
        "define RUN\n$(PY) -m $(1)\nendef\n.PHONY: test\ntest: lint | out\n\t@$(PY) -m pytest \\\n\t  ${ARGS} $@\n"
        "lint out:\n\t-ruff check $(subst a,b,$(wildcard *.py)); $(MAKE) -C . out\n",
        "make test CI=1",
    ),
    (
        "justfile",
        'set shell := ["bash", "-cu"]\nexport A := "x" + `pwd`\nalias t := test\n[private]\n'
        "test flag='-q' *rest: lint (other \"a\") && lint\n    @pytest {{flag}} {{ rest }}\n"
        "lint:\n    ruff check\nscript:\n    #!/bin/bash\n    ls\nother x:\n    -echo {{x}}\n",
        "just t -x",
    ),
    (
        "mise.toml",
        '[env]\nA = "1"\n[tasks]\nlint = "ruff check"\n[tasks.test]\nalias = "t"\ndepends = ["lint", "u:a"]\n'
        'dir = "{{config_root}}"\nrun = ["pytest -q", "tsc"]\n[tasks."u:a"]\nrun = "mypy ."\n',
        "mise run test",
    ),
    ("package.json", json.dumps({"scripts": _PACKAGE_SCRIPTS}), "npm test"),
    ("test.sh", '#!/bin/bash\nset -euo pipefail\ncd "$(dirname "$0")"\nruff check && pytest "$@"\n', "./test.sh -q"),
]

_JEST_TEST = {"title": "adds", "status": "failed", "ancestorTitles": ["sum"], "failureMessages": ["Error: 1\n at"]}
_PYTEST_TEST = {"nodeid": "test_a.py::test_a[1]", "outcome": "failed", "call": {"crash": {"message": "assert 0"}}}
_GO_EVENTS = [
    {"Action": "output", "Package": "a", "Test": "TestA", "Output": "a_test.go:3: no"},
    {"Action": "fail", "Package": "a", "Test": "TestA"},
    {"Action": "pass", "Package": "a", "Test": "TestB"},
]

#: Each report has one test that failed.
REPORTS = {
    "junit.xml": '<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n<testsuite name="s">\n'
    '<testcase classname="test_a.TestA" name="test_a"><failure message="a &lt; é"><![CDATA[x]]></failure></testcase>\n'
    '<testcase classname="test_a" name="test_b"><skipped/></testcase>\n<testcase name="test_c"/>\n'
    "</testsuite>\n</testsuites>\n",
    "jest.json": json.dumps({"testResults": [{"name": "a.test.js", "assertionResults": [_JEST_TEST]}]}),
    "pytest.json": json.dumps({"tests": [_PYTEST_TEST]}),
    "go.jsonl": "".join(json.dumps(event) + "\n" for event in _GO_EVENTS),
}
