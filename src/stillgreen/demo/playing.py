"""Plays the story in a scratch project. The agent is scripted; its edits and test runs are real, and are watched."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from stillgreen.core.events import AgentEnd, CallResult, Event, SessionResume, ToolCall, UserPrompt
from stillgreen.core.session_keys import session_key
from stillgreen.demo.story import Session, Step, execute
from stillgreen.enrich import Enricher
from stillgreen.live.sync import tracking
from stillgreen.util.locations import HOME_VARIABLE

HOST = "demo"
#: A little more than one step of the clock that stamps files. No real agent acts twice within one.
_TICK_SECONDS = 0.02


@contextmanager
def scratch_project() -> Iterator[Path]:
    """Work in an empty folder during the block, with data and settings of its own. It is all removed afterwards."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="stillgreen-demo-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve() / "shop"
        root.mkdir()
        try:
            for name in before:
                if name.startswith(("GIT_", "STILLGREEN_")):  # such as GIT_DIR, which names the user's repository
                    del os.environ[name]
            os.environ[HOME_VARIABLE] = os.environ["YOKODORI_RUNTIME_DIR"] = os.path.join(scratch, "data")
            with chdir(root):
                yield root
        finally:
            os.environ.clear()
            os.environ.update(before)


class ScriptedAgent:
    """Takes the steps of one session in the project at `root`, and records them as a host's hooks would."""

    def __init__(self, root: Path, session: Session) -> None:
        self._root = root
        self._session = session
        self._key = session_key(HOST, session.id)

    def play(self) -> Iterator[tuple[str, str]]:
        """Take each step, and yield what kind of step it was with a line about it."""
        self._record(SessionResume("startup"))
        for turn in self._session.turns:
            self._record(UserPrompt(turn.prompt))
            yield "user", turn.prompt
            for step in turn.steps:
                yield self._take(step)
            self._record(AgentEnd(turn.reply))
            yield "agent", turn.reply

    def _take(self, step: Step) -> tuple[str, str]:
        time.sleep(_TICK_SECONDS)
        began = time.time_ns()
        call = ToolCall(str(began), "shell", "shell", self._root.as_posix(), command=step.run)
        time.sleep(_TICK_SECONDS)
        if step.run:
            with tracking(str(self._root), must_write=True) as tracker:
                tracker.sync(then=lambda: tracker.calls.start(self._key, replace(call), began))
            done = execute(step.run, self._root)
            result = CallResult(call.call_id, is_error=bool(done.returncode), exit_code=done.returncode)
            self._finish(call, replace(result, output=done.stdout), began)
            return "ran", step.run + (" (it failed)" if done.returncode else "")

        file = self._root / (step.edit or step.read)
        call = replace(call, tool="read", action="read", paths=(file.as_posix(),))
        if step.edit:
            call = replace(call, tool="edit", action="edit")
            file.write_bytes(file.read_bytes().replace(step.old.encode(), step.new.encode(), 1))
        self._finish(call, CallResult(call.call_id), began)
        return ("edited", step.edit) if step.edit else ("read", step.read)

    def _finish(self, call: ToolCall, result: CallResult, began: int) -> None:
        ended = time.time_ns()
        with tracking(str(self._root), must_write=True) as tracker:
            tracker.sync(then=lambda: tracker.calls.finish(self._key, call, result, ended, began))

    def _record(self, event: Event) -> None:
        with tracking(str(self._root), must_write=True) as tracker:
            tracker.sync()
            event.session = self._key
            Enricher(tracker.journaled.state.root, tracker.settings, keep_text=True).enrich(event)
            if isinstance(event, AgentEnd):
                event.grades = tracker.changes.grades(event)
            tracker.journaled.record(event)
