"""The formats of ReflexState, an extension for Pi, whose traces ours are modelled on.

`stored` finds its records in a session, `events` translates its events, and `transitions` reads the states and the
decisions that it recorded.
"""

from typing import Any

#: As a trace's `producer`.
NAME = "reflex-state"

#: Its names for the figures in `metrics.json`, by ours.
METRIC_NAMES = {
    "calls": "jevCalls",
    "failures": "jevFailures",
    "shadow_agreement": "shadowAgreement",
    "latency_ms": "jevLatencyMs",
    "input_tokens": "jevInputTokens",
    "output_tokens": "jevOutputTokens",
}


def version_fields(*, legacy: bool) -> dict[str, Any]:
    """Return the fields by which `trace_meta.json` tells ReflexState which of its versions a trace is like."""
    return {"formatVersion": 1 if legacy else 2, "legacy": legacy}
