"""The one classifier of paths: is this file the project's source, its prose, or something that tools leave behind?

It goes by names alone, so it serves a transcript from another machine as well as a scan of this one. The scan also
knows what git tracks, and lets that overrule a name.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from stillgreen.util.paths import HOME, inside, relative

#: `cache` is what a tool keeps for itself, at any depth, and `by_product` is any other output of a check or a build.
#: `doubtful` has a name that projects give to output and to source alike, such as `bin/`.
PathKind = Literal["source", "prose", "cache", "by_product", "doubtful"]

_CACHE_NAMES = frozenset(
    ".git node_modules __pycache__ .venv .tox .pytest_cache .mypy_cache .ruff_cache .coverage .DS_Store htmlcov".split()
)
# The names of by-products at any depth: of folders, of files, and their endings.
_BY_PRODUCT_FOLDERS = frozenset(".hypothesis .nox venv .nyc_output .turbo .next .gradle".split())
_BY_PRODUCT_FILES = frozenset(
    "coverage.xml coverage.json coverage.out cover.out lcov.info junit.xml .eslintcache .phpunit.result.cache".split()
)
_BY_PRODUCT_ENDINGS = (".pyc", ".egg-info", ".tsbuildinfo", ".log", ".swp", "~")
# Folders that are by-products only at the top. Deeper down, `build/` is often a package.
_OUTPUT_FOLDERS = frozenset("coverage test-results dist build _build target trace-output replay-output".split())

_DOUBTFUL_FOLDERS = frozenset("bin obj out tmp .cache".split())
_DOUBTFUL_ENDINGS = (".out", ".bak", ".orig", ".tmp", ".test", ".prof", ".pid")

_PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PROSE_NAMES = frozenset(
    "license licence notice authors readme readme.md changelog copying codeowners commit_msg commit_editmsg".split()
)
# Text in these places, or under these names, is read by tests and builds.
_FIXTURES = re.compile(r"/(?:tests?|testdata|fixtures?|__fixtures__|(?:__)?snapshots(?:__)?|golden)/")
_BUILD_INPUTS = ("requirements", "constraints", "cmakelists", "conanfile")

_HOUSEKEEPING_FILES = (".gitignore", ".gitattributes", ".gitlab-ci.yml")
_HOUSEKEEPING_FOLDERS = frozenset({".github", ".vscode", ".idea"})
# What agent programs keep in a hidden folder of their own. They share a layout, so none of them is named here.
_AGENT_ENTRIES = frozenset(
    "settings.json settings.local.json hooks.json mcp.json agents commands hooks plans prompts rules skills".split()
)

_ENDINGS_BY_LANGUAGE = {
    "python": "py pyi",
    "js": "js jsx mjs cjs ts tsx mts cts vue svelte css",
    "go": "go",
    "rust": "rs",
    "jvm": "java kt scala",
    "dotnet": "cs fs",
    "ruby": "rb",
    "php": "php",
    "elixir": "ex exs heex",
    "swift": "swift",
    "shell": "sh bash",
}
_LANGUAGES = {ending: language for language, endings in _ENDINGS_BY_LANGUAGE.items() for ending in endings.split()}

# Agent programs keep worktrees in a dot-folder of their own, in the project or at home.
_LINKED_WORKTREE = re.compile(r".*/(?:\.worktrees|\.(?!git/)[\w-]+/worktrees)/[^/]+")
_TEMPORARY = re.compile(r"/(?:tmp|var/folders|var/tmp|dev|proc)(?:/|$)|.*/AppData/Local/Temp/")
_HIDDEN_AT_HOME = re.compile(rf"(?:~|{HOME.pattern})/\.(?![\w-]+/worktrees/)")


@lru_cache(4096)
def classify(name: str) -> PathKind:
    """Tell what a file or folder is, from its path within the project. End a known folder's with a slash."""
    parts = name.split("/")
    if any(part in _CACHE_NAMES or _is_named_as_cache(part) for part in parts):
        return "cache"
    is_in_output_folder = len(parts) > 1 and parts[0] in _OUTPUT_FOLDERS
    if is_in_output_folder or any(map(_is_by_product, parts)):
        return "by_product"
    if is_prose(name):
        return "prose"
    # A bare `build` may be the folder or a script.
    if (
        name in _OUTPUT_FOLDERS
        or name.endswith(_DOUBTFUL_ENDINGS)
        or (parts[0] in _DOUBTFUL_FOLDERS and not language_of(name))
    ):
        return "doubtful"
    return "source"


def _is_named_as_cache(part: str) -> bool:
    return part.startswith(".") and part.endswith("_cache")


def _is_by_product(part: str) -> bool:
    if part in _BY_PRODUCT_FOLDERS or part in _BY_PRODUCT_FILES:
        return True
    return part.endswith(_BY_PRODUCT_ENDINGS) or part.startswith(".coverage.")


def output_globs() -> list[str]:
    """Write the caches and by-products as `.gitignore` rules, so that git need not list what is in them."""
    names = sorted(_CACHE_NAMES | _BY_PRODUCT_FOLDERS | _BY_PRODUCT_FILES)
    endings = [f"*{ending}" for ending in _BY_PRODUCT_ENDINGS]
    top_folders = [f"/{folder}/" for folder in sorted(_OUTPUT_FOLDERS)]
    return [*names, ".*_cache", ".coverage.*", *endings, *top_folders]


def is_output(name: str) -> bool:
    """Say whether a path within the project is a cache or a by-product."""
    return classify(name) in ("cache", "by_product")


@lru_cache(1024)
def is_prose(name: str) -> bool:
    """Say whether a path within the project is text for people. Text that tests or builds may read is not."""
    lowered = "/" + name.lower()
    file = lowered.rpartition("/")[2]
    if file in _PROSE_NAMES:
        return True
    if not file.endswith(_PROSE_ENDINGS) or _FIXTURES.search(lowered):
        return False
    if not file.endswith(".txt"):
        return True
    if any(word in lowered for word in _BUILD_INPUTS):
        return False
    # Among source files, a `.txt` is data or a template.
    return lowered.count("/") == 1 or "/doc" in lowered


def is_housekeeping(name: str) -> bool:
    """Say whether a path within the project is a setting of git, of CI, or of an editor or an agent.

    Any other hidden folder may hold what a check reads, as `.cargo/` and `.storybook/` do.
    """
    *folders, file = name.split("/")
    if file in _HOUSEKEEPING_FILES or not _HOUSEKEEPING_FOLDERS.isdisjoint(folders):
        return True
    steps = pairwise([*folders, file])
    return any(_is_hidden(folder) and entry in _AGENT_ENTRIES for folder, entry in steps)


def _is_hidden(folder: str) -> bool:
    return folder.startswith(".") and folder not in (".", "..")


def language_of(name: str) -> str:
    """Name the language of a source file by its ending, or return "" if that does not tell."""
    return _LANGUAGES.get(name.rpartition(".")[2], "")


@lru_cache(1024)
def is_scratch(path: str, root: str) -> bool:
    """Say whether a full path is part of nobody's project: a cache, a temporary file, or in a dot-folder at home."""
    if inside(path, root):
        return classify(relative(path, root)) == "cache"
    return bool(_TEMPORARY.match(path) or _HIDDEN_AT_HOME.match(path))


@lru_cache(1024)
def linked_worktree(path: str) -> str:
    """Return the nested git worktree that holds `path`, going by the usual folder names, or "" if none does."""
    found = _LINKED_WORKTREE.match(path) if "worktrees/" in path else None
    return found[0] if found else ""
