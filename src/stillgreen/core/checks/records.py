"""What the state keeps about checks: the latest run of each, and the failures that are still open."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Category, CheckRun, ToolCall

Resolution = Literal["passed", "test_file_deleted", "formatted", "dismissed", "succeeded", "advised"]


class Citation(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """A few words, with the event that they come from."""

    text: str
    event: str


class UnnamedChange(Citation, frozen=True, omit_defaults=True):
    """Something that changed, or may have changed, files which cannot be named."""

    by_formatter: bool = False


class Difference(Struct, frozen=True, array_like=True, gc=False):
    """One file that is not as a check saw it."""

    #: The event at which it came to differ.
    event: str
    #: The digest that it had when the check ran, where that is known.
    baseline: str | None = None
    #: A formatter rewrote it later in the check's own call, so no scan saw what it held before.
    by_formatter: bool = False


class Check(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The latest run of one check. `State.staleness` says whether it still describes the files."""

    run: CheckRun
    #: The result that reported it, or its call while it is running.
    event: str
    #: The call that started it.
    started: str
    #: Its place in the worktree's log of changes. None until it has one; see `freshness`.
    mark: int | None = None
    #: The files that changed before it had a mark, by path from the project's root.
    differences: dict[str, Difference] = {}
    #: A command that changed files which cannot be named.
    rewritten: UnnamedChange | None = None
    #: Something that may have changed them.
    doubt: UnnamedChange | None = None
    #: How many tests the failure before this pass had, if the pass had fewer.
    tests_before: int | None = None
    #: This run, or an earlier one of the same check, passed.
    has_passed: bool = False
    #: A person has said that the project does not use its runner. Another run undoes that.
    dropped: bool = False

    def copy(self) -> "Check":
        """Return a copy that later changes to this check do not reach."""
        return replace(self, differences=dict(self.differences))


class Blocker(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A failure that no later evidence has cleared, or how one was closed."""

    #: The latest failure, and its event.
    run: CheckRun
    event: str
    category: Category
    opened: str
    #: The call that started the latest failure.
    started: str
    repeats: int = 1
    resolution: Resolution | None = None
    closed: str = ""
    reason: str = ""
    #: The one runner that its task is known to come down to, from this run or an earlier one.
    runner: Scope | None = None
    #: The keys of those of its failed parts that have since been seen to pass.
    passed_parts: tuple[str, ...] = ()
    #: It has been set aside as known, so a session that has changed nothing yet need not meet it anew.
    was_known: bool = False


class OpenCall(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A call whose result has not come yet."""

    call: ToolCall
    #: One for each of `call.runs`.
    running: list[Check] = []
    background: bool = False


class StashedEvidence(Struct, forbid_unknown_fields=True):
    """What was known when the changes were stashed."""

    checks: dict[str, Check]
    blockers: dict[str, Blocker]
    last_code_change: str
    known: dict[str, Blocker] = {}
