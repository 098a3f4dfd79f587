"""Completes a host's events, so that they replay with no shell judge and hold no secret."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING
from zlib import crc32

from msgspec.structs import replace

from stillgreen.core.checks.inputs import choose_rule, resolve_inputs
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
from stillgreen.core.settings import InputRule, Settings
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording
from stillgreen.util.paths import inside, resolve
from stillgreen.util.redact import excerpt

if TYPE_CHECKING:
    from stillgreen.shell import Plan

MAX_CLOSING_CHARS = 20_000
_BATCH = 512
# Tools of MCP servers and extensions are known only by their names.
_MAY_CHECK = re.compile(r"(?i)(?<![a-z])(?:tests?|lint|build|exec|shell|terminal|command|subagent)(?![a-z])")
_MAY_WRITE = re.compile(
    rf"{_MAY_CHECK.pattern}|(?:write|edit|replace|create|delete|insert|move|rename|apply)\w*(?:file|symbol|code|patch|lines)"
)
_INLINE_CODE = re.compile(r" -[ce]?(?: |$)|^$|^a command ")
_WAITS = re.compile(
    r"(?:^|[\s;&|(])(?:sleep|wait|watch|until|gh|curl|wget|kubectl|docker|ps|pgrep|lsof|jobs|date|ping|nc|tmux|systemctl"
    r"|git (?:fetch|ls-remote))(?:\s|$)|\.(?:log|output)\b"
)
_COMMITS = re.compile(r"\bgit\b[^\n|;&]* commit\b")
_QUIET_COMMIT = re.compile(r"\bgit\b[^\n|;&]* commit\b[^\n|;&]* (?:-a?q\w*|--quiet)\b(?!.*(?:\||;))")
_COMMITTED = re.compile(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] ")
_TIMING = re.compile(r"\b\d[\d.]{0,12} ?m?s\b")
_STOPPED = {"interrupted": "it was interrupted or timed out", "refused": "the host did not run it"}


_REPORT_FLAG = re.compile(
    r"(?i) --?(?:junit-?xml|html|(?:json-)?report-(?:file|log)|cov-report|coverprofile|output-?file(?:\.\w+)?|jsonfile"
    r"|junitfile|log-junit|out)[= ](?:\w+:)?([^\s-]\S*\.\w+)"
)


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace")) or 1


def _gist(result: CallResult) -> str:
    """A runner's output has timings in it, so its verdict stands for it."""
    runs = [run for run in result.effects if isinstance(run, CheckRun) and run.verdict != "unknown"]
    return _TIMING.sub("", str([(r.verdict, r.counts, r.failing, r.output) for r in runs])) if runs else result.output


def attach_inputs(run: CheckRun, rules: tuple[InputRule, ...], root: str) -> None:
    """Work out which files count for a run, so that they are journalled with it."""
    run.input_rule = choose_rule(run.scope, run.command, rules, root)
    run.input_set = resolve_inputs(run.scope, run.command, run.input_rule, root)


class Enricher:
    """With `keep_text`, commands and outputs stay in the events as redacted excerpts; without, they go.

    With that or `signs`, results get the signatures by which a loop is noticed.
    """

    def __init__(self, root: str, settings: Settings, *, keep_text: bool, signs: bool = False) -> None:
        self._signs = signs or keep_text
        self._signatures: dict[str, int] = {}
        self._root = root
        self._settings = settings
        self._keep_text = keep_text
        self._open: dict[str, tuple[ToolCall, Plan | None]] = {}
        self._planned: dict[str, Plan] = {}
        self._unseen_agents: set[str] = set()
        self._just_wrote: list[Change] = []

    def journal(self, events: Iterable[Event]) -> Iterator[Event]:
        """A whole recorded session, numbered from E0001 and closed."""
        number, timestamp, remaining = 0, "", iter(events)
        # Each stage runs markedly faster over a batch than when all take turns on every event.
        while batch := list(islice(remaining, _BATCH)):
            for event in batch:
                number += 1
                event.id = event_id(number)
                if type(event) is ToolCall and event.action == "shell":
                    self._planned[event.id] = self._plan(event)
            for event in batch:
                if type(event) is not Usage:
                    self.enrich(event)
            timestamp = batch[-1].timestamp
            yield from batch
        if self._open:
            yield SessionEnd(id=event_id(number + 1), timestamp=timestamp)

    def enrich(self, event: Event) -> Event:
        if type(event) is ToolCall:
            self._call(event)
        elif type(event) is CallResult:
            self._result(event)
        elif type(event) is UserPrompt:
            event.text = excerpt(event.text, self._settings.limits.prompt_chars)
            self._just_wrote = []
        elif type(event) is AgentEnd:
            if self._keep_text or len(event.text) > MAX_CLOSING_CHARS:  # a claim redacts what it quotes
                event.text = excerpt(event.text, MAX_CLOSING_CHARS // 2, MAX_CLOSING_CHARS // 2)
        elif type(event) is PlanUpdate:
            event.steps = tuple(replace(s, text=excerpt(s.text, 200), label=excerpt(s.label, 200)) for s in event.steps)
        elif type(event) is FileChange:
            event.explained = all(
                any(inside(path, c.path) or c.how == "rewritten" for c in self._just_wrote) for path in event.paths
            )
        return event

    def _call(self, call: ToolCall) -> None:
        planned = None
        if self._signs:
            self._sign(call)
        if call.action == "shell":
            planned = self._planned.pop(call.id, None) or self._plan(call)
            if planned.checks and not call.abandoned:
                call.runs = tuple(
                    CheckRun(found.scope, step.shown, "running") for step in planned.checks for found in step.checks
                )
                for run in call.runs:
                    attach_inputs(run, (), self._root)
            if planned.changes:
                call.risks = tuple(
                    Change(change.path, "possible", change.by or "an unfinished command") for change in planned.changes
                )
            if self._keep_text and not call.abandoned:
                call.acts = bool(planned.checks or planned.changes or planned.hooked)
                unknown = (change.by for change in planned.changes if change.how == "possible")
                call.program = next((program for program in unknown if not _INLINE_CODE.search(program)), "")
            call.command = self._excerpt(call.command)
        elif call.action == "edit":
            call.acts = self._keep_text and not call.abandoned
            call.risks = tuple(Change(path, "possible", f"an unfinished {call.tool}") for path in call.paths)
        elif call.action == "delegate" or _MAY_WRITE.search(call.tool):
            call.risks = (
                Change(call.cwd or self._root, "possible", "a subagent" if call.action == "delegate" else call.tool),
            )
        else:
            return
        self._open[call.call_id] = (call, planned)

    def _sign(self, call: ToolCall) -> None:
        if call.action == "shell" and _WAITS.search(call.command):
            self._signatures[call.call_id] = -1
        elif (call.action == "shell" or call.signature) and call.tool != "!" and not call.abandoned:
            self._signatures[call.call_id] = _checksum(f"{call.agent} {call.cwd} {call.signature} {call.command}")

    def _plan(self, call: ToolCall) -> "Plan":
        from stillgreen.shell import plan  # a hook that sees no command is spared loading the judge

        return plan(call.command, call.cwd or self._root, self._settings.checks)

    def logs_of(self, call_id: str) -> frozenset[str]:
        """The files to which an open call sends its checks' output."""
        planned = self._open[call_id][1] if call_id in self._open else None
        if planned is None:
            return frozenset()
        piped = {stage for check in planned.checks for stage in check.pipe}
        steps = [step for step in planned.steps if step.checks or step.node in piped]
        redirected = (change.path for step in steps for change in step.changes if change.how == "edited")
        named = (resolve(s.directory, name) for s in planned.checks for name in _REPORT_FLAG.findall(" ".join(s.words)))
        return frozenset((*redirected, *named))

    def _result(self, result: CallResult) -> None:
        opened = self._open.get(result.call_id)
        if opened is None and result.hidden_checks:  # its call was on a line that could not be read
            result.effects = (Change(self._root, "possible", "a call that could not be read"),)
        if opened and opened[0].action == "delegate":
            self._delegation(opened[0], result)
        if opened and result.outcome != "running":
            del self._open[result.call_id]
            call, planned = opened
            if planned:
                self._command(call, planned, result)
            elif call.action == "edit" and not (result.is_error or result.effects):
                result.effects = tuple(map(Change, call.paths))
                self._just_wrote = []
            elif call.action == "other" and not result.is_error:
                result.effects, result.hidden_checks = call.risks, _MAY_CHECK.search(call.tool) is not None
        if self._signs and result.outcome != "running" and (signature := self._signatures.pop(result.call_id, 0)):
            result.signature = -1 if signature < 0 else _checksum(f"{signature} {result.exit_code} {_gist(result)}")
        if result.output:
            result.output = self._excerpt(result.output)

    def _command(self, call: ToolCall, planned: "Plan", result: CallResult) -> None:
        from stillgreen.shell import judge

        stopped = _STOPPED.get(result.outcome, "")
        judged = judge(planned, result.output, result.exit_code, self._settings.checks, cut=result.cut, stopped=stopped)
        effects = judged.effects
        if result.outcome == "refused":
            effects = [effect for effect in effects if isinstance(effect, CheckRun)]
            # A host's own hook may run the checks before a commit, and refuse it in words of its own.
            judged.hidden_checks = planned.hooked is not None and "commit" in result.output[:200].lower()
        if call.abandoned:
            judged.hidden_checks |= bool(judged.runs)
            failed = (
                Change(run.scope.directory, "possible", run.command) for run in judged.runs if run.verdict == "failed"
            )
            effects = [*(effect for effect in effects if isinstance(effect, Change)), *failed]
        for run in judged.runs:
            attach_inputs(run, (), self._root)
        result.effects, result.hidden_checks = tuple(effects), judged.hidden_checks
        if "commit" in planned.command and not (stopped or call.abandoned):
            is_quiet = (
                result.exit_code == 0 and _QUIET_COMMIT.search(planned.command) and "to commit" not in result.output
            )
            result.committed = bool(is_quiet or (_COMMITS.search(planned.command) and _COMMITTED.search(result.output)))
        self._just_wrote = (
            planned.changes if judged.writes is not True or planned.changes else [Change(call.cwd, "fixed")]
        )

    def _delegation(self, call: ToolCall, result: CallResult) -> None:
        """A subagent whose transcript is missing may have edited anything, and run any check."""
        if result.hidden_checks:
            self._unseen_agents.add(call.call_id)
        if result.outcome != "running" and call.call_id in self._unseen_agents:
            result.hidden_checks = True
            result.effects = call.risks

    def _excerpt(self, text: str) -> str:
        limits = self._settings.limits
        return excerpt(text, limits.excerpt_head_chars, limits.excerpt_tail_chars) if self._keep_text else ""


def enriched_events(
    recording: Recording, settings: Settings, *, keep_text: bool, signs: bool = False
) -> Iterator[Event]:
    """The journal of a recorded session."""
    transcript = recording.transcript
    observer = Enricher(transcript.root, settings, keep_text=keep_text, signs=signs)
    return observer.journal(HOSTS[transcript.host].read(recording))
