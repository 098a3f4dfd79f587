"""Progress and the ledger in a watched worktree."""

import asyncio
import json

import pytest
from support.counting import SKILL, model, ticker
from support.real_hosts import Shell

from stillgreen import SkillRuntime, Tasks, open_store
from stillgreen.dashboard.cards import card_of
from stillgreen.reports.session import report_state
from stillgreen.sources.worktrees import current

FIX = "sed -i 's/a - b/a + b/' calc.py"


@pytest.mark.parametrize(("audience", "notices"), [("user", {"warn": 1}), ("model", {"nudge": 1}), ("off", {})])
def test_a_loop_is_reported_once(agent, configure, run, audience, notices):
    configure(f'loops = "{audience}"')
    agent.prompt("Go.")
    for _ in range(6):
        agent.run("python -c 'import nothing'")
    assert run("stats", "--json").json["notices"] == notices
    assert run("status", "--json").json["loop_count"] == 1


def test_the_spend_since_the_last_advance_is_shown(name, start, run, tmp_path):
    steps = [Shell("pytest -q"), Shell(FIX), Shell("pytest -q"), Shell("pytest -q"), Shell("ls")]
    # Once the work is complete, the spend is no longer shown.
    start(name).run("Mend it.", *steps, "I have not finished: the docs remain.")
    status = run("status", "--json").json
    since = status["since_advance"]
    assert since["advance"]["text"] == "`pytest -q` turned green"
    assert since["compactions"] == 0
    assert status["reruns"] == 1
    assert since["tokens"] == 3 * 105
    assert "turned green" in run("status").stdout
    (session,) = run("progress", "--json").json["sessions"]
    assert session["progress_events"] == 1
    assert session["total_tokens"] == 6 * 105
    assert max(row["used"] or 0 for row in run("ledger", "--json").json["rows"]) == 5


def test_a_loop_reaches_a_real_model(name, start, configure):
    configure('loops = "model"')
    requests = start(name).run("Go.", *[Shell("python -c 'import nothing'")] * 6, "Done.")
    assert [request.count("has given the same result") for request in (requests[3], requests[-1])] == [0, 1]


def test_tasks_and_runs_have_progress(agent, run, tmp_path):
    with open_store() as store:
        tasks = Tasks(store, "user")
        tasks.start("Mend add", ["Read it", "Mend it"])
        tasks.checkpoint("It subtracts.")
        store.create("counting", SKILL, "me")
        asyncio.run(SkillRuntime(store, model, [ticker(tmp_path / "effects")]).run("counting", "me"))
    sessions = {session["id"]: session for session in run("progress", "--json").json["sessions"]}
    assert sessions["one"]["progress_source"] == "plan"
    assert sessions["one"]["progress_events"] == 1
    assert sessions["counting"]["total_tokens"] is None  # its model reports none
    assert {"tick": 3}.items() <= {row["id"]: row["used"] for row in run("ledger", "--json").json["rows"]}.items()


def test_our_own_context_is_in_the_ledger(name, start, configure, run):
    configure('[[context]]\npath = "README.md"\nkind = "policy"\nrank = 1')
    host = start(name)
    host.run("Mend it.", Shell("pytest -q"), "Not yet.")
    host.run("continue", "Not yet.", resume=True)
    rows = {row["id"]: (row["offered"], row["used"]) for row in run("ledger", "--json").json["rows"]}
    assert rows["stillgreen:initial-context"] == (3, None)
    assert rows["stillgreen:brief"] == (1, None)


def test_the_printed_setting_removes_a_skill(name, start, project, home, run):
    folder = project / (".claude" if name == "claude-code" else ".agents") / "skills" / "idler"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: idler\ndescription: Idles about.\n---\nIdle.\n")
    host = start(name)
    assert "idler" in host.run("Go.", Shell("ls"), "Done.")[0]
    (idle,) = [each for each in run("ledger", "--json").json["idle"] if each["id"] == "idler"]
    setting = idle["removal"][name].partition(": ")[2]
    if name == "claude-code":
        (project / ".claude" / "settings.json").write_text(setting)
    elif name == "codex":
        with open(home / ".codex" / "config.toml", "a") as config:
            config.write(setting)
    else:
        (folder / "SKILL.md").write_text((folder / "SKILL.md").read_text().replace("name:", f"{setting}\nname:"))
    assert "idler" not in host.run("Go.", "Done.")[0]


@pytest.mark.parametrize(("name", "tool"), [("claude-code", "Edit"), ("pi", "edit")])
def test_the_printed_setting_removes_a_tool(name, tool, start, project, run):
    host = start(name)
    assert f'"name": "{tool}"' in host.run("Go.", Shell("ls"), "Done.")[0]
    (setting,) = [each["removal"][name] for each in run("ledger", "--json").json["idle"] if each["id"] == tool]
    if name == "claude-code":
        (project / ".claude" / "settings.json").write_text(setting.partition(": ")[2])
    host.execute(host.arguments("Go.", False) + (setting.split()[1:] if name == "pi" else []))
    assert len(host.model.requests) == 3
    assert f'"name": "{tool}"' not in json.dumps(host.model.requests[-1])


def test_a_session_with_a_subagent_is_one_run_of_the_ledger(start, run):
    helper = (
        "Agent",
        {"description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": False},
    )
    start("claude-code").run("Go.", helper, Shell("ls"), "Looked.", Shell("pwd"), "Done.")
    found = run("ledger", "--json").json
    assert [each["calls"] for each in found["runs"]] == [3]
    assert [row["used"] for row in found["rows"] if row["id"] == "Bash"] == [2]


def test_a_session_that_has_ended_is_neither_in_progress_nor_stalled(project, agent):
    def card():
        state = current(str(project)).state
        found = card_of(state, report_state(state))
        return found.status, [concern.title for concern in found.concerns]

    agent.prompt("Find the leak.")
    agent.run(FIX)
    for _ in range(6):
        agent.run("python -c 'import nothing'")
    assert card() == ("in_progress", ["in a loop"])
    agent.send("SessionEnd")
    assert card() == ("ended", [])
    agent.start("resume")
    assert card()[0] == "in_progress"
