"""Gives the text that a file had when a check ran, for showing to someone."""

from stillgreen.core.checks.records import Check
from stillgreen.core.state import State
from stillgreen.util.files import decode_text
from stillgreen.util.redact import redact
from stillgreen.worktree.copies import Copies


def text_when_run(state: State, check: Check, name: str) -> str | None:
    """Return, as `text_of` does, what a check saw of a file that has changed since. `name` is from the root."""
    difference = state.staleness(check).differences.get(name)
    if difference is None or difference.baseline is None:
        return None
    return text_of(state.root, difference.baseline)


def text_of(root: str, digest: str) -> str | None:
    """Return the redacted text that a scan gave this digest: "" if there was no file, and None if it is not kept."""
    if not digest:
        return ""
    content = Copies(root).read(digest)
    if content is None:
        return None
    return redact(decode_text(content, errors="replace"))
