"""Plans the edits that give a client our MCP server and the skill that explains it, or take them away.

A `root` of None means the user's own settings.
"""

import os
import shutil
import sys

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.hosts.base import Client
from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import ServerCommand
from stillgreen.hosts.registry import CLIENTS, titles
from stillgreen.install import guidance
from stillgreen.install.edits import Edit, plan_edit, read_settings, restored
from stillgreen.util.locations import HOME_VARIABLE, chosen_home, worktree_folder

#: So much of the digest in the name of a worktree's folder is left out of the name of its server.
_DROPPED_DIGEST_CHARS = 10


class Removal(Struct):
    """The edits that take our entries out, and the files that are kept because the user has edited our part."""

    edits: list[Edit]
    kept: list[str]


def plan_connect(
    root: str | None, names: list[str], *, config: str | None = None, everything: bool = False, note: bool = False
) -> list[Edit]:
    """Plan to give each client the server, in the file `config` if it is not in the usual place. Raises InputError."""
    clients = [CLIENTS[name] for name in names]
    if note and not any(client.instructions_files for client in clients):
        able = [client for client in CLIENTS.values() if client.instructions_files]
        raise InputError(f"--instructions is for {titles('and', able)}. Leave it out.")
    # Clients may share a file, which is then edited in the name of the first.
    edits: dict[str, Edit] = {}
    for client in clients:
        server = server_command(client, root, everything=everything)
        planned = [_plan_entry(client, root, _config_file(client, root, config), entry_for(client, server))]
        planned[0].is_local = server.program == sys.executable or bool(server.environment)
        if root and client.skills_folder:
            planned.append(guidance.owned_file(client.name, guidance.guide_path(client, root), guidance.GUIDE))
        if root and note and client.instructions_files:
            planned.append(guidance.plan_note(client, root))
        for edit in planned:
            edit.is_shared = not edit.is_local
            edits.setdefault(edit.path, edit)
    return list(edits.values())


def plan_disconnect(root: str | None, names: list[str], *, config: str | None = None) -> Removal:
    """Plan to undo `plan_connect`. What a client that stays connected also uses is left in place."""
    connected = [name for name, client in CLIENTS.items() if root and connections(client, root)]
    staying = [CLIENTS[name] for name in connected if name not in names]
    removal = Removal([], [])
    # Connected ones come last, so that a file which clients share is listed under one that used it.
    for name in sorted(names, key=lambda name: name in connected):
        client = CLIENTS[name]
        _remove_entry(removal, client, root, _config_file(client, root, config))
        if root:
            _remove_guide(removal, client, root, staying)
            _remove_notes(removal, client, root, staying)
    by_path = {edit.path: edit for edit in removal.edits}
    return Removal(restored(list(by_path.values())), list(dict.fromkeys(removal.kept)))


def connections(client: Client, root: str) -> dict[str, Json]:
    """Return the files that give a client a server under our name, and the entry in each."""
    found = {}
    for path in filter(None, (usual_config_file(client, root), usual_config_file(client, None))):
        if entry := _entry_in(client, root, path):
            found[path] = entry
    return found


def usual_config_file(client: Client, root: str | None) -> str:
    """Return the file in which a client lists its servers, or "" if it has no known place."""
    if root and client.mcp.project_file:
        return os.path.join(root, client.mcp.project_file)
    return client.mcp.user_file()


def server_command(client: Client, root: str | None, *, everything: bool = False) -> ServerCommand:
    """Return how a client should start our server.

    For a project's file it names no project, and no path at all if our command is on the usual PATH. That file can
    then be shared.
    """
    is_per_project = bool(client.mcp.project_file)
    if is_per_project and _is_on_usual_path():
        program = "stillgreen"
        arguments = []
    else:
        program = sys.executable
        arguments = ["-I", "-m", "stillgreen"]
    arguments += ["mcp", "--owner", client.name]
    if root and not is_per_project:
        arguments += ["--project", root]
    if everything:
        arguments.append("--all-tools")
    home = chosen_home()
    return ServerCommand(program, arguments, {HOME_VARIABLE: home} if home else {})


def entry_for(client: Client, server: ServerCommand) -> Json:
    """Return the entry by which a client starts `server`."""
    return client.mcp.format().entry_for(server) | client.mcp.extras


def _is_on_usual_path() -> bool:
    """Say whether `stillgreen` is this install, and would be so without an activated virtual environment."""
    found = shutil.which("stillgreen") or ""
    is_this_install = os.path.dirname(os.path.realpath(found)) == os.path.realpath(os.path.dirname(sys.executable))
    is_activated = sys.prefix != sys.base_prefix and found.startswith(sys.prefix)
    return is_this_install and not is_activated


def _config_file(client: Client, root: str | None, given: str | None) -> str:
    path = os.path.abspath(given) if given else usual_config_file(client, root)
    if not path:
        raise InputError(f"{client.name} has no known place on this system. Name its file with --file.")
    return path


def _server_name(client: Client, root: str | None) -> str:
    """A client with one file for every project needs a name for each."""
    if client.mcp.project_file or not root:
        return "stillgreen"
    return f"stillgreen-{os.path.basename(worktree_folder(root))[:-_DROPPED_DIGEST_CHARS]}"


def _entry_in(client: Client, root: str | None, path: str) -> Json | None:
    try:
        return client.mcp.format().read_entry(path, read_settings(path).text, _server_name(client, root))
    except (InputError, ValueError):
        return None


def _plan_entry(client: Client, root: str | None, path: str, entry: Json | None) -> Edit:
    form = client.mcp.format()
    name = _server_name(client, root)

    def change(text: str) -> str:
        present = form.read_entry(path, text, name)
        if present and not form.is_ours(present):
            raise ValueError("it has a `stillgreen` server that you wrote or edited; take that out to have it replaced")
        return form.with_entry(path, text, name, entry)

    return plan_edit(client.name, path, change, undo=lambda text: form.with_entry(path, text, name, None))


def _remove_entry(removal: Removal, client: Client, root: str | None, path: str) -> None:
    entry = _entry_in(client, root, path)
    if not entry:
        return
    if client.mcp.format().is_ours(entry):
        removal.edits.append(_plan_entry(client, root, path, None))
    else:
        removal.kept.append(path)


def _remove_guide(removal: Removal, client: Client, root: str, staying: list[Client]) -> None:
    path = guidance.guide_path(client, root)
    is_still_used = any(other.skills_folder == client.skills_folder for other in staying)
    if not client.skills_folder or is_still_used or not os.path.isfile(path):
        return
    file = read_settings(path)
    if guidance.is_unedited(file.text):
        removal.edits.append(Edit(target=client.name, path=path, before=file.data, after=None))
    else:
        removal.kept.append(path)


def _remove_notes(removal: Removal, client: Client, root: str, staying: list[Client]) -> None:
    still_read = {guidance.instructions_file(other, root) for other in staying if other.instructions_files}
    for path in guidance.noted_files(client, root):
        if path in still_read:
            continue
        edit = plan_edit(client.name, path, guidance.without_note)
        if edit.action == "unchanged":
            removal.kept.append(path)
        else:
            removal.edits.append(edit)
