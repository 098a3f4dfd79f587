"""What a sentence asserts, before it is judged, and the tool names that all languages share."""

import re
from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind, Scope

#: How much a statement takes in: "all tests", "tests", or "the parser tests".
Extent = Literal["all", "plain", "part"]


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


_TOOLS: dict[Kind, str] = {
    "test": "pytest unittest tox nox jest vitest mocha playwright cypress rspec phpunit ctest nextest bats",
    "lint": "ruff flake8 pylint eslint oxlint biome prettier clippy rustfmt gofmt vet golangci-lint staticcheck "
    "shellcheck actionlint rubocop credo swiftlint ktlint stylelint markdownlint pre-commit",
    "typecheck": "mypy pyright tsc tsgo dialyzer phpstan psalm sorbet",
    "build": "",
}
TOOL_KINDS: dict[str, Kind] = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}

#: Programs whose next words say which kind of check they run.
_LAUNCHERS = frozenset(
    "go cargo npm pnpm yarn bun deno make just task mise mix dotnet swift mvn gradle ./gradlew rake composer".split()
)
_TASK_KINDS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"\btest"), "test"),
    (re.compile(r"\btype-?check|^cargo check"), "typecheck"),
    (re.compile(r"\b(?:lint|fmt|format|check)\b"), "lint"),
    (re.compile(r"\b(?:build|compile)\b"), "build"),
)
#: A tool may stand this far into a command, as in `uv run -q pytest`.
_MAX_TOOL_WORDS = 4
_MAX_TASK_WORDS = 3


def command_kind(command: str) -> Kind | None:
    """Return the kind of check that a command quoted in prose is, if it is one."""
    words = command.split()
    for word in words[:_MAX_TOOL_WORDS]:
        if kind := TOOL_KINDS.get(word.rpartition("/")[2]):
            return kind
    if len(words) > 1 and words[0] in _LAUNCHERS:
        start = " ".join(words[:_MAX_TASK_WORDS])
        return next((kind for pattern, kind in _TASK_KINDS if pattern.search(start)), None)
    return None
