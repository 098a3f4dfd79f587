"""What `init` asks at a terminal. A `root` of None means the user's own settings."""

import sys

import click

from stillgreen.errors import InputError
from stillgreen.hosts.registry import CLIENTS, HOSTS, titles
from stillgreen.install.detection import has_sessions
from stillgreen.install.hook_entries import hooks_in, written_files
from stillgreen.install.status_lines import could_get_one


def is_at_terminal() -> bool:
    """Say whether someone can see a question and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def choose_hosts(found: list[str], root: str | None) -> list[str]:
    """Ask which of the programs that were found to set up. Those in use are proposed, or else all of them."""
    if len(found) == 1:
        return found
    proposed = [name for name in found if _is_in_use(name, root)] or found
    click.echo(f"Found {titles('and', (CLIENTS[name] for name in found))}.")
    chosen = [name for name in found if click.confirm(f"Set up {CLIENTS[name].title}?", default=name in proposed)]
    if not chosen:
        raise InputError("No host was chosen, so nothing was changed.")
    return chosen


def wants_status_line(chosen: list[str], root: str | None) -> bool:
    """Offer the status line, if one of the chosen hosts could show it and has none."""
    able = [HOSTS[name] for name in chosen if name in HOSTS and could_get_one(HOSTS[name], root)]
    return bool(able) and click.confirm(f"Show the checks in the status line of {titles('and', able)}?", default=True)


def _is_in_use(name: str, root: str | None) -> bool:
    if name not in HOSTS:
        return False
    is_set_up = any(hooks_in(HOSTS[name], path) for path in written_files(HOSTS[name], root))
    return is_set_up or has_sessions(name, root)
