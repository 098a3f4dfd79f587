"""Paths as text. A transcript may come from another machine, so the disk is never asked."""

import re
from functools import lru_cache
from posixpath import normpath

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)|[A-Za-z]:/Users/[^/]+")
_LINKED_WORKTREE = re.compile(r".*/(?:\.worktrees|\.claude/worktrees)/[^/]+")
_SCRATCH = re.compile(
    r"/(?:tmp|var/folders|var/tmp|dev|proc)(?:/|$)|.*/AppData/Local/Temp/"
    rf"|(?:~|{_HOME.pattern})/\.(?!codex/worktrees/)"
)
_TOOLING = re.compile(
    r"/(?:\.git|node_modules|__pycache__|\.venv|\.tox|\.\w+_cache|\.coverage|\.DS_Store|htmlcov)(?:/|$)"
)
_FIXTURES = re.compile(r"/(?:tests?|testdata|fixtures?|__fixtures__|(?:__)?snapshots(?:__)?|golden)/")
_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PROSE_NAMES = frozenset(
    "license licence notice authors readme changelog copying codeowners commit_msg commit_editmsg".split()
)
_BUILD_INPUTS = ("requirements", "constraints", "cmakelists", "conanfile")


@lru_cache(1024)
def resolve(directory: str, path: str) -> str:
    """`path` as seen from `directory`, normalised, with forward slashes."""
    if _DRIVE.match(path) or "\\" in directory or directory[1:2] == ":":
        path, directory = path.replace("\\", "/"), directory.replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        home = _HOME.match(directory)
        path = (home[0] if home else "~") + path[1:]
    elif directory and not path.startswith("/") and path[1:3] != ":/":
        path = f"{directory}/{path}"
    if path[1:3] == ":/":
        path = path[0].upper() + path[1:]
    # On macOS these are two names for one folder.
    return normpath(path[8:] if path.startswith(("/private/tmp", "/private/var")) else path)


def inside(path: str, directory: str) -> bool:
    if directory == ".":  # the project's place is not recorded: relative paths are its own
        return not path.startswith(("/", "~", "../"))
    return path.startswith(directory) and (
        len(path) == len(directory) or path[len(directory)] == "/" or directory == "/"
    )


def relative(path: str, root: str) -> str:
    """`path` from `root` if it lies inside, else unchanged."""
    if root == "." or not inside(path, root):
        return path
    return path[len(root) :].lstrip("/") or "."


def matches(path: str, globs: tuple[str, ...]) -> bool:
    """As in .gitignore: a glob with no slash matches at any depth, and a folder stands for all that is in it."""
    return any(_glob(glob).match(path) for glob in globs)


@lru_cache(256)
def _glob(glob: str) -> re.Pattern[str]:
    glob = glob.removeprefix("./").rstrip("/")
    lead, *parts = re.split(r"((?:\*\*/)+|\*+)", glob.lstrip("/"))
    stars = ["(?:.*?/)??" if star[-1] == "/" else ".*?" if star != "*" else "[^/]*?" for star in parts[::2]]
    pattern, *texts = (re.escape(text).replace("\\?", "[^/]") for text in (lead, *parts[1::2]))
    for star, text, following in zip(stars, texts, [*stars[1:], ""], strict=False):
        # The like star behind it can take up any slack, so the earliest match is never tried again.
        pattern += f"(?>{star}{text})" if following == star and (star[0] != "(" or text[-1:] == "/") else star + text
    return re.compile(("" if "/" in glob else "(?:.*/)?") + pattern + "(?:/|$)")


@lru_cache(1024)
def linked_worktree(path: str) -> str:
    """The nested git worktree that holds `path`, going by the usual folder names; else ""."""
    found = _LINKED_WORKTREE.match(path) if "worktrees/" in path else None
    return found[0] if found else ""


@lru_cache(1024)
def is_scratch(path: str, root: str) -> bool:
    """Temporary files, tool caches and dot-folders at home: no part of anyone's project."""
    if inside(path, root):
        return _TOOLING.search("/" + relative(path, root)) is not None
    return _SCRATCH.match(path) is not None


@lru_cache(1024)
def is_prose(path: str) -> bool:
    """For a path relative to the project. Text that tests or builds may read is not prose."""
    lowered = "/" + path.lower()
    name = lowered.rpartition("/")[2]
    if name in _PROSE_NAMES or name == "readme.md":
        return True
    if not name.endswith(_PROSE_SUFFIXES) or _FIXTURES.search(lowered):
        return False
    if name.endswith(".txt"):  # among source files, it is data or a template
        return not any(word in lowered for word in _BUILD_INPUTS) and (lowered.count("/") == 1 or "/doc" in lowered)
    return True
