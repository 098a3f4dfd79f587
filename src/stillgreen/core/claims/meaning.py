"""Which runs a statement is about, and which of them stand for the whole project."""

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import Scope
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.core.state import State
from stillgreen.util.paths import inside

_LANGUAGES = {"python": "python", "rust": "rust", "ruby": "ruby", "java": "jvm", "php": "php", "swift": "swift"}
_LANGUAGES |= dict.fromkeys(("js", "javascript", "typescript", "node", "frontend"), "js")


def meant_by(state: State, statement: Statement, checks: list[Check], *, blocked: bool) -> tuple[list[Check], bool]:
    """The runs that a statement may be about, newest first, and whether it singles them out, partial or not."""
    if statement.tool:
        return _by_tool(_words(statement.tool), checks)
    words = [word for word in statement.words if len(word) > 1]
    if language := next((_LANGUAGES[word] for word in words if word in _LANGUAGES), None):
        checks = [check for check in checks if (check.run.language or check.run.scope.language) in ("", language)]
    worded = [check for check in checks if any(word in _picks(check.run.scope) for word in words if len(word) > 2)]
    # A run of that part is the best evidence, unless a run of everything came after it.
    if worded and not any(_includes(later, worded[0]) for later in checks[: checks.index(worded[0])]):
        return worded, True
    counted = [check for check in checks if statement.count and agrees(statement.count, check)]
    if counted and not blocked and (counted[0] is checks[0] or state.freshness(counted[0]) != "stale"):
        return counted, True
    return checks, False


def agrees(stated: int, check: Check) -> bool:
    counts = check.run.counts
    return counts is not None and stated in (counts.passed, counts.passed + counts.skipped)


def _by_tool(wanted: list[str], checks: list[Check]) -> tuple[list[Check], bool]:
    same = [check for check in checks if _words(check.run.command)[-len(wanted) :] == wanted]
    if same and len(wanted) > 1:
        return same, True
    # How it was launched, and how loudly, do not matter: `uv run pytest -q` is `pytest`.
    wanted = wanted[next((at for at, word in enumerate(wanted) if word in TOOL_KINDS), 0) :]
    needed = {word for word in wanted if not word.startswith("-")}
    like = [
        check
        for check in checks
        if any(needed <= set(_words(text)) for text in (check.run.command, *(s.tool for s in check.run.includes)))
    ]
    return like, len(needed) > 2 or (len(needed) > 1 and wanted[0] in TOOL_KINDS and "check" not in needed)


def _words(command: str) -> list[str]:
    """Its words, with no folder before a program and with `lint:gofmt` as two."""
    words = [word if word.endswith(("/", ".")) else word.rpartition("/")[2] for word in command.lower().split()]
    return [part for word in words for part in word.split(":")]


def _picks(scope: Scope) -> str:
    return " ".join((scope.directory.rpartition("/")[2], scope.suite, *scope.targets, *scope.names)).lower()


def _includes(later: Check, part: Check) -> bool:
    scope = later.run.scope
    return not scope.partial and inside(part.run.scope.directory, scope.directory)
