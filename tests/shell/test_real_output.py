"""Output captured from real pytest, go, cargo, jest, vitest, mocha, eslint, tsc, make and ctest.

The commands were chosen to mislead. Their labels are model-labelled, from what each run really did.
"""

import json

import pytest
from support.sessions import DATA

from stillgreen import judge

CALLS = [json.loads(line) for line in (DATA / "runners.jsonl").read_bytes().splitlines()]


def pairs(call):
    return zip(judge(call["command"], call["output"], call["exit_code"]).checks, call["checks"], strict=True)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call["command"][:60])
def test_no_verdict_is_wrong(call):
    for check, label in pairs(call):
        assert check.kind == label["kind"]
        assert check.verdict in (label["verdict"], label.get("also"), "unknown")


def is_needlessly_unknown(check, label):
    return check.verdict == "unknown" and label["verdict"] != "unknown"


def test_few_are_needlessly_unknown():
    """Caution has a price, and it stays low: nearly all that the output shows is found."""
    missed = [call for call in CALLS if any(is_needlessly_unknown(check, label) for check, label in pairs(call))]
    assert len(missed) <= 6
