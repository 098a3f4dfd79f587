"""The words that we put in a project for the agent: a skill that explains tasks, and a note in its instructions.

Each is written with a digest of its text. Once the user has edited it the digest no longer fits, and it is left alone.
"""

import os
import re
from hashlib import sha256
from pathlib import Path

from stillgreen.errors import InputError
from stillgreen.hosts.base import Client
from stillgreen.install.edits import Edit, plan_edit, read_settings

GUIDE = """\
---
name: stillgreen
description: "Use for work of several steps that must survive compaction or be handed to another agent, or to turn a procedure into a skill with its own state."
---
Tasks, by MCP tool or as `stillgreen task ...`:

1. `task_start` with the goal and the steps. Give a step a `check`, such as `test` or `pytest tests/a.py`, if one should
   prove it. The same goal resumes a task.
2. Do a step, run its check as usual, then `task_checkpoint` with a line of summary. Logs are not needed: runs are observed.
3. `task_plan` changes the steps. `task_handoff` passes the task on. `task_complete` says what is left to run.

To make a skill from a SKILL.md: `stillgreen skill generate PATH --install`. From other files: add `--prepare`, write the
proposal that it asks for, and pass that with `--proposal`.
"""  # noqa: E501
_NOTE = """\
For work of several steps that must survive compaction or a handoff, keep a stillgreen task: `task_start`, one
`task_checkpoint` a step, then `task_complete`. Call `state` if you are unsure which checks still hold.
"""
_OWNED_MARK = "<!-- stillgreen wrote this file, and leaves it alone once you edit it: "
_NOTE_BLOCK = re.compile(
    r"(?P<line_end>\r?\n)?"
    r"<!-- stillgreen begin (?P<digest>\w+) -->\r?\n(?P<body>.{0,4000}?)<!-- stillgreen end -->"
    r"(?:\r?\n)?",
    re.DOTALL,
)
_DIGEST_CHARS = 12


def guide_path(client: Client, root: str) -> str:
    """Return where a client that has skills finds the one that explains tasks."""
    return os.path.join(root, client.skills_folder, "stillgreen", "SKILL.md")


def owned_file(target: str, path: str, text: str) -> Edit:
    """Plan to write a file that is wholly ours. Its last line has a digest of the rest."""

    def write(present: str) -> str:
        if present and not is_unedited(present):
            raise ValueError("it is yours, or you have edited it; move it away to have it written")
        return f"{text}{_OWNED_MARK}{_digest(text)} -->\n"

    return plan_edit(target, path, write, undo=lambda _: "")


def is_unedited(text: str) -> bool:
    """Say whether a text is as `owned_file` wrote it."""
    body, _, rest = text.replace("\r\n", "\n").rpartition(_OWNED_MARK)
    return rest.strip() == f"{_digest(body)} -->"


def instructions_file(client: Client, root: str) -> str:
    """Return the real path of the instructions that a client reads at present, since a new file could hide them."""
    present = (name for name in client.instructions_files if os.path.exists(os.path.join(root, name)))
    return os.path.realpath(os.path.join(root, next(present, client.usual_instructions_file)))


def plan_note(client: Client, root: str) -> Edit:
    """Plan to add the note to a client's instructions. Raises InputError."""
    path = instructions_file(client, root)
    if not _lies_in(root, path):
        raise InputError(
            f"The instructions of {client.name} link to {path}, which is outside the project. Leave out --instructions."
        )
    return plan_edit(client.name, path, _with_note, undo=without_note)


def noted_files(client: Client, root: str) -> list[str]:
    """List those of a client's files of instructions that have a note of ours, edited or not."""
    paths = {os.path.realpath(os.path.join(root, name)) for name in client.instructions_files}
    return [path for path in sorted(paths) if _lies_in(root, path) and _has_note(path)]


def without_note(text: str) -> str:
    """Take the note out of a text, unless it has been edited."""

    def remainder(block: re.Match[str]) -> str:
        if block["digest"] != _digest(block["body"].replace("\r\n", "\n")):
            return block[0]
        # The line end before the block is ours only if it makes an empty line.
        _, _, line_before = text[: block.start()].rpartition("\n")
        return (block["line_end"] or "") if line_before else ""

    return _NOTE_BLOCK.sub(remainder, text)


def _with_note(text: str) -> str:
    rest = without_note(text)
    if _NOTE_BLOCK.search(rest):
        raise ValueError("you have edited the block that stillgreen wrote there; take it out to have it written")
    block = f"<!-- stillgreen begin {_digest(_NOTE)} -->\n{_NOTE}<!-- stillgreen end -->\n"
    if block in text.replace("\r\n", "\n"):
        return text
    if rest:
        gap = "\n" if rest.endswith("\n") else "\n\n"
        block = gap + block
    return rest + block.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _has_note(path: str) -> bool:
    try:
        return _NOTE_BLOCK.search(read_settings(path).text) is not None
    except InputError:  # it is the user's, and one that we cannot read has no note of ours
        return False


def _lies_in(root: str, real_path: str) -> bool:
    return Path(real_path).is_relative_to(os.path.realpath(root))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:_DIGEST_CHARS]
