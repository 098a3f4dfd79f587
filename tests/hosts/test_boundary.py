"""All that is known of a host lies in its own folder."""

import re
from fnmatch import fnmatch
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
    "Bash" MultiEdit NotebookEdit TodoWrite update_plan
""".split()
#: Files that may speak of a host, each with the reason.
ALLOWED = {
    "cli/pi_child.py": "Installed copies of Pi's extension name this module.",
    "cli/__init__.py": "Pi's extension, when it is loaded as a package, runs the command `pi-child`.",
    "compat/reflex_*": "ReflexState is an extension for Pi, and keeps its settings and its state among Pi's.",
    "context/messages.py": "The public Pruner takes lists of messages in the providers' forms and in Pi's.",
    "context/pruner.py": "Its documentation names those forms.",
    "shell/host_text.py": "`judge` is given bare text with no host, so it must know what each adds to a command.",
}


def mentions(pattern):
    """List each place outside `hosts/` that matches `pattern` and is not allowed to."""
    found = []
    for path in sorted(PACKAGE.rglob("*")):
        name = path.relative_to(PACKAGE).as_posix()
        is_exempt = any(fnmatch(name, allowed) for allowed in ("hosts/*", *ALLOWED))
        if path.suffix in (".py", ".js", ".html") and not is_exempt:
            found += [f"{name}: {match}" for match in re.findall(pattern, path.read_text(encoding="utf-8"))]
    return found


@pytest.mark.parametrize("name", CLIENTS)
def test_no_host_is_named_outside_hosts(name):
    """The first word of its name counts in any case, so its title, its variables and its folders all do."""
    first_word, _, _ = name.partition("-")
    assert mentions(rf"(?i)(?<![a-z]){first_word}(?![a-z])") == []


def test_no_wire_word_appears_outside_hosts():
    assert mentions("|".join(WIRE_WORDS)) == []


@pytest.mark.parametrize("name", HOSTS)
def test_only_its_own_folder_and_the_registry_import_a_host(name):
    """So no host depends on another, and the modules that hosts share serve them all alike."""
    folder = name.replace("-", "_")
    imports = re.compile(rf"stillgreen\.hosts(\.| import .*\b){folder}\b")
    importers = {path for path in (PACKAGE / "hosts").rglob("*.py") if imports.search(path.read_text())}
    assert {path.name for path in importers if path.parent.name != folder} == {"registry.py"}
