"""The one dialect of globs, which is that of `.gitignore`, as pathspec reads it.

pathspec translates each glob, and `regex` runs the result, because `re` takes exponential time over a glob with many
stars. Both are slow to import, so they are loaded only when there is a glob to match.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import regex


class _Rule(NamedTuple):
    pattern: "regex.Pattern[str]"
    #: False for a glob that begins with `!`.
    includes: bool


def matches(path: str, globs: tuple[str, ...]) -> bool:
    """Say whether `globs` choose a path that is relative to their folder.

    A glob with no slash matches at any depth, a folder stands for all that is in it, and a later `!glob` takes files
    out again. To ask about a folder, end its path with a slash.
    """
    for rule in reversed(_rules(globs)):
        if rule.pattern.search(path):
            return rule.includes
    return False


def fixed_folder(glob: str) -> str:
    """Return the folder that holds all that `glob` can match, or "" if it can match anywhere."""
    glob = _without_dot(glob).rstrip("/")
    if "/" not in glob:
        return ""
    fixed = []
    for part in glob.lstrip("/").split("/"):
        if any(mark in part for mark in "*?[\\"):
            break
        fixed.append(part)
    return "/".join(fixed)


@lru_cache(256)
def _rules(globs: tuple[str, ...]) -> list[_Rule]:
    rules: list[_Rule] = []
    for glob in globs:
        # Brackets are also read as themselves, since web frameworks name folders `[id]`.
        readings = dict.fromkeys([glob, glob.replace("[", "\\[")])
        rules += filter(None, map(_compile, readings))
    return rules


def _compile(glob: str) -> _Rule | None:
    """Translate one glob. As in git, a comment or a malformed glob matches nothing."""
    import regex
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        pattern, includes = GitIgnoreSpecPattern.pattern_to_regex(_without_dot(glob))
        return _Rule(regex.compile(pattern), bool(includes)) if pattern else None
    except (ValueError, regex.error):
        return None


def _without_dot(glob: str) -> str:
    return glob.removeprefix("./")
