"""The events of an agent's work: what was asked, called, changed and said."""

from typing import Any, Literal

from msgspec import Struct

from stillgreen.core.checks.packages import PackagesFound
from stillgreen.core.edits import EditRecord, Grade
from stillgreen.core.events.parts import (
    Action,
    Change,
    CheckRun,
    MessageSize,
    Outcome,
    Publication,
    QuotedCheck,
    Shell,
    StopReason,
)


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
