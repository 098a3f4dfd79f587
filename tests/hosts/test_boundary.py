"""All that is known of a host lies in its own folder."""

import re
from pathlib import Path

import pytest

import stillgreen
from stillgreen.hosts.registry import CLIENTS, HOSTS

PACKAGE = Path(stillgreen.__file__).parent
#: The names of fields, events and tools in what hosts send and read.
WIRE_WORDS = """
    hook_event_name transcript_path tool_use_id tool_input tool_response agent_id last_assistant_message cursor_version
    hookSpecificOutput additionalContext systemMessage permissionDecision mcpServers
    SessionStart SubagentStart SubagentStop UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure StopFailure
    "Bash" "PowerShell" MultiEdit NotebookEdit TodoWrite update_plan
""".split()
#: Files that may name a host, with the host and the reason.
ALLOWED = {
    "cli/pi_child.py": ("pi", "Installed copies of the extension name this module."),
    "cli/__init__.py": ("pi", "The extension, when it is loaded as a package, runs the command `pi-child`."),
}


def files_outside_hosts():
    paths = (path for path in sorted(PACKAGE.rglob("*")) if path.suffix in (".py", ".js", ".html"))
    texts = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in paths}
    return {name: text for name, text in texts.items() if not name.startswith("hosts/")}


def pattern_for(client):
    """Match a program's name as a word of its own, in any case, and the variables and folders that have it."""
    first_word = re.match(r"[a-z]+", client.name)[0]
    return re.compile(rf"(?<![a-z]){first_word}(?![a-z])", re.IGNORECASE)


@pytest.mark.parametrize("name", [name for name in CLIENTS if name != "claude-desktop"])
def test_no_host_is_named_outside_hosts(name):
    """A file that is allowed to name a host must still need to."""
    pattern = pattern_for(CLIENTS[name])
    naming = {file for file, text in files_outside_hosts().items() if pattern.search(text)}
    assert naming == {file for file, (hosts, _) in ALLOWED.items() if name in hosts.split()}


def test_no_wire_word_appears_outside_hosts():
    found = [(file, word) for file, text in files_outside_hosts().items() for word in WIRE_WORDS if word in text]
    assert found == []


@pytest.mark.parametrize("name", HOSTS)
def test_only_its_own_folder_and_the_registry_import_a_host(name):
    """So no host depends on another, and the modules that hosts share serve them all alike."""
    folder = name.replace("-", "_")
    imports = re.compile(rf"stillgreen\.hosts(\.| import .*\b){folder}\b")
    importers = {path for path in (PACKAGE / "hosts").rglob("*.py") if imports.search(path.read_text())}
    assert {path.name for path in importers if path.parent.name != folder} == {"registry.py"}
