"""Plans the edits that give hosts our hooks, or take them away. A `root` of None means the user's own settings."""

import os
from functools import partial

from msgspec import Struct

from stillgreen.context.envelope import split
from stillgreen.context.manifest import load_context
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts.base import Host
from stillgreen.hosts.places import settings_files
from stillgreen.install.edits import Edit, plan_edit, read_settings
from stillgreen.util.locations import PROJECT_FILE, main_checkout, project_config_file, user_config_file
from stillgreen.util.toml_edit import parse_toml, write_toml


class InstalledHooks(Struct, frozen=True):
    """A settings file that has our entries."""

    path: str
    text: str
    #: What the host runs for an ordinary event.
    command: list[str]
    #: They are the entries that can be committed.
    is_shared: bool


def plan_hooks(host: Host, root: str | None) -> Edit:
    """Plan to put our entries into a host's settings. A project that has committed ones keeps those."""
    if root and host.sharing:
        committed = hooks_in(host, host.sharing().shared_file(_shared_place(host, root)))
        if committed and committed.is_shared:
            return plan_shared_hooks(host, root)
    installer = host.installer()
    place = root and local_place(host, root)
    add = partial(installer.add, root=place, parts=context_parts(host, root or "."))
    edit = plan_edit(host.name, installer.settings_file(place), add, undo=installer.remove)
    edit.is_program = installer.WRITES_PROGRAM
    edit.is_local = True
    return edit


def plan_shared_hooks(host: Host, root: str) -> Edit:
    """Plan to put the entries that can be committed into a host's settings. Raises InputError."""
    if host.sharing is None:
        raise InputError(f"{host.title} has no set-up that can be committed. Set it up without --shared.")
    sharing = host.sharing()
    add = partial(sharing.add_shared, parts=context_parts(host, root))
    edit = plan_edit(host.name, sharing.shared_file(_shared_place(host, root)), add, undo=host.installer().remove)
    edit.is_program = host.installer().WRITES_PROGRAM
    edit.is_shared = True
    return edit


def plan_hooks_removal(host: Host, path: str) -> Edit:
    """Plan to take our entries out of one of a host's settings files."""
    installer = host.installer()
    edit = plan_edit(host.name, path, installer.remove)
    edit.is_program = installer.WRITES_PROGRAM
    return edit


def local_place(host: Host, root: str) -> str:
    """Return the checkout whose settings get the hooks: the main one, if the host reads them from there."""
    match host.in_linked_worktree:
        case "own":
            return root
        case "both" if hooks_in(host, host.installer().settings_file(root)):
            return root
    return main_checkout(root)


def _shared_place(host: Host, root: str) -> str:
    return main_checkout(root) if host.in_linked_worktree == "main" else root


def written_files(host: Host, root: str | None) -> list[str]:
    """List the files into which `init` may have put hooks, for a project or for the user."""
    installer = host.installer()
    files = [installer.settings_file(root)]
    if root:
        others = [installer.settings_file(local_place(host, root))]
        if host.sharing:
            others.append(host.sharing().shared_file(_shared_place(host, root)))
        # In the home folder, the file for a project's shared settings may be the user's own.
        files += [path for path in others if path != installer.settings_file(None) and hooks_in(host, path)]
    return list(dict.fromkeys(files))


def plan_gate(root: str | None, gate: GateMode) -> Edit:
    """Plan to set the gate in those of our own settings that are in force."""
    edit = plan_edit("gate", project_config_file(root) if root else user_config_file(), partial(_with_gate, gate=gate))
    edit.is_shared = True
    return edit


def plan_gate_removal(root: str | None) -> Edit:
    """Plan to leave our own settings as they are, for `restored` to undo. Inherited ones are not this project's."""
    return plan_edit("gate", os.path.join(root, PROJECT_FILE) if root else user_config_file())


def installed_hooks(host: Host, root: str) -> list[InstalledHooks]:
    """List the settings files that a host reads in a project, as far as they can be read and have our entries."""
    return [hooks for path in settings_files(host, root) if (hooks := hooks_in(host, path))]


def hooks_in(host: Host, path: str) -> InstalledHooks | None:
    """Return our entries in a file, or None if it has none or cannot be read."""
    installer = host.installer()
    try:
        text = read_settings(path).text
        command = installer.command(text)
    except (InputError, ValueError):
        return None
    if not command:
        return None
    is_shared = host.sharing is not None and command == installer.command(host.sharing().add_shared(""))
    return InstalledHooks(path, text, command, is_shared)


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
