import asyncio
import json
import os
import tomllib
from pathlib import Path

import pytest
from support.counting import DONE, SKILL, act, put
from support.sessions import RECORDINGS, ClaudeCode, Pi

from stillgreen import InputError, Ledger, SkillRuntime, SQLiteStore, Tool, ToolResult, load_context
from stillgreen.core.events import Usage
from stillgreen.hosts.recordings import removal
from stillgreen.sources.worktrees import synced


def attach(session, kind, **fields):
    session.rows.append({"type": "attachment", "sessionId": session.id, "attachment": {"type": kind, **fields}})
    return session


def tool(name):
    return {"name": name, "description": "x" * 360}


@pytest.fixture
def offering(tmp_path):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.")
    attach(session, "skill_listing", content="- deploy: Ships it.\n- review: Reads it.", names=["deploy", "review"])
    attach(session, "deferred_tools_delta", addedNames=["mcp__crm__find", "mcp__crm__add", "WebFetch"])
    attach(session, "instructions", files=[{"path": "CLAUDE.md", "content": "Be brief. " * 40}])
    attach(session.fails(), "prompt_snapshot", tools=[tool("Bash"), tool("Skill"), tool("NotebookEdit")])
    session.result(session.call("Skill", skill="review")).passes()
    return attach(session, "deferred_tools_record", entries=[tool("WebFetch")]).say("Done.")


def rows(run, *arguments):
    return {f"{row['kind']}:{row['id']}": row for row in run("ledger", *arguments, "--json").json["rows"]}


def test_offers_and_uses_are_counted_for_each_piece(run, offering):
    found = rows(run, offering.save())
    assert {name: (row["offered"], row["used"]) for name, row in found.items()} == {
        "tool:Bash": (4, 2),
        "tool:Skill": (4, 1),
        "tool:NotebookEdit": (4, 0),
        "tool:WebFetch": (4, 0),
        "tool:mcp__crm__find": (4, 0),
        "tool:mcp__crm__add": (4, 0),
        "skill:deploy": (4, 0),
        "skill:review": (4, 1),
        "injection:CLAUDE.md": (4, None),
    }
    bash = found["tool:Bash"]
    assert (bash["earn_rate"], bash["earn_rate_per_run"]) == (0.5, 1)
    assert bash["outcomes"] == {"ended-green": 1}
    assert found["skill:review"]["used_via"] == {"skill-activated": 1}
    # A deferred tool costs its name, until it is loaded.
    assert found["tool:mcp__crm__add"]["tokens"] < 25 < 100 < found["tool:WebFetch"]["tokens"] < 125
    shown = run("ledger", offering.path).stdout
    assert '{"permissions":{"deny":["mcp__crm"]}}' in shown
    assert "CLAUDE.md" not in shown.partition("Not metered")[0]


def test_where_offers_are_not_recorded_uses_still_count(run, session):
    (row,) = rows(run, session.prompt("Go.").fails().passes().save()).values()
    assert (row["offered"], row["used"]) == (None, 2)
    assert row["earn_rate"] is None
    assert row["unmetered"]
    assert row["basis"] == ["offers-not-recorded"]


def test_a_use_in_a_run_without_offers_speaks_for_the_piece(run, offering, tmp_path):
    other = ClaudeCode(tmp_path / "t.jsonl", "2" * 8).prompt("Go.")
    other.result(other.call("WebFetch"))
    found = run("ledger", offering.save(), other.save(), "--json").json
    assert [row["earn_rate_per_run"] for row in found["rows"] if row["id"] == "WebFetch"] == [0.5]
    assert "WebFetch" not in [idle["id"] for idle in found["idle"]]


def test_what_redaction_hid_is_not_shown_as_unused(run, offering):
    offering.result(offering.call("[REDACTED]"))
    found = run("ledger", offering.save(), "--json").json
    assert [idle["id"] for idle in found["idle"]] == ["deploy"]
    assert found["unmetered"]["tool"] == 1


def test_the_real_hosts_record_their_offers(run):
    for host, idle, used in (("claude-code", "tool:WebSearch", "tool:Bash"), ("pi", None, "tool:bash")):
        found = rows(run, RECORDINGS / host)
        assert found[used]["offered"] > found[used]["used"] > 0
        assert idle is None or found[idle]["used"] == 0
    assert any(name.startswith("injection:codex:") for name in rows(run, RECORDINGS / "codex"))


def test_whatever_is_given_twice_counts_once(run, offering, tmp_path):
    for _ in range(2):
        run("ledger", offering.save(), "--record", "--label", "shipped")
        run("ledger", "--export", "out.json")
        run("ledger", "--import", "out.json")
    once = rows(run)
    assert once["tool:Bash"]["offered"] == 4
    assert once["tool:Bash"]["outcomes"] == {"ended-green": 1, "shipped": 1}
    document = json.loads(Path("out.json").read_text())
    assert document["version"] == 1
    assert document["runsRecorded"] == 1
    assert {"id": "deploy", "offered": 4, "used": 0, "runsSeen": 1, "earnRate": 0}.items() <= next(
        row for row in document["rows"] if row["id"] == "deploy"
    ).items()
    assert "CLAUDE.md" not in str(document)  # that form would show it as unused
    assert [Ledger(tmp_path / "other").import_json(document) for _ in range(2)] == [True, False]
    assert Ledger(tmp_path / "other").export_json() == document
    Ledger().record(Pi(tmp_path / "pi.jsonl", "3" * 8).prompt("Go.").passes().save())
    assert Ledger().label("later", offering.id[:8]) == f"claude-code:{offering.id}"


@pytest.mark.parametrize(
    ("document", "cause"),
    [({"version": 2, "rows": []}, "version 1"), ({"version": 1, "rows": [{"id": "a", "offered": -1}]}, "offered")],
)
def test_imports_are_validated(document, cause):
    with pytest.raises(InputError, match=cause):
        Ledger().import_json(document)


def idle_ledger(kind, name):
    ledger = Ledger()
    ledger.import_json({"version": 1, "rows": [{"id": name, "kind": kind, "offered": 50, "used": 0, "runsSeen": 5}]})
    return ledger


def test_parole_counts_runs_and_outlasts_a_restart():
    idle_ledger("tool", "idle")
    asked = [{Ledger().gate(parole_every=3)("tool", "idle", run) for _ in range(4)} for run in "abcdef"]
    assert asked == [{False}, {False}, {True}] * 2
    assert Ledger().gate(min_offers=51).tools(["idle", "new"], "g") == ["idle", "new"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_demoted_skill_loses_but_stays(sign):
    gate = idle_ledger("skill", "idle").gate()
    assert list(gate.skills({"idle": sign * 2 + 0.1, "other": sign * 2}, "a")) == ["other", "idle"]
    assert gate.skills({"idle": 1}, "a") == {"idle": 1}


def test_only_a_gated_source_is_left_out_of_the_initial_context(tmp_path):
    (tmp_path / ".stillgreen").mkdir()
    for gated, name in (("false", "a.md"), ("true", "b.md")):
        (tmp_path / name).write_text(f"Text of {name}")
        with open(tmp_path / ".stillgreen" / "config.toml", "a") as config:
            config.write(f'[[context]]\npath = "{name}"\nkind = "policy"\nrank = {ord(name[0])}\ngated = {gated}\n')
        gate = idle_ledger("injection", f"file:{name}").gate()
    text = load_context(gate=gate, run="one").text
    assert "Text of a.md" in text
    assert "Text of b.md" not in text
    assert "Text of b.md" in load_context().text


def test_a_gated_run_shrinks_and_keeps_what_it_needs(tmp_path):
    """`publish` is called once in 32 requests, which is under the floor for a call."""
    sizes = []

    def model(context):
        sizes[-1].append((len(json.dumps(context)), [tool["name"] for tool in context["tools"]]))
        n = context["state"]["n"]
        if n == 31:
            return DONE
        return act("publish" if n == 30 else "tick", put("/n", n + 1))

    names = ["tick", "publish", "idle_a", "idle_b", "idle_c"]
    tools = [Tool(name, "Does a thing. " * 40, {"type": "object"}, lambda *_: ToolResult(True, "")) for name in names]
    injections = {"always": "Count on.", "overwritten": lambda state: "Start well. " * 40 * (state["n"] == 0)}
    with SQLiteStore() as store:
        for number in range(6):
            sizes.append([])
            store.create(f"run{number}", SKILL, "me")
            runtime = SkillRuntime(store, model, tools, injections=injections, gate=Ledger().gate())
            assert asyncio.run(runtime.run(f"run{number}", "me", max_steps=40))["status"] == "completed"
    assert [{tuple(tools) for _, tools in run} for run in sizes] == [{tuple(names)}] * 3 + [{("tick", "publish")}] * 3
    assert sizes[-1][0][0] < sizes[0][0][0] / 1.9
    found = {row.id: row for row in Ledger().rows()}
    assert found["publish"].earn_rate < 0.05
    assert found["always"].used_via == {"answer-slice": 6}
    assert (found["overwritten"].offered, found["overwritten"].used) == (5, 0)


def test_a_live_session_without_a_transcript_is_counted_from_the_journal(agent, run):
    agent.prompt("Go.")
    agent.run("ls")
    agent.run("pwd")
    with synced(os.getcwd()) as tracker:
        tracker.journaled.record(Usage("reply", input=10, session="claude-code:one"))
    assert rows(run)["tool:Bash"]["used"] == 2


@pytest.mark.parametrize("name", ["docs", "my.docs", 'say "hi"'])
def test_codex_s_removals_are_valid_toml(name):
    skill, server = (removal("codex", kind, name).removeprefix("config.toml: ") for kind in ("skill", "server"))
    assert tomllib.loads(skill) == {"skills": {"config": [{"name": name, "enabled": False}]}}
    assert tomllib.loads(server) == {"mcp_servers": {name: {"enabled": False}}}
