"""Which runs a statement is about. Every list of checks here is newest first.

A statement that names a command, a test, a suite or a count is about the runs that answer to it. "They pass" is about
the run just made. Any other is about every run of its kind.
"""

from msgspec import Struct

from stillgreen.core.checks.blockers import is_open
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import BUILT_IN, language_run_by
from stillgreen.core.checks.scope import Scope, covers, covers_suite, is_as_strict
from stillgreen.core.claims.changes import is_of_this_turn, is_out_of_date
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.core.state import State
from stillgreen.util.paths import inside

#: The language that a word such as "Rust" in "the Rust tests" stands for.
_LANGUAGES = {
    **{name: name for name in ("python", "rust", "ruby", "php", "swift")},
    **dict.fromkeys(("js", "javascript", "typescript", "node", "frontend"), "js"),
    "java": "jvm",
}
#: These words say "some of the tests" and not which, so any partial run answers to them.
_SOME_OF_THEM = frozenset(
    "focused targeted relevant affected related new added updated regression package package's".split()
)
#: A shorter word is found inside the name of too many files.
_MIN_PART_CHARS = 3


class Meaning(Struct, frozen=True):
    """The runs that a statement may be about."""

    checks: list[Check]
    #: The statement singles these out, so they are all that it needs, even if they are partial.
    exact: bool


def meaning_of(state: State, statement: Statement, checks: list[Check]) -> Meaning:
    """Pick from the checks of a statement's kind: by the tool that it names, or by its words, or by its count."""
    checks = [check for check in checks if check.run.ran] or checks
    if statement.tool:
        by_tool = _by_tool(statement, checks)
        # "The pre-commit checks" are whichever git's hook ran, with or without the tool of that name.
        if by_tool.checks or statement.tool != "pre-commit":
            return by_tool
        return Meaning([check for check in checks if check.run.command.endswith("(git hook)")], exact=True)
    candidates = _in_named_language(statement, checks)
    if of_that_part := _by_words(statement, candidates):
        return Meaning(of_that_part, exact=True)
    if "e2e" in statement.words and not any("e2e" in _selection(check) for check in candidates):
        return Meaning([], exact=True)  # a plain run seldom includes these
    # A count or a pronoun must not pick out a passing run while another is failing.
    singled_out = _by_count(state, statement, candidates) or _just_made(state, statement, candidates)
    if singled_out and not any(is_open(state, check) for check in checks):
        return Meaning(singled_out, exact=True)
    return Meaning(candidates, exact=False)


def names_no_part(statement: Statement) -> bool:
    """Say whether a statement is about some of the tests, and leaves open which."""
    return statement.extent == "part" and (not statement.words or not _SOME_OF_THEM.isdisjoint(statement.words))


def has_options(check: Check, statement: Statement) -> bool:
    """Say whether a run had the stricter options, such as `-race`, of the command that a statement quotes."""
    wanted = statement.scope.extras if statement.scope else ()
    return any(set(wanted) <= set(scope.extras) for scope in (check.run.scope, *check.run.includes))


def count_agrees(stated: int, check: Check) -> bool:
    """Say whether a number is that of a run's passing tests, with or without the skipped ones."""
    counts = check.run.counts
    return counts is not None and stated in (counts.passed, counts.passed + counts.skipped)


def _just_made(state: State, statement: Statement, checks: list[Check]) -> list[Check]:
    if not statement.refers_back or not checks or not is_of_this_turn(state, checks[0].event):
        return []
    return checks[:1]


def _in_named_language(statement: Statement, checks: list[Check]) -> list[Check]:
    for word in statement.words:
        if word in _LANGUAGES:
            return [check for check in checks if language_run_by(check) in ("", _LANGUAGES[word])]
    return checks


def _by_words(statement: Statement, checks: list[Check]) -> list[Check]:
    """Return the runs of the part that a statement names. They are the best evidence, unless a whole run followed."""
    names = [name.lower() for name in (*statement.tests, *statement.words)]
    words = [word for word in names if len(word) >= _MIN_PART_CHARS]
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
    # The words of `-m "not slow"` and `--ignore=slow` name what was left out.
    switches = [each for each in scope.filters if "=" not in each or each.startswith("name=^")]
    added = [each for one in (scope, *check.run.includes) for each in (one.suite, *one.extras, *one.variant)]
    words = (folder, *scope.targets, *scope.names, *switches, *added)
    return " ".join(words).lower()


def _includes(wide: Check, part: Check) -> bool:
    outer = wide.run.scope
    inner = part.run.scope
    if outer.partial or not inside(inner.directory, outer.directory):
        return False
    return covers_suite(outer, inner) and is_as_strict(outer, inner)


def _by_count(state: State, statement: Statement, checks: list[Check]) -> list[Check]:
    """Return the runs of as many tests as a statement counts, unless the latest of them is stale and was followed."""
    if not statement.count:
        return []
    agreeing = [check for check in checks if count_agrees(statement.count, check)]
    if agreeing and agreeing[0] is not checks[0] and is_out_of_date(state, agreeing[0]):
        return []
    return agreeing


def _by_tool(statement: Statement, checks: list[Check]) -> Meaning:
    words = _command_words(statement.tool)
    same_command = [check for check in checks if _command_words(check.run.command)[-len(words) :] == words]
    if len(words) > 1:
        covering = [check for check in checks if check in same_command or _runs(check, statement.scope)]
        if covering:
            return Meaning(covering, exact=True)

    # How it was launched, and how loudly, do not matter: `uv run pytest -q` is `pytest`.
    tool_at = next((at for at, word in enumerate(words) if word in TOOL_KINDS), 0)
    needed = {word for word in words[tool_at:] if not word.startswith("-")}
    similar = [check for check in checks if _ran_words(check, needed) and has_options(check, statement)]
    # `pytest tests/a.py` names a selection. `npm test` and `ruff check` take two words to name only a tool.
    is_tool_and_argument = len(needed) == 2 and words[tool_at] in TOOL_KINDS and "check" not in needed
    return Meaning(similar, exact=len(needed) > 2 or is_tool_and_argument)


def _runs(check: Check, quoted: Scope | None) -> bool:
    """Say whether a run of the same tool took in the selection that a quoted command makes."""
    return (
        quoted is not None
        and quoted.partial
        and check.run.scope.tool == quoted.tool
        and covers(check.run.scope, quoted)
    )


def _ran_words(check: Check, needed: set[str]) -> bool:
    """Say whether a run's command, or one that its task was seen to run, has all of these words."""
    run = check.run
    commands = [run.command, run.scope.tool]
    inner_tools = [scope.tool for scope in run.includes]
    if run.verdict == "passed":
        commands += inner_tools
        commands += [built_in for tool in commands for built_in in BUILT_IN.get(tool, ())]
    elif len(inner_tools) == 1 or run.verdict != "failed":  # a task's failure may be that of another of its tools
        commands += inner_tools
    return any(needed.issubset(_command_words(command)) for command in commands)


def _command_words(command: str) -> list[str]:
    """Return a command's words, with no folder before a program and with `lint:gofmt` as two."""
    words = []
    for word in command.lower().split():
        is_folder = word.endswith(("/", "."))
        name = word if is_folder else word.rpartition("/")[2]
        words += name.split(":")
    return words
