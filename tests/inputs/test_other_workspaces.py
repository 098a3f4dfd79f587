"""What a check reaches with Cargo, Go and uv, and among projects that only stand side by side."""

import pytest
from support.workspaces import Probe, write


def crate(name, more=""):
    return {f"crates/{name}/Cargo.toml": f'[package]\nname = "{name}"\n{more}', f"crates/{name}/src/lib.rs": ""}


def member(name, more=""):
    return {
        f"libs/{name}/pyproject.toml": f'[project]\nname = "Shop_{name}"\n{more}',
        f"libs/{name}/src/shop_{name}/__init__.py": "",
        f"libs/{name}/tests/test_it.py": f"import shop_{name}\nfrom tests.helpers import x\n",
        f"libs/{name}/tests/helpers.py": "",
    }


# In each, `a` needs `b`, which needs `c`. Nothing needs `d`.
CARGO = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n[workspace.dependencies]\nc = { path = "crates/c" }\n',
    **crate("a", '[dependencies]\nb = { path = "../b" }\nserde = "1"'),
    **crate("b", "[target.'cfg(unix)'.dev-dependencies]\nc.workspace = true"),
    **crate("c"),
    **crate("d"),
}
GO = {
    "go.mod": "module example.com/shop // the shop\n\ngo 1.19\n",
    "pkg/a/a.go": 'package a\n\nimport (\n\t"fmt"\n\tbb "example.com/shop/pkg/b"\n)\n',
    "pkg/b/b.go": 'package b\n\nimport _ "example.com/shop/pkg/c"\n',
    "pkg/c/c.go": "package c\n",
    "d/d.go": "package d\n",
}
UV = {
    "pyproject.toml": '[project]\nname = "all"\ndependencies = ["shop-d"]\n[tool.uv.workspace]\nmembers = ["libs/*"]\n',
    **member("a", 'dependencies = ["shop.b[fast]>=1"]'),
    **member("b", '[dependency-groups]\ndev = ["shop-c", {include-group = "x"}]'),
    **member("c"),
    **member("d"),
}
SIDE_BY_SIDE = {
    "backend/requirements.txt": "flask\n",
    "backend/app.py": "",
    "backend/Makefile": "test:\n\tpytest\n",
    "frontend/package.json": {"scripts": {"test": "vitest"}},
    "frontend/app.js": "",
    "billing/pom.xml": "",
    "billing/App.java": "",
}
WORKSPACES = {"cargo": CARGO, "go": GO, "uv": UV, "side": SIDE_BY_SIDE}


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    roots = {name: tmp_path_factory.mktemp(name) for name in WORKSPACES}
    for name, root in roots.items():
        write(root, WORKSPACES[name])
    return {name: Probe(root) for name, root in roots.items()}


@pytest.mark.parametrize(
    ("workspace", "command", "apart", "covered"),
    [
        ("cargo", "cargo test -p b", "a d", "b"),
        ("cargo", "cargo test --package=a@0.1.0", "d", "a"),
        ("cargo", "cargo test -p c -p d", "a b", "c d"),
        ("cargo", "cargo test -p b --lib", "a d", ""),
        ("cargo", "cargo test -p b some_name", "a d", ""),
        ("cargo", "cargo test -p serde", "", ""),
        ("cargo", "cargo test", "", "a b c d"),
        ("cargo", "cargo test --workspace --exclude a", "a", "b c d"),
        ("cargo", "cargo test --workspace --exclude c", "", "a b d"),
        ("cargo", "cargo clippy --manifest-path crates/c/Cargo.toml", "a b d", "c"),
        ("cargo", "cd crates/b/src && cargo test", "a d", "b"),
        ("cargo", "cd crates/b && cargo test --workspace", "", "a b c d"),
        ("cargo", "cd crates/b && cargo test -p d", "a b c", "d"),
        ("cargo", "cd crates/b && cargo fmt --all --check", "", ""),
        ("go", "go test ./pkg/b", "a d", "b"),
        ("go", "go test ./pkg/...", "d", "a b c"),
        ("go", "go test ./d ./pkg/c", "a b", "c d"),
        ("go", "go vet example.com/shop/pkg/b", "a d", "b"),
        ("go", "go test example.com/shop/pkg/...", "d", "a b c"),
        ("go", "go test ./pkg/b -run TestOne", "a d", ""),
        ("go", "go test ./...", "", ". a b c d"),
        ("go", "go test -coverpkg=./... ./pkg/c", "", "c"),
        ("go", "go test all", "", ""),
        ("go", "cd pkg/b && go test", "a d", "b"),
        ("go", "cd pkg/c && go test ../b", "a d", "b"),
        ("go", "go -C pkg test ./...", "d", "a b c"),
        ("uv", "uv run --package shop-b pytest libs/b", "a d", "b"),
        ("uv", "uv run --directory libs/b pytest", "a d", "b"),
        ("uv", "pytest libs/a/tests", "d", "a"),
        ("uv", "pytest libs/c/tests/test_it.py::test_one", "a b d", ""),
        ("uv", "cd libs/c && pytest -k one", "a b d", ""),
        ("uv", "cd libs/c && mypy .", "a b d", "c"),
        ("uv", "cd libs/c && pytest tests", "a b d", "c"),
        ("uv", "cd libs/c && mypy -p shop_d", "a b", ""),
        ("uv", "cd libs/c && python -m unittest shop_d.tests", "a b", ""),
        ("uv", "cd libs/c && pytest $FILES", "", ""),
        ("uv", "cd libs/c && cat list | xargs pytest", "", ""),
        # These would take the root's settings, and check all that those name.
        ("uv", "cd libs/c && pyright", "", "c"),
        ("uv", "cd libs/c && ty check", "", "c"),
        ("uv", "cd libs/c && tox", "", "c"),
        # uv stays in the root, so pytest collects every package's tests.
        ("uv", "uv run --package shop-b pytest", "", ". a b c d"),
        ("uv", "cd libs/c && PYTHONPATH=../d/src pytest", "", ""),
        ("side", "cd backend && pytest", "billing frontend", "backend"),
        ("side", "cd backend && pyright", "billing frontend", "backend"),
        ("side", "make -C backend test", "billing frontend", "backend"),
        ("side", "cd frontend && npm test", "backend billing", "frontend"),
        ("side", "cd billing && mvn test", "", "billing"),
        ("side", "pytest", "", ". backend"),
        ("side", "make test", "", ". backend billing frontend"),
    ],
)
def test_each_way_to_name_a_package(probes, workspace, command, apart, covered):
    reach = probes[workspace](command)
    assert (reach.apart, reach.covered) == (apart, covered)


C_AND_D = {
    "cargo": ("cargo test -p c", "crates/d/src/lib.rs"),
    "go": ("go test ./pkg/c", "d/d.go"),
    "uv": ("cd libs/c && pytest", "libs/d/src/shop_d/__init__.py"),
    "side": ("cd backend && pytest", "frontend/app.js"),
}


@pytest.mark.parametrize(
    ("workspace", "more"),
    [
        ("cargo", {"crates/c/src/x.rs": '#[path = "../../d/src/lib.rs"]\nmod d;'}),
        ("cargo", {"crates/c/src/x.rs": 'include!(concat!(env!("CARGO_MANIFEST_DIR"), "/../d/src/lib.rs"));'}),
        ("cargo", {"crates/c/build.rs": 'Path::new(env!("CARGO_MANIFEST_DIR")).parent()'}),
        ("cargo", {"crates/c/tests/x.rs": 'dir.join("..").join("d")'}),
        ("cargo", crate("c", '[lib]\npath = "../d/src/lib.rs"')),
        ("cargo", {"Cargo.toml": CARGO["Cargo.toml"] + '[patch.crates-io]\nlog = { path = "crates/d" }'}),
        ("cargo", {".cargo/config.toml": 'paths = ["crates/d"]'}),
        ("go", {"pkg/c/c_test.go": 'package c_test\nimport "example.com/shop/d"\n'}),
        ("go", {"pkg/c/c_test.go": 'exec.Command("go", "build", "../../d")'}),
        ("go", {"pkg/c/c_test.go": 'os.ReadFile(filepath.Join("..", "..", "d", "d.go"))'}),
        ("go", {"pkg/c/c_test.go": "", "pkg/c/testdata/x.go": 'import "example.com/shop/d"'}),
        ("go", {"pkg/c/c.go": "// #cgo CFLAGS: -I${SRCDIR}/../include\n"}),
        ("go", {"pkg/c/c.go": 'import "other"\n', "d/go.mod": "module other\n", "go.work": "use (\n.\n./d\n)\n"}),
        (
            "go",
            {
                "pkg/c/c.go": 'import "example.org/lib"\n',
                "d/go.mod": "module fork\n",
                "go.mod": GO["go.mod"] + "replace (\n\texample.org/lib v1.0.0 => ./d\n)\n",
            },
        ),
        ("uv", {"libs/c/x.py": "import os, shop_d.sub as d"}),
        ("uv", {"libs/c/x.py": "def f():\n    from shop_d import (\n        one,\n    )"}),
        ("uv", {"libs/c/x.py": "from libs.d.src import shop_d"}),
        ("uv", {"libs/c/x.py": "importlib.import_module('shop_d')"}),
        ("uv", {"libs/c/x.py": "mock.patch('shop_d.one')"}),
        ("uv", {"libs/c/x.py": "from ..d.src import shop_d"}),
        ("uv", {"libs/c/tests/x.py": "Path(__file__).resolve().parents[2] / 'd' / 'data'"}),
        ("uv", {"libs/c/x.py": "HERE = Path(__file__).parent\nsys.path.append(HERE.parent)"}),
        ("uv", {"libs/c/x.py": "os.path.dirname(os.path.dirname(os.path.abspath(__file__)))"}),
        ("uv", {"libs/c/x.py": "import tools.make", "tools/make.py": "import shop_d"}),
        ("uv", {"conftest.py": "import shop_d"}),
        ("uv", member("c", '[tool.uv.sources]\nother = { path = "../d" }')),
        ("uv", member("d", '[project.entry-points.pytest11]\nd = "shop_d"')),
        ("side", {"backend/requirements.txt": "-e ../frontend\n"}),
        ("side", {"backend/app.py": "Flask(static_folder='../frontend/dist')"}),
        ("side", {"backend/app.py": "open('../billing/schema.sql')"}),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value.values()))[-40:],
)
def test_what_ties_a_package_to_another(tmp_path, workspace, more):
    command, file = C_AND_D[workspace]
    write(tmp_path, WORKSPACES[workspace])
    assert file in Probe(tmp_path)(command).left_out
    write(tmp_path, more)
    probe = Probe(tmp_path)
    assert probe.packages.present
    assert file not in probe(command).left_out


def test_a_go_packages_tests_and_their_imports_count_for_it_alone(tmp_path):
    tests = {"pkg/b/b_test.go": 'import "example.com/shop/d"', "pkg/b/testdata/in.json": ""}
    write(tmp_path, GO | tests | {"pkg/b/page.html": "", "main.go": 'import "example.com/shop/pkg/a"'})
    probe = Probe(tmp_path)
    assert probe("go test ./pkg/a").left_out == {*tests, "d/d.go", "main.go"}
    assert probe("go test ./pkg/b").left_out == {"pkg/a/a.go", "main.go"}
    assert probe("go test .").left_out == {*tests, "d/d.go"}


def test_what_go_embeds_counts_even_if_it_is_in_another_package(tmp_path):
    write(tmp_path, GO | {"pkg/c/web/web.go": "", "pkg/c/web/page.html": ""})
    assert "pkg/c/web/page.html" in Probe(tmp_path)("go test ./pkg/a").left_out
    write(tmp_path, {"pkg/c/c.go": "//go:embed all:web/*.html\nvar pages embed.FS\n"})
    assert "pkg/c/web/page.html" not in Probe(tmp_path)("go test ./pkg/a").left_out


def test_dots_in_a_comment_or_a_comparison_of_go_lead_nowhere(tmp_path):
    code = '// isUp says whether p begins with ".."\nvar isUp = p == ".." || strings.HasPrefix(p, "../")\n'
    write(tmp_path, GO | {"pkg/c/c.go": code})
    assert Probe(tmp_path)("go test ./pkg/c").apart == "a b d"


def test_a_comment_of_cgo_may_include_a_file_of_another_package(tmp_path):
    write(tmp_path, GO | {"d/d.h": "", "pkg/c/c.go": '// #include "../../d/d.h"\nimport "C"\n'})
    assert Probe(tmp_path)("go test ./pkg/c").left_out == {"d/d.go", "pkg/a/a.go", "pkg/b/b.go"}


def test_a_pattern_of_go_stops_at_another_module(tmp_path):
    write(tmp_path, GO | {"d/go.mod": "module other\n"})
    assert Probe(tmp_path)("go test ./...").covered == ". a b c"


@pytest.mark.parametrize(
    ("root", "covered"),
    [
        ('[package]\nname = "top"\n' + CARGO["Cargo.toml"], "."),
        (CARGO["Cargo.toml"].replace("members", 'default-members = ["crates/d"]\nmembers'), "d"),
        (CARGO["Cargo.toml"].replace("crates/*", "crates/a"), "a b c"),
    ],
)
def test_cargo_at_the_root_takes_the_default_members(tmp_path, root, covered):
    write(tmp_path, CARGO | {"Cargo.toml": root})
    assert Probe(tmp_path)("cargo test").covered == covered


def test_pytest_at_the_root_covers_only_its_test_paths(tmp_path):
    options = '[tool.pytest.ini_options]\ntestpaths = ["libs/a/tests"]\n'
    write(tmp_path, UV | {"pyproject.toml": UV["pyproject.toml"] + options})
    assert Probe(tmp_path)("pytest").covered == "a"


@pytest.mark.parametrize(
    ("workspace", "name"), [("cargo", "crates/d/Cargo.toml"), ("go", "go.mod"), ("uv", "libs/d/pyproject.toml")]
)
def test_a_manifest_that_cannot_be_read_means_the_whole_worktree(tmp_path, workspace, name):
    write(tmp_path, WORKSPACES[workspace] | {name: "<<<<<<< HEAD\n"})
    probe = Probe(tmp_path)
    assert probe.packages.problem.startswith(name)
    assert probe(C_AND_D[workspace][0]).left_out == set()


def test_one_project_with_examples_is_no_workspace(tmp_path):
    files = {"pyproject.toml": "", "app.py": "", "examples/web/package.json": {}, "docs/requirements.txt": ""}
    write(tmp_path, files | {"docs/conf.py": ""})
    assert not Probe(tmp_path).packages.present
