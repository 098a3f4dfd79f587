"""In a watched workspace, an edit makes stale only what it can reach, and a pass vouches only for its own package."""

import pytest
from support.hooked import Agent, shell
from support.workspaces import make_checkout, npm_workspace, write

from stillgreen.core import codec
from stillgreen.core.checks.coverage import unreached_packages
from stillgreen.sources import worktrees
from stillgreen.sources.fold import fold

pytestmark = pytest.mark.sessions

PASSED = r"printf '# tests 1\n# pass 1\n# fail 0\n'"
EDIT = "exports.ok = 1;\n"


class Shop:
    """A workspace in which `a` needs `b`, and nothing needs `tui`, with an agent at work in it."""

    def __init__(self, root, run):
        self.root = root
        self.agent = Agent()
        self._run = run
        self.agent.start("startup")

    def test(self, *names):
        for name in names:
            self.passes(f"npm test -w @shop/{name}")

    def passes(self, command):
        self.agent.run(command, instead=PASSED)

    def write(self, files):
        write(self.root, files)

    def status(self):
        return self._run("status", "--json").json

    def stale(self):
        checks = self.status()["checks"]
        return " ".join(sorted(each["command"].rpartition("/")[2] for each in checks if each["freshness"] != "current"))

    def unmet(self):
        return self.status()["unmet"]["test"]

    def state(self):
        return worktrees.current(str(self.root)).state


@pytest.fixture
def shop(tmp_path, monkeypatch, run):
    root = tmp_path.resolve() / "shop"
    make_checkout(root, npm_workspace("a", "b", "tui", a="b"))
    monkeypatch.chdir(root)
    return Shop(root, run)


def test_an_edit_makes_stale_its_package_and_those_that_need_it(shop):
    shop.test("a", "b", "tui")
    shop.write({"packages/a/index.js": EDIT})
    assert shop.stale() == "a"
    shop.write({"packages/b/index.js": EDIT})
    assert shop.stale() == "a b"
    shop.write({"package-lock.json": "{}"})
    assert shop.stale() == "a b tui"


def test_packages_that_together_cover_the_workspace_meet_the_requirement(shop, run):
    shop.test("a")
    assert shop.unmet() == "no test has run on packages/b, packages/tui"
    shop.test("b")
    shop.write({"packages/tui/index.js": EDIT})
    missing = "packages/tui changed, and no test has run on it"
    assert missing in run("status", "--require", "test", status=1).output
    assert f"missing  {missing}" in run("status").output
    assert missing in shop.agent.start("compact")
    assert unreached_packages(shop.state(), "test") == ["packages/tui"]
    shop.passes("cd packages/tui && node --test index.test.js")
    assert shop.unmet() == "only a partial run is on record for packages/tui"
    assert unreached_packages(shop.state(), "test") == []
    shop.passes("cd packages/tui && node --test")
    run("status", "--require", "test")
    assert "test passed ·" in run("status", "--line").output
    shop.write({"packages/b/index.js": EDIT})
    shop.test("b")
    assert shop.unmet() == (
        "`npm test -w @shop/a` passed, but packages/b/index.js changed. No other run stands for packages/a"
    )


def test_a_run_in_the_only_package_that_changed_does_not_vouch_for_those_that_need_it(shop):
    shop.write({"packages/b/index.js": EDIT})
    shop.passes("cd packages/b && npm test")
    assert shop.unmet() == "no test has run on packages/a, packages/tui"


def test_the_packages_runs_make_up_for_a_stale_run_of_the_whole(shop):
    shop.passes("npm test --workspaces")
    assert shop.unmet() == ""
    shop.write({"packages/a/index.js": EDIT})
    shop.test("a", "b")
    assert "No other run stands for packages/tui" in shop.unmet()
    shop.test("tui")
    assert shop.unmet() == ""


def test_a_second_runner_in_a_package_must_be_green_too(shop):
    shop.passes("cd packages/tui && npx mocha")
    shop.write({"packages/tui/index.js": EDIT})
    shop.test("a", "b")
    shop.passes("cd packages/tui && node --test")
    assert "npx mocha` in packages/tui passed, but" in shop.unmet()


def test_a_run_from_the_root_does_not_vouch_for_a_changed_project_in_another_language(shop):
    shop.write({"api/pyproject.toml": "", "api/test_api.py": ""})
    shop.passes("npm test --workspaces")
    assert shop.unmet() == "api changed, and no test has run on it"


def test_a_package_needs_a_run_once_it_has_a_test(shop):
    shop.write({"packages/types/package.json": {"name": "types"}, "packages/types/index.js": ""})
    shop.test("a", "b", "tui")
    assert shop.unmet() == ""
    shop.write({"packages/types/index.test.js": ""})
    assert (shop.stale(), shop.unmet()) == ("", "packages/types changed, and no test has run on it")


def test_a_run_in_one_package_does_not_cover_a_command_that_names_another(shop, run):
    shop.passes("cd packages/tui && npm test")
    shell("mkdir bin; printf '#!/bin/sh\\necho ran' > bin/npm; chmod +x bin/npm")
    shop.passes("cd packages/tui && npm test")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("packages/tui")
        patch.setenv("PATH", str(shop.root / "bin"), prepend=":")
        assert "ran" not in run("check", "--if-stale", "--", "npm", "test", status=None).stdout.split()
        assert "ran" in run("check", "--if-stale", "--", "npm", "test", "-w", "@shop/a", status=None).stdout.split()


@pytest.mark.parametrize(
    "change",
    [
        {"packages/b/index.js": "require('../tui')"},
        {"packages/b/new.js": "require('@shop/tui')"},
        {"packages/b/package.json": {"name": "@shop/b", "dependencies": {"@shop/tui": "*"}}},
        {"packages/b/tsconfig.json": {"references": [{"path": "../tui"}]}},
        {"vitest.config.js": "import '@shop/tui'"},
        {"packages/tui/package.json": None},
        {"packages/tui/package.json": "{"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_the_graph_makes_the_run_stale_and_holds_for_the_next(shop, change):
    shop.test("a")
    shop.write(change)
    assert shop.stale() == "a"
    shop.test("a")
    assert shop.stale() == ""
    shop.write({"packages/tui/index.js": EDIT})
    assert shop.stale() == "a"


def test_a_reference_that_led_nowhere_is_followed_once_its_file_is_there(shop):
    shop.write({"packages/b/index.js": "try { require('../../local') } catch {}"})
    shop.test("a")
    shop.write({"local.js": "require('./packages/tui')"})
    shop.test("a")
    shop.write({"packages/tui/index.js": EDIT})
    assert shop.stale() == "a"


def test_a_package_that_came_after_a_run_counts_for_it(shop):
    shop.test("a")
    shop.write(npm_workspace("new"))
    shop.test("new")
    shop.write({"packages/new/package.json": None})
    assert "packages/new/index.js" in shop.status()["checks"][0]["changed"]


def test_a_file_that_changes_during_a_run_counts_only_if_the_run_reaches_it(shop):
    shop.agent.run("npm test -w @shop/a", instead=f"echo >> packages/tui/index.js; {PASSED}")
    assert shop.stale() == ""
    shop.agent.run("npm test -w @shop/a", instead=f"echo >> packages/b/index.js; {PASSED}")
    assert shop.stale() == "a"


@pytest.mark.parametrize("settings", ["workspaces = false", '[[inputs]]\nignore = ["*.css"]'])
def test_a_setting_or_a_rule_turns_the_graph_off(shop, settings):
    shop.test("a")
    shop.write({".stillgreen/config.toml": settings})
    shop.test("a")
    shop.write({"packages/tui/index.js": EDIT})
    assert shop.stale() == "a"


def test_changes_while_the_graph_was_off_are_not_missed(shop):
    shop.test("a")
    shop.write({".stillgreen/config.toml": "workspaces = false", "packages/b/index.js": "require('../tui')"})
    shop.test("a")
    shop.write({".stillgreen/config.toml": ""})
    shop.test("a")
    shop.write({"packages/tui/index.js": EDIT})
    assert shop.stale() == "a"


def test_status_names_a_manifest_that_cannot_be_read(shop):
    shop.write({"packages/tui/package.json": "{"})
    shop.test("a")
    assert shop.status()["problems"] == [
        "Every file counts for every check, since packages/tui/package.json is not valid JSON."
    ]
    shop.write(npm_workspace("tui"))
    shop.test("a")
    assert shop.status()["problems"] == []


def test_once_the_graph_is_kept_a_run_reads_only_what_changed(shop, monkeypatch):
    from stillgreen.inputs.files import Files

    shop.test("a")
    read = []
    text = Files.text
    monkeypatch.setattr(Files, "text", lambda self, name, *rest: read.append(name) or text(self, name, *rest))
    shop.test("a")
    assert read == []
    shop.write({"packages/b/index.js": EDIT, "packages/tui/index.js": EDIT})
    shop.test("a")
    assert read == ["packages/b/index.js"]


def test_the_events_alone_give_the_same_state(shop):
    shop.test("a", "tui")
    shop.write({"packages/b/index.js": EDIT} | npm_workspace("new"))
    shop.test("new")
    with worktrees.open_worktree(str(shop.root)) as source:
        replayed = fold(source)
    assert replayed.worktree == codec.decode_state(codec.encode(shop.state())).worktree


def test_the_gate_names_the_changed_package_that_no_test_ran_on(shop):
    shop.agent.prompt("Mend both.")
    shop.agent.run("echo 'exports.x = 1;' | tee -a packages/a/index.js packages/tui/index.js")
    shop.test("a")
    assert "packages/tui changed, and no test has run on it" in shop.agent.say("All tests pass.")["systemMessage"]
    shop.test("tui")
    assert shop.agent.say("All tests pass.") == {}
    assert shop.status()["claims"][-1]["status"] == "supported"
