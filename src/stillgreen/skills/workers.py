"""A worker that claims queued runs. It puts off each claim's expiry for as long as it lives and holds the run."""

import asyncio
from collections import Counter
from typing import Any

from stillgreen.core.skill_runs import SkillRun
from stillgreen.errors import ConflictError, InputError, ModelError, OperationUncertain, StorageError, ValidationError
from stillgreen.skills.effects import StillInFlight, in_store
from stillgreen.skills.loop import Loop

#: Another worker has claimed the run.
LOST = "lost"
#: An earlier worker may still be running its operation. The claim expires, and the run is tried again.
POSTPONED = "postponed"
#: After so many in a row the endpoint is taken to be down, and the other runs are left in the queue.
_MAX_MODEL_ERRORS = 3
_MAX_NAME_CHARS = 100
_RENEWALS_PER_CLAIM = 3
_POLLS_PER_CLAIM = 4
_LONGEST_POLL_SECONDS = 1


class Worker:
    """Drives one claimed run at a time. A claim expires `claim_seconds` after it was last renewed."""

    def __init__(self, loop: Loop, name: str, claim_seconds: float, limits: dict[str, Any]) -> None:
        has_name = isinstance(name, str) and 0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()
        if not (has_name and claim_seconds > 0):
            raise ValidationError(
                f"A worker needs a name of 1 to {_MAX_NAME_CHARS} printable characters, and a lease above 0 seconds."
            )
        self._loop = loop
        self._service = loop.service
        self._log = loop.service.log
        self._name = name
        self._claim_seconds = claim_seconds
        self._limits = limits

    async def work(self, skills: list[str]) -> dict[str, int]:
        """Drive queued runs until none is left. Return how many ended with each status or error code."""
        outcomes = Counter[str]()
        model_errors = 0
        while model_errors < _MAX_MODEL_ERRORS:
            run = await in_store(self._service, self._log.claim, self._name, self._claim_seconds, skills)
            if run:
                outcome = await self._drive(run)
                outcomes[outcome] += 1
                model_errors = model_errors + 1 if outcome == ModelError.code else 0
            elif await in_store(self._service, self._log.queued, skills):  # their workers may yet die
                await asyncio.sleep(min(self._claim_seconds / _POLLS_PER_CLAIM, _LONGEST_POLL_SECONDS))
            else:
                break
        return dict(outcomes)

    async def _drive(self, run: SkillRun) -> str:
        heartbeat = asyncio.create_task(self._keep_renewing(run))
        try:
            ended = await self._loop.run(run.id, run.owner, **self._limits, claimed=True)
            outcome: str = ended.status
        except StillInFlight:
            return POSTPONED
        except OperationUncertain as error:  # a conflict too, but the run is still ours, and needs a person
            outcome = error.code
        except ConflictError:
            return LOST
        except StorageError:
            raise
        except InputError as error:
            outcome = error.code
        finally:
            heartbeat.cancel()
            await asyncio.gather(heartbeat, return_exceptions=True)
        # What needs a person is not offered to the next worker, which would only meet the same fault.
        await in_store(self._service, self._log.release, run.id, run.owner)
        return outcome

    async def _keep_renewing(self, run: SkillRun) -> None:
        while True:
            await asyncio.sleep(self._claim_seconds / _RENEWALS_PER_CLAIM)
            await in_store(self._service, self._log.renew, run.id, run.owner, self._claim_seconds)
