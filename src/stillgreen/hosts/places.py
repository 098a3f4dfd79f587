"""Which of a host's files count for a checkout."""

import os

from stillgreen.hosts.base import Host
from stillgreen.hosts.registry import CLIENTS, HOSTS
from stillgreen.util.locations import main_checkout


def settings_files(host: Host, root: str) -> list[str]:
    """List the files from which `host` would take our hooks when it is started in `root`, the user's own last."""
    installer = host.installer()
    main = main_checkout(root)
    if host.in_linked_worktree == "main":
        # The host looks for a project's settings only where it finds their folder.
        has_folder = os.path.isdir(os.path.dirname(installer.settings_file(root)))
        files = [installer.settings_file(main)] if has_folder else []
    elif host.in_linked_worktree == "both":
        files = [installer.settings_file(root), installer.settings_file(main)]
    else:
        files = [installer.settings_file(root)]
    if host.sharing and host.in_linked_worktree != "main":
        files.append(host.sharing().shared_file(root))
    return list(dict.fromkeys([*files, installer.settings_file(None)]))


def users_places() -> list[str]:
    """List the folders and files outside any project which the hosts write as they work."""
    places = [client.mcp.user_file() for client in CLIENTS.values()]
    for host in HOSTS.values():
        places += [host.installer().home(), *host.sessions().folders()]
    return [place for place in places if place]
