"""Where Gemini CLI keeps its files, and which project a session belongs to."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from stillgreen.util.files import read_text
from stillgreen.util.jsonl import read_blocks
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

_MAX_MARKER_BYTES = 1 << 16
_SEARCHED_BYTES = 1 << 20
_NAMED_PATH = lazy_pattern(r'"(?:filePath|file_path|absolute_path|dir_path|path)": ?"([^"\n]{1,500})"')
#: In the message with which the host opens a conversation.
_WORKSPACE = lazy_pattern(r'Workspace Directories:\*\*\\n  - ([^"\n]{1,500}?)\\n(?:  )?- ')


def home() -> str:
    """Return Gemini CLI's own folder."""
    return os.path.join(os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~"), ".gemini")


def project_of(path: str, project_hash: str) -> str:
    """Return the folder in which a session worked, or "" if nothing shows it. Its file has only a hash of that."""
    chats = path.rpartition(f"{os.sep}chats{os.sep}")[0]
    with suppress(OSError, ValueError):
        if chats and (marked := read_text(os.path.join(chats, ".project_root"), _MAX_MARKER_BYTES).strip()):
            return resolve("", marked)
    named = _paths_named_in(path)
    found = _folder_with_hash(project_hash, [os.getcwd(), *_listed_projects(), *named]) or _folder_that_joins(named)
    return found and resolve("", found)


def _listed_projects() -> list[str]:
    from stillgreen.hosts.installing import consult_json

    listed = consult_json(os.path.join(home(), "projects.json"), "projects")
    return list(listed) if isinstance(listed, dict) else []


def _paths_named_in(path: str) -> list[str]:
    with closing(read_blocks(path, _SEARCHED_BYTES)) as blocks:
        opening = next(blocks, b"").decode(errors="replace")
    named = _WORKSPACE.findall(opening) + _NAMED_PATH.findall(opening)
    return list(dict.fromkeys(path.replace("\\\\", "\\") for path in named))


def _folder_with_hash(project_hash: str, paths: list[str]) -> str:
    from hashlib import sha256

    folders = dict.fromkeys(folder for path in paths for folder in _at_and_above(path))
    return next((each for each in folders if sha256(each.encode(errors="replace")).hexdigest() == project_hash), "")


def _at_and_above(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path[: max(path.rfind("/"), path.rfind("\\"), 0)]


def _folder_that_joins(named: list[str]) -> str:
    """An edit names its file from the project's folder, and its result names it in full. The longest name is surest."""
    full = [path for path in named if path.startswith("/")]
    for name in sorted(set(named) - set(full), key=lambda name: (-len(name), name)):
        for path in full:
            if path.endswith(f"/{name}"):
                return path.removesuffix(f"/{name}")
    return ""
