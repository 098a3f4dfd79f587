"""Shell calls that were chosen for being hard to judge. Their labels are model-labelled."""

import json

import pytest
from support.sessions import DATA

from stillgreen import judge

CALLS = [json.loads(line) for line in (DATA / "commands.jsonl").read_bytes().splitlines()]
STILL_WRONG = {
    "open2-007": "with no exit status, nothing says which command printed the lines after the build's",
}


def case(call):
    reason = STILL_WRONG.get(call["id"])
    return pytest.param(call, id=call["id"], marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else [])


def checks_of(call):
    return judge(call["command"], call["output"], call["exit_code"]).checks


@pytest.mark.parametrize("call", [case(call) for call in CALLS])
def test_each_check_gets_its_labelled_verdict(call):
    for check, label in zip(checks_of(call), call["checks"], strict=True):
        assert check.kind == label["kind"]
        assert check.verdict in (label["verdict"], label.get("also"))


def test_none_is_a_false_pass():
    for call in CALLS:
        may_pass = [label["kind"] for label in call["checks"] if "passed" in (label["verdict"], label.get("also"))]
        passed = [check.kind for check in checks_of(call) if check.verdict == "passed"]
        assert all(passed.count(kind) <= may_pass.count(kind) for kind in passed), call["id"]
