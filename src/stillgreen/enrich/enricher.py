"""Pairs each call with its result, and completes both in place."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stillgreen.core.checks.inputs import choose_rule, resolve_inputs
from stillgreen.core.edits import EditRecord
from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Change,
    CheckRun,
    Event,
    FileChange,
    PlanUpdate,
    SessionEnd,
    ToolCall,
    Usage,
    UserPrompt,
    event_id,
)
from stillgreen.core.redaction import has_secret_in_path, redacted
from stillgreen.core.settings import InputRule, Settings
from stillgreen.enrich.checkouts import mark_other_checkouts
from stillgreen.enrich.signatures import sign_call, sign_result
from stillgreen.util.paths import inside
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import excerpt, redact

if TYPE_CHECKING:
    from stillgreen.enrich.commands import Command
    from stillgreen.enrich.detached_head import DetachedHead
    from stillgreen.enrich.failing_tests import RecordedFailures
    from stillgreen.enrich.grades import EditGrader
    from stillgreen.enrich.scratch_files import ScratchFiles
    from stillgreen.shell.definitions import TaskFiles
    from stillgreen.shell.replay.record import Record

MAX_CLOSING_CHARS = 20_000
_MAX_STEP_CHARS = 200
#: The commands that bring files from other commits.
_GIT_MOVES = ("git checkout", "git switch", "git rebase", "git pull", "git merge", "git reset", "gh pr checkout")
_BATCH = 512
# Tools of MCP servers and extensions are known only by their names.
_MAY_CHECK = lazy_pattern(r"(?i)(?<![a-z])(?:tests?|lint|build|exec|shell|terminal|command|subagent)(?![a-z])")
_MAY_WRITE = lazy_pattern(
    rf"{_MAY_CHECK.pattern}|(?:write|edit|replace|create|delete|insert|move|rename|apply)\w*(?:file|symbol|code|patch|lines)"
)


class Enricher:
    """Completes the events of one session, which it must be given in order.

    With `keep_text`, commands and outputs stay in the events as redacted excerpts; without it, they go. With that or
    `with_signatures`, results get the signatures by which a loop is noticed. `input_rules` are the user's choice of
    the files that count, which only a scan can hold to. `task_files` tells, in a live worktree, what a task runs.
    """

    def __init__(
        self,
        root: str,
        settings: Settings,
        *,
        keep_text: bool,
        with_signatures: bool = False,
        input_rules: tuple[InputRule, ...] = (),
        task_files: "TaskFiles | None" = None,
    ) -> None:
        #: The checkouts that commands have made, and whether each is a linked worktree.
        self.made_checkouts: dict[str, bool] = {}
        self._root = root
        self._settings = settings
        self._keep_text = keep_text
        self._with_signatures = with_signatures or keep_text
        self._input_rules = input_rules
        self._task_files = task_files
        # By call id: the calls that await a result and may have an effect, and the signatures of calls.
        self._open: dict[str, tuple[ToolCall, Command | None]] = {}
        self._signatures: dict[str, int] = {}
        # By event id: commands that were parsed ahead, with their batch.
        self._parsed: dict[str, Command] = {}
        self._unseen_subagents: set[str] = set()
        # Where the latest command may have written, which explains a host's notice of changed files.
        self._just_wrote: list[Change] = []
        # Only a whole recorded session is graded here. Live, the files themselves are.
        self._grader: EditGrader | None = None
        self._head: DetachedHead | None = None
        self._scratch_files: ScratchFiles | None = None
        self._failures: RecordedFailures | None = None
        self._edit_records: dict[str, EditRecord] = {}
        self._numbered = 0
        self._latest_time = ""
        # Once a path has had a secret in it, any later event may repeat that path.
        self._has_met_secret = False

    def enrich_session(self, events: Iterable[Event], *, closes: bool = True) -> Iterator[Event]:
        """Number a recorded session from E0001, and complete it. Unless it `closes`, a later call goes on with it."""
        if self._grader is None:
            self._begin_recorded_session()
        remaining = iter(events)
        # Each stage runs markedly faster over a batch than when all take turns on every event.
        while batch := list(islice(remaining, _BATCH)):
            for number, event in enumerate(batch, self._numbered + 1):
                event.id = event_id(number)
                if type(event) is ToolCall and event.action == "shell":
                    self._parsed[event.id] = self._parse(event)
            for event in batch:
                if type(event) is not Usage:
                    self.enrich(event)
                    self._has_met_secret = self._has_met_secret or has_secret_in_path(event, self._root)
            self._numbered += len(batch)
            self._latest_time = batch[-1].timestamp
            yield from (redacted(event, self._root) for event in batch) if self._has_met_secret else batch
        if closes and self._open:
            yield SessionEnd(id=event_id(self._numbered + 1), timestamp=self._latest_time)

    def _begin_recorded_session(self) -> None:
        from stillgreen.enrich.detached_head import DetachedHead
        from stillgreen.enrich.failing_tests import RecordedFailures
        from stillgreen.enrich.grades import EditGrader
        from stillgreen.enrich.scratch_files import ScratchFiles

        self._head = DetachedHead()
        self._scratch_files = ScratchFiles()
        self._failures = RecordedFailures(self._root)
        self._grader = EditGrader(self._root)

    def enrich(self, event: Event) -> Event:
        """Complete one event in place, and return it.

        A shell call is parsed, and held until its result comes. The result then gets the judge's runs and changes.
        """
        if type(event) is ToolCall:
            self._call(event)
        elif type(event) is CallResult:
            self._result(event)
        elif type(event) is UserPrompt:
            event.text = excerpt(event.text, self._settings.limits.prompt_chars)
            self._just_wrote = []
        elif type(event) is AgentEnd:
            self._closing_message(event)
        elif type(event) is PlanUpdate:
            event.steps = tuple(
                replace(step, text=excerpt(step.text, _MAX_STEP_CHARS), label=excerpt(step.label, _MAX_STEP_CHARS))
                for step in event.steps
            )
        elif type(event) is FileChange:
            event.explained = all(map(self._was_just_written, event.paths))
            event.by_git = event.explained and all(map(_is_move_of_git, self._just_wrote))
            if self._grader and not event.explained:
                for path in event.paths:
                    self._grader.note_change(event, Change(path))
        return event

    def attach_inputs(self, effects: Iterable[CheckRun | Change]) -> None:
        """Work out which files count for each run among `effects`, so that they are journalled with it."""
        for run in effects:
            if isinstance(run, CheckRun):
                run.input_rule = choose_rule(run.scope, run.command, self._input_rules, self._root)
                run.input_set = resolve_inputs(run.scope, run.command, run.input_rule, self._root)

    def follow_record(self, result: CallResult, record: "Record") -> None:
        """Have a command's result judged by a witness's record of it. Call it before `enrich` is given the result."""
        _, command = self._open[result.call_id]
        if command:
            command.follow_record(record, result)

    def output_files(self, call_id: str) -> frozenset[str]:
        """Return the files to which an open call sends its checks' output."""
        _, command = self._open.get(call_id, (None, None))
        return command.output_files() if command else frozenset()

    def _closing_message(self, message: AgentEnd) -> None:
        from stillgreen.enrich.claims import quoted_checks  # most hooks never need the finder of claims

        if self._keep_text or len(message.text) > MAX_CLOSING_CHARS:  # a claim redacts what it quotes
            message.text = excerpt(message.text, MAX_CLOSING_CHARS // 2, MAX_CLOSING_CHARS // 2)
        message.commands = quoted_checks(message.text, self._root, self._settings.checks)
        if any(redact(quoted.command) != quoted.command for quoted in message.commands):
            message.text = redact(message.text)
            message.commands = quoted_checks(message.text, self._root, self._settings.checks)
        if self._grader:
            message.grades = self._grader.grades(message)

    def formatted_places(self, call_id: str) -> list[str]:
        """Return where an open call may write, if only its formatters do."""
        _, command = self._open.get(call_id, (None, None))
        return command.formatted_places() if command else []

    def _call(self, call: ToolCall) -> None:
        if self._with_signatures and (signature := sign_call(call)):
            self._signatures[call.call_id] = signature
        if call.edit:
            self._edit_records[call.call_id] = call.edit
            call.edit = None
        command = None
        if call.action == "shell":
            command = self._parsed.pop(call.id, None) or self._parse(call)
            command.describe_call(for_advisor=self._keep_text)
            self.attach_inputs(call.runs)
            call.command = self._excerpt(call.command)
        elif call.action == "edit":
            call.acts = self._keep_text and not call.abandoned
            call.risks = tuple(Change(path, "possible", f"an unfinished {call.tool}") for path in call.paths)
        elif call.action == "delegate":
            call.risks = (Change(call.cwd or self._root, "possible", "a subagent"),)
        elif _MAY_WRITE.search(call.tool):
            call.risks = (Change(call.cwd or self._root, "possible", call.tool),)
        else:
            return
        self._open[call.call_id] = (call, command)

    def _parse(self, call: ToolCall) -> "Command":
        command_class = _command_class()
        return command_class(call, self._root, self._settings.checks, self._task_files)

    def _result(self, result: CallResult) -> None:
        call, command = self._open.get(result.call_id, (None, None))
        if call is None and result.hidden_checks:  # its call was on a line that could not be read
            result.effects = (Change(self._root, "possible", "a call that could not be read"),)
        if call and call.action == "delegate":
            self._subagent_result(call, result)
        if result.outcome != "running":
            if call:
                self._close(call, command, result)
            if self.made_checkouts:
                mark_other_checkouts(result, self.made_checkouts, self._root)
            if signature := self._signatures.pop(result.call_id, 0):
                result.signature = sign_result(signature, result)
        asked = self._edit_records.pop(result.call_id, None)
        if self._scratch_files and result.effects:
            self._scratch_files.note_result(result, command.text if command else "", result.edit, asked)
        if self._failures and result.effects:
            self._failures.note_result(result, result.edit, asked)
        if self._grader and result.publications:
            result.grades = self._grader.grades(None)
        if self._grader and result.effects:
            self._grader.note_result(result, result.edit, asked)
        result.edit = None
        if result.output:
            result.output = self._excerpt(result.output)

    def _close(self, call: ToolCall, command: "Command | None", result: CallResult) -> None:
        del self._open[result.call_id]
        if command:
            self._just_wrote = command.judge_result(result)
            if self._head and command.may_run_git:
                self._head.note_result(result, call.cwd or self._root)
            self.attach_inputs(result.effects)
            if result.outcome != "refused":
                self.made_checkouts |= command.checkouts_made(self._root)
        elif call.action == "edit" and not (result.is_error or result.effects):
            result.effects = tuple(map(Change, call.paths))
            self._just_wrote = []
        elif call.action == "other" and not result.is_error:
            result.effects = call.risks
            result.hidden_checks = _MAY_CHECK.search(call.tool) is not None

    def _subagent_result(self, call: ToolCall, result: CallResult) -> None:
        """A subagent whose transcript is missing may have edited anything, and run any check."""
        if result.hidden_checks:
            self._unseen_subagents.add(call.call_id)
        if result.outcome != "running" and call.call_id in self._unseen_subagents:
            result.hidden_checks = True
            result.effects = call.risks

    def _was_just_written(self, path: str) -> bool:
        return any(change.how == "rewritten" or inside(path, change.path) for change in self._just_wrote)

    def _excerpt(self, text: str) -> str:
        if not self._keep_text:
            return ""
        limits = self._settings.limits
        return excerpt(text, limits.excerpt_head_chars, limits.excerpt_tail_chars)


def _is_move_of_git(change: Change) -> bool:
    return change.how == "rewritten" and change.by.startswith(_GIT_MOVES)


@cache
def _command_class() -> "type[Command]":
    """Load the shell judge, which a hook that sees no command is spared."""
    from stillgreen.enrich.commands import Command

    return Command
