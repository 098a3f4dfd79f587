"""The live state for Python: what `status`, `why` and `report` show."""

import os

from stillgreen.errors import InputError
from stillgreen.reports import branch
from stillgreen.reports import status as statuses
from stillgreen.reports import why as reasons
from stillgreen.util.locations import project_root


def status(project: str | os.PathLike[str] = ".", *, session: str | None = None) -> statuses.Status:
    """Compare a project's files with the record, and say what is green, stale and blocked.

    `project` is any folder of the project. `session` is the start or the end of a session's id, and chooses whose goal,
    plan and claims are given; by default those of the session that acted last. Raises InputError.
    """
    return statuses.status(_root_of(project), session)


def why(project: str | os.PathLike[str] = ".", *, wanted: str = "", diff: bool = False) -> reasons.Why:
    """Say of each failure whether it is new, pre-existing or flaky, and what has changed since it passed.

    `wanted` is a kind of check, or a part of a test's name. With `diff`, the result has the diff since the last pass.
    Raises InputError.
    """
    return reasons.why(_root_of(project), wanted, with_diff=diff)


def report(project: str | os.PathLike[str] = ".", *, base: str | None = None) -> branch.Report:
    """Say what was verified on the commit at `HEAD`. `base` is the branch that it will join. Raises InputError."""
    return branch.report(_root_of(project), base)


def _root_of(project: str | os.PathLike[str]) -> str:
    folder = os.fspath(project)
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder.")
    return project_root(folder)
