"""Which files count for a run: the classifier of paths, the globs, and the set that is journalled."""

import json
from pathlib import Path

import pytest
from support.sessions import ROOT, standing, statuses

import stillgreen
from stillgreen.core.checks.inputs import InputSet
from stillgreen.core.checks.path_kinds import classify, is_housekeeping, is_prose, output_globs
from stillgreen.util.globs import matches

KINDS = {
    "source": ["a.py", "bin/cli.js", "out/main.go", "src/build/steps.py", "src/bin/tool", "tests/notes.md", ".env"],
    "prose": ["README.md", "docs/guide.rst", "LICENSE"],
    "cache": ["node_modules/a/b.js", "pkg/__pycache__/a.pyc", ".mypy_cache/x", ".coverage"],
    "by_product": ["dist/a.js", "build/", "a.log", "pkg/junit.xml", "pkg.egg-info/PKG-INFO", ".coverage.1"],
    "doubtful": ["bin/tool", "tmp/data.json", "a.out", "a.py.bak", "build"],
}


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in KINDS.items() for name in names])
def test_the_classifier_and_the_rules_for_git_agree(name, kind):
    assert classify(name) == kind
    assert matches(name, tuple(output_globs())) == (kind in ("cache", "by_product"))


@pytest.mark.parametrize(
    "name",
    """
    README.md pkg/README.md tests/README.md pkg/readme.md README CHANGELOG ChangeLog CHANGES.rst pkg/LICENSE LICENSE-MIT
    LICENSE.txt notes.txt plan.md design-notes.md docs/a.md docs/a.txt web/docs/a.mdx plans/a.md AGENTS.md pkg/CLAUDE.md
    .claude/commands/a.md .github/prompts/a.md .cursor/rules/a.mdc .github/CODEOWNERS .worktrees/f/plan.md
    """.split(),
)
def test_what_is_known_to_be_for_people_is_prose(name):
    assert is_prose(name)


@pytest.mark.parametrize(
    "name",
    """
    pkg/documents/invoice.txt docker/packages.txt bin/changelog bin/notice changelog pkg/prompts/system.md words.txt
    pkg/prompts/SYSTEM.md system_prompt.md pkg/templates/mail.md pkg/help.rst pkg/notes/a.md pkg/notes.txt VERSION.txt
    docs/requirements.txt docs/conf.py docs/fixtures/a.md tests/docs/a.md tests/fixtures/README.md testdata/LICENSE
    CMakeLists.txt license.py .worktrees/f/pkg/prompts/system.md .worktrees/f/pkg/a.md
    """.split(),
)
def test_any_other_text_is_an_input(name):
    assert not is_prose(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (".github/ci.yml", True),
        ("web/.gitignore", True),
        ("web/.vscode/launch.json", True),
        (".claude/settings.local.json", True),
        (".agents/skills/release/run.sh", True),
        (".claude/worktrees/fix/src/app.py", False),
        (".cargo/config.toml", False),
        (".vitepress/config.ts", False),
        (".eslintrc", False),
        ("src/hooks/use_form.ts", False),
        ("../hooks/use_form.ts", False),
    ],
)
def test_only_the_settings_of_git_ci_editors_and_agents_are_housekeeping(name, expected):
    assert is_housekeeping(name) == expected


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        (["*.[ch]"], "src/a.c", True),
        (["*.[ch]"], "src/a.o", False),
        (["data/"], "data/.env", True),
        (["data/*"], "data/deep/a.csv", True),
        (["./src"], "src/a.py", True),
        (["/a.py"], "pkg/a.py", False),
        (["app/[id]/"], "app/[id]/page.tsx", True),
        (["src/", "!src/gen/"], "src/gen/a.py", False),
        (["[z-a]", "a\\"], "a", False),
    ],
)
def test_globs_are_those_of_gitignore(globs, path, expected):
    assert matches(path, tuple(globs)) == expected


@pytest.mark.parametrize(
    ("directory", "path", "bearing"),
    [
        ("/app", "/app/a.py", "yes"),
        ("/app/web", "/app/a.py", "yes"),
        ("/app", "/app/README.md", "no"),
        ("/app", "/app/.worktrees/other/a.py", "no"),
        ("/app", "/elsewhere/a.py", "no"),
        ("/app", "/tmp/a.py", "no"),
        ("/tmp/trial", "/tmp/trial/a.py", "yes"),
        ("/other/one", "/other/two/a.py", "maybe"),
    ],
)
def test_where_a_change_bears_on_a_run(directory, path, bearing):
    assert InputSet(directory).affected_by(path, "/app") == bearing


@pytest.mark.parametrize(
    ("command", "freshness"),
    [
        ("sed -i s/a/b/ bin/cli.js", "stale"),
        ("sed -i s/a/b/ tmp/helper.py", "stale"),
        ("echo x > dist/bundle.js", "current"),
        ("rm -rf build bin", "current"),
        ("sed -i s/a/b/ bin/deploy", "stale"),
        ("echo x >> bin/deploy", "stale"),
        ("rm bin/deploy", "unknown"),
        ("sed -i s/a/b/ build/gen.py", "unknown"),
        ("perl -pi -e s/a/b/ tests/data/expected.out", "unknown"),
        ("cp a.py a.py.bak; git diff > tmp/a.diff; rm -f bin/*", "current"),
    ],
)
def test_source_in_a_folder_with_a_name_for_output(session, command, freshness):
    assert standing(session.passes().shell(command).audit()) == [("pytest", "passed", freshness)]


@pytest.mark.parametrize(
    ("file", "status"),
    [
        ("pkg/prompts/system.md", "stale"),
        ("docker/packages.txt", "stale"),
        ("pkg/a.md", "unknown"),
        ("a.txt", "unknown"),
    ],
)
def test_text_that_is_an_input_raises_an_alarm_only_with_a_sign_that_code_reads_it(session, file, status):
    report = session.prompt("Fix it.").passes().edit(file).say("All tests pass.").audit()
    assert standing(report) == [("pytest", "passed", "stale")]
    assert statuses(report) == [status]


def test_each_run_is_exported_with_its_inputs(session):
    stillgreen.export(session.passes("pytest README.md").save())
    events = map(json.loads, Path("trace-output/events.jsonl").read_bytes().splitlines())
    (run,) = [effect for event in events for effect in event.get("effects", ())]
    assert run["input_set"] == {"directory": ROOT, "named_prose": [f"{ROOT}/README.md"]}
