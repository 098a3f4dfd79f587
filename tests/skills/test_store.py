"""The contract of a store, on SQLite and on a real PostgreSQL."""

import asyncio
import json
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from support import counting
from support.counting import SKILL, put
from support.tethered import Tethered

from stillgreen import (
    BudgetExceeded,
    ConflictError,
    ModelError,
    NotFoundError,
    OperationUncertain,
    SkillRuntime,
    SQLiteStore,
    StorageError,
    ValidationError,
    open_store,
)
from stillgreen.store.locks import FileLock
from stillgreen.store.runs import recovery
from stillgreen.store.runs.sqlite import lock_path

TICK = {"name": "tick", "arguments": {}}
SECRET = "ghp_" + "Zx9" * 12


@pytest.fixture
def store(location):
    with open_store(location) as store:
        store.create("run", SKILL, "me", "start")
        yield store


def sql(store, statement, *values):
    return store.service.log.db.transact(lambda: store.service.log.db.execute(statement, values), write=True)


def test_revisions_and_owners(store):
    """A write needs the run's owner and its current revision, and a run that has ended takes none."""
    updated = store.update("run", "me", 0, [put("/n", 1)])
    assert updated["revision"] == 1
    assert updated["observation"] == "start"
    for refused, message in (
        (lambda: store.update("run", "me", 0, []), "is at revision 1"),
        (lambda: store.update("run", "you", 1, []), "belongs to 'me'"),
        (lambda: store.create("run", SKILL, "me"), "exists already"),
        (lambda: store.delete("run"), "still open"),
    ):
        with pytest.raises(ConflictError, match=message):
            refused()
    store.handoff("run", "me", 1, "you")
    assert store.update("run", "you", 2, [], done=True)["status"] == "completed"
    with pytest.raises(ConflictError, match="is completed"):
        store.update("run", "you", 3, [])
    assert [(e["sequence"], e["kind"]) for e in store.events("run", 1, 2)] == [(2, "updated"), (3, "handoff")]
    store.delete("run")
    with pytest.raises(NotFoundError):
        store.get("run")


def test_a_refused_patch_changes_nothing(store):
    with pytest.raises(ValidationError, match="at /n"):
        store.update("run", "me", 0, [put("/notes", ["kept?"]), put("/n", "one")])
    with pytest.raises(BudgetExceeded, match="`state_bytes` allows 64,000"):
        store.update("run", "me", 0, [put("/notes", ["x" * 64_000])])
    store.get("run")["state"]["notes"].append("mine")
    assert store.get("run")["state"] == SKILL.initial_state
    assert store.get("run")["revision"] == 0


@pytest.mark.parametrize("ok", [True, False])
def test_an_operation_from_intent_to_result(store, ok):
    """A pending operation blocks other writes, an unknown one needs reconciling, and a result can be given twice."""
    reserved = store.reserve("run", "me", 0, TICK, [put("/n", 1)], facts=[put("/notes", ["learned"])])
    operation = reserved["pending_operation"]
    assert reserved["status"] == "running"
    assert reserved["state"]["n"] == 0
    assert store.operation(operation)["status"] == "pending"
    for refused in (lambda: store.update("run", "me", 1, []), lambda: store.handoff("run", "me", 1, "you")):
        with pytest.raises(OperationUncertain, match=operation):
            refused()
    assert store.mark_unknown(operation, "me", "The line went dead.")["status"] == "unknown"
    with pytest.raises(OperationUncertain, match="with reconcile"):
        store.record_result(operation, "me", ok, "seen")
    for _ in range(2):
        run = store.record_result(operation, "me", ok, "seen", reconcile=True)
        assert run["state"] == {"n": int(ok), "notes": ["learned"]}
        assert run["revision"] == 3
        assert run["observation"] == "seen"
    with pytest.raises(ConflictError, match="another result"):
        store.record_result(operation, "me", not ok, "seen")
    assert store.operation(operation)["result"] == {"success": ok, "observation": "seen", "origin": "agent_reported"}
    assert store.events("run")[-1]["kind"] == "reconciled"


def test_a_long_run_reopens_whole_and_can_be_forked_and_found(store, location):
    for n in range(300):
        store.update("run", "me", n, [put("/n", n + 1)], n)
    for n in range(101):
        store.fork("run", f"fork {n}", "me", sequence=8)
    with open_store(location) as again:
        assert again.get("run") == store.get("run")
        assert again.get("fork 0")["state"]["n"] == 7
        assert again.get("fork 0")["observation"] == 6
        assert len(again.list_runs()) == 100
        assert [row["run_id"] for row in again.list_runs(text="RUN")] == ["run"]


def test_artifacts(store):
    """An artifact is stored once, read in windows by the start of its id, and refused if empty or altered."""
    name = store.artifacts.put("é" * 5000, label="log", run="run")
    assert store.artifacts.put("é" * 5000) == name
    window = store.artifacts.read(name[:8])
    assert len(window["text"]) == 4000
    assert window["next_offset"] == 4000
    assert window["total"] == 5000
    assert window["label"] == "log"
    assert store.artifacts.read(name, 4000)["next_offset"] is None
    with pytest.raises(ValidationError, match="empty"):
        store.artifacts.put(" \n")
    sql(store, "UPDATE artifacts SET body = ?", b"All tests pass.")
    with pytest.raises(StorageError, match="has been altered"):
        store.artifacts.read(name)


def test_secrets_are_kept_only_while_the_run_needs_them(store, location):
    operation = store.reserve("run", "me", 0, {"name": "login", "arguments": {"password": "Zx9"}}, [])["operation_id"]
    with open_store(location) as again:
        assert again.operation(operation)["action"]["arguments"] == {"password": "Zx9"}
    store.record_result(operation, "me", True, f"Your token is {SECRET}")
    store.artifacts.put(SECRET + " in a log")
    with open_store(location) as again:
        assert SECRET in again.get("run")["observation"]
    store.update("run", "me", 2, [], done=True)
    rows = [sql(store, f"SELECT * FROM {table}") for table in ("runs", "run_events", "checkpoints", "artifacts")]
    assert "Zx9" not in repr(rows)


@pytest.mark.parametrize(
    "damage",
    [
        ("UPDATE run_events SET body = ? WHERE sequence = 258", b'{"kind":"completed"}'),
        ("DELETE FROM run_events WHERE sequence = 259",),
        ("UPDATE runs SET sequence = 258",),
        ("UPDATE runs SET owner = 'you'",),
        ("UPDATE runs SET exact = ?", b"[[],null]"),
        ("UPDATE checkpoints SET body = ?", b'{"id":"run"}'),
    ],
)
def test_altered_or_lost_bytes_are_noticed(store, location, damage, run):
    for n in range(258):
        store.update("run", "me", n, [put("/n", n)])
    sql(store, *damage)
    with open_store(location) as again, pytest.raises(StorageError, match="is damaged"):
        again.get("run")
    assert run("run", "recover", "--store", location, "--into", "saved.db", "--json").json["cut_short"] == ["run"]
    with SQLiteStore("saved.db") as saved:
        assert saved.get("run")["status"] == "abandoned"
        assert saved.get("run")["state"]["n"] >= 255


@pytest.mark.parametrize("how", ["emptied", "garbage", "truncated", "a byte"])
def test_a_damaged_file_is_named_and_set_aside(how, run, home):
    with open_store() as store:
        for name in ("first", "second"):
            store.create(name, SKILL, "me", f"note of {name}")
    (path,) = home.glob("stillgreen/worktrees/*/runs.db")
    data = path.read_bytes()
    spoiled = {"emptied": b"", "garbage": b"x" * 9000, "truncated": data[:9000]}.get(
        how, data.replace(b"of first", b"of First")
    )
    path.write_bytes(spoiled)
    assert "run recover" in run("run", "show", "first", status=2).stderr
    assert "is damaged" in run("doctor", status=1).stdout
    found = run("run", "recover", "--json").json
    assert Path(found["kept"]).read_bytes() == spoiled
    assert found["whole"] == ["second"] * (how == "a byte")
    assert len(run("run", "list", "--json").json["runs"]) == (how == "a byte")


def test_a_program_cannot_go_on_with_a_file_that_was_set_aside(run):
    """Its steps would be confirmed, and then be missing from the store."""
    with open_store() as running:
        running.create("run", SKILL, "me")
        running.update("run", "me", 0, [put("/n", 1)])
        run("run", "recover")
        with pytest.raises(StorageError, match="was moved or replaced"):
            running.update("run", "me", 1, [put("/n", 2)])
        with open_store() as reopened:
            reopened.update("run", "me", 1, [put("/n", 3)])
            running.close()
    with open_store() as later:
        assert later.get("run")["state"]["n"] == 3


def test_a_store_is_not_set_aside_in_the_middle_of_a_write(run, monkeypatch):
    monkeypatch.setattr(recovery, "WAIT_SECONDS", 0)
    with SQLiteStore("runs.db") as store:
        store.create("run", SKILL, "me")
        with closing(FileLock(lock_path("runs.db"), 0)) as writing, writing:
            refused = run("run", "recover", "--store", "runs.db", status=2)
        assert "another process has held it" in refused.stderr
        assert store.update("run", "me", 0, [put("/n", 1)])["state"]["n"] == 1


def test_a_run_moves_to_the_other_store_and_back(store, location, run):
    large = store.update("run", "me", 0, [put("/n", 1)], "y" * 40_000)["observation"]
    store.reserve("run", "me", 1, {"name": "login", "arguments": {"token": SECRET}}, [put("/n", 2)])
    run("run", "export", "run", "run.json", "--store", location)
    run("run", "import", "run.json", "--store", "other.db")
    with SQLiteStore("other.db") as other:
        assert other.get("run") == store.get("run")
        assert other.events("run") == store.events("run")
        assert other.artifacts.read(large["read_with"]["arguments"]["id"])["total"] == 40_000
        operation = other.get("run")["pending_operation"]
        assert other.operation(operation)["action"]["arguments"] == {"token": SECRET}
        other.record_result(operation, "me", True, "in")
        store.record_result(operation, "me", False, "moved")
        store.cancel("run", "me", 3, "It has moved.")
        store.delete("run")
        assert store.import_run(other.export_run("run"))["state"]["n"] == 2
    Path("run.json").write_text(Path("run.json").read_text().replace('"value":2', '"value":3'))
    assert "has been altered" in run("run", "import", "run.json", "--store", "third.db", status=2).stderr


@pytest.mark.stress
def test_eight_processes_open_it_at_once_and_all_their_writes_are_kept(location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen(counting.command("add_fifty", location), **pipes) for _ in range(8)]
    time.sleep(1.5)
    for writer in writers:
        writer.stdin.close()
    said = ""
    for writer in writers:
        with writer:
            said += writer.stdout.read()
    with open_store(location) as store:
        assert [writer.returncode for writer in writers] == [0] * 8
        assert said == "created\n"
        assert store.get("run")["state"]["n"] == 400


@pytest.mark.stress
def test_kill_9_at_every_point_repeats_no_effect_and_loses_nothing(location, tmp_path):
    effects = tmp_path / "effects"
    for point in range(21):  # for each of three steps: two commits and an effect; then the last commit
        effects.write_text("")
        with open_store(location) as store:
            store.create("run", SKILL, "me")
        child = subprocess.run(counting.command("die_at", point, location, effects), capture_output=True, text=True)
        assert child.returncode == (-9 if point < 20 else 0), child.stderr
        with open_store(location) as store:
            assert store.get("run")["revision"] == int(["0", *child.stdout.split()][-1])
            tool = counting.ticker(effects)
            if store.get("run")["pending_operation"]:
                careful = tool.reconcile
                tool.reconcile = None
                with pytest.raises(OperationUncertain):
                    asyncio.run(SkillRuntime(store, counting.model, [tool]).run("run", "me"))
                tool.reconcile = careful
            assert asyncio.run(SkillRuntime(store, counting.model, [tool]).run("run", "me"))["status"] == "completed"
            store.delete("run")
        assert effects.read_text().split()[1::2] == ["1", "2", "3"]


def test_a_worker_that_was_paused_cannot_overwrite_its_successor(store):
    store.handoff("run", "me", 0, "queue")
    first = store.service.log.claim("a", 0.3, None)
    assert store.service.log.claim("b", 30, None) is None
    time.sleep(0.4)
    second = store.service.log.claim("a", 30, None)
    with pytest.raises(ConflictError, match="belongs to"):
        store.update("run", first.owner, second.revision, [put("/n", 9)])
    assert store.service.log.renew("run", first.owner, 30) is False
    assert store.service.log.renew("run", second.owner, 30) is True


def test_a_run_that_needs_a_person_is_not_passed_from_worker_to_worker(store):
    store.handoff("run", "me", 0, "queue")
    runtime = SkillRuntime(store, lambda _: "nonsense")
    assert [asyncio.run(runtime.work("w")) for _ in range(2)] == [{"validation_error": 1}, {}]


def test_an_uncertain_operation_is_a_conflict_but_no_lost_claim(store):
    def tick() -> None:
        raise OSError("It may have ticked.")

    store.handoff("run", "me", 0, "queue")
    runtime = SkillRuntime(store, lambda _: counting.act(), [tick])
    assert asyncio.run(runtime.work("w")) == {"operation_uncertain": 1}
    run = store.get("run")
    with pytest.raises(ConflictError):
        store.update("run", run["owner"], run["revision"], [])


def test_false_is_no_revision(store):
    with pytest.raises(ConflictError, match="not False"):
        store.update("run", "me", False, [put("/n", 1)])


@pytest.mark.stress
def test_a_fleet_finishes_while_workers_are_killed_and_the_database_restarts(postgres, tmp_path):
    location = postgres.new_database()
    effects = tmp_path / "effects"
    chance = random.Random(1)
    effects.write_text("")
    with open_store(location) as store:
        for number in range(1000):
            store.create(f"run {number}", SKILL, "queue")
        workers = [Tethered(counting.command("work", location, effects)) for _ in range(8)]
        try:
            for round_number in range(1, 17):
                limit = time.monotonic() + 60
                while effects.read_text().count("\n") < round_number * 150:
                    assert time.monotonic() < limit
                    time.sleep(0.02)
                victim = workers.pop(chance.randrange(8))
                victim.end()
                assert victim.returncode == -signal.SIGKILL
                workers.append(Tethered(counting.command("work", location, effects)))
                if round_number in (5, 11):
                    postgres.restart()
            assert [worker.wait(120) for worker in workers] == [0] * 8
        finally:
            for worker in workers:
                worker.end()
        assert Counter(row["status"] for row in store.list_runs(2000)) == {"completed": 1000}
        assert {json.dumps(store.get(f"run {n}")["state"]) for n in range(1000)} == {'{"n": 3, "notes": []}'}
    # An operation's id starts with its run's.
    done = Counter((line[:24], line.split()[1]) for line in effects.read_text().splitlines())
    assert len(done) == 3000
    assert set(done.values()) == {1}


def test_an_outage_of_the_model_does_not_park_the_whole_queue(store):
    def down(context):
        raise ModelError("It is down.")

    for number in range(5):
        store.create(f"queued{number}", SKILL, "queue")
    assert asyncio.run(SkillRuntime(store, down).work("w")) == {"model_error": 3}
    assert [run["owner"] for run in store.list_runs()].count("queue") == 2


def test_what_older_rules_let_through_is_redacted_when_it_is_shown(store, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("stillgreen.store.runs.chains.may_hold_secret", lambda _: False)
        older.setattr("stillgreen.store.runs.artifacts.redact", str)
        operation = store.reserve("run", "me", 0, TICK, [])["operation_id"]
        store.record_result(operation, "me", True, f"Your token is {SECRET}")
        artifact = store.artifacts.put(SECRET + " in a log")
    assert SECRET in repr(sql(store, "SELECT * FROM run_events"))
    assert SECRET not in repr([store.events("run"), store.operation(operation), store.artifacts.read(artifact)])
    store.record_result(operation, "me", True, f"Your token is {SECRET}")  # it is still known for a repeat
