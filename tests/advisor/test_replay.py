"""The advisor through the real SDK, on a recorded session."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.advisor_server import answers
from support.needs import need
from support.sessions import ClaudeCode

import stillgreen
from stillgreen.advisor.request import plan_request
from stillgreen.core.advisor_questions import CHOICES, Doubt
from stillgreen.core.events import Advice, CallResult, Decision, ToolCall
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.sources.trace_files import open_trace

REFUSED = "ssh: connect to host example.com port 22: Connection refused"


@pytest.fixture
def log(tmp_path):
    return ClaudeCode(tmp_path / "session.jsonl").prompt("Ship it.")


@pytest.fixture
def advised(log, jev):
    def replay(updater="jev", **options):
        stillgreen.export(log.save())
        return stillgreen.replay("trace-output", updater=updater, **options)

    return replay


def test_an_error_becomes_a_blocker_until_the_same_call_succeeds(log, advised, jev):
    log.shell("git push", REFUSED, 128)
    (blocker,) = advised().state.blockers
    assert blocker.kind == "tool"
    assert blocker.category == "network"
    assert blocker.output == (REFUSED,)
    log.shell("git push", REFUSED, 128).shell("git push")
    jev.bodies.clear()
    result = advised()
    assert result.state.blockers == []
    assert result.state.closed_blockers[0].resolution == "succeeded"
    assert jev.asked == [["blocker_introduced", "failure_category"]]
    assert jev.keys[0] == "Bearer none"
    assert jev.bodies[0]["model"] == "jev-latest"


def test_another_success_may_resolve_an_error_but_never_a_check(log, advised, jev):
    log.fails().shell("git push", REFUSED, 128).shell("git commit -m x").say("It is shipped.")
    result = advised()
    assert [blocker.kind for blocker in result.state.blockers] == ["test"]
    assert result.state.closed_blockers[0].resolution == "advised"
    assert jev.asked[1:] == [["resolves"], ["claims_success"]]
    assert [claim.status for claim in result.state.claims] == ["contradicted"]
    assert result.state.task_status == "blocked"


@pytest.mark.parametrize(("chance", "status"), [(0.8, "completed"), (0.5, "in_progress"), (0.2, "in_progress")])
def test_completion_where_no_check_has_run(log, advised, jev, chance, status):
    """Where the rules cannot tell, only a sure answer completes the task."""
    jev.behave = lambda questions: answers(questions, chance)
    log.edit("a.py").say("It is shipped.")
    assert advised().state.task_status == status
    assert advised("noop").state.task_status == "in_progress"


def test_a_green_task_can_be_unfinished_and_a_stale_one_is_not_asked_about(log, advised, jev):
    jev.behave = lambda questions: answers(questions, 0.1)
    log.edit("a.py").passes().say("Half of it is there.")
    assert advised().state.task_status == "in_progress"
    assert advised("noop").state.task_status == "completed"
    log.prompt("More.").edit("a.py").say("All tests pass.")
    jev.bodies.clear()
    assert advised().state.task_status == "in_progress"
    assert len(jev.bodies) == 1


def test_an_unknown_program_is_asked_about_once_and_never_passes(log, advised, jev):
    log.edit("a.py").shell("./smoke.sh", "fine").shell("./smoke.sh", "fine").shell("python -c 'print(1)'", "1")
    (check,) = advised().state.checks
    assert check.kind == "test"
    assert check.verdict == "unknown"
    assert check.freshness == "unknown"
    assert jev.asked == [["is_check"]]


def test_irrelevant_evidence_leaves_a_full_working_set(log, advised, jev):
    jev.behave = lambda questions: answers(questions, 0.05)
    for number in range(17):
        log.edit(f"{number}.py")
    assert len(advised().state.working_set) == 13
    assert jev.asked == [["relevant"] * 4]


def test_reads_cause_no_call_and_their_output_is_never_sent(log, advised, jev):
    log.result(log.call("Read", file_path="a.py"), "PRIVATE", error=True)
    log.shell("grep x a.py", "PRIVATE", 2).shell("find . -name x | xargs cat", "PRIVATE", 1)
    assert advised().advisor.calls == 0
    for number in range(17):
        log.edit(f"{number}.py")
    assert advised().advisor.questions["relevant"] >= 4
    assert "PRIVATE" not in json.dumps(jev.bodies)


def spoil(change):
    def behave(questions):
        given = answers(questions)
        change(given)
        return given

    return behave


@pytest.mark.parametrize(
    ("behave", "failure"),
    [
        (lambda questions: answers(questions, 0.5, 0.64), None),
        (lambda questions: answers(questions, 1.7), "invalid_response"),
        (lambda questions: answers(questions, confidence=-0.1), "invalid_response"),
        (spoil(lambda given: given.pop("failure_category")), "invalid_response"),
        (spoil(lambda given: given["phase_shadow"].update(choice="resting")), "invalid_response"),
        (spoil(lambda given: given["phase_shadow"]["probabilities"].pop("done")), "invalid_response"),
        (spoil(lambda given: given["blocker_introduced"].update(noul="yes")), "invalid_response"),
        (spoil(lambda given: given.update(blocker_introduced=given["phase_shadow"])), "invalid_response"),
        (lambda _: "trickle", "timeout"),
        (lambda _: "hang up", "connection_error"),
        (lambda _: 400, "bad_request"),
        (lambda _: 401, "auth_error"),
        (lambda _: 422, "unprocessable"),
        (lambda _: 429, "rate_limit"),
        (lambda _: 500, "server_error"),
    ],
)
def test_without_a_sure_answer_the_rules_stand(log, advised, jev, behave, failure):
    jev.turn_on("deadline_ms = 1500")
    jev.behave = behave
    log.fails().edit("a.py").shell("git push", REFUSED, 128)
    result = advised()
    assert result.state == advised("noop").state
    assert result.advisor.failures == ({failure: 1} if failure else {})
    assert result.advisor.uncertain == (0 if failure else 2)
    assert len(jev.bodies) == 1


def test_the_circuit_opens_and_bad_credentials_shut_it_off(log, advised, jev):
    for number in range(5):
        log.shell(f"git push remote{number}", REFUSED, 128)
    jev.behave = lambda _: 503
    assert advised().advisor.failures == {"server_error": 3, "circuit_open": 2}
    jev.behave = lambda _: 401
    result = advised()
    assert len(jev.bodies) == 4
    assert len(result.problems) == 1


def test_recorded_answers_replay_exactly_with_no_network(log, advised, jev, run):
    log.shell("git push", REFUSED, 128).shell("./smoke.sh").edit("a.py").say("It is shipped.")
    jev.usage = {}
    asked = advised(out="asked")
    metrics = json.loads(Path("asked/metrics.json").read_text())
    assert metrics["jevCalls"] == len(jev.bodies)
    assert "jevInputTokens" not in metrics
    jev.bodies.clear()
    again = advised("recorded:asked/transitions.jsonl")
    assert again.state == asked.state
    assert again.differences == []
    assert again.advisor == asked.advisor
    assert jev.bodies == []
    assert "n/a input, n/a output" in run("replay", "trace-output", "--updater", "jev").stdout


def test_a_dry_run_shows_exactly_what_is_sent(log, advised, jev, run):
    log.shell("git push", REFUSED, 128)
    advised()
    shown = run("replay", "trace-output", "--updater", "jev", "--dry-run", "--json").json
    assert shown == {"to": f"{jev.url}/v1/systemone", "requests": jev.bodies}


def test_the_sdks_variables_are_honoured_and_a_trace_names_no_endpoint(log, jev, home, run, monkeypatch):
    log.shell("git push", REFUSED, 128)
    run("export", log.save())
    (home / "stillgreen" / "config.toml").unlink()
    assert jev.url in Path("trace-output/trace_meta.json").read_text()
    assert "there is no key" in run("replay", "trace-output", "--updater", "jev", status=2).stderr
    monkeypatch.setenv("TYPESAFE_BASE_URL", jev.url)
    monkeypatch.setenv("TYPESAFE_API_KEY", "mine")
    run("replay", "trace-output", "--updater", "jev")
    assert jev.keys == ["Bearer mine"]


def test_an_advisor_of_ones_own(log, advised):
    """Any object with `ask` can advise, and an exception in it counts as a failure."""

    class Fickle:
        def ask(self, state, questions):
            return (
                {"answers": answers(questions)}
                if "push" in json.loads(state)["evidence"].popitem()[1]["command"]
                else 1 / 0
            )

    log.shell("git commit -m x", "no", 1).shell("git push", REFUSED, 128)
    result = advised(Fickle())
    assert len(result.state.blockers) == 1
    assert result.advisor.failures == {"updater_error": 1}


@given(st.integers(1000, 24_000), st.lists(st.sampled_from([0, 10, 5000, None]), min_size=1, max_size=12))
def test_a_request_fits_its_ceiling_and_says_what_it_left_out(ceiling, sizes):
    def lookup(name):
        size = sizes[int(name[1:])]
        return size is not None and (CallResult("c", output='é"' * size), ToolCall("c", "Bash", acts=True))

    doubts = [Doubt("relevant", (f"E{n}",), f"E{n}") for n in range(len(sizes))]
    request = plan_request(State(), "E0", doubts, lookup, ceiling)
    assert len(request.state.encode()) <= ceiling
    assert len(request.questions) <= 8
    assert sorted([*request.questions, *request.skipped]) == sorted(doubt.id for doubt in doubts)
    assert all(
        (request.skipped.get(d.id) == "evidence_unavailable") == (sizes[n] is None) for n, d in enumerate(doubts)
    )
    assert all(name[9:] in json.loads(request.state)["evidence"] for name in request.questions)


@pytest.mark.parametrize("ending", ["failed", "stale"])
def test_no_answer_can_turn_a_check_green(log, ending):
    (log.fails() if ending == "failed" else log.passes().edit("a.py")).say("It is shipped.")
    stillgreen.export(log.save())
    trace = open_trace("trace-output/events.jsonl")
    state = trace.start()
    events = list(trace.events())
    for event in events:
        apply(state, event, RetentionLimits())
    before = (
        [(key, c.run.verdict, state.freshness(c)) for key, c in state.worktree.checks.items()],
        list(state.worktree.blockers),
    )
    names = ["task_complete", "blocker_introduced", *(f"resolves_{event.id}" for event in events)]
    for event in events:
        for kind in CHOICES["is_check"]:
            decisions = (*(Decision(name, "applied", True) for name in names), Decision("is_check", "applied", kind))
            apply(
                state,
                Advice(event.id, decisions, subject="".join(state.worktree.blockers), program="pytest"),
                RetentionLimits(),
            )
            checks = [
                (key, c.run.verdict, state.freshness(c))
                for key, c in state.worktree.checks.items()
                if "advised" not in key
            ]
            assert (checks, list(state.worktree.blockers), state.task_status == "completed") == (*before, False)


KEY = os.environ.get("TYPESAFE_API_KEY")


@pytest.mark.hosted_advisor
def test_the_hosted_service_keeps_the_contract(log, monkeypatch):
    need(KEY, "set TYPESAFE_API_KEY")
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    stillgreen.export(log.shell("git push", REFUSED, 128).save())
    result = stillgreen.replay("trace-output", updater="jev")
    assert result.advisor.calls == 1
    assert result.advisor.failures == {}
