"""The values that events carry: verdicts, runs, changes and counts."""

from typing import Literal

from msgspec import Struct, field

from stillgreen.core.checks.inputs import InputSet, resolve_inputs
from stillgreen.core.checks.packages import Reach
from stillgreen.core.checks.scope import Scope
from stillgreen.core.named_tests import NamedTests
from stillgreen.core.settings import InputRule

Verdict = Literal["passed", "failed", "unknown", "running"]
Category = Literal["implementation", "environment", "dependency", "test", "permissions", "network", "unknown"]
Action = Literal["read", "edit", "shell", "delegate", "other"]
#: The language of a command, and where its exit status comes from. That of `powershell` tells whether the last
#: statement succeeded. With `powershell_exit_code`, the host reports `$LASTEXITCODE`, which is the last program's.
Shell = Literal["bash", "powershell", "powershell_exit_code", "cmd"]
PieceKind = Literal["tool", "skill", "injection"]
Outcome = Literal["finished", "running", "interrupted", "refused"]
#: `witness` is the program's own exit status, as its shell wrote it down. `exit_status` is the whole call's, or one
#: that the command echoed. `output` is what the runner printed.
Basis = Literal["witness", "exit_status", "output"]
StopReason = Literal["stop", "length", "error", "aborted"]
ClaimPlace = Literal["message", "commit", "pull_request"]
ChangeKind = Literal[
    "edited", "deleted", "rewritten", "stashed", "unstashed", "fixed", "possible", "installed", "formatted"
]

#: The `tool` of a command that the user typed, and the agent did not.
TYPED_BY_USER = "!"
#: The signature of a call that waits on something.
POLLING = -1


class Tokens(Struct, frozen=True, gc=False):
    """Tokens spent. `input` leaves out cached ones. None means that the host recorded no usage."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None

    @property
    def total(self) -> int | None:
        """Add up the four counts."""
        counts = (self.input, self.cache_read, self.cache_write, self.output)
        return None if self.input is None else sum(filter(None, counts))


class Counts(Struct, frozen=True, gc=False):
    """How many tests a runner reported."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0


class CheckRun(Struct, tag="run", omit_defaults=True, gc=False):
    """One run of one check."""

    scope: Scope
    command: str
    verdict: Verdict
    why: str = ""
    counts: Counts | None = None
    failing: tuple[str, ...] = ()
    failing_files: tuple[str, ...] = ()
    #: The lines of output that show the failure.
    output: tuple[str, ...] = ()
    category: Category | None = None
    #: The language that a task turned out to run, going by its output.
    language: str = ""
    #: In a watched worktree: the files that changed while it ran. None for a run in a transcript.
    overlapped: tuple[str, ...] | None = None
    #: The user's `[[inputs]]` rule that applied to it.
    input_rule: InputRule | None = field(default=None, name="inputs")
    #: The checks that a task was seen to run.
    includes: tuple[Scope, ...] = ()
    #: The files that count for it. None in format 1, and until the run is recorded.
    input_set: InputSet | None = None
    #: False where nothing was run: it was refused, did not start, or found no test. The verdict is then unknown.
    ran: bool = True
    #: What a `passed` or a `failed` rests on. None for any other verdict, and in format 1.
    basis: Basis | None = None
    #: The packages that Go's tests reported on, by import path. A plain, whole pass lists none.
    passed_packages: tuple[str, ...] = ()
    failed_packages: tuple[str, ...] = ()
    #: Nothing failed but the tests, files and packages that it names.
    names_every_failure: bool = False
    #: For a failure: the call of the task or script that failed with it, whose later success clears it.
    entry_point: str = ""
    #: All of `overlapped` is the work of a formatter later in the same call.
    was_formatted_after: bool = False
    tests: NamedTests | None = None

    @property
    def was_watched(self) -> bool:
        """Say whether it ran in a worktree whose files are scanned."""
        return self.overlapped is not None

    @property
    def checkout(self) -> str:
        """Return the other checkout or unscanned folder that it ran in, or "" if it ran on the project's files."""
        return self.input_set.checkout if self.input_set else ""

    @property
    def reach(self) -> Reach | None:
        """Return what it has to do with the packages of a workspace, or None if it ran in none."""
        return self.input_set.reach if self.input_set else None

    def inputs(self, root: str) -> InputSet:
        """Return the files that count for it. A run that has none on record gets those of its rule."""
        return self.input_set or resolve_inputs(self.scope, self.command, self.input_rule, root)


class Change(Struct, tag="change", frozen=True, omit_defaults=True, gc=False):
    """What a call or a scan showed to have happened to the files.

    `edited` and `deleted` name a file. The other kinds name a folder or a pattern:

    - `rewritten`: files there changed, and cannot be named;
    - `stashed` and `unstashed`: `git stash` and its undoing;
    - `fixed`: a formatter's write, which may have left the files as they were;
    - `possible`: a program whose effect cannot be told;
    - `installed`: the dependencies changed;
    - `formatted`: a formatter ran, and what it changed was seen on disk.
    """

    path: str
    how: ChangeKind = "edited"
    #: The command responsible, where no file can be named.
    by: str = ""
    #: The format check that this change satisfies, when a formatter ran to its end.
    formats: Scope | None = None
    #: In a watched worktree, digests of the content: "" for no file, None where they are not known.
    before: str | None = None
    after: str | None = None
    #: Such a file is watched only for the checks that ask for it.
    ignored_by_git: bool = field(default=False, name="extra")
    #: For a file that came to be watched late: the checks that started at or after this event ran with it as it is.
    present_since: str = ""
    #: It is in another checkout or an unscanned folder, and so bears only on the runs that were made there.
    elsewhere: bool = False
    #: A program that only lays out code made it.
    by_formatter: bool = False
    #: For `unstashed`, all the files that it may have changed, where git listed them and none is source.
    files: tuple[str, ...] = ()
    #: For `stashed`: only some of the changes were.
    is_partial: bool = False
    #: Git brought it from another commit, as in a rebase. It bears on checks, and is no session's own work.
    by_git: bool = False
    #: In a transcript, it deletes a file that the same session had made.
    removes_own_file: bool = False

    @property
    def names_file(self) -> bool:
        """Say whether `path` is one file, and not a folder or a pattern."""
        return self.how in ("edited", "deleted")

    @property
    def is_certain(self) -> bool:
        """Say whether files surely changed."""
        return self.how not in ("fixed", "possible", "installed", "formatted")

    @property
    def was_scanned(self) -> bool:
        """Say whether it was seen on disk, and not inferred from a call."""
        return self.after is not None


class QuotedCheck(Struct, frozen=True, gc=False):
    """A check that a command would run, where a message quotes that command."""

    #: The whole quotation, in lower case.
    quoted: str
    #: The program call in it that runs the check.
    command: str
    scope: Scope


class Publication(Struct, frozen=True, omit_defaults=True, gc=False):
    """A commit message or a pull request's body that claims something."""

    place: ClaimPlace
    text: str
    commands: tuple[QuotedCheck, ...] = ()
    #: How many of its call's runs and changes came before it.
    effects_before: int = 0
    #: A later part of the same command may change files.
    precedes_changes: bool = False


class MessageSize(Struct, frozen=True, array_like=True, gc=False):
    """The size of something that joined the model's conversation."""

    role: Literal["user", "assistant", "tool"]
    #: An estimate.
    tokens: int
    #: The reply that it is part of, or the call that it answers.
    key: str = ""


class Offer(Struct, frozen=True, array_like=True, gc=False):
    """A piece of context that is sent with each request."""

    kind: PieceKind
    id: str
    #: An estimate.
    tokens: int
