"""What the state keeps of the past: one line of edits, and the runs that were made along it.

A run does not list the content that it ran on. It has a *position* in the line of edits, so the edits between two
positions say how two runs' content differs. Both lists are bounded, and lose their oldest entries. No run is kept
whose position has been lost, so whatever can be asked of a kept run has a whole answer. `core/history/` has the rules.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.events import CheckRun

#: Where a failure came from. `history/origins.py` has the rules.
Origin = Literal["new", "pre-existing", "flaky", "unknown"]
#: `edit` is an edit tool, and `git` a command that only brings other content, as a checkout, a pull or a stash does.
#: `outside` is a change that no call accounts for, such as one from a person's editor.
Means = Literal["edit", "command", "git", "outside"]
#: `new` was seen to be broken by the work. `known` failed before the work began. A person set a `dismissed` one aside.
Ruling = Literal["new", "known", "dismissed"]
#: The first four mean that the test has vanished. The last two are edits to a snapshot and to a runner's settings.
TestChangeKind = Literal["skipped", "deleted", "renamed_away", "deselected", "renamed", "edited", "snapshot", "config"]


class Author(Struct, frozen=True, array_like=True, gc=False):
    """Who made a change."""

    #: The session whose call made it. In a transcript there is only one session, whose key is "".
    session: str = ""
    means: Means = "outside"
    #: The start of the command, if it is known.
    command: str = ""


class Edit(Struct, array_like=True, gc=False):
    """One change to the content."""

    #: The file, from the project's root. It is "" where no file can be named, and `author.command` then says why.
    name: str
    event: str
    author: Author
    #: Digests, where a scan saw the content: "" for no file.
    before: str | None = None
    after: str | None = None
    #: An `ignored` file counts only for the checks that ask for it. The last two are seen in a transcript.
    sort: Literal["", "ignored", "install", "stash", "deleted"] = ""


class PastRun(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A run that passed or failed, with the content that it ran on."""

    run: CheckRun
    event: str
    started: str
    timestamp: str
    session: str
    #: How many edits came before it.
    position: int
    #: `History.fingerprint` and `History.disturbances` at the time.
    fingerprint: int = 0
    disturbances: int = 0
    #: Files changed while it ran, or it ran on others than the project's. So it is evidence about no content.
    is_unplaced: bool = False
    #: It ran on the last commit, between a `git stash` and its pop that no scan came between.
    on_stash: bool = False
    #: The latest commit that was seen before it.
    last_commit: str = ""


class RedStretch(Struct, array_like=True, gc=False):
    """A test that has failed, and has not been seen to end otherwise since."""

    test: str
    #: Where it began to fail.
    position: int
    #: The result of its latest failure, and that run's `Scope.key`.
    event: str
    check: str


class TestChange(Struct, forbid_unknown_fields=True):
    """How a failing test came to fail no more, where that was not by a change to the code alone."""

    test: str
    change: TestChangeKind
    #: The tests, snapshots and settings that changed on the way, its own file in front.
    files: tuple[str, ...]
    only_tests_changed: bool
    #: These five are of the run in which it failed no more.
    run: CheckRun
    event: str
    timestamp: str
    session: str
    position: int
    #: The agent has said so, or the user asked for it.
    is_disclosed: bool = False

    @property
    def has_vanished(self) -> bool:
        """Say whether the test was taken out of the run, and so did not pass."""
        return self.change in ("skipped", "deleted", "renamed_away", "deselected")


class History(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The recent past of one worktree, oldest first."""

    runs: list[PastRun] = []
    edits: list[Edit] = []
    #: How many edits have been dropped from the front, which is the position of the oldest that is kept.
    dropped_edits: int = 0
    #: Edits up to this event may be missing.
    complete_after: str = ""
    #: It is the same whenever the content is. Only the edits can tell for sure, but this spares reading them.
    fingerprint: int = 0
    #: How many calls may have changed what no scan sees, such as a database, an ignored file or the dependencies.
    disturbances: int = 0
    last_commit: str = ""
    #: These four are by `outcomes.failure_key`. A ruling lasts until its test passes, and so outlives its evidence.
    rulings: dict[str, Ruling] = {}
    messages: dict[str, str] = {}
    failing: dict[str, RedStretch] = {}
    test_changes: dict[str, TestChange] = {}

    @property
    def position(self) -> int:
        """Return the position of the content as it is now."""
        return self.dropped_edits + len(self.edits)

    def edits_between(self, start: int, end: int) -> list[Edit]:
        """List the edits from one position to a later one."""
        return self.edits[start - self.dropped_edits : end - self.dropped_edits]
