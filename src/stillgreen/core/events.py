"""The one vocabulary that every host is translated into.

A host's reader or hook fills in what the host recorded. The enricher then adds what the shell judge found, so the
reducer needs nothing but the events. Tags and field names are a stored format: rename a field only with
`field(name="old")`.
"""

from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct, field

from stillgreen.core.checks.inputs import InputSet, resolve_inputs
from stillgreen.core.checks.packages import PackagesFound, Reach
from stillgreen.core.checks.scope import Scope
from stillgreen.core.edits import EditRecord, Grade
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


class BaseEvent(Struct, kw_only=True, omit_defaults=True, gc=False, tag_field="type"):
    """What every event has."""

    id: str = ""
    timestamp: str = ""
    #: In a worktree's journal, whose event it is. "" is whichever session acted last.
    session: str = ""
    #: The subagent whose call or reply it is.
    agent: str = ""
    #: What joined the conversation since the event before, if the transcript was read for sizes.
    messages: tuple[MessageSize, ...] = ()
    #: What the changes since some checks come to. It is taken in before the event is.
    grades: tuple[Grade, ...] = ()


class UserPrompt(BaseEvent, tag="user_prompt"):
    """The user said something to the agent."""

    text: str
    #: Typed while the agent was working, so calls in flight go on.
    steering: bool = False


class ToolCall(BaseEvent, tag="tool_call"):
    """The agent asked for a tool to be run."""

    call_id: str
    tool: str
    action: Action = "other"
    cwd: str = ""
    paths: tuple[str, ...] = ()
    command: str = ""
    #: The checks that `command` starts.
    runs: tuple[CheckRun, ...] = ()
    #: What the call may do to the files, should no result ever arrive.
    risks: tuple[Change, ...] = ()
    #: The host starts it only when the calls made before it have ended.
    waits: bool = False
    #: On a branch of the conversation that was left. Its writes stay on disk; its checks are forgotten.
    abandoned: bool = False
    #: It does more than read. Nothing of any other call is shown to an advisor.
    acts: bool = False
    #: A program in `command` that the rules do not know, with its leading arguments.
    program: str = ""
    #: A checksum of the arguments of a read or an edit.
    signature: int = 0
    #: The text of an edit, until the call is enriched.
    edit: EditRecord | None = None
    #: All that it writes is content that git brings, as by a checkout, a pull or a stash.
    only_moves: bool = False
    #: The shell that was given `command`.
    shell: Shell = "bash"

    @property
    def summary(self) -> str:
        """Describe the call in a line, which is the same if it is tried again."""
        return self.command or " ".join((self.tool, *self.paths))


class CallResult(BaseEvent, tag="tool_result"):
    """A tool answered."""

    call_id: str
    #: A `running` result is followed by another when the command ends.
    outcome: Outcome = "finished"
    is_error: bool = False
    exit_code: int | None = None
    output: str = ""
    #: The host did not keep the end of the output.
    cut: bool = False
    #: Runs and changes, in the order in which they happened.
    effects: tuple[CheckRun | Change, ...] = ()
    #: Files that were changed while it ran, if its call could be recorded only after them.
    overlapped: tuple[str, ...] = ()
    #: Checks may have run, or been read about, where we cannot see: a script, a subagent, CI.
    hidden_checks: bool = False
    committed: bool = False
    #: The tasks and scripts that succeeded, as `CheckRun.entry_point` names them.
    passed_entry_points: tuple[str, ...] = ()
    publications: tuple[Publication, ...] = ()
    #: A checksum of the call and this result; `POLLING` for a call that waits, and 0 if it is not known.
    signature: int = 0
    #: The host saw the command end, though it gave no `exit_code`.
    ended: bool = False
    #: The workspace's packages, if they are no longer those on record. The reach of its runs is in their terms.
    packages: PackagesFound | None = None
    #: As in `ToolCall`. It is the better record of the two.
    edit: EditRecord | None = None
    #: In a watched worktree, the runs between a `git stash` and its pop. They are not among `effects`.
    runs_on_stash: tuple[CheckRun, ...] = ()


class FileChange(BaseEvent, tag="file_change"):
    """The host noticed that files changed, with no tool call to show for it."""

    paths: tuple[str, ...] = ()
    #: The command before it accounts for the change, which is therefore not new.
    explained: bool = False
    #: That command was git, which brought the files from another commit.
    by_git: bool = False
    #: In place of `paths`, when the changes were seen on disk.
    changes: tuple[Change, ...] = ()


class AgentEnd(BaseEvent, tag="agent_end"):
    """The agent ended its turn, with this closing message."""

    text: str = ""
    stop_reason: StopReason = "stop"
    #: The commands that it quotes, of those that run checks.
    commands: tuple[QuotedCheck, ...] = ()


class Usage(BaseEvent, tag="usage"):
    """Tokens of one model reply. Several events with the same `reply` add up."""

    reply: str
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    #: The part of `cache_write` that is kept for an hour, and so costs more.
    cache_write_hour: int = 0


class Compaction(BaseEvent, tag="compaction"):
    """The host replaced the conversation with a summary of it."""


class SessionResume(BaseEvent, tag="session_resume"):
    """A session started, or was carried on."""

    #: A `fork` carries on from history that is not among these events.
    reason: Literal["startup", "resume", "branch_switch", "fork"] = "resume"
    #: The goal of the history that it carries on from, where that is known and may differ from ours.
    goal: str | None = None


class SessionEnd(BaseEvent, tag="session_end"):
    """The record stops here: no call that is still open will get a result."""


class Snapshot(BaseEvent, tag="snapshot"):
    """Every change on disk so far has been reported; or, if not `complete`, the scan ran out of time."""

    complete: bool = True


class PlanStep(Struct, frozen=True, omit_defaults=True, gc=False):
    """One step of a plan or of a task."""

    #: "" in a plan whose steps are known by their text.
    id: str
    text: str
    status: str
    #: What is shown while it runs.
    label: str = ""
    #: 1 for a part of the step before it.
    level: int = 0


class PlanUpdate(BaseEvent, tag="plan"):
    """The host's own plan: all of it, or only the steps and fields that changed."""

    steps: tuple[PlanStep, ...]
    whole: bool = False


class TaskUpdate(BaseEvent, tag="task"):
    """One of our tasks as it now stands. It belongs to the worktree, whichever session acts on it."""

    task: str
    goal: str
    owner: str
    steps: tuple[PlanStep, ...]
    finished: bool = False


class StatePatch(BaseEvent, tag="state_patch"):
    """The state of a skill's run has changed."""

    patch: list[dict[str, Any]]


class Notice(BaseEvent, tag="notice"):
    """Something that we told the model or the user."""

    kind: Literal["brief", "warn", "block", "nudge"]
    text: str
    #: The states that the gate has now acted on, or the one that a brief describes.
    keys: tuple[str, ...] = ()


class Dismissal(BaseEvent, tag="dismissal"):
    """A person closed a blocker, or dropped a runner."""

    #: The event that opened the blocker; "" for a runner.
    blocker: str
    reason: str
    #: As `runners.runner_name` gives it.
    runner: str = ""


class Reset(BaseEvent, tag="reset"):
    """A person asked for the state to be forgotten."""


class ContextSource(Struct, frozen=True, gc=False):
    """One file of an initial context."""

    path: str
    kind: str
    bytes: int
    #: An estimate, with its heading.
    tokens: int
    digest: str


class ContextCompiled(BaseEvent, tag="context_compiled"):
    """The initial context that a session is given, or why it gets none."""

    manifest: str = ""
    #: The folder from which the sources' paths start.
    base: str = ""
    digest: str = ""
    sources: tuple[ContextSource, ...] = ()
    warnings: tuple[str, ...] = ()
    failure: str = ""
    #: The sources that the ledger's gate kept out.
    left_out: tuple[str, ...] = ()


class ContextInjected(BaseEvent, tag="context_injected"):
    """The initial context was handed to the host."""

    #: Where its arrival can be checked.
    transcript: str = ""
    parts: int = 1
    #: How many the transcript showed at the time.
    compactions: int = 0


class ContextObserved(BaseEvent, tag="context_observed"):
    """The initial context was looked for in what the host recorded or sent."""

    boundary: str
    #: Of the text that was found; "" where it is known to be missing.
    digest: str
    order: tuple[int, ...] = ()


class Projected(BaseEvent, tag="projected"):
    """One request had the brief added, or was left alone for the reason in `fallback`."""

    mode: str
    fallback: str = ""
    messages_before: int = 0
    messages_omitted: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    block_chars: int = 0


class Pruned(BaseEvent, tag="pruned"):
    """A batch of tool outputs was replaced with stubs."""

    #: By the id under which each output can be recalled.
    stubs: dict[str, str]
    tokens: int
    #: How many replies the conversation had.
    replies: int


class Decision(Struct, frozen=True, omit_defaults=True, gc=False):
    """An advisor's answer to one question, and what became of it."""

    question: str
    disposition: Literal["applied", "uncertain", "late", "skipped", "error"] = field(name="gate")
    #: None unless it was applied.
    value: bool | str | None = None
    probability: float | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    #: Why it was skipped.
    reason: str = ""


class Advice(BaseEvent, tag="advice"):
    """What an advisor answered about the event `about`."""

    about: str
    decisions: tuple[Decision, ...]
    error: str = ""
    detail: str = ""
    #: None if nothing was sent.
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str = ""
    #: The phase by the rules, for the advisor's to be compared with.
    phase: str = ""
    #: Of that event: its call or its text, and what a blocker would show.
    subject: str = ""
    program: str = ""
    cwd: str = ""
    output: tuple[str, ...] = ()


class Offered(BaseEvent, tag="offered"):
    """A change to one group of the pieces of context that are in force."""

    group: str
    pieces: tuple[Offer, ...]
    withdrawn: tuple[str, ...] = ()
    #: They replace the group.
    whole: bool = False
    #: They outlast a compaction.
    lasting: bool = False
    #: One that comes again is there twice.
    piles_up: bool = False
    #: They were in force before this record of them.
    from_start: bool = False


class Used(BaseEvent, tag="used"):
    """The model used a piece of context, as `signal` shows."""

    kind: PieceKind
    piece: str
    signal: str


class LeaseAccount(BaseEvent, tag="lease"):
    """One hold of the write lease; or, if it `ended` as "gave_up", a wait that got none."""

    contended: int = 0
    reported: int = 0
    waited_ms: int = 0
    held_ms: int = 0
    idle_ms: int = 0
    ended: str = "released"


Event = (
    UserPrompt
    | ToolCall
    | CallResult
    | FileChange
    | AgentEnd
    | Usage
    | Compaction
    | SessionResume
    | SessionEnd
    | Snapshot
    | PlanUpdate
    | TaskUpdate
    | StatePatch
    | Notice
    | Dismissal
    | Reset
    | ContextCompiled
    | ContextInjected
    | ContextObserved
    | Projected
    | Pruned
    | Advice
    | Offered
    | Used
    | LeaseAccount
)


def event_id(ordinal: int) -> str:
    """Return the id of the event at a position, counted from 1."""
    return "E" + str(ordinal).zfill(4)


@lru_cache(1024)
def ordinal(event: str) -> int:
    """Return the position of an event id, or 0 for none."""
    return int(event[1:] or 0)
