"""Plans the edits that give a host our MCP server and the skill that explains it, or take them away."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from stillgreen.errors import InputError
from stillgreen.hosts.mcp_clients import CLIENTS, Client, Entry, entry_for, is_ours, read_entry, with_entry
from stillgreen.install.edits import Edit, plan_edit, read_settings, restored

_MARK = "<!-- stillgreen wrote this file, and leaves it alone once you edit it: "
_GUIDE = """\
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
_BLOCK = re.compile(r"(?s)(?:\r?\n)?<!-- stillgreen begin (\w+) -->\r?\n(.{0,4000}?)<!-- stillgreen end -->(?:\r?\n)?")


def config_file(client: Client, root: str | None, given: str | None = None) -> str:
    path = os.path.abspath(given) if given else client.config_file(root)
    if not path:
        raise InputError(f"{client.name} has no known place on this system. Name its file with --file.")
    return path


def plan_connect(
    root: str | None, names: list[str], *, config: str | None = None, everything: bool = False, note: bool = False
) -> list[Edit]:
    if note and not any(CLIENTS[name].instructions for name in names):
        raise InputError("--instructions is for Claude Code, Codex and Pi. Leave it out.")
    edits: dict[str, Edit] = {}
    for client in map(CLIENTS.__getitem__, names):
        path = config_file(client, root, config)
        edits[path] = _entry_edit(client, root, path, entry_for(client, root, everything=everything))
        if root and client.skills:
            edits.setdefault(client.skills, owned_file(client.name, _guide_path(root, client), _GUIDE))
        if root and note and client.instructions:
            if not _lies_in(root, path := client.instructions_file(root)):
                raise InputError(
                    f"The instructions of {client.name} link to {path}, which is outside the project. "
                    "Leave out --instructions."
                )
            edits.setdefault(path, plan_edit(client.name, path, _with_note)).undo = _without_note
    return list(edits.values())


def plan_disconnect(root: str | None, names: list[str], *, config: str | None = None) -> tuple[list[Edit], list[str]]:
    """Also the files that are kept because the user has edited what we put there."""
    edits, kept = {}, []
    connected = [name for name in CLIENTS if root and connections(name, root)]
    others = [CLIENTS[name] for name in connected if name not in names]
    staying = {client.skills for client in others}
    staying |= {client.instructions_file(root) for client in others if root and client.instructions}
    # Connected ones come last, so that a file which hosts share is listed under one that used it.
    for client in map(CLIENTS.__getitem__, sorted(names, key=connected.__contains__)):
        path = config_file(client, root, config)
        if (entry := _entry_in(path, client.server_name(root))) and is_ours(entry):
            edits[path] = _entry_edit(client, root, path, None)
        kept += [path] if entry and not is_ours(entry) else []
        if (
            root
            and client.skills
            and client.skills not in staying
            and os.path.isfile(path := _guide_path(root, client))
        ):
            before, text, _ = read_settings(path)
            edits |= {path: Edit(client.name, path, before, None)} if _is_unedited(text) else {}
            kept += [] if _is_unedited(text) else [path]
        for path in _noted_files(client, root) - staying if root else ():
            edits[path] = edit = plan_edit(client.name, path, _without_note)
            if edit.action == "unchanged":
                kept.append(edits.pop(path).path)
    return restored(list(edits.values())), list(dict.fromkeys(kept))


def connections(name: str, root: str) -> dict[str, Entry]:
    """The files that give this client our server, and the entry in each."""
    client = CLIENTS[name]
    paths = filter(None, (client.config_file(root), client.config_file(None)))
    return {path: entry for path in paths if (entry := _entry_in(path, client.server_name(root)))}


def detected_clients(root: str) -> Iterator[str]:
    for name, client in CLIENTS.items():
        path = client.config_file(root)
        if shutil.which(client.program) or os.path.exists(path if client.in_project else os.path.dirname(path)):
            yield name


def owned_file(target: str, path: str, text: str) -> Edit:
    """A file that is wholly ours. Its last line has a digest of the rest, by which an edit is noticed."""

    def write(present: str) -> str:
        if present and not _is_unedited(present):
            raise ValueError("it is yours, or you have edited it; move it away to have it written")
        return f"{text}{_MARK}{_digest(text)} -->\n"

    edit = plan_edit(target, path, write)
    edit.undo = lambda _: ""
    return edit


def _entry_edit(client: Client, root: str | None, path: str, entry: Entry | None) -> Edit:
    def change(text: str) -> str:
        if (present := read_entry(path, text, client.server_name(root))) and not is_ours(present):
            raise ValueError("it has a `stillgreen` server that you wrote or edited; take that out to have it replaced")
        return with_entry(path, text, client.server_name(root), entry)

    edit = plan_edit(client.name, path, change)
    edit.undo = lambda text: with_entry(path, text, client.server_name(root), None)
    return edit


def _entry_in(path: str, name: str) -> Entry | None:
    with suppress(InputError, ValueError):
        return read_entry(path, read_settings(path)[1], name)
    return None


def _guide_path(root: str, client: Client) -> str:
    return os.path.join(root, client.skills, "stillgreen", "SKILL.md")


def _with_note(text: str) -> str:
    if _BLOCK.search(rest := _without_note(text)):
        raise ValueError("you have edited the block that stillgreen wrote there; take it out to have it written")
    block = f"<!-- stillgreen begin {_digest(_NOTE)} -->\n{_NOTE}<!-- stillgreen end -->\n"
    if block in text.replace("\r\n", "\n"):
        return text
    gap = "\n" if rest.endswith("\n") else "\n\n" if rest else ""
    return rest + (gap + block).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _without_note(text: str) -> str:
    def left_of(block: re.Match[str]) -> str:
        if block[1] != _digest(block[2].replace("\r\n", "\n")):
            return block[0]
        follows_a_line = text[: block.start()].rpartition("\n")[2]
        return block[0].partition("<")[0] if follows_a_line else ""

    return _BLOCK.sub(left_of, text)


def _noted_files(client: Client, root: str) -> set[str]:
    paths = (os.path.realpath(os.path.join(root, name)) for name in client.instructions)
    found = set()
    for path in paths:
        with suppress(InputError):  # it is the user's, and one that we cannot read has no note of ours
            found |= {path} if _lies_in(root, path) and _BLOCK.search(read_settings(path)[1]) else set()
    return found


def _lies_in(root: str, real_path: str) -> bool:
    return Path(real_path).is_relative_to(os.path.realpath(root))


def _is_unedited(text: str) -> bool:
    body, _, rest = text.replace("\r\n", "\n").rpartition(_MARK)
    return rest.strip() == f"{_digest(body)} -->"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
