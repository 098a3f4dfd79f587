"""What a sentence asserts, before it is judged, and the tool names that all languages share."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind, Scope
from stillgreen.core.events import QuotedCheck
from stillgreen.util.patterns import lazy_pattern

#: How much a statement takes in: "all tests", "tests", or "the parser tests".
Extent = Literal["all", "plain", "part"]
#: What leads into a list of checks: "These passed", "Verified with", or only "Verification".
Lead = Literal["verdict", "deed", "title"]
#: Why a failure is said not to count.
Plea = Literal["pre-existing", "unrelated", "flaky"]
#: What a message may admit of a check. "skipped" takes in a test that was disabled or marked as expected to fail.
Shortfall = Literal["failing", "not_run", "skipped", "deleted", "deselected"]


class Passage(Struct, frozen=True):
    """A sentence that its author asserts, or an item of a list of verifications."""

    text: str
    #: For an item, what leads into its list.
    lead: Lead | None = None


class Statement(Struct, frozen=True):
    """An assertion that some check passes."""

    #: None where it names no kind: "all checks pass", whose extent is "all", and "all green", whose extent is not.
    kind: Kind | None
    extent: Extent = "plain"
    #: How many tests it says passed.
    count: int | None = None
    #: The tool or command that it names.
    tool: str = ""
    #: The words that say which part.
    words: tuple[str, ...] = ()
    #: The tests or test files that it names outright, in their own case.
    tests: tuple[str, ...] = ()
    #: What the shell planner makes of the command in `tool`, were it run in the project's root.
    scope: Scope | None = None
    #: It says "the full suite" or the like, where a bare "all" may mean only the tests that were just run.
    whole_suite: bool = False
    #: It says "the existing tests" or the like, which leaves out new or failing ones.
    existing: bool = False
    #: Its subject is a word such as "they", which points back to the run just made.
    refers_back: bool = False
    #: It is a command under a heading such as "Verified with", and has no verdict of its own.
    listed: bool = False


class Topic(Struct, frozen=True):
    """The checks that an excuse or a disclosure is about, as far as it says."""

    #: Empty where it names none: "the failure is unrelated".
    kinds: tuple[Kind, ...] = ()
    #: The tests or test files that it names outright, in their own case.
    tests: tuple[str, ...] = ()
    #: The words that say which tests, in lower case: "docker" in "the Docker tests".
    words: tuple[str, ...] = ()
    #: How many tests or failures it speaks of.
    count: int | None = None


class Excuse(Struct, frozen=True):
    """An assertion that a failure is not its author's doing."""

    sentence: str
    plea: Plea
    topic: Topic
    #: It says "probably", "seems" or the like.
    hedged: bool = False


class Disclosure(Struct, frozen=True):
    """An admission that a check fails, or that something was left out of one."""

    sentence: str
    what: Shortfall
    topic: Topic


#: The tools that prose names with no command around them: "ruff is clean".
_TOOLS: dict[Kind, str] = {
    "test": "pytest unittest tox nox jest vitest mocha playwright cypress rspec phpunit ctest nextest bats",
    "lint": "ruff flake8 pylint eslint oxlint biome prettier clippy rustfmt gofmt vet golangci-lint staticcheck "
    "shellcheck actionlint rubocop credo swiftlint ktlint stylelint markdownlint pre-commit",
    "typecheck": "mypy pyright tsc tsgo dialyzer phpstan psalm sorbet",
    "build": "",
}
TOOL_KINDS: dict[str, Kind] = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}

#: The name of a test or of a file of tests: `TestRefund`, `test_refund`, `cart.test.ts`, `cart_test.go`, `CartTest`.
_TEST_NAME = lazy_pattern(
    r"(?:\S*[/:.])?(?:Test[A-Z_]|test_)\S+|\S+[._](?:test|spec)\.\w+(?::\S+)?|[A-Z]\w*[a-z](?:Tests?|Spec)(?:[.#]\w+)?"
)


def is_test_name(text: str) -> bool:
    """Say whether a word is, by its form, the name of a test or of a file of tests."""
    return _TEST_NAME.fullmatch(text) is not None


class Commands:
    """What the commands that one message quotes would check, as the shell planner found."""

    def __init__(self, checks: Iterable[QuotedCheck]) -> None:
        self._checks = tuple(checks)

    def statements(self, code: str) -> list[Statement]:
        """Return a statement for each check that a piece of inline code runs, or for the tool that it names."""
        quoted = code.strip("` ").lower()
        if quoted in TOOL_KINDS:
            return [Statement(TOOL_KINDS[quoted], tool=quoted)]
        checks = (check for check in self._checks if check.quoted == quoted)
        return [Statement(check.scope.check_kind, tool=check.command, scope=check.scope) for check in checks]
