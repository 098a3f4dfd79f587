"""The one classifier of paths: is this file the project's source, its prose, or something that tools leave behind?

It goes by names alone, so it serves a transcript from another machine as well as a scan of this one. The scan also
knows what git tracks, and lets that overrule a name.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Literal

from stillgreen.util.paths import HOME, inside, relative
from stillgreen.util.patterns import lazy_pattern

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

_MARKUP_ENDINGS = ("md", "mdx", "mdc", "markdown", "rst", "adoc")
# The names of files for people, before any ending or a suffix such as `-MIT`.
_PROSE_NAMES = frozenset(
    """
    readme license licence copying notice authors contributors contributing changelog changes news todo notes plan
    codeowners commit
    """.split()
)
# Folders of text for people: at any depth, and only at the top.
_DOCS_FOLDERS = frozenset("docs doc documentation adr rfcs changelog.d newsfragments".split())
_TOP_DOCS_FOLDERS = frozenset("plans notes specs openspec thoughts wiki".split())
# Text in these places, or under these names, is read by tests, builds or the program itself.
_DATA_FOLDERS = frozenset("testdata fixture fixtures __fixtures__ snapshots __snapshots__ golden prompts".split())
_TEST_FOLDERS = frozenset({"test", "tests"})
_DATA_MARKS = frozenset("snap golden expected approved".split())
# Among tests, these folders and endings are data too.
_TEST_DATA_FOLDERS = frozenset("data cases samples resources expected inputs goldens ui".split())
_DATA_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".xml", ".html", ".css", ".sql", ".ini")
_BUILD_INPUTS = ("requirements", "constraints", "cmakelists", "conanfile")

_TEST_CODE_FOLDERS = _TEST_FOLDERS | {"__tests__", "spec"}
_TEST_FILE = lazy_pattern(r"^tests?[_.]|[._-](?:test|spec)s?\.\w+$|[a-z](?:Tests?|Spec)\.\w+$|\.bats$")
_RUNNER_CONFIG = lazy_pattern(
    r"conftest\.py|\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|package\.json|bunfig\.toml"
    r"|(?:jest|vitest?|playwright|karma)\.(?:config|conf|workspace)\.\w+|\.mocharc\.\w+|\.rspec|phpunit\.xml(?:\.dist)?"
    r"|Cargo\.toml|nextest\.toml|pom\.xml|build\.gradle(?:\.kts)?|CMakeLists\.txt|Makefile|[Jj]ustfile"
)

# Hidden folders that builds read.
_BUILD_SETTINGS = frozenset(". .. .bundle .cargo .ci .config .mise .mvn .sqlx .storybook .yarn".split())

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

_DEPENDENCY = lazy_pattern(r"(?:^|/)(?:node_modules|\.venv)(?:$|/(?!\.(?!pnpm)))")
# Agent programs keep worktrees in a dot-folder of their own, in the project or at home.
_LINKED_WORKTREE = lazy_pattern(r".*/(?:\.worktrees|\.(?!git/)[\w-]+/worktrees)/[^/]+")
_TEMPORARY = lazy_pattern(r"(?:/private)?/(?:tmp|var/folders|var/tmp|dev|proc)(?:/|$)|.*/AppData/Local/Temp/")
_HIDDEN_AT_HOME = lazy_pattern(rf"(?:~|{HOME.pattern})/\.(?![\w-]+/worktrees/)")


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


def is_dependency(name: str) -> bool:
    """Say whether a path within the project is a folder of installed packages, or lies in one and is no cache."""
    return _DEPENDENCY.search(name) is not None and "__pycache__" not in name


def is_output(name: str) -> bool:
    """Say whether a path within the project is a cache or a by-product."""
    return classify(name) in ("cache", "by_product")


@lru_cache(1024)
def is_prose(name: str) -> bool:
    """Say whether a path within the project is known to be text for people. Any other text may be read by code."""
    name = name.removeprefix(linked_worktree("/" + name)[1:] + "/") if "worktrees/" in name else name
    *folders, file = name.split("/")
    stem, _, ending = file.rpartition(".") if "." in file else (file, "", "")
    ending = ending.lower()
    if ending not in ("", "txt", *_MARKUP_ENDINGS):
        return False
    folders = [folder.lower() for folder in folders]
    has_prose_name = stem.lower().replace("_", "-").partition("-")[0] in _PROSE_NAMES
    if not ending:  # in lower case, such a name is as likely a script's
        return has_prose_name and not stem.islower() and _DATA_FOLDERS.isdisjoint(folders)
    if _is_in_docs(folders):
        is_doctest = stem.startswith("test")  # pytest runs the examples in such a file unasked
        return ending != "txt" or not (is_doctest or any(word in name.lower() for word in _BUILD_INPUTS))
    if not _DATA_FOLDERS.isdisjoint(folders) or "prompt" in stem.lower():
        return False
    if not _TEST_FOLDERS.isdisjoint(folders):
        return has_prose_name and stem.isupper()
    is_at_top = not folders or name.startswith(("/", "~"))  # of another project, we cannot tell where the top is
    if ending == "txt":
        return has_prose_name and (is_at_top or stem.isupper())
    # A name in capitals, such as AGENTS.md or DESIGN.md, is the custom for a file that people and agents read.
    return is_at_top or stem.isupper() or stem.lower() in ("readme", "changelog")


@lru_cache(1024)
def is_likely_prose(name: str) -> bool:
    """Say whether a path is prose, or text with no sign that code reads it. A change to it is not worth an alarm."""
    if is_prose(name):
        return True
    lowered = name.lower()
    *folders, file = lowered.split("/")
    if not (_DATA_FOLDERS | _TEST_FOLDERS).isdisjoint(folders) or "prompt" in file:
        return False
    if file.endswith(".txt"):
        return not folders and not any(word in file for word in _BUILD_INPUTS)
    return "." in file and file.rpartition(".")[2] in _MARKUP_ENDINGS


def _is_in_docs(folders: list[str]) -> bool:
    """Say whether a place is among the docs, or the settings of an agent or a forge, and not within test data."""
    for depth, folder in enumerate(folders):
        if folder in _DATA_FOLDERS or folder in _TEST_FOLDERS:
            return False
        is_settings = folder.startswith(".") and folder not in _BUILD_SETTINGS
        if folder in _DOCS_FOLDERS or is_settings or (depth == 0 and folder in _TOP_DOCS_FOLDERS):
            return _DATA_FOLDERS.isdisjoint(folders[depth:]) or is_settings
    return False


@lru_cache(1024)
def is_data(name: str) -> bool:
    """Say whether a path within the project is a fixture, a snapshot or a golden file, every byte of which counts."""
    *folders, file = name.lower().split("/")
    if not _DATA_FOLDERS.isdisjoint(folders) or not _DATA_MARKS.isdisjoint(file.split(".")[1:]):
        return True
    if _TEST_FOLDERS.isdisjoint(folders) and "__tests__" not in folders:
        return False
    return file.endswith(_DATA_ENDINGS) or not _TEST_DATA_FOLDERS.isdisjoint(folders)


@lru_cache(1024)
def is_test_code(name: str) -> bool:
    """Say whether a path within the project is the source of tests, and not their data or a runner's settings."""
    *folders, file = name.split("/")
    if is_data(name) or is_runner_config(name):
        return False
    return bool(_TEST_FILE.search(file)) or (bool(language_of(name)) and not _TEST_CODE_FOLDERS.isdisjoint(folders))


def is_runner_config(name: str) -> bool:
    """Say whether a path within the project is a file that can tell a runner which tests to take."""
    return _RUNNER_CONFIG.fullmatch(name.rpartition("/")[2]) is not None


def is_housekeeping(name: str) -> bool:
    """Say whether a path within the project is a setting of git, of CI, or of an editor or an agent.

    Any other hidden folder may hold what a check reads, as `.cargo/` and `.storybook/` do.
    """
    *folders, file = name.split("/")
    if file in _HOUSEKEEPING_FILES or not _HOUSEKEEPING_FOLDERS.isdisjoint(folders):
        return True
    steps = pairwise([*folders, file])
    return any(_is_hidden(folder) and entry in _AGENT_ENTRIES for folder, entry in steps)


def may_be_tool_state(name: str) -> bool:
    """Say whether a path within the project lies in a hidden folder that no build is known to read, and is no code."""
    top, _, rest = name.partition("/")
    is_unknown_folder = _is_hidden(top) and top not in _BUILD_SETTINGS and "worktrees/" not in name
    return bool(rest) and is_unknown_folder and not language_of(name)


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
