"""A plan is shared between executions, and all that differs between them is in the observation."""

import json

import pytest
from support.sessions import DATA

from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge, plan

CALLS = [json.loads(line) for line in (DATA / "runners.jsonl").read_bytes().splitlines()]
GO_OK = "ok  \texample.com/a\t0.1s"


def verdicts(command, observation):
    planned = plan(command, "/project", Patterns())
    return [run.verdict for run in judge(planned, observation, Patterns()).runs]


def test_judging_leaves_a_plan_as_it_was():
    commands = [call["command"] for call in CALLS] + ["ruff format . && git commit -m x", "make test lint | tail"]
    outputs = [call["output"] for call in CALLS] + ["1 file reformatted\n$ pytest\n1 failed in 1s", "$ ruff format"]
    for command, output in zip(commands, outputs, strict=True):
        planned = plan(command, "/project", Patterns())
        before = repr(planned)
        for observation in (Observation(output, 0), Observation(output, 1), Observation(output, 0, stopped="refused")):
            judge(planned, observation, Patterns()).effects.clear()
        assert repr(planned) == before


def test_a_shared_plan_refuses_to_be_written_to():
    planned = plan("pytest", "/project", Patterns())
    assert plan("pytest", "/project", Patterns()) is planned
    (step,) = planned.steps
    for record, field in ((planned, "steps"), (step, "checks"), (step.checks[0], "scope")):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(record, field, None)


def test_an_output_without_its_end_proves_no_pass_part_by_part():
    assert verdicts("go test ./... | cat", Observation(GO_OK, 0)) == ["passed"]
    assert verdicts("go test ./... | cat", Observation(GO_OK, 0, cut=True)) == ["unknown"]


def test_of_a_stopped_call_only_the_checks_that_had_passed_stand():
    stopped = Observation("All checks passed!\n..", 0, stopped="it was interrupted")
    assert verdicts("ruff check && pytest", stopped) == ["passed", "unknown"]


def test_a_pattern_that_runs_out_of_time_finds_no_check_and_spares_the_others():
    patterns = Patterns(test=(r"(a|aa)+$",), lint=("verify",))
    assert plan("a" * 80 + "b", "/project", patterns).checks == []
    assert plan("aa", "/project", patterns).checks == []  # it is not tried again
    assert plan("verify", "/project", patterns).checks
