"""What a check may read beyond the packages that it is about."""

from stillgreen.core.checks.packages import ROOT
from stillgreen.core.checks.scope import Scope
from stillgreen.inputs import node
from stillgreen.inputs.files import Files, folders_above, joined
from stillgreen.inputs.layout import Layout
from stillgreen.inputs.references import words_in
from stillgreen.util.text import split_words

READ_LANGUAGES = ("js", "rust", "go", "python")
# Such a check talks to programs that it does not import, or looks at the whole repository from any folder.
_UNBOUNDED_WORDS = ("playwright", "cypress", "e2e", "integration", "knip", "cargo deny", "cargo audit", "pre-commit")
# Given no path, these look for their settings in the folders above, and check what those name.
_CLIMBING_TOOLS = ("mypy", "pyright", "ty check", "tox")
_PYTHON_SETTINGS = """
    pyproject.toml setup.cfg tox.ini tox.toml mypy.ini .mypy.ini pyrightconfig.json ty.toml pyrefly.toml
    """.split()


def may_read_anything(
    scope: Scope, command: str, directory: str, starts: list[str], files: Files, layout: Layout
) -> bool:
    """Say whether a check that seems to begin at `starts` may depend on any file of the worktree."""
    is_make_in_package = scope.tool.startswith("make ") and directory in layout.parts
    if scope.language not in READ_LANGUAGES and not is_make_in_package:
        return True  # `just`, `mise` and `task` look for their file in the folders above
    if set(scope.filters) & set(scope.variant):
        return True  # an option that is not known, or that points at other code
    if any(mark in word for word in (*scope.targets, *scope.filters) for mark in ("$", "`", "{}")):
        return True  # only the shell or `xargs` knows what it names
    described = " ".join([scope.tool, scope.suite, *scope.targets]).lower()
    if any(word in described for word in _UNBOUNDED_WORDS):
        return True
    words = split_words(command)
    match scope.language:
        case "js":
            return node.may_run_others(words) or (scope.kind != "test" and _uses_outer_tsconfig(starts, files, layout))
        case "python":
            return not scope.targets and "." not in words and _uses_outer_settings(scope, directory, files)
        case "rust":
            return scope.tool == "cargo fmt" and "--all" in words
        case _:
            return "-coverpkg" in command


def also_named(scope: Scope, command: str, directory: str, files: Files, layout: Layout) -> list[str]:
    """Return what a command names other than by a target's path, as in `--require ../b/setup.js` or `mypy -p b`."""
    targets = {word for target in scope.targets for word in words_in(target)}
    paths = []
    for word in words_in(command):
        is_path = ("/" in word or word == "..") and "..." not in word and word.strip("/") not in ("", ".")
        spellings = {word, joined(ROOT, word), f"{joined(ROOT, word)}/*"}
        if is_path and targets.isdisjoint(spellings):
            paths += [joined(directory, word), *layout.node_names.get(word, [])]
            if not word.startswith(".."):
                paths.append(joined(ROOT, word))
    for word in words_in(" ".join([*scope.variant, *scope.extras])):
        paths += layout.node_names.get(word, []) + layout.python_names.get(word.partition(".")[0], [])
    for word in targets if scope.language == "python" else ():  # a target that is not here may be a module
        module = word.replace("/", ".").partition(".")[0]
        if not files.under(joined(directory, module)) and joined(directory, word) not in files:
            paths += layout.python_names.get(module, [])
    return paths


def _uses_outer_tsconfig(starts: list[str], files: Files, layout: Layout) -> bool:
    """In a folder that has no tsconfig, the compiler takes the nearest above, and with it all the files of that."""
    for start in starts:
        found = (each for each in (start, *folders_above(start)) if joined(each, "tsconfig.json") in files)
        folder = next(found, start)
        if folder != start and (folder in layout.hubs or folder not in layout.parts):
            return True
    return False


def _uses_outer_settings(scope: Scope, directory: str, files: Files) -> bool:
    if not scope.task and scope.tool not in _CLIMBING_TOOLS:
        return False
    return any(joined(above, file) in files for above in folders_above(directory) for file in _PYTHON_SETTINGS)
