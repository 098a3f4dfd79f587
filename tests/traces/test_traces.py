import json
import sqlite3
from contextlib import closing
from copy import deepcopy
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sessions import DATA, FAILED, RECORDINGS, ROOT, Codex, Pi

import stillgreen
from stillgreen.core.settings import Settings
from stillgreen.reports.session import report_state
from stillgreen.sources.selection import find_recordings
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.store.journal import FILE
from stillgreen.traces.transitions import TransitionRecorder
from stillgreen.util.json_diff import apply_patch, diff
from stillgreen.util.locations import worktree_folder

EVENTS = Path("trace-output/events.jsonl")
META = Path("trace-output/trace_meta.json")


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def exported(session, run):
    session.prompt("Fix it").fails().edit("a.py").passes().edit("b.py").say("All tests pass.")
    run("export", session.save())
    return session


def test_every_recording_replays_to_the_state_that_audit_shows():
    for report in stillgreen.audit(RECORDINGS).sessions:
        stillgreen.export(report.path)
        result = stillgreen.replay(EVENTS, updater="recorded")
        assert result.differences == []
        if report.host != "codex" or not report.subagents:  # a Codex subagent is exported on its own
            for field in ("goal", "checks", "blockers", "claims", "changed_files", "working_set"):
                assert getattr(result.state, field) == getattr(report, field)


def test_the_files_have_reflex_states_names(exported, run):
    assert "Every state matches" in run("replay", EVENTS, "--updater", "recorded").stdout
    assert sorted(path.name for path in EVENTS.parent.iterdir()) == [
        "events.jsonl",
        "trace_meta.json",
        "transitions.jsonl",
    ]
    out = Path("replay-output")
    assert json.loads((out / "final_state.json").read_text())["checks"][0]["changed"] == ["b.py"]
    assert (out / "transitions.jsonl").read_text() == Path("trace-output/transitions.jsonl").read_text()
    events = json.loads((out / "metrics.json").read_text())["events"]
    assert (out / "summary.txt").read_text() == f"{events} events, task status in_progress, 0 model calls\n"


def test_only_the_earliest_difference_in_state_is_reported(exported, run):
    rewrite(Path("trace-output/transitions.jsonl"), '"value":"blocked"', '"value":"completed"')
    (difference,) = run("replay", EVENTS, "--updater", "recorded", "--json", status=1).json["differences"]
    assert (difference["field"], difference["recorded"], difference["replayed"]) == (
        "task_status",
        "completed",
        "blocked",
    )


def test_a_changed_or_missing_event_is_a_difference(exported, run):
    original = EVENTS.read_text()
    rewrite(EVENTS, "Fix it", "Break it")
    assert "E0001 event.text" in run("replay", EVENTS, "--updater", "recorded", status=1).stdout
    EVENTS.write_text(original[: original.rindex("\n", 0, -1)])
    run("replay", EVENTS, "--updater", "recorded", status=1)
    run("replay", EVENTS)


def test_cwd_and_config_override_the_trace(exported, run):
    Path("small.toml").write_text("limits.working_set = 1")
    state = run("replay", EVENTS, "--cwd", "/home/dev", "--config", "small.toml", "--json").json
    assert state["changed_files"] == ["app/a.py", "app/b.py"]
    assert len(state["working_set"]) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: [rows[0], "{"], "line 2,"),
        (lambda rows: rows + rows[:1], "none may repeat"),
        (lambda _: ["{}"], "not an event"),
    ],
)
def test_bad_events_are_an_error_that_leaves_older_output_alone(exported, run, damage, message):
    run("replay", EVENTS)
    before = {path: path.read_bytes() for path in Path("replay-output").iterdir()}
    EVENTS.write_text("\n".join(damage(EVENTS.read_text().splitlines())))
    assert message in run("replay", EVENTS, status=2).stderr
    assert {path: path.read_bytes() for path in Path("replay-output").iterdir()} == before


def test_an_input_is_never_overwritten(exported, run):
    assert "overwrite" in run("replay", EVENTS, "--out", "trace-output", status=2).stderr
    assert "overwrite" in run("export", exported.path.rename("events.jsonl"), "--out", ".", status=2).stderr


def test_a_newer_format_is_refused(exported, run):
    rewrite(Path("trace-output/trace_meta.json"), '"traceFormat": 1', '"traceFormat": 99')
    assert "newer stillgreen" in run("replay", EVENTS, status=2).stderr


def test_a_trace_says_format_2_only_if_it_has_a_start(exported, run):
    meta = json.loads(META.read_text())
    assert meta["traceFormat"] == 1
    assert "start" not in meta
    run("export")
    meta = json.loads(META.read_text())
    assert meta["traceFormat"] == 2
    assert "start" in meta


def test_a_live_trace_of_format_1_still_replays():
    trace = DATA / "formats" / "1" / "trace"
    assert "start" in json.loads((trace / "trace_meta.json").read_text())
    expected = json.loads((trace.parent / "expected.json").read_text())
    assert stillgreen.replay(trace).state.changed_files == expected["state"]["changed_files"]


@pytest.mark.parametrize(
    "start",
    [7, [], {"format": 2}, {"format": 2, "body": {"odd": 1}}, {"checks": 3}, {"last_snapshot": "Ex"}],
    ids=str,
)
@pytest.mark.parametrize("command", ["replay", "progress", "replay --cost"])
def test_a_bad_start_is_explained(exported, run, command, start):
    META.write_text(json.dumps(json.loads(META.read_text()) | {"start": start}))
    assert "has a `start` that is not a state" in run(*command.split(), EVENTS, status=2).stderr


def test_a_trace_carries_on_from_the_events_that_have_expired(project, agent, run):
    """Its replay and its progress are those of the worktree that it came from."""
    agent.prompt("Mend it.")
    agent.run("pytest -q")
    run("status")
    with closing(sqlite3.connect(Path(worktree_folder(str(project)), FILE))) as database, database:
        database.execute("UPDATE events SET recorded = 1")
    agent.prompt("continue")
    agent.run("sed -i 's/a - b/a + b/' calc.py")
    agent.run("pytest -q")
    run("export")
    assert "Mend it." not in EVENTS.read_text()
    assert run("replay", EVENTS, "--updater", "recorded", "--json").json["goal"]["text"] == "Mend it."
    (live,) = run("progress", "--json").json["sessions"]
    assert run("progress", EVENTS, "--json").json["progress_events"] == live["progress_events"] == 1


def test_only_a_session_with_branches_takes_a_leaf(tmp_path, run):
    path = Codex(tmp_path / "s.jsonl").prompt("Go.").save()
    assert "Only Pi sessions have branches" in run("export", path, "--leaf", "x", status=2).stderr


def test_leaf_chooses_a_branch(tmp_path, run):
    pi = Pi(tmp_path / "s.jsonl").prompt("Fix it").fails()
    leaf = pi.leaf
    run("export", pi.passes().save(), "--leaf", leaf)
    assert run("replay", EVENTS, "--json").json["task_status"] == "blocked"
    assert "no entry 'nope'" in run("export", pi.path, "--leaf", "nope", status=2).stderr


def with_reflex_state(path, version=2):
    """A masked failure, which ReflexState calls unknown."""
    pi = Pi(path).prompt("From the messages")
    pi.entry("custom", customType="reflex-state.transition", data={"event": {}, "after": {"version": 1}})
    pi.entry("custom", customType="reflex-state.reset", data={"reason": "user"})
    call = {"toolCallId": "c", "toolName": "bash"}
    steps = [
        ({"type": "user_prompt", "text": "Fix it"}, "planning", "not_run"),
        ({"type": "tool_call", "input": {"command": "pytest | tail"}} | call, "testing", "running"),
        ({"type": "tool_result", "isError": False, "excerpt": {"head": FAILED}} | call, "testing", "unknown"),
    ]
    for number, (event, phase, status) in enumerate(steps, 7):
        after = {"version": version, "goal": "E0007", "phase": phase, "taskStatus": "in_progress"}
        after["verification"] = {"test": {"status": status, "freshness": "unknown"}}
        event |= {"id": f"E{number:04}", "timestamp": pi.now(), "turnIndex": 1}
        pi.entry("custom", customType="reflex-state.transition", data={"event": event, "after": after, "cwd": ROOT})
    return pi.save()


def test_differences_from_reflex_state_are_listed_and_are_no_error(tmp_path, run):
    assert run("export", with_reflex_state(tmp_path / "s.jsonl"), "--json").json["events"] == 3
    state = run("replay", EVENTS, "--updater", "recorded", "--json").json
    assert state["goal"] == {"text": "Fix it", "event": "E0007"}
    assert {d["event"] for d in state["differences"]} == {"E0009"}
    assert {
        "event": "E0009",
        "field": "verification.test.status",
        "recorded": "unknown",
        "replayed": "failed",
    } in state["differences"]


def test_legacy_v1_is_named(tmp_path, run):
    assert "legacy ReflexState v1" in run("export", with_reflex_state(tmp_path / "s.jsonl", version=1)).stdout
    meta = json.loads(Path("trace-output/trace_meta.json").read_text())
    assert (meta["legacy"], meta["formatVersion"]) == (True, 1)
    assert run("replay", EVENTS, "--json").json["goal"]["text"] == "From the messages"
    assert "legacy ReflexState v1" in run("replay", EVENTS, "--updater", "recorded", status=2).stderr


JSON = st.recursive(
    st.sampled_from([None, 2, "a", "b"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["event", "a/b", "~"]), inner),
    max_leaves=12,
)


@given(JSON, JSON)
def test_a_patch_turns_one_value_into_the_other(old, new):
    document = {"value": deepcopy(old)}
    apply_patch(document, diff({"value": old}, {"value": new}))
    assert document == {"value": new}


@pytest.mark.corpus
def test_the_parts_that_a_transition_reuses_are_what_they_would_be_anew(corpus):
    for recording in find_recordings([str(corpus)], [])[0]:
        source = TranscriptSource(recording, Settings(), keep_text=True)
        recorder = TransitionRecorder(source)
        for event in source.events():
            recorder.take(event)
            anew = json.loads(msgspec.json.encode(report_state(recorder.state)))
            assert recorder.shown | {"failures": []} == anew | {"failures": []}, (recording.transcript.path, event.id)
