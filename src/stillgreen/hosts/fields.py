"""Takes values out of a host's JSON, in which any field may be missing or of the wrong type."""

import os
from typing import Any

from stillgreen.core.events import PlanStep, PlanUpdate

#: A JSON object.
Json = dict[str, Any]

_SAVED_OUTPUT_BYTES = 200_000


def text_field(payload: Json, key: str) -> str:
    """Return the string under `key`, or "" if there is none."""
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def dict_field(payload: Json, key: str) -> Json:
    """Return the object under `key`, or an empty one if there is none."""
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def whole_plan(steps: object, text_key: str) -> PlanUpdate:
    """Read a plan that is given whole, as a list of objects that have their text under `text_key`."""
    listed = steps if isinstance(steps, list) else []
    return PlanUpdate(tuple(_plan_step(step, text_key) for step in listed if isinstance(step, dict)), whole=True)


def _plan_step(step: Json, text_key: str) -> PlanStep:
    return PlanStep(
        id=text_field(step, "id"),
        text=text_field(step, text_key),
        status=text_field(step, "status"),
        label=text_field(step, "activeForm"),
    )


def read_tail(path: str, most: int = _SAVED_OUTPUT_BYTES) -> str | None:
    """Return the end of an output that a host has saved in a file, or None if the file cannot be read."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - most))
            return file.read(most).decode(errors="replace")
    except (OSError, ValueError):
        return None
