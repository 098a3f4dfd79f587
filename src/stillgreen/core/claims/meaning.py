"""Which runs a statement is about. Every list of checks here is newest first."""

from msgspec import Struct

from stillgreen.core.checks.blockers import is_open
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.core.state import State
from stillgreen.util.paths import inside

#: The language that a word such as "Rust" in "the Rust tests" stands for.
_LANGUAGES = {
    **{name: name for name in ("python", "rust", "ruby", "php", "swift")},
    **dict.fromkeys(("js", "javascript", "typescript", "node", "frontend"), "js"),
    "java": "jvm",
}
#: A shorter word is found inside the name of too many files.
_MIN_PART_CHARS = 3


class Meaning(Struct, frozen=True):
    """The runs that a statement may be about."""

    checks: list[Check]
    #: The statement singles these out, so they are all that it needs, even if they are partial.
    exact: bool


def meaning_of(state: State, statement: Statement, checks: list[Check]) -> Meaning:
    """Pick from the checks of a statement's kind: by the tool that it names, or by its words, or by its count."""
    if statement.tool:
        return _by_tool(statement.tool, checks)
    candidates = _in_named_language(statement, checks)
    if of_that_part := _by_words(statement, candidates):
        return Meaning(of_that_part, exact=True)
    # A count must not pick out a passing run while another is failing.
    if not any(is_open(state, check) for check in checks):
        with_that_count = _by_count(state, statement, candidates)
        if with_that_count:
            return Meaning(with_that_count, exact=True)
    return Meaning(candidates, exact=False)


def count_agrees(stated: int, check: Check) -> bool:
    """Say whether a number is that of a run's passing tests, with or without the skipped ones."""
    counts = check.run.counts
    return counts is not None and stated in (counts.passed, counts.passed + counts.skipped)


def _in_named_language(statement: Statement, checks: list[Check]) -> list[Check]:
    for word in statement.words:
        if word in _LANGUAGES:
            return [check for check in checks if language_run_by(check) in ("", _LANGUAGES[word])]
    return checks


def _by_words(statement: Statement, checks: list[Check]) -> list[Check]:
    """Return the runs of the part that a statement names. They are the best evidence, unless a whole run followed."""
    words = [word for word in statement.words if len(word) >= _MIN_PART_CHARS]
    of_that_part = [check for check in checks if any(word in _selection(check) for word in words)]
    if not of_that_part:
        return []
    latest = of_that_part[0]
    later_checks = checks[: checks.index(latest)]
    return [] if any(_includes(later, latest) for later in later_checks) else of_that_part


def _selection(check: Check) -> str:
    """Return the words by which a run picked its tests or files."""
    scope = check.run.scope
    folder = scope.directory.rpartition("/")[2]
    return " ".join((folder, scope.suite, *scope.targets, *scope.names)).lower()


def _includes(wide: Check, part: Check) -> bool:
    scope = wide.run.scope
    return not scope.partial and inside(part.run.scope.directory, scope.directory)


def _by_count(state: State, statement: Statement, checks: list[Check]) -> list[Check]:
    """Return the runs of as many tests as a statement counts, unless the latest of them is stale and was followed."""
    if not statement.count:
        return []
    agreeing = [check for check in checks if count_agrees(statement.count, check)]
    if agreeing and agreeing[0] is not checks[0] and state.freshness(agreeing[0]) == "stale":
        return []
    return agreeing


def _by_tool(command: str, checks: list[Check]) -> Meaning:
    words = _command_words(command)
    same_command = [check for check in checks if _command_words(check.run.command)[-len(words) :] == words]
    if same_command and len(words) > 1:
        return Meaning(same_command, exact=True)

    # How it was launched, and how loudly, do not matter: `uv run pytest -q` is `pytest`.
    tool_at = next((at for at, word in enumerate(words) if word in TOOL_KINDS), 0)
    needed = {word for word in words[tool_at:] if not word.startswith("-")}
    similar = [check for check in checks if _ran_words(check, needed)]
    # `pytest tests/a.py` names a selection. `npm test` and `ruff check` take two words to name only a tool.
    is_tool_and_argument = len(needed) == 2 and words[tool_at] in TOOL_KINDS and "check" not in needed
    return Meaning(similar, exact=len(needed) > 2 or is_tool_and_argument)


def _ran_words(check: Check, needed: set[str]) -> bool:
    """Say whether a run's command, or one that its task was seen to run, has all of these words."""
    commands = [check.run.command, *(scope.tool for scope in check.run.includes)]
    return any(needed.issubset(_command_words(command)) for command in commands)


def _command_words(command: str) -> list[str]:
    """Return a command's words, with no folder before a program and with `lint:gofmt` as two."""
    words = []
    for word in command.lower().split():
        is_folder = word.endswith(("/", "."))
        name = word if is_folder else word.rpartition("/")[2]
        words += name.split(":")
    return words
