"""Project tasks and scripts, which are checks by their name alone: `make test`, `npm run lint:fix`."""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind
from stillgreen.util.patterns import lazy_pattern


class TaskName(Struct, frozen=True):
    """What a task's name says of it."""

    #: None if it is no check.
    kind: Kind | None
    #: The word that gave the kind.
    base: str = ""
    #: What the other words narrow it to: "unit" in `test:unit`.
    suite: str = ""
    writes: Literal["no", "yes", "maybe"] = "no"


FORMAT_CHECK = TaskName("lint", base="format", suite="format")
_FORMATTER = TaskName(None, base="format", suite="format", writes="yes")
_FIXER = TaskName(None, writes="yes")
_UNKNOWN_TASK = TaskName(None, writes="maybe")

_KIND_WORDS: dict[str, Kind] = {
    **dict.fromkeys(("test", "tests", "spec", "e2e", "pytest", "jest", "vitest", "unittest", "coverage"), "test"),
    **dict.fromkeys(("typecheck", "types", "tsc", "mypy", "pyright", "typing"), "typecheck"),
    **dict.fromkeys(("lint", "eslint", "clippy", "vet", "ruff", "rubocop", "checkstyle", "ktlint", "detekt"), "lint"),
    **dict.fromkeys(("build", "compile", "assemble"), "build"),
}
_FORMAT_WORDS = frozenset("fmt format prettier spotless".split())
_FIX_WORDS = frozenset("fix write apply autofix".split())
#: Words that say how a task runs, not what it covers.
_MANNER_WORDS = _FIX_WORDS | set("run all ci cov coverage race verbose quiet once check full prod".split())
#: With one of these in its name, a task is no check: `test:watch`, `build:clean`.
_NOT_CHECK_WORDS = frozenset(
    """
    watch dev serve ui debug setup install clean update gen generate list init prepare seed deps report open reset
    start stop up down create new
    """.split()
)
#: The only words that make a check of a script.
_SCRIPT_WORDS = frozenset("test tests lint typecheck build".split())

_JVM_LIFECYCLE: dict[str, Kind] = {
    **dict.fromkeys(("verify", "check"), "test"),
    **dict.fromkeys(("package", "install", "deploy", "jar", "classes"), "build"),
}
_JVM_OTHER_PLUGINS = ("dependency:", "help:", "versions:")

_WORD = lazy_pattern(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_TYPECHECK_SPELLING = lazy_pattern(r"(?i)type[-_:]?check|check[-_:]?types?|^type$")


def read_task_name(name: str, language: str = "") -> TaskName:
    """Tell from a task's name whether it is a check, of what, and whether it writes."""
    if language == "jvm" and name in _JVM_LIFECYCLE:
        return TaskName(_JVM_LIFECYCLE[name], name)
    if language == "jvm" and name.startswith(_JVM_OTHER_PLUGINS):
        return _UNKNOWN_TASK
    words = [word.lower() for word in _WORD.findall(_TYPECHECK_SPELLING.sub("typecheck", name))]
    if language == "jvm" and "debug" in words:  # Android's build variant
        words.remove("debug")
    if not words or not _NOT_CHECK_WORDS.isdisjoint(words):
        return _UNKNOWN_TASK

    fixes = not _FIX_WORDS.isdisjoint(words)
    if base := _kind_word(words):
        suite = _suite(words, base)
        if base == "e2e":
            base = "test"
            suite = f"e2e {suite}".rstrip()
        return TaskName(_KIND_WORDS[base], base=base, suite=suite, writes="yes" if fixes else "no")
    if not _FORMAT_WORDS.isdisjoint(words):
        return FORMAT_CHECK if "check" in words else _FORMATTER
    if "check" in words:  # such a task often runs a formatter too
        return TaskName("lint", base="check", suite=_suite(words, "check"), writes="yes" if fixes else "maybe")
    return _FIXER if fixes else _UNKNOWN_TASK


def _kind_word(words: list[str]) -> str | None:
    """Return the word of `_KIND_WORDS` that decides the task's kind, if there is one."""
    if "format" in words and "check" not in words and words[0] != "lint":  # `ktlintFormat` only formats
        return None
    if "typecheck" in words:
        return "typecheck"
    first = next((word for word in words if word in _KIND_WORDS), None)
    if first == "test" and ("compile" in words or "classes" in words):  # it builds the tests and runs none
        return "compile"
    return first


def _suite(words: list[str], base: str) -> str:
    return " ".join(word for word in words if word not in _MANNER_WORDS and word != base)


def read_script_name(path: str) -> TaskName:
    """Read a script's path as a task's name, but strictly: `check-inputs.sh` and `build_index.py` are no checks."""
    folder, _, file = path.rpartition("/")
    stem = file.rpartition(".")[0] or file
    all_words = _WORD.findall(stem.lower().replace("runtests", "tests"))
    words = [word for word in all_words if word not in _MANNER_WORDS]
    if stem == "check" or (len(words) == 1 and words[0] in _SCRIPT_WORDS):
        return read_task_name(stem.replace("runtests", "tests"))
    # Where tasks are kept as files, a subfolder is the first part of a task's name: `tasks/lint/go` is `lint:go`.
    # That is mise's rule for each of its folders of tasks, whose names all have "tasks" in them.
    group = folder.rpartition("/")[2]
    if "task" in folder and group in _KIND_WORDS:
        return read_task_name(f"{group}:{stem}")
    return _UNKNOWN_TASK
