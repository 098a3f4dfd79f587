"""Puts what the shell judge finds of one command into its call and its result."""

from typing import TYPE_CHECKING

from stillgreen.core.events import CallResult, Change, CheckRun, ToolCall
from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge, plan
from stillgreen.shell.definitions import TaskFiles
from stillgreen.shell.programs.git import checkout_made, git_verb, only_moves_content
from stillgreen.shell.tree import Node
from stillgreen.util.paths import inside, resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

if TYPE_CHECKING:
    from stillgreen.shell.replay.record import Record

_PULL_REQUEST_HINTS = ("gh pr ", "glab mr ")
_WHY_STOPPED = {"interrupted": "it was interrupted or timed out", "refused": "the host did not run it"}
# The label of a change that has no program to show, such as that of `python -c`.
_INLINE_CODE = lazy_pattern(r" -[ce]?(?: |$)|^$|^a command ")
_COMMITS = lazy_pattern(r"\bgit\b[^\n|;&]* commit\b")
_QUIET_COMMIT = lazy_pattern(r"\bgit\b[^\n|;&]* commit\b[^\n|;&]* (?:-a?q\w*|--quiet)\b(?!.*(?:\||;))")
_QUOTED = lazy_pattern(r"""(?<=m )(?:"[^"\n]*"|'[^'\n]*')""")
_COMMIT_SUMMARY = lazy_pattern(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] ")
_REPORT_FLAG = lazy_pattern(
    r"(?i) --?(?:junit-?xml|html|(?:json-)?report-(?:file|log)|cov-report|coverprofile|output-?file(?:\.\w+)?|jsonfile"
    r"|junitfile|log-junit|out)[= ](?:\w+:)?([^\s-]\S*\.\w+)"
)


class Command:
    """The command of one shell call, parsed."""

    __slots__ = ("_call", "_patterns", "_plan", "_root", "_statuses", "_task_files", "may_run_git")

    def __init__(self, call: ToolCall, root: str, patterns: Patterns, task_files: TaskFiles | None = None) -> None:
        self.may_run_git = "git " in call.command
        self._call = call
        self._patterns = patterns
        self._root = root
        self._task_files = task_files
        self._plan = plan(call.command, call.cwd or root, patterns, task_files, call.shell)
        self._statuses: dict[Node, int] | None = None

    @property
    def text(self) -> str:
        """Return the command as it was typed."""
        return self._plan.command

    def describe_call(self, *, for_advisor: bool) -> None:
        """Add to the call the checks that it starts, and what it may do to the files should no result arrive."""
        call = self._call
        checks = self._plan.checks
        changes = self._plan.changes
        if checks and not call.abandoned:
            call.runs = tuple(CheckRun(spec.scope, step.shown, "running") for step in checks for spec in step.checks)
        if changes:
            call.risks = tuple(Change(each.path, "possible", each.by or "an unfinished command") for each in changes)
        if changes and self.may_run_git:
            writers = [step for step in self._plan.steps if step.changes and not step.checks]
            own_output = self.output_files()
            writers = [step for step in writers if any(change.path not in own_output for change in step.changes)]
            call.only_moves = bool(writers) and all(only_moves_content(step.words) for step in writers)
        if for_advisor and not call.abandoned:
            call.acts = bool(checks or changes or self._plan.hooked)
            unknown = (change.by for change in changes if change.how == "possible")
            call.program = next((program for program in unknown if not _INLINE_CODE.search(program)), "")

    def follow_record(self, record: "Record", result: CallResult) -> None:
        """Put what a witness saw of the command in place of its plan, unless that disagrees with the result."""
        if not (self._plan.checks or self._plan.changes or self._plan.hooked):
            return
        from stillgreen.shell.replay.execution import replay

        exit_code = result.exit_code if result.outcome == "finished" else None
        if execution := replay(record, self._plan.command, exit_code, self._patterns, self._task_files):
            self._plan = execution.plan
            self._statuses = execution.statuses

    def judge_result(self, result: CallResult) -> list[Change]:
        """Add the command's runs and changes to its result. Return the places in which it may have written."""
        stopped = _WHY_STOPPED.get(result.outcome, "")
        observation = Observation(
            result.output,
            result.exit_code,
            cut=result.cut,
            stopped=stopped,
            refused=result.outcome == "refused",
            ended=result.ended,
            statuses=self._statuses,
        )
        outcome = judge(self._plan, observation, self._patterns)
        result.effects = tuple(outcome.effects)
        result.hidden_checks = outcome.hidden_checks
        if not self._call.abandoned:
            result.passed_entry_points = tuple(outcome.passed_entry_points)
        if result.outcome == "refused":
            result.effects = tuple(outcome.runs)
            # A host's own hook may run the checks before a commit, and refuse it in words of its own.
            result.hidden_checks = self._plan.hooked is not None and "commit" in result.output[:200].lower()
        if self._call.abandoned:
            _forget_runs(result)
        elif not stopped:
            result.committed = _made_commit(self._plan.command, result)
            if result.committed or contains_any(self._plan.command, _PULL_REQUEST_HINTS):
                from stillgreen.enrich.publications import publications_of  # it loads the finder of claims

                result.publications = publications_of(self._plan, outcome, result, self._root, self._patterns)
        if outcome.writes is True and not self._plan.changes:
            return [Change(self._call.cwd, "fixed")]
        return list(self._plan.changes)

    def checkouts_made(self, root: str) -> dict[str, bool]:
        """Return the checkouts that the command makes beside the project, and whether each is a linked worktree."""
        made = {}
        if "worktree add" in self._plan.command or " clone " in self._plan.command:
            for step in self._plan.steps:
                folder = checkout_made(step.words, step.directory)
                if folder and not inside(root, folder):
                    made[folder] = git_verb(step.words) == "worktree"
        return made

    def formatted_places(self) -> list[str]:
        """Return the files and folders in which the command may write, if only its formatters do."""
        changes = self._plan.changes
        if not all(change.by_formatter for change in changes):
            return []
        return [
            change.path.partition("*")[0].rpartition("/")[0] if "*" in change.path else change.path
            for change in changes
        ]

    def output_files(self) -> frozenset[str]:
        """Return the files to which the command sends its checks' own output: by a redirection, `tee` or a flag."""
        piped = {stage for check in self._plan.checks for stage in check.pipe}
        files: set[str] = set()
        for step in self._plan.steps:
            if step.checks or step.node in piped:
                files.update(change.path for change in step.changes if change.how == "edited")
        for step in self._plan.checks:
            files.update(resolve(step.directory, name) for name in _REPORT_FLAG.findall(" ".join(step.words)))
        return frozenset(files)


def _forget_runs(result: CallResult) -> None:
    """On a branch that was left, writes stay on disk, and a failed check leaves a doubt in place of a blocker."""
    runs = [effect for effect in result.effects if isinstance(effect, CheckRun)]
    writes = [effect for effect in result.effects if isinstance(effect, Change)]
    doubts = [Change(run.scope.directory, "possible", run.command) for run in runs if run.verdict == "failed"]
    result.effects = (*writes, *doubts)
    result.hidden_checks |= bool(runs)


def _made_commit(command: str, result: CallResult) -> bool:
    if "commit" not in command:
        return False
    command = _QUOTED.sub("", command)  # a message may have any punctuation
    if result.exit_code == 0 and _QUIET_COMMIT.search(command) and "to commit" not in result.output:
        return True
    return bool(_COMMITS.search(command) and _COMMIT_SUMMARY.search(result.output))
