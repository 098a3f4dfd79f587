"""Plans the edits that point a host's `BASH_ENV` at the witness, for the hosts that take it from their settings.

A `BASH_ENV` that the user has put in those settings is never replaced or hidden. Such a host goes without the witness.
"""

import os
from functools import partial
from typing import Literal

from stillgreen.errors import InputError
from stillgreen.hosts.base import Host
from stillgreen.hosts.witnessing import BashEnvSettings, BySettings
from stillgreen.install.edits import Edit, plan_edit, read_settings
from stillgreen.witness.folders import IS_SUPPORTED
from stillgreen.witness.scripts import as_bash_env, switchboard_path

#: Whose `BASH_ENV` a file sets. `moved` is ours, from an install with another data folder.
Holder = Literal["nobody", "us", "moved", "user"]


def plan_witness(hosts: list[Host], root: str | None, *, is_on: bool) -> list[Edit]:
    """Plan to put the witness into the settings of those hosts that need it there, or to take it out."""
    edits = []
    for host in hosts:
        if not (IS_SUPPORTED and isinstance(host.witness, BySettings)):
            continue
        settings = host.witness.settings()
        holder = holder_of(host, settings, root)
        is_wanted = is_on and "user" not in (holder, holder_of(host, settings, None))
        if is_wanted or holder in ("us", "moved"):
            value = as_bash_env(switchboard_path(host.name)) if is_wanted else None
            change = partial(settings.with_bash_env, value=value)
            edit = plan_edit(
                host.name, settings.settings_file(root), change, partial(settings.with_bash_env, value=None)
            )
            edit.part = "witness"
            edit.is_local = is_wanted
            edits.append(edit)
    return edits


def holder_of(host: Host, settings: BashEnvSettings, root: str | None) -> Holder:
    """Say whose `BASH_ENV` the project's settings have, or with no `root` the user's."""
    try:
        value = settings.bash_env_in(read_settings(settings.settings_file(root)).text)
    except (InputError, ValueError):  # an edit of such a file says what is wrong with it
        return "nobody"
    ours = switchboard_path(host.name)
    if value is None:
        return "nobody"
    if value == as_bash_env(ours):
        return "us"
    return "moved" if os.path.basename(value) == os.path.basename(ours) else "user"
