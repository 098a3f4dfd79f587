"""Generates workspaces whose packages really use each other, in each way that their language allows.

Each package is well unless its code or its data says "broken", or it uses something that is not well. Its one test
asserts that it is well. So whether a change reaches a test is settled by the real tools, and not by a model of them.
"""

from typing import NamedTuple

from support.workspaces import Link

NAMES = ("ant", "bee", "cat", "dog")


class Use(NamedTuple):
    """That a package uses another, and in which of its language's `ways`."""

    other: str
    way: str


class Npm:
    """An npm workspace, with the links that `npm install` would make."""

    program = "npm"
    ways = ("declared", "undeclared", "relative", "through the root", "data", "in a test")

    def root(self):
        files = {"package.json": {"private": True, "workspaces": ["libs/*"]}, ".gitignore": "node_modules\n"}
        for name in NAMES:
            files[f"node_modules/@zoo/{name}"] = Link(f"../../libs/{name}")
            files[f"shared/{name}.js"] = f"module.exports = require('../libs/{name}');\n"
        return files

    def package(self, name, uses):
        terms = {
            "declared": "require(['@zoo', 'OTHER'].join('/')).well",  # only the manifest shows it
            "undeclared": "require('@zoo/OTHER').well",
            "relative": "require('../OTHER/index.js').well",
            "through the root": "require('../../shared/OTHER').well",
            "data": "read(path.join(__dirname, '..', 'OTHER', 'data.json')).includes('sound')",
        }
        own = ["'sound' != 'broken'", "read(`${__dirname}/data.json`).includes('sound')"]
        tested = ["require('./index.js').well", *_filled({"in a test": terms["undeclared"]}, uses)]
        return {
            f"libs/{name}/package.json": {
                "name": f"@zoo/{name}",
                "version": "1.0.0",
                "scripts": {"test": "node --test"},
                "dependencies": dict.fromkeys(_filled({"declared": "@zoo/OTHER"}, uses), "*"),
            },
            self.code(name): "const path = require('path'), read = require('fs').readFileSync;\n"
            f"exports.well = {' && '.join(own + _filled(terms, uses))};\n",
            f"libs/{name}/index.test.js": f"require('assert').ok({' && '.join(tested)});\n",
        }

    def code(self, name):
        return f"libs/{name}/index.js"

    def commands(self, name):
        return [f"npm test -w @zoo/{name}", f"npm --prefix libs/{name} test", f"cd libs/{name} && node --test"]


class Uv:
    """A uv workspace. Its editable installs are in an ignored folder, which the root's conftest.py loads."""

    program = "bash"
    ways = ("declared", "undeclared", "through the root", "data", "in a test")

    def root(self):
        files = {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n[tool.pytest.ini_options]\n',
            "conftest.py": "import os, site\nsite.addsitedir(os.path.dirname(__file__) + '/.venv')\n",
            ".venv/zoo.pth": "".join(f"../libs/{name}\n" for name in NAMES),
            ".gitignore": ".venv\n",
        }
        return files | {f"shared/to_{name}.py": f"from zoo_{name} import well\n" for name in NAMES}

    def package(self, name, uses):
        lines = {
            "declared": "well &= __import__('_'.join(['zo' + 'o', 'OTHER'])).well",  # only the manifest shows it
            "undeclared": "import zoo_OTHER\nwell &= zoo_OTHER.well",
            "through the root": "from shared import to_OTHER\nwell &= to_OTHER.well",
            "data": "well &= 'sound' in (Path(__file__).parents[1] / 'OTHER' / 'data.json').read_text()",
        }
        own = ["from pathlib import Path", "well = 'sound' != 'broken'"]
        own.append("well &= 'sound' in Path(__file__).with_name('data.json').read_text()")
        tested = [f"from zoo_{name} import well", *_filled({"in a test": lines["undeclared"]}, uses)]
        needs = _filled({"declared": "zoo-OTHER"}, uses)
        return {
            f"libs/{name}/pyproject.toml": f'[project]\nname = "zoo-{name}"\ndependencies = {needs}\n',
            self.code(name): "\n".join(own + _filled(lines, uses)),
            f"libs/{name}/test_{name}.py": "\n".join([*tested, "def test_it(): assert well"]),
        }

    def code(self, name):
        return f"libs/{name}/zoo_{name}.py"

    def commands(self, name):
        return [f"pytest libs/{name}", f"cd libs/{name} && python -m pytest", f"pytest libs/{name}/test_{name}.py"]


class Go:
    """One module of Go."""

    program = "go"
    ways = ("imported", "data", "in a test")

    def root(self):
        return {"go.mod": "module example.com/zoo\n\ngo 1.19\n"}

    def package(self, name, uses):
        imported = 'import "example.com/zoo/libs/OTHER"\n'
        own = ['"sound" != "broken"', 'strings.Contains(data, "sound")', *_filled({"imported": "OTHER.Well"}, uses)]
        tested = ["Well", *_filled({"in a test": "OTHER.Well", "data": 'isSound("../OTHER/data.json")'}, uses)]
        return {
            self.code(name): f'package {name}\nimport (_ "embed"; "strings")\n'
            f"{''.join(_filled({'imported': imported}, uses))}"
            f"//go:embed data.json\nvar data string\nvar Well = {' && '.join(own)}\n",
            f"libs/{name}/it_test.go": f'package {name}\nimport ("os"; "strings"; "testing")\n'
            f"{''.join(_filled({'in a test': imported}, uses))}"
            'func isSound(p string) bool { b, _ := os.ReadFile(p); return strings.Contains(string(b), "sound") }\n'
            f"func TestIt(t *testing.T) {{ if !({' && '.join(tested)}) {{ t.Fail() }} }}\n",
        }

    def code(self, name):
        return f"libs/{name}/it.go"

    def commands(self, name):
        places = [f"./libs/{name}", f"./libs/{name}/...", f"example.com/zoo/libs/{name}"]
        return [*(f"go test {place}" for place in places), f"cd libs/{name} && go test ."]


class Cargo:
    """A Cargo workspace."""

    program = "cargo"
    ways = ("by path", "inherited", "data", "in a test")

    def root(self):
        inherited = "".join(f'{name} = {{ path = "libs/{name}" }}\n' for name in NAMES)
        return {
            "Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = ["libs/*"]\n[workspace.dependencies]\n{inherited}',
            ".gitignore": "target\nCargo.lock\n",
        }

    def package(self, name, uses):
        by_path = 'OTHER = { path = "../OTHER" }'
        manifest = ["[package]", f'name = "{name}"', 'version = "1.0.0"', 'edition = "2021"']
        manifest += ["[lib]", "doctest = false"]
        manifest += ["[dependencies]", *_filled({"by path": by_path, "inherited": "OTHER.workspace = true"}, uses)]
        manifest += ["[dev-dependencies]", *_filled({"in a test": by_path}, uses)]
        terms = {
            "by path": "OTHER::well()",
            "inherited": "OTHER::well()",
            "data": 'include_str!("../../OTHER/data.json").contains("sound")',
        }
        own = ['"sound" != "broken"', 'include_str!("../data.json").contains("sound")']
        tested = ["well()", *_filled({"in a test": "OTHER::well()"}, uses)]
        return {
            f"libs/{name}/Cargo.toml": "\n".join(manifest),
            self.code(name): f"pub fn well() -> bool {{ {' && '.join(own + _filled(terms, uses))} }}\n"
            f"#[test]\nfn it() {{ assert!({' && '.join(tested)}); }}\n",
        }

    def code(self, name):
        return f"libs/{name}/src/lib.rs"

    def commands(self, name):
        manifest = f"libs/{name}/Cargo.toml"
        return [f"cargo test -p {name}", f"cd libs/{name} && cargo test", f"cargo test --manifest-path {manifest}"]


LANGUAGES = {"npm": Npm(), "uv": Uv(), "go": Go(), "cargo": Cargo()}


def random_packages(language, random):
    """Return the files of every package. Each uses only those before it, so that there is no cycle."""
    files = {}
    for at, name in enumerate(NAMES):
        uses = [Use(other, random.choice(language.ways)) for other in NAMES[:at] if random.random() < 0.5]
        files |= language.package(name, uses)
        files[f"libs/{name}/data.json"] = '"sound"'
    return files


def _filled(texts, uses):
    """Return the text for each use that is made in one of the ways in `texts`."""
    return [texts[use.way].replace("OTHER", use.other) for use in uses if use.way in texts]
