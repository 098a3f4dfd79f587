"""A worker that claims queued runs under a lease, which it renews for as long as it lives."""

import asyncio
from collections import Counter
from typing import Any

from stillgreen.core.skill_runs import SkillRun
from stillgreen.errors import ConflictError, InputError, ModelError, StorageError, ValidationError
from stillgreen.skills.effects import stored
from stillgreen.skills.runtime import SkillRuntime, StillInFlight

#: After so many in a row the endpoint is taken to be down, and the other runs are left in the queue.
_MODEL_ERRORS = 3


async def work(
    runtime: SkillRuntime, worker: str, seconds: float, skills: list[str], limits: dict[str, Any]
) -> dict[str, int]:
    if not (isinstance(worker, str) and 0 < len(worker) <= 100 and worker.isprintable() and seconds > 0):
        raise ValidationError("A worker needs a name of 1 to 100 printable characters, and a lease above 0 seconds.")
    store, log, ended = runtime.store, runtime.store._log, Counter[str]()
    model_errors = 0
    while model_errors < _MODEL_ERRORS:
        if run := await stored(store, log.claim, worker, seconds, skills):
            outcome = await _hold(runtime, run, seconds, limits)
            ended[outcome] += 1
            model_errors = model_errors + 1 if outcome == ModelError.code else 0
        elif await stored(store, log.queued, skills):  # their workers may yet die
            await asyncio.sleep(min(seconds / 4, 1))
        else:
            break
    return dict(ended)


async def _hold(runtime: SkillRuntime, run: SkillRun, seconds: float, limits: dict[str, Any]) -> str:
    store = runtime.store

    async def renew() -> None:
        while True:
            await asyncio.sleep(seconds / 3)
            await stored(store, store._log.renew, run.id, run.owner, seconds)

    heartbeat = asyncio.create_task(renew())
    try:
        outcome: str = (await runtime._run(run.id, run.owner, **limits, claimed=True)).status
    except ConflictError:
        return "lost"
    except StillInFlight:
        return "postponed"  # the lease runs out, and it is tried again
    except StorageError:
        raise
    except InputError as error:
        outcome = error.code
    finally:
        heartbeat.cancel()
        await asyncio.gather(heartbeat, return_exceptions=True)
    # What needs a person is not offered to the next worker, which would only meet the same fault.
    await stored(store, store._log.renew, run.id, run.owner, None)
    return outcome
