"""Notices a run that goes in circles: the same action, from the same state, with the same outcome."""

from collections import deque
from zlib import crc32

from msgspec import json

from stillgreen.core.skill_runs import SkillRun
from stillgreen.core.state_patch import Json
from stillgreen.errors import Stalled

#: A step that succeeds may be polling, so it may repeat this many times as often as one that fails.
_POLLING_FACTOR = 8
_REPEATS_BEFORE_NOTICE = 3
_REMEMBERED_STEPS = 60


class StallDetector:
    """Counts repeats among a run's recent steps. With `stall_after` None, it does nothing."""

    def __init__(self, stall_after: int | None) -> None:
        #: What the model is to be told at its next step, if anything.
        self.notice = ""
        self._stall_after = stall_after
        self._signatures: deque[int] = deque(maxlen=_REMEMBERED_STEPS)

    def note_step(self, before: SkillRun, action: Json | None, after: SkillRun) -> None:
        """Count a step. Raises Stalled if it has been repeated too often."""
        if self._stall_after is None:
            return
        observation = after.observations[-1]
        signature = crc32(json.encode((before.state, action, after.state, observation.value)))
        self._signatures.append(signature)
        repeats = self._signatures.count(signature)

        step = f"`{action['name']}`" if action else "The same patch"
        finding = f"{step} has had the same outcome from the same state {repeats} times."
        self.notice = f"{finding} Try another way." if repeats >= _REPEATS_BEFORE_NOTICE else ""
        may_be_polling = bool(action and observation.ok)
        allowed = self._stall_after * _POLLING_FACTOR if may_be_polling else self._stall_after
        if repeats >= allowed:
            self._signatures.clear()
            raise Stalled(f"{finding} The run is stopped, and can be resumed.")
