"""The runners that are read from a project's files are those that its task runner starts."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from stillgreen.core.settings import Patterns
from stillgreen.shell import plan
from stillgreen.taskfiles import definition_of

RUNNERS = ("pytest", "ruff", "mypy", "jest", "eslint")
#: Stands in for each runner, and notes how it was called.
STUB = '#!/bin/sh\necho "$(basename "$PWD"): $(basename "$0") $*" >> "$HOME/calls"\n'


def scripts(**named):
    return {"package.json": json.dumps({"scripts": {name.replace("_", ":"): text for name, text in named.items()}})}


def makefile(text):
    return {"Makefile": text}


PACKAGE = scripts(pretest="eslint .", test="jest", posttest="mypy", ci="npm run lint && npm test", lint="ruff check")
JUSTFILE = """
set shell := ["bash", "-cu"]
flags := "-q"
alias t := test

# Everything.
ci: lint (test "-x") && types

lint:
    @ruff check

[private]
types:
    #!/usr/bin/env bash
    set -e
    mypy

test *args='tests':
    pytest {{flags}} \\
        {{ args }}
"""
MISE = """
[tasks]
lint = "ruff check"

[tasks.test]
description = "Run the tests"
run = ["mypy", "pytest -q"]
dir = "sub"

[tasks.ci]
depends = ["lint"]
run = "jest"
"""
FOLLOWED = [
    (makefile("ci: lint test lint\nlint:\n\t@ruff check .\ntest:\n\tpytest\n"), "make ci", "ruff check .; pytest"),
    (makefile(".PHONY: a\na:\n\tmypy\nb:\n\tpytest\n"), "make", "mypy"),
    (makefile(".DEFAULT_GOAL := b\na:\n\tmypy\nb: ; pytest # -k x\n"), "make", "pytest"),
    (makefile("A ?= -q\nB := $(A)\nA += -x\ntest:\n\tpytest $(B) ${A}\n"), "make test", "pytest -q -q -x"),
    (makefile("ARGS = -q\ntest:\n\tpytest $(ARGS)\n"), "make test ARGS='-k x'", "pytest -k x"),
    (makefile("ARGS = -q\ntest:\n\tpytest $(ARGS)\n"), "ARGS='-k x' make test", "pytest -q"),
    (makefile("ARGS ?= -q\ntest:\n\tpytest $(ARGS)\n"), "ARGS='-k x' make test", "pytest -k x"),
    (makefile("smoke: A = -k $@\nsmoke: test\ntest:\n\tpytest $(A)\n"), "make smoke", "pytest -k test"),
    (makefile("t:\nifeq ($(N),1)\n\tmypy\nelse ifdef N\n\tjest\nelse\n\tpytest\nendif\n"), "make t N=2", "jest"),
    (makefile("test:\n\tpytest \\\n\t  -k x\n\n# a note\n\tmypy\n"), "make -j test", "pytest -k x; mypy"),
    (makefile("test:\n\tpytest\ntest:\n\tmypy\n"), "make test", "mypy"),
    (makefile("test:\n\t-mypy\n\tpytest\n"), "make test", "mypy; pytest"),
    (makefile("test::\n\tpytest\ntest::\n\tmypy\n"), "make test", "pytest; mypy"),
    (makefile("test:\n\tcd sub\n\tpytest\n"), "make test", "pytest"),
    (makefile(".ONESHELL:\ntest:\n\tcd sub\n\tpytest\n"), "make test", "sub: pytest"),
    (makefile("define X\na:\nendef\ninclude x.mk\n") | {"x.mk": "a:\n\tmypy\n"}, "make", "mypy"),
    (makefile("ci:\n\t$(MAKE) -C sub test\n") | {"sub/Makefile": "test:\n\tpytest\n"}, "make ci", "sub: pytest"),
    ({"ci.mk": "all:\n\t./gate -q\n", "gate": '#!/bin/sh\npytest "$@"\n'}, "make -s -f ci.mk", "pytest -q"),
    (PACKAGE, "npm run ci", "ruff check; eslint .; jest; mypy"),
    (PACKAGE, "cd sub && npm t -- -t 'a b'", "eslint .; jest -t a b; mypy"),
    (PACKAGE | {".npmrc": "ignore-scripts=true"}, "npm test", "jest"),
    (PACKAGE, "yarn lint src", "ruff check src"),
    (PACKAGE, "pnpm run lint", "ruff check"),
    (PACKAGE, "bun run lint", "ruff check"),
    (scripts(ci="run-s t:*", t_a="jest", t_b="mypy", t_b_c="ruff"), "yarn ci", "jest; mypy"),
    ({"justfile": JUSTFILE}, "just", "ruff check; pytest -q -x; mypy"),
    ({"justfile": JUSTFILE}, "just lint t", "ruff check; pytest -q tests"),
    ({"justfile": JUSTFILE}, "cd sub && just flags=-v test -k x", "pytest -v -k x"),
    ({"mise.toml": MISE}, "mise run ci", "ruff check; jest"),
    ({"mise.toml": MISE}, "mise run test -- -k x", "sub: mypy; sub: pytest -q -k x"),
    (
        {"mise.toml": MISE, "mise-tasks/test/all": '#!/bin/sh\n#MISE depends=["lint"]\npytest "$@"\n'},
        "mise run test:all -x",
        "ruff check; pytest -x",
    ),
    ({"sub/gate": '#!/bin/sh -e\ncd "$(dirname "$0")/.."\nmypy\npytest\n'}, "cd sub; ./gate", "mypy; pytest"),
]


def write(files):
    root = Path("app").resolve()
    (root / "sub").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (root / name).chmod(0o755)
    return root


def runners_read(command, root):
    steps = [step for step in plan(command, str(root), Patterns(), definition_of).checks if step.name in RUNNERS]
    return listed(f"{Path(step.directory).name}: {' '.join(step.words)}" for step in steps)


def listed(calls):
    return "; ".join(call.strip().removeprefix("app: ") for call in calls)


@pytest.mark.parametrize(("files", "command", "expected"), FOLLOWED)
def test_a_task_s_runners_are_read_from_its_definition(files, command, expected, home):
    root = write(files)
    assert runners_read(command, root) == expected

    # Where the task runner is installed, it has the last word.
    program = next((name for name in ("make", "pnpm", "npm", "yarn", "bun", "just", "mise") if name in command), "sh")
    if shutil.which(program) and "run-s" not in str(files):
        for runner in RUNNERS:
            (home / runner).write_text(STUB)
            (home / runner).chmod(0o755)
        offline = {"MISE_OFFLINE": "1", "MISE_TRUSTED_CONFIG_PATHS": str(root), "NO_UPDATE_NOTIFIER": "1"}
        environment = os.environ | offline | {"PATH": f"{home}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-c", command], cwd=root, env=environment, check=True, capture_output=True)
        assert listed((home / "calls").read_text().splitlines()) == expected


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (makefile("test:\n\tpytest\n"), "make -t test"),
        (makefile("test:\n\tpytest\n"), "MAKEFLAGS=n make test"),
        (makefile("test:\n\tpytest\n"), "docker run -v $PWD:/app image make test"),
        (makefile("test:\n\tif [ -d x ]; then pytest; fi\n"), "make test"),
        (makefile("test:\n\t[ -f x ] && exit 0; pytest\n"), "make test"),
        (makefile("test:\nifeq ($(shell uname),Linux)\n\tpytest\nendif\n"), "make test"),
        (makefile("test:\n\tpytest\n$(eval test: ; true)\n"), "make test"),
        (makefile("include missing.mk\ntest:\n\tpytest\n"), "make test"),
        (makefile("include Makefile\ntest:\n\tpytest\n"), "make test"),
        (makefile("A = $(A)$(A)\ntest:\n\tpytest $(A)\n"), "make test"),
        (makefile("test:\n\t$(MAKE) test; $(MAKE) test; $(MAKE) test\n"), "make test"),
        (makefile("test: .done\n.done: Makefile\n\tpytest\n\ttouch $@\n") | {".done": ""}, "make test"),
        (makefile("test:\n\tpytest\n" + "#" * 300_000), "make test"),
        ({"Makefile": b"test:\n\tpytest \xff\xfe\n"}, "make test"),
        (PACKAGE, "npm test -w web"),
        (PACKAGE, "npm test --watch"),
        (PACKAGE, "pnpm -r test"),
        (PACKAGE, "yarn workspace web test"),
        (PACKAGE, "bun test"),
        (PACKAGE, "npm ci"),
        ({"package.json": "[]"}, "npm test"),
        ({"package.json": '{"scripts": {"test": "jest",}}'}, "npm test"),
        ({"justfile": "import 'x.just'\ntest:\n  pytest\n"}, "just test"),
        ({"justfile": "[no-cd]\ntest:\n  pytest\n"}, "just test"),
        ({"justfile": "test:\n  #!/usr/bin/env python\n  pytest\n"}, "just test"),
        ({"mise.toml": "[tasks.test]\nrun = 'pytest'\nsources = ['a']\n"}, "mise run test"),
        ({"mise.toml": "tasks = 3"}, "mise run test"),
        ({"mise.toml": MISE}, "mise run"),
        ({"gate": '#!/bin/sh\ncase "$1" in a) pytest;; esac\n'}, "./gate"),
        ({"gate": "#!/bin/sh\ncheck() { pytest; }\n"}, "./gate"),
        ({"gate": "#!/usr/bin/env python\npytest\n"}, "./gate"),
        ({"gradlew": "#!/bin/sh\npytest\n"}, "./gradlew test"),
    ],
)
def test_a_definition_that_is_not_sure_is_set_aside(files, command):
    assert runners_read(command, write(files)) == ""


@pytest.mark.parametrize(
    ("script", "command", "is_whole"),
    [
        ("jest", "npm test", True),
        ("jest --config config/jest.js", "npm test", True),
        ("mocha 'test/**/*.js'", "npm test -- --reporter dot", True),
        ("mypy shop", "npm test", True),
        ("jest --testPathPattern unit", "npm test", False),
        ("pytest -c smoke.ini", "npm test", False),
        ("pytest tests/cart", "npm test", False),
        ("mocha 'test/cart/*.js'", "npm test", False),
        ("mypy", "npm test -- shop", False),
        ("pytest", "PYTEST_ADDOPTS='-c x.ini' npm test", False),
    ],
)
def test_a_definition_may_say_where_the_code_is_and_stay_whole(script, command, is_whole):
    (step,) = plan(command, str(write(scripts(test=script))), Patterns(), definition_of).checks
    assert step.checks[0].scope.partial != is_whole


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(encoding):
    text = json.dumps({"scripts": {"test": "jest -t é"}}, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert runners_read("npm test", write({"package.json": text.encode(encoding)})) == "jest -t é"


def test_a_file_that_changed_after_the_call_began_is_not_believed():
    root = write(makefile("test:\n\tpytest\n"))
    assert definition_of(["make", "test"], str(root), {}, started_ns=time.time_ns()) is not None
    assert definition_of(["make", "test"], str(root), {}, started_ns=time.time_ns() - 10**10) is None
