"""The docs against the product: their examples run, and their names and links are real."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from msgspec import to_builtins
from support import reference
from support.sessions import EXAMPLES
from support.tiers import TIERS

import stillgreen
import stillgreen.errors
from stillgreen.config import validate
from stillgreen.core.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
GUIDES = "\n".join(PAGES.values())
PACKAGE = ROOT / "src" / "stillgreen"
OUR_FOLDERS = {".ci", "benchmarks", "docs", "src", "tests"} | {path.name for path in PACKAGE.iterdir()}
#: These are in the projects of the docs' examples, and not in ours.
EXAMPLE_PATHS = ("calc.py", "tools.py", "FILE.py", "tests/a.py", "hosts/orchid_code/", "__init__.py", "inflection/")


def blocks(language, text=GUIDES):
    """Return the content of each fenced block in a language."""
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def in_shell(script):
    """Run a script as a reader would, with `stillgreen` on the path."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return subprocess.run(["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_the_reference_is_the_help():
    assert PAGES[reference.PAGE] == reference.page(), "run `python tests/support/reference.py`"


def test_no_command_s_summary_is_cut_short_in_the_help():
    groups = {context.parent for context in reference.commands()}
    assert [line for group in groups for line in re.findall(r"(?m)^  \w.*\w\.\.\.$", group.get_help())] == []


def command_lines_in_the_guides():
    """Return each stillgreen command that the guides give, in a shell block or between backticks."""
    code = "\n".join([*blocks("sh"), *re.findall("`.*?`", GUIDES)])
    return re.findall(r"(?m)(?:^|`|\$ )(stillgreen (?!initial )[a-z][^`#\n]*)", code)


def commands_meant_by(line):
    """Yield the command that a line runs or, if the line stops at a group, each command of that group."""
    for context in reference.commands():
        if f"{line} ".startswith(f"{context.command_path} ") or context.command_path.startswith(line.strip()):
            yield context.command


def test_every_command_and_option_in_the_guides_exists():
    lines = command_lines_in_the_guides()
    assert len(lines) > 50
    for line in lines:
        commands = list(commands_meant_by(line))
        assert commands, line
        known = {name for command in commands for parameter in command.params for name in parameter.opts}
        # What is in quotes, or after `--`, is another program's.
        our_part = re.sub(r'".*?"| -- .*', "", line)
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", our_part)) <= known, line


def test_the_settings_in_the_guides_are_real():
    warnings = []
    for block in blocks("toml"):
        validate(tomllib.loads(block), ".stillgreen/config.toml", warnings)
    assert warnings == []


def setting_keys():
    """Yield the key of each setting, without that of its section."""
    for name, value in to_builtins(Settings()).items():
        if isinstance(value, dict):
            yield from value
        else:
            yield name


def test_every_setting_is_in_the_guides():
    examples = "\n".join(blocks("toml"))
    for key in setting_keys():
        is_in_an_example = re.search(rf"(?m)^{key} =|\[\[{key}\]\]", examples)
        assert is_in_an_example or f"`{key}" in GUIDES, key


def test_every_public_name_is_documented():
    assert [name for name in stillgreen.__all__ if not re.search(rf"\b{name}\b", GUIDES)] == []


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.split("\n")[0][-30:])
def test_python_examples_run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_readme_shows_what_an_audit_of_the_examples_prints():
    readme = PAGES[ROOT / "README.md"]
    shown = re.search(r"(?s)```\n(Session .*?)```", readme)[1]
    printed = in_shell("TZ=UTC COLUMNS=120 stillgreen audit --examples").stdout
    assert reference.on_one_line(shown) in reference.on_one_line(printed)


def test_the_commands_of_the_guide_to_audits_run(home):
    shutil.copytree(EXAMPLES / "claude-code", home / ".claude" / "projects" / "demo")
    lines = "".join(blocks("sh", PAGES[ROOT / "docs" / "audit.md"])).splitlines()
    done = in_shell("\n".join(line for line in lines if "[" not in line))
    assert (done.returncode, done.stderr) == (0, "")


def anchors_in(text):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                assert anchor in anchors_in(PAGES.get(target, "")), f"{page.name}: {file}#{anchor}"


def paths_named_in(text):
    """Return what a page gives, as code, that looks like a path in this repository or in the package."""
    code = "\n".join([*blocks("sh", text), *re.findall("`.*?`", text)])
    paths = re.findall(r"(?<![\w./~$-])\.?\w[\w./-]*", code)
    in_our_folders = [path for path in paths if "/" in path and path.partition("/")[0] in OUR_FOLDERS]
    modules = [path for path in paths if path.endswith(".py")]
    return {path for path in (*in_our_folders, *modules) if not path.startswith(EXAMPLE_PATHS)}


def test_every_source_or_test_file_that_a_page_names_exists():
    """A bare name must be at the root, at the top of the package, or a module that each host has."""
    folders = (ROOT, PACKAGE, PACKAGE / "hosts" / "codex")
    named = [(page.name, path) for page, text in PAGES.items() for path in sorted(paths_named_in(text))]
    assert len(named) > 50
    assert [(page, path) for page, path in named if not any((folder / path).exists() for folder in folders)] == []


def test_the_architecture_has_the_floors_that_import_linter_holds():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = [contract["layers"] for contract in contracts if contract["name"] == "Imports point down"]
    layout = re.search(r"(?s)## Layout\n(.*?)\n## ", PAGES[ROOT / "docs" / "architecture.md"])[1]
    floors = []
    for number, package in re.findall(r"(?m)^\| (\d*) ?\| `(\w+)", layout):
        if number:
            floors.append([])
        floors[-1].append(package)
    assert [" | ".join(floor) for floor in floors] == layers


def test_the_table_of_errors_has_each_one_s_base_and_code():
    rows = re.findall(r"(?m)^\| `(\w+)` \| `(\w+)` \| `(\w+)` \|", PAGES[ROOT / "docs" / "api.md"])
    errors = [getattr(stillgreen, name) for name in stillgreen.__all__ if hasattr(stillgreen.errors, name)]
    assert sorted(rows) == sorted((error.__name__, error.__base__.__name__, error.code) for error in errors)


def test_the_guide_for_contributors_has_every_tier():
    assert [name for name in TIERS if f"| `{name}` |" not in PAGES[ROOT / "CONTRIBUTING.md"]] == []


@pytest.mark.parametrize(
    ("typed", "offered"), [("da", "dashboard"), ("task che", "checkpoint"), ("init --host cod", "codex")]
)
def test_shell_completion(typed, offered):
    """The line that the reference gives for bash completes commands, subcommands and choices."""
    words = ["stillgreen", *typed.split()]
    (setup,) = [line for line in PAGES[reference.PAGE].split("\n") if "bash_source" in line]
    script = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _stillgreen_completion stillgreen"
    assert in_shell(f'{setup}\n{script}; echo "${{COMPREPLY[@]}}"').stdout == f"{offered}\n"


def test_paths_are_left_to_the_shell_to_complete():
    script = "COMP_WORDS='stillgreen audit ' COMP_CWORD=2 _STILLGREEN_COMPLETE=bash_complete stillgreen"
    assert in_shell(script).stdout == "file,\n"
