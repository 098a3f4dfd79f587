"""Plans the edits that give hosts our hooks, or take them away. A `root` of None means the user's own settings."""

import os
from functools import partial

from msgspec import Struct

from stillgreen.context.envelope import split
from stillgreen.context.manifest import load_context
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts.base import Host
from stillgreen.install.edits import Edit, plan_edit, read_settings
from stillgreen.util.locations import PROJECT_FILE, user_config_file
from stillgreen.util.toml_edit import parse_toml, write_toml


class InstalledHooks(Struct, frozen=True):
    """A settings file that has our entries."""

    path: str
    text: str
    #: What the host runs for an ordinary event.
    command: list[str]


def plan_hooks(host: Host, root: str | None) -> Edit:
    """Plan to put our entries into a host's settings."""
    installer = host.installer()
    add = partial(installer.add, root=root, parts=context_parts(host, root or "."))
    edit = plan_edit(host.name, installer.settings_file(root), add, undo=installer.remove)
    edit.is_program = installer.WRITES_PROGRAM
    return edit


def plan_hooks_removal(host: Host, root: str | None) -> Edit:
    """Plan to take our entries out of a host's settings."""
    installer = host.installer()
    edit = plan_edit(host.name, installer.settings_file(root), installer.remove)
    edit.is_program = installer.WRITES_PROGRAM
    return edit


def plan_gate(root: str | None, gate: GateMode | None) -> Edit:
    """Plan to set the gate in our own settings. With None the file is left as it is, for `restored` to undo."""
    path = os.path.join(root, PROJECT_FILE) if root else user_config_file()
    if gate is None:
        return plan_edit("gate", path)
    return plan_edit("gate", path, partial(_with_gate, gate=gate))


def installed_hooks(host: Host, root: str) -> list[InstalledHooks]:
    """List the project's and the user's settings files, as far as they can be read and have our entries."""
    installer = host.installer()
    found = []
    for path in dict.fromkeys((installer.settings_file(root), installer.settings_file(None))):
        try:
            text = read_settings(path).text
            command = installer.command(text)
        except (InputError, ValueError):
            continue
        if command:
            found.append(InstalledHooks(path, text, command))
    return found


def context_parts(host: Host, folder: str) -> int:
    """Return in how many parts the project's initial context goes to `host`; 0 if it has none that compiles."""
    try:
        return len(split(load_context(folder).text, host.context().PART_LIMIT))
    except InputError:
        return 0


def _with_gate(text: str, gate: GateMode) -> str:
    document = parse_toml(text)
    if document.get("gate") == gate:
        return text
    document["gate"] = gate
    return write_toml(document, like=text)
