"""Plans the edits that give a host our status line, or take it away. One of the user's is never replaced or hidden."""

from stillgreen.errors import InputError
from stillgreen.hosts.base import Host
from stillgreen.install.edits import Edit, plan_edit, read_settings
from stillgreen.install.hook_entries import local_place

_TARGET = "status line"


def rival_of(host: Host, root: str | None) -> str:
    """Return a file that gives a host another status line, or ""."""
    if host.status_line is None:
        return ""
    return host.status_line().rival(root) or host.status_line().rival(root and local_place(host, root))


def has_ours(host: Host, root: str | None) -> bool:
    """Say whether the settings that `init` writes for a host have our status line."""
    if host.status_line is None:
        return False
    try:
        text = read_settings(_settings_file(host, root)).text
        return host.status_line().remove(text) != text
    except (InputError, ValueError):  # an edit of such a file says what is wrong with it
        return False


def could_get_one(host: Host, root: str | None) -> bool:
    """Say whether a host can show a status line, and has none."""
    return host.status_line is not None and not (rival_of(host, root) or has_ours(host, root) or has_ours(host, None))


def plan_status_lines(hosts: list[Host], root: str | None, *, is_wanted: bool) -> list[Edit]:
    """Plan to give ours to the hosts that have no other. One that is there already is renewed, wanted or not."""
    edits = []
    for host in hosts:
        if host.status_line and (is_wanted or has_ours(host, root)) and not rival_of(host, root):
            setting = host.status_line()
            edit = plan_edit(_TARGET, _settings_file(host, root), setting.add, undo=setting.remove)
            edit.part = _TARGET
            edit.is_local = True
            edits.append(edit)
    return edits


def plan_status_lines_removal(hosts: list[Host], root: str | None) -> list[Edit]:
    """Plan to take ours away."""
    edits = []
    for host in hosts:
        if host.status_line and has_ours(host, root):
            edit = plan_edit(_TARGET, _settings_file(host, root), host.status_line().remove)
            edit.part = _TARGET
            edits.append(edit)
    return edits


def _settings_file(host: Host, root: str | None) -> str:
    return host.installer().settings_file(root and local_place(host, root))
