"""`progress` and `lease`. The answers in `data/progress` are Reasonix's."""

import json
from pathlib import Path

import pytest
from support.sessions import DATA, PASSED, ClaudeCode, Codex

from stillgreen.core.events import PlanStep
from stillgreen.core.plans import classify

CASES = DATA / "progress"


def expected(name):
    return json.loads((CASES / f"{name}.expected.json").read_text())


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()] if Path(path).exists() else None


@pytest.mark.parametrize("name", ["semantic_replans", "proxy_signoffs", "empty", "broken_todo_line"])
def test_exports_give_reasonix_s_answers(run, name):
    want = expected(name)
    path = CASES / f"{name}.json"
    result = run("progress", path, "--json", "--transitions", "t", status=want["exit_code"])
    assert json.loads(result.stdout or "null") == want["summary"]
    assert lines("t") == want["transitions"]
    result = run("progress", path, "--replan-episodes", "e", status=want["exit_code_replan_episodes"])
    assert lines("e") == want["replan_episodes"]
    assert bool(result.stdout) == (result.exit_code == 0)
    run("progress", path, "--require-semantic", status=want["exit_code_require_semantic"])


@pytest.mark.parametrize("name", ["lease_intact", "lease_truncated"])
def test_wire_logs_give_reasonix_s_answers(run, name):
    assert run("lease", CASES / name, "--json").json == expected(name)["summary"]
    assert ("lost frames" in run("lease", CASES / name).stdout) == (name == "lease_truncated")


def test_an_empty_population_is_null(run, tmp_path):
    (tmp_path / "a.wire.jsonl").write_bytes(b'[1]\n{"kind":"workspace_lease","workspaceLease":7}\n{"torn":"\xe2\x82')
    found = run("lease", tmp_path, "--json").json
    assert found["logs"] == 1
    assert found["holds"] == 0
    assert found["held_ms_p50"] is None
    assert "nothing was measured" in run("lease", tmp_path).stdout
    assert "does not exist" in run("lease", "nowhere", status=2).stderr


@pytest.mark.parametrize(
    ("text", "total"),
    [("hit 1.2M · miss 1,000k · out 1.5M", 3_700_000), ("hit 12k · miss 3 · out 0.1m", 112_003), ("hit · miss", 0)],
)
def test_counts_are_read_as_they_are_printed(run, text, total):
    Path("x.json").write_text(json.dumps({"rows": [{"kind": "model_round", "text": text, "at": 5}]}))
    found = run("progress", "x.json", "--json").json
    assert found["total_tokens"] == total
    assert found["wall_after_last_progress_s"] == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "does not exist"), ("{", "valid JSON"), ("[]", "array `rows`"), ('{"rows": [1]}', "rows[0]")],
)
def test_bad_exports_are_explained(run, text, cause):
    if text:
        Path("x.json").write_text(text)
    result = run("progress", "x.json", "--transitions", "t", status=2)
    assert cause in result.stderr
    assert result.stdout == ""
    assert lines("t") is None


def plan(text):
    """`+` is completed, `>` a part of the step before, and `id=` gives an id."""
    return [
        PlanStep(*step.strip("+>").rpartition("=")[::2], "completed" if "+" in step else "", level=int(">" in step))
        for step in filter(None, text.split(","))
    ]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("", "", "unchanged"),
        ("", "a", "replan"),
        ("a", "", "replan"),
        ("a,b", "+a,b,c", "replan"),
        ("a", "1=a", "replan"),
        ("a", "a=a", "replan"),
        ("+a,b", "a,b", "regression"),
        ("+a,b", "+a,+b", "terminal"),
        ("a,b,c", "+a,+b,c", "advance"),
        ("a,b", "a,+b", "unchanged"),
        ("a,>b,>c", "a,+>b,>c", "advance"),
        ("a,>b", "+a,>b", "unchanged"),
        ("1=a", "1=b", "rewrite"),
        ("Run it", "ｒｕｎ  IT", "rewrite"),
        ("a,b", "b,a", "rewrite"),
    ],
)
def test_each_change_of_a_plan_gets_one_of_six_verdicts(before, after, verdict):
    assert classify(plan(before), plan(after)) == verdict


def todo_write(session, *statuses):
    todos = [{"content": f"Step {number}", "status": status} for number, status in enumerate(statuses)]
    session.result(session.call("TodoWrite", todos=todos))


def update_plan(session, *statuses):
    steps = [{"step": f"Step {number}", "status": status} for number, status in enumerate(statuses)]
    session.result(session.call("update_plan", plan=steps), "Plan updated")


def in_a_script(session, *statuses):
    steps = ", ".join(f"{{step: 'Step {number}', status: '{status}'}}" for number, status in enumerate(statuses))
    session.result(session.call("exec", f"await tools.update_plan({{plan: [{steps}]}})"), "{}")


@pytest.mark.parametrize(("host", "write"), [(ClaudeCode, todo_write), (Codex, update_plan), (Codex, in_a_script)])
def test_each_host_s_plan_gives_the_same_transitions(run, tmp_path, host, write):
    session = host(tmp_path / "s.jsonl").prompt("Go.")
    write(session, "in_progress", "pending")
    write(session, "in_progress", "pending")
    write(session, "completed", "pending")
    session.read("a.py").read("b.py").read("c.py")
    write(session, "completed", "completed")
    session.say("Done.")
    found = run("progress", session.save(), "--json", "--transitions", "t", "--replan-episodes", "e").json
    assert [row["kind"] for row in lines("t")] == ["replan", "advance", "terminal"]
    assert [row["outcome"] for row in lines("e")] == ["advance"]
    assert (found["progress_source"], found["schema_version"]) == ("plan", 1)
    assert found["total_tokens"] == 8 * 115
    assert found["max_tokens_between_progress"] == 4 * 115


def test_claude_code_s_task_tools_make_a_plan(run, tmp_path):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.")
    for number in "12":
        session.result(session.call("TaskCreate", subject="Same"), task={"id": number, "subject": "Same"})
    for number in "12":
        session.result(session.call("TaskUpdate", taskId=number, status="completed"), success=True)
    run("progress", session.save(), "--transitions", "t")
    assert [row["kind"] for row in lines("t")] == ["replan", "replan", "advance", "terminal"]


def failing(count):
    return f"{count} failed, {9 - count} passed in 0.03s"


def test_observed_progress_needs_no_plan(run, session):
    session.prompt("Go.").fails(output=failing(3))
    for count in (2, 3, 2, 1):  # to get back to two is no advance
        session.edit("a.py").fails(output=failing(count))
    session.edit("a.py").passes(output="9 passed in 0.03s").edit("a.py").passes(output="9 passed in 0.03s")
    session.shell("git commit -am x", "nothing to commit", 1).shell("git commit -am x", "[main 1234567] x")
    session.read("a.py").say("Done.")
    found = run("progress", session.save(), "--json", "--transitions", "t").json
    assert [row["kind"] for row in lines("t")] == ["fewer_failures", "fewer_failures", "green", "commit"]
    assert (found["progress_source"], found["schema_version"]) == ("observed", 2)
    assert found["tokens_after_last_progress"] == 2 * 115
    shown = run("progress", session.path).stdout
    assert "█" in shown
    assert "final stall 230" in shown
    run("progress", session.path, "--require-semantic", status=2)


def test_sources_are_never_pooled(run, tmp_path):
    session = ClaudeCode(tmp_path / "all" / "s.jsonl").prompt("Go.").fails().edit("a.py").passes()
    todo_write(session, "pending")
    todo_write(session, "completed")
    session.save()
    for name in ("semantic_replans", "proxy_signoffs"):
        (tmp_path / "all" / f"{name}.json").write_bytes((CASES / f"{name}.json").read_bytes())
    groups = run("progress", "all", "--json").json["sources"]
    assert {group["progress_source"]: group["max_tokens_between_progress"] for group in groups} == {
        "todo_progress": expected("semantic_replans")["summary"]["max_tokens_between_progress"],
        "complete_step": expected("proxy_signoffs")["summary"]["max_tokens_between_progress"],
        "plan": 5 * 115,
        "observed": 3 * 115,
    }


@pytest.mark.parametrize(
    ("turn", "loops"),
    [
        (lambda s, n: s.fails(output=f"1 failed in 0.0{n}s"), [("pytest", 6)]),
        (lambda s, n: s.shell("grep -r x .").shell("ls"), [("grep -r x .", 6), ("ls", 6)]),
        (lambda s, n: s.shell("grep -r x .", str(n)), []),
        (lambda s, n: s.edit(f"{n}.py").fails(), []),
        (lambda s, n: s.prompt("Again.").fails(), []),
        (lambda s, n: s.shell("sleep 5").shell("cat status"), []),
        (lambda s, n: s.shell("gh pr checks 7", "pending"), []),
        (lambda s, n: s.shell("tail build.log"), []),
    ],
)
def test_only_the_same_call_and_result_on_the_same_files_is_a_loop(run, session, turn, loops):
    session.prompt("Go.")
    for number in range(6):
        turn(session, number)
    assert [(loop["call"], loop["times"]) for loop in run("progress", session.save(), "--json").json["loops"]] == loops


def test_checks_that_ran_again_while_current_are_counted(run, tmp_path):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").passes().passes("pytest -q | tail", PASSED)
    found = run("progress", session.edit("a.py").passes().save(), "--json").json
    assert (found["reruns"], found["rerun_seconds"]) == (1, 1)
