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

import stillgreen
from stillgreen.config import validate
from stillgreen.core.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
GUIDES = "\n".join(PAGES.values())


def blocks(language, text=GUIDES):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def in_shell(script):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return subprocess.run(["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_the_reference_is_the_help():
    assert PAGES[reference.PAGE] == reference.page(), "run `python tests/reference.py`"


def test_every_command_and_option_in_the_guides_exists():
    options = {c.command_path: {name for p in c.command.params for name in p.opts} for c in reference.commands()}
    used = re.findall(
        r"(?m)(?:^|`|\$ )(stillgreen (?!initial )[a-z][^`#\n]*)",
        "\n".join([*blocks("sh"), *re.findall("`.*?`", GUIDES)]),
    )
    assert len(used) > 50
    for line in used:
        known = [
            options[name] for name in options if f"{line} ".startswith(f"{name} ") or name.startswith(line.strip())
        ]
        assert known, line
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", re.sub(r'".*?"| -- .*', "", line))) <= set().union(*known), line


def test_the_settings_in_the_guides_are_real_and_complete():
    for block in blocks("toml"):
        validate(tomllib.loads(block), ".stillgreen/config.toml", warnings := [])
        assert warnings == []
    shown = "\n".join(blocks("toml"))
    for section, value in to_builtins(Settings()).items():
        for key in value if isinstance(value, dict) else [section]:
            assert re.search(rf"(?m)^{key} =|\[\[{key}\]\]", shown) or f"`{key}" in GUIDES, key


def test_every_public_name_is_documented():
    assert [name for name in stillgreen.__all__ if not re.search(rf"\b{name}\b", GUIDES)] == []


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.split("\n")[0][-30:])
def test_python_examples_run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_readme_s_commands_run_and_print_what_it_shows(home):
    readme = PAGES[ROOT / "README.md"]
    shutil.copytree(EXAMPLES / "claude-code", home / ".claude" / "projects" / "demo")
    done = in_shell(
        "\n".join(line for line in "".join(blocks("sh", readme)).split("\n") if line.startswith("stillgreen"))
    )
    assert (done.returncode, done.stderr) == (0, "")
    table = re.search(r"(?s)```\n(Session .*?)```", readme)[1]
    assert " ".join(table.split()) in " ".join(
        in_shell("TZ=UTC COLUMNS=120 stillgreen audit --examples").stdout.split()
    )


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert target.exists() and anchor in {"", *anchors}, f"{page.name}: {file}#{anchor}"


@pytest.mark.parametrize(
    ("typed", "offered"), [("da", "dashboard"), ("task che", "checkpoint"), ("init --host co", "codex")]
)
def test_shell_completion(typed, offered):
    words = ["stillgreen", *typed.split()]
    (setup,) = [line for line in PAGES[reference.PAGE].split("\n") if "bash_source" in line]
    script = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _stillgreen_completion stillgreen"
    assert in_shell(f'{setup}\n{script}; echo "${{COMPREPLY[@]}}"').stdout == f"{offered}\n"


def test_paths_are_left_to_the_shell_to_complete():
    script = "COMP_WORDS='stillgreen audit ' COMP_CWORD=2 _STILLGREEN_COMPLETE=bash_complete stillgreen"
    assert in_shell(script).stdout == "file,\n"
