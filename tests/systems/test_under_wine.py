"""Windows CPython runs the tests of the core, of PowerShell and of daily use. Wine stands in for Windows."""

import json
import subprocess

import pytest
from support.windows import Wine, in_wine

#: This one makes a git checkout, and Wine has neither git nor `sh`.
NEEDS_GIT = "tests/core/test_goal.py::test_the_brief_keeps_the_goal_and_shows_the_later_request"
SETTINGS = [
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/stillgreen.json",
]
#: Prints, for each line of its input, PowerShell's errors and the words of the first command.
PARSE = """
ConvertTo-Json -Depth 3 @($input | ForEach-Object {
    $errors = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($_, [ref]$null, [ref]$errors)
    $command = $tree.EndBlock.Statements[0].PipelineElements[0]
    $words = $command.CommandElements | ForEach-Object { $_.Value ?? "$_" }
    @{errors = @($errors | ForEach-Object Message); words = @($words)}
})
"""


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    with Wine(tmp_path_factory.mktemp("wine")) as started:
        yield started


@pytest.mark.parametrize("tests", ["tests/core", "tests/shell/test_powershell.py", "tests/systems/test_daily_use.py"])
def test_the_tests_pass_on_windows(wine, tests):
    options = ["-q", "--tier", "quick,sessions", "--no-skips", "-p", "no:cacheprovider", "--deselect", NEEDS_GIT]
    output = wine.python("-m", "pytest", *options, tests)
    assert " passed" in output


def commands_in(value):
    if isinstance(value, list):
        return [command for item in value for command in commands_in(item)]
    if not isinstance(value, dict):
        return []
    return [value["command"]] if "command" in value else commands_in(list(value.values()))


def test_every_command_that_init_writes_on_windows_parses_in_powershell(wine, pwsh, tmp_path):
    data = tmp_path / "Zoë's data (1) & more"
    hosts = ["--host", "claude-code", "--host", "codex", "--host", "gemini-cli", "--host", "copilot-cli"]
    wine.python("-m", "stillgreen", "init", "--status-line", *hosts, folder=tmp_path, STILLGREEN_HOME=in_wine(data))
    files = [tmp_path / name for name in SETTINGS]
    commands = commands_in([json.loads(file.read_bytes()) for file in files])

    done = subprocess.run([pwsh, "-NoProfile", "-c", PARSE], input="\n".join(commands).encode(), capture_output=True)
    parsed = json.loads(done.stdout)
    assert len(parsed) == len(commands) > 30
    for command in parsed:
        assert command["errors"] == []
        assert command["words"][0].endswith("/Scripts/python.exe")
        assert command["words"][-2:] == ["--home", f"Z:{data}"]
