"""What a check reaches in a workspace of npm, pnpm, Yarn or Bun."""

import json

import pytest
from support.workspaces import Link, Probe, npm_workspace, write

# `a` needs `b`, which needs `c`. Nothing needs `d`.
SHOP = npm_workspace("a", "b", "c", "d", a="b", b="c")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    write(root, SHOP)
    return Probe(root)


@pytest.mark.parametrize(
    ("command", "apart", "covered"),
    [
        ("npm test -w @shop/b", "a d", "b"),
        ("npm test -w packages/a", "d", "a"),
        ("npm run test --workspace=@shop/c --workspace=@shop/d", "a b", "c d"),
        ("npm test -w packages", "", "a b c d"),
        ("npm test --workspaces", "", "a b c d"),
        ("npm --prefix packages/c test", "a b d", "c"),
        ("npm exec -w @shop/c -- vitest run", "a b d", "c"),
        ("cd packages/b && npm test", "a d", "b"),
        ("cd packages/b && node --test", "a d", "b"),
        ("cd packages/b && pnpm -r test", "", "b"),
        ("cd packages/b && pnpm --filter d test", "a b c", "d"),
        ("pnpm --filter @shop/b test", "a d", "b"),
        ("pnpm --filter b test", "a d", "b"),
        ("pnpm --filter @shop/b... test", "a d", "b c"),
        ("pnpm --filter @shop/b^... test", "a d", "c"),
        ("pnpm --filter ...@shop/b test", "d", "a b"),
        ("pnpm --filter ...^@shop/c test", "d", "a b"),
        ("pnpm --filter ./packages/d test", "a b c", "d"),
        ("pnpm --filter '{packages/b}...' test", "a d", "b c"),
        ("pnpm --filter '@shop/*' --filter '!@shop/a' test", "a", "b c d"),
        ("pnpm --filter '!@shop/a' test", "", "b c d"),
        ("pnpm --filter @shop/b test index.test.js", "a d", ""),
        ("yarn workspace @shop/b test", "a d", "b"),
        ("yarn workspaces foreach -A run test", "", "a b c d"),
        ("bun --filter @shop/d test", "a b c", "d"),
        ("turbo run test --filter=@shop/b", "a d", "b"),
        ("npx turbo test", "", "a b c d"),
        ("turbo run @shop/b#test", "a d", "b"),
        ("nx run @shop/b:test", "a d", "b"),
        ("nx run-many --target=test -p @shop/c @shop/d", "a b", "c d"),
        ("nx affected --target=test", "", ""),
        ("nx test @shop/b -t d", "a d", ""),
        ("nx test @shop/b", "a d", "b"),
        ("nx run-many -t test --projects=@shop/c,@shop/d", "a b", "c d"),
        ("node --test packages/b", "a d", "b"),
        ("node --test packages/b/index.test.js", "a d", ""),
        ("npx vitest run packages/c", "a b d", "c"),
        ("npx eslint packages/d", "a b c", "d"),
        ("node --test --require ./packages/d/index.js packages/c", "", None),
    ],
)
def test_each_way_to_name_a_package(shop, command, apart, covered):
    reach = shop(command)
    if covered is None:
        assert "packages/d/index.js" not in reach.left_out
    else:
        assert (reach.apart, reach.covered) == (apart, covered)


@pytest.mark.parametrize(
    "command",
    [
        "npm test",
        "npm test -- packages/c",
        "npm test -- -w @shop/c",
        "pnpm test --filter @shop/c",
        "npm test -w @shop/unknown",
        "pnpm --filter '...[origin/main]' test",
        "turbo run test --affected",
        "nx affected -t test",
        "nx affected --target=test",
        "cd packages/c && npm test --prefix ../..",
        "cd packages/c && node --test $FILES",
        "cd packages/c && pnpm -w test",
        "cd packages/c && pnpm --workspace-root run test",
        "cd packages/c && yarn run -T test",
        "cd packages/c && yarn workspaces run test",
        "npm test -w @shop/c --include-workspace-root",
        "npx vitest run --project c",
        "npx jest index",
        "npx jest 'packages/(c|d)'",
        "cd packages/c && node --test --no-such-option",
        "cd packages/c && just test",
        "cd packages/c && npx playwright test",
        "cd packages/c && npm run test:e2e",
        "cd packages/c && pytest",
    ],
)
def test_a_command_that_may_run_anything_leaves_nothing_out(shop, command):
    assert shop(command).left_out == set()


@pytest.mark.parametrize(
    "more",
    [
        {"packages/c/x.js": "require('../d/index.js')"},
        {"packages/c/src/x.ts": "import {\n  ok,\n} from '../../d/dist/index.js'"},
        {"packages/c/x.mjs": 'export * from "@shop/d/index.js"'},
        {"packages/c/x.js": "await import(/* lazy */ '@shop/d')"},
        {"packages/c/x.js": "require(`@shop/${name}`)"},
        {"packages/c/x.js": "require(`../${name}/index.js`)"},
        {"packages/c/x.js": "read(path.join(__dirname, '..', 'd', 'data.json'))"},
        {"packages/c/x.js": "read(`${__dirname}/../d/data.json`)"},
        {"packages/c/test/x.js": "read('../d/data.json')"},
        {"packages/c/x.js": "read(path.join(root, 'packages', 'd', 'data.json'))"},
        {"packages/c/x.js": "require('../../shared/util')", "shared/util.js": "require('../packages/d')"},
        {"packages/c/x.js": "require('../../shared/index.js')", "shared": Link("packages/d")},
        {"packages/c/linked": Link("../d")},
        {"packages/c/linked.js": Link("../d/index.js")},
        {"packages/c/x.css": '@import "../d/theme.css";'},
        {"packages/c/x.js": "require('../d')".encode("utf-16")},
        {"packages/c/package.json": {"name": "@shop/c", "devDependencies": {"other": "file:../d"}}},
        {"packages/c/package.json": {"name": "@shop/c", "dependencies": {"other": "workspace:@shop/d@*"}}},
        {"packages/c/package.json": {"name": "@shop/c", "scripts": {"pretest": "cd ../d && node index.js"}}},
        {"packages/c/package.json": {"name": "@shop/c", "scripts": {"pretest": "pnpm -r build"}}},
        {"packages/c/package.json": {"name": "@shop/c", "jest": {"preset": "@shop/d"}}},
        {"packages/c/run.sh": "gen --all", "packages/d/package.json": {"name": "d", "bin": {"gen": "index.js"}}},
        {"packages/c/tsconfig.json": '{"references": [{"path": "../d"},], // why\n}'},
        {"packages/c/tsconfig.json": {"extends": "@shop/d/base.json"}},
        {"packages/c/package.json": {"name": "@shop/c", "scripts": {"pretest": "pnpm run -r build"}}},
        {
            "packages/c/x.ts": "import '~d/index'",
            "tsconfig.base.json": {"compilerOptions": {"baseUrl": "packages", "paths": {"~d/*": ["d/*"]}}},
        },
        {
            "packages/c/x.ts": "import 'd/index'",
            "packages/c/tsconfig.json": {"compilerOptions": {"baseUrl": ".."}},
        },
        {"vitest.config.js": "export default {setupFiles: ['./setup.js']}", "setup.js": "import '@shop/d'"},
        {"jest.config.js": "module.exports = {moduleNameMapper: {x: '<rootDir>/packages/d/index.js'}}"},
        {"turbo.json": {"tasks": {"test": {"dependsOn": ["@shop/d#build"]}}}},
    ],
    ids=lambda more: str(next(iter(more.values())))[:50],
)
def test_what_ties_a_package_to_another(tmp_path, more):
    write(tmp_path, SHOP | more)
    assert "packages/d/index.js" not in Probe(tmp_path)("cd packages/c && node --test").left_out


@pytest.mark.parametrize(
    "more",
    [
        {"scripts/release.js": "require('../packages/d')"},
        {"eslint.config.js": "import '@shop/d'"},
        {"packages/c/src/x.js": "require('../index.js'); join(__dirname, '..', 'fixtures'); equal(name, 'd')"},
        {"packages/c/tsconfig.json": {"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}},
        {
            "packages/c/tsconfig.json": {"extends": "../../tsconfig.json", "include": ["src"]},
            "tsconfig.json": {"include": ["packages"], "compilerOptions": {"paths": {"~d": ["./packages/d"]}}},
        },
        {"packages/c/test/fixtures/broken/package.json": "{"},
        {"packages/c/package.json": {"name": "@shop/c", "scripts": {"a": "npm run b", "b": "mocha --recursive"}}},
        {"packages/c/guard.js": "if (name === '..' || name.startsWith('../')) throw new Error()"},
        {
            "packages/c/keys.js": "Buffer.from('packages'); // taken from '[1]'",
            "tsconfig.json": {"compilerOptions": {"baseUrl": "."}},
        },
        {"packages/c/README.md": "See ../d/index.js"},
    ],
    ids=lambda more: next(iter(more)),
)
def test_what_does_not(tmp_path, more):
    write(tmp_path, SHOP | more)
    assert Probe(tmp_path)("cd packages/c && node --test").apart == "a b d"


def test_a_linters_settings_count_for_the_linter(tmp_path):
    write(tmp_path, SHOP | {"eslint.config.js": "import '@shop/d'"})
    assert Probe(tmp_path)("cd packages/c && npx eslint .").apart == "a b"


def test_the_files_that_a_tsconfig_inherits_count_for_whatever_may_compile_them(tmp_path):
    base = {"base.json": {"include": ["packages/*/src"]}}
    write(tmp_path, SHOP | base | {"packages/c/tsconfig.json": {"extends": "../../base.json"}})
    probe = Probe(tmp_path)
    assert probe("cd packages/c && npx tsc --noEmit").apart == ""
    assert probe("cd packages/c && npm test").apart == ""
    assert probe("cd packages/c && node --test").apart == "a b d"


def test_a_package_with_no_tsconfig_is_compiled_with_all_that_the_one_above_takes_in(tmp_path):
    write(tmp_path, SHOP | {"tsconfig.json": {}, "packages/d/tsconfig.json": {}})
    probe = Probe(tmp_path)
    assert probe("cd packages/c && npx tsc --noEmit").apart == ""
    assert probe("npx tsc -p packages/d/tsconfig.json --noEmit").apart == "a b c"


def test_manifests_lock_files_and_files_in_no_package_count_for_all(tmp_path):
    write(tmp_path, SHOP | {"pnpm-lock.yaml": "", "packages/d/yarn.lock": "", "packages/notes.js": ""})
    assert Probe(tmp_path)("npm test -w @shop/a").left_out == {"packages/d/index.js", "packages/d/index.test.js"}


@pytest.mark.parametrize(
    "root",
    [
        {"package.json": {"workspaces": {"packages": ["./packages/**"]}}},
        {"package.json": {"workspaces": ["packages/{a,b,c,d}/"]}},
        {"package.json": {}, "pnpm-workspace.yaml": "# all\npackages:\n  - 'packages/*'\n  - '!**/test/**'\n"},
        {"package.json": json.dumps(SHOP["package.json"]).encode("utf-8-sig")},
    ],
)
def test_each_way_to_list_the_members(tmp_path, root):
    write(tmp_path, SHOP | root)
    assert Probe(tmp_path)("pnpm --filter @shop/b test").apart == "a d"


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("packages/d/package.json", "{", "packages/d/package.json is not valid JSON"),
        ("packages/d/package.json", '{"dependencies": []}', "packages/d/package.json is not as expected"),
        ("packages/d/package.json", b'{"name": "caf\xe9"}', "packages/d/package.json is not UTF-8"),
        ("packages/d/package.json", "[" * 100_000, "packages/d/package.json is not valid JSON"),
        ("packages/d/package.json", Link("gone.json"), "packages/d/package.json cannot be read"),
        pytest.param("pnpm-workspace.yaml", "#" * 200_000, "pnpm-workspace.yaml is larger than 128 KiB", id="large"),
        pytest.param("Cargo.toml", "a." * 200 + "a = 1", "Cargo.toml has a key of over 100 parts", id="endless key"),
        ("pnpm-workspace.yaml", "packages: [", "pnpm-workspace.yaml is not valid YAML"),
        ("packages/d/tsconfig.json", "{ extends }", "packages/d/tsconfig.json is not a valid tsconfig"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_manifest_that_cannot_be_read_means_the_whole_worktree(tmp_path, name, text, problem):
    write(tmp_path, SHOP | {name: text})
    probe = Probe(tmp_path)
    assert probe.packages.problem.startswith(problem)
    assert probe("npm test -w @shop/c").left_out == set()


def test_a_missed_deadline_or_a_passed_limit_means_the_whole_worktree(tmp_path, monkeypatch):
    write(tmp_path, SHOP)
    assert Probe(tmp_path, seconds=0)("npm test -w @shop/c").left_out == set()
    write(tmp_path, {"packages/c/bundle.js": " " * 2000})
    monkeypatch.setattr("stillgreen.inputs.files.MAX_FILE_BYTES", 1000)
    assert Probe(tmp_path)("npm test -w @shop/c").left_out == set()
    monkeypatch.setattr("stillgreen.inputs.discovery.MAX_PACKAGES", 3)
    assert Probe(tmp_path).packages.problem == "there are more than 3 packages"
