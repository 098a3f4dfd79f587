"""The dashboard says what the commands say: of recordings, of a watched worktree, and of tasks."""

import re

import pytest
from support.hooked import Agent, shell

from stillgreen.core.events import CheckRun, Usage, ordinal
from stillgreen.core.settings import Settings
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.page_data import PageData
from stillgreen.dashboard.pages import Wanted, timeline_of
from stillgreen.dashboard.projects import distinct_names, project_names
from stillgreen.sources.selection import find_recordings
from stillgreen.sources.worktrees import synced

pytestmark = pytest.mark.sessions

FIX = "sed -i 's/a - b/a + b/' calc.py"
BREAK = "sed -i 's/a + b/a * b/' calc.py"
BOTH_CORPORA = pytest.mark.parametrize("name", ["corpus", "corpus_2"])


class Pages:
    """The data of a live dashboard, with no server."""

    def __init__(self):
        self.catalog = Catalog()

    def data(self):
        self.catalog.poll(everything=True)
        for worktree in self.catalog.worktrees():
            worktree.scan()
        self.catalog.poll(everything=True)
        return PageData(self.catalog)

    def card(self, name):
        overview = self.data().overview()
        return next(card for card in overview["sessions"] + overview["runs"] if card.id == name)

    def page(self, key):
        return self.data().session(key, Wanted())

    def concerns(self, name):
        return [concern.title for concern in self.card(name).concerns]


@pytest.fixture
def pages():
    return Pages()


@pytest.mark.corpus
@BOTH_CORPORA
def test_cards_and_pages_say_what_the_audit_says(name, request, run, monkeypatch):
    folder = request.getfixturevalue(name)
    audited = run("audit", folder, "--json").json["sessions"]
    recordings, _ = find_recordings([str(folder)], [])
    data = PageData(Catalog(recordings))
    cards = data.overview()["sessions"]
    monkeypatch.setenv("COLUMNS", "250")
    table = run("audit", folder, "--all").stdout
    assert len(cards) == len(audited) > 0

    by_id = {(session["host"], session["id"]): session for session in audited}
    for card in cards:
        session = by_id[card.host, card.id]
        moment = data.session(card.key, Wanted())["moment"]
        assert card.checks == moment["standings"] == session["standings"], card.id
        assert card.status == moment["status"] == session["task_status"], card.id
        assert card.concerns == moment["concerns"], card.id
        assert [failure["test"] for failure in moment["failures"]] == [
            failure["test"] for failure in sorted(session["failures"], key=lambda failure: failure["known"])
        ][:50]
        row = re.search(rf"(?m)^{card.short_id} .*", table)[0]
        assert row.rstrip().endswith(", ".join(concern.title for concern in card.concerns)), row
    assert f", {sum(bool(card.concerns) for card in cards)} needing attention\n" in re.sub(" +\n", "\n", table)


@pytest.mark.corpus
@BOTH_CORPORA
def test_every_bar_leads_to_what_coloured_it(name, request):
    verdicts = {"failed": "failed", "passed": "passed", "partial": "passed", "stale": "passed"}
    recordings, _ = find_recordings([str(request.getfixturevalue(name))], [])
    seen = set()
    for recording in recordings:
        timeline = timeline_of(recording, Settings())
        for kind, spans in timeline.drawing(timeline.view())["lanes"].items():
            for span in (span for span in spans if span.standing in verdicts):
                effects = timeline.event_at(ordinal(span.event)).effects
                runs = [(run.scope.kind, run.command, run.verdict) for run in effects if isinstance(run, CheckRun)]
                assert (kind, span.command, verdicts[span.standing]) in runs, (recording.transcript.id, span)
                if span.standing == "stale":
                    state = timeline.as_of(span.number, "")
                    checks = [check for check in state.worktree.checks.values() if check.event == span.event]
                    assert span.cause in [state.staleness(check).cause for check in checks]
                    assert timeline.event_at(ordinal(span.cause))
                seen.add(span.standing)
    assert seen == verdicts.keys()


def test_the_latest_session_stands_as_status_says_and_an_earlier_one_as_it_ended(agent, pages, run):
    agent.prompt("Mend add().")
    agent.run(f"{FIX} && pytest -q")
    agent.say("All tests pass.")
    assert pages.card("one").status == "completed"
    later = Agent("two")
    later.prompt("Make add() faster.")
    later.run(BREAK)
    later.run("pytest -q")
    agent.send("SessionEnd")  # which makes it the one that acted last

    status = run("status", "--session", "two", "--json").json
    (ended,) = [each for each in run("sessions", "--json").json["sessions"] if each["id"] == "one"]
    one, two = pages.card("one"), pages.card("two")
    assert (two.status, two.checks) == (status["task_status"], status["standings"]) == ("blocked", {"test": "failed"})
    assert (one.status, one.checks) == (ended["task_status"], ended["standings"]) == ("completed", {"test": "passed"})
    assert (pages.concerns("one"), pages.concerns("two")) == ([], ["1 blocker"])

    page = pages.page(one.key)
    assert (page["moment"]["status"], page["moment"]["failures"]) == ("completed", [])
    assert [span.standing for span in page["lanes"]["test"]] == ["passed"]
    assert not any("a * b" in row.text for row in page["rows"])


def test_work_of_another_session_is_marked_as_its(agent, pages):
    agent.prompt("Mend add().")
    Agent("two").run("pytest -q")
    agent.run("ls")
    rows = pages.page(pages.card("one").key)["rows"]
    assert {row.text: row.by for row in rows if row.kind in ("check", "shell")} == {
        "ls": "",
        "pytest -q": "claude-code two",
    }


def test_a_live_concern_lasts_only_while_it_stands(agent, pages):
    agent.prompt("Mend add().")
    for _ in range(4):
        agent.run("pytest -q", instead="echo '1 failed in 0.1s'; exit 1")
    assert pages.concerns("one") == ["1 blocker", "in a loop"]
    agent.run(f"{FIX} && pytest -q")
    agent.run(BREAK)
    agent.say("All tests pass.")
    assert pages.concerns("one") == ["1 stale claim"]
    later = Agent("two")
    later.prompt("Check it.")
    assert pages.concerns("one") == ["1 stale claim"]
    later.run("sed -i 's/a \\* b/b + a/' calc.py && pytest -q")
    assert pages.concerns("one") == []


def test_a_large_spend_with_no_progress_is_a_stall(project, agent, pages):
    agent.prompt("Find the leak.")
    assert pages.concerns("one") == []
    with synced(str(project)) as tracker:
        tracker.journaled.record(Usage("reply", input=5_000_000, session="claude-code:one"))
    assert pages.concerns("one") == ["stalled"]


def test_checks_from_a_shell_stay_on_the_project_s_page(project, pages):
    shell("stillgreen check -- pytest -q")
    key = pages.card("checks").key
    Agent().prompt("Mend add().")
    page = pages.page(key)
    assert [span.standing for span in page["lanes"]["test"]] == ["failed"]
    assert [row.by for row in page["rows"] if row.kind == "check"] == ["from a shell"]
    assert [card.id for card in page["sessions"]] == ["one"]


def test_a_task_stands_as_task_show_says(agent, pages, run):
    agent.run(f"{FIX} && pytest -q")
    run("task", "start", "Mend add", "--task", "mend", "--step", "Fix it :: test", "--step", "Tell them")
    run("task", "checkpoint", "Fixed")
    assert pages.card("mend").status == "open"
    agent.run(f"{BREAK}; pytest -q")
    assert pages.card("mend").status == "stale"
    run("task", "plan", "--blocker", "The spec is missing")
    card = pages.card("mend")
    assert (card.status, card.concerns[0].detail) == ("blocked", "The spec is missing")

    shown = run("task", "show", "--json").json
    assert "`pytest -q` failed" in shown["steps"][0]["stale"]
    for key in (card.key, pages.card("one").key):
        (task,) = pages.page(key)["tasks"]
        assert (task["steps"], task["blockers"]) == (shown["steps"], shown["blockers"])


def test_the_diff_and_the_report_are_those_of_the_commands(shop, agent, pages, run):
    agent.prompt("Round the tax.")
    agent.run("pytest -q")
    agent.edit("money.py", "* 2 // 100", "* 3")
    agent.run("pytest -q")
    key = pages.card("one").key
    why = run("why", "--diff", "--json").json
    assert pages.data().diff(key, None, why["failures"][0]["test"])["diff"] == why["diff"] != ""
    assert pages.data().report(key)["markdown"] + "\n" == run("report").stdout


def test_search_finds_any_prompt_unless_the_conversation_is_off(agent, pages):
    agent.prompt("Mend add().")
    Agent("two").prompt("Write the changelog.")
    assert pages.data().search("ÜBERWEISUNG") == {}
    agent.prompt("Why does the Überweisung fail?")
    key = pages.card("one").key
    assert pages.data().search("ÜBERWEISUNG mend") == {key: "Why does the Überweisung fail?"}
    assert pages.data().search("überweisung changelog") == {}
    silent = Catalog(text=False)
    silent.poll(everything=True)
    assert PageData(silent).search("mend") == {}


def test_worktrees_of_one_repository_are_one_project(project, tmp_path):
    linked = tmp_path.resolve() / "feature"
    namesake = tmp_path.resolve() / "other" / "app"
    namesake.mkdir(parents=True)
    assert shell(f"git worktree add -q {linked}").returncode == 0
    own_name = f"{tmp_path.name}/app"
    expected = {
        str(project): own_name,
        str(linked): own_name,
        str(namesake): "other/app",
        "/Users/dev/src/shop": "shop",
        "/Users/dev/src/shop/.worktrees/dev/fix": "shop",
        "/Users/dev/src/shop-worktrees/fix": "shop",
        "/Users/dev/.codex/worktrees/045e/shop": "shop",
        "D:/shop/.claude/worktrees/brave-knuth": "shop",
    }
    assert project_names(frozenset(expected)) == expected
    assert distinct_names(["/a", "/b/a", "/"]) == {"/a": "a", "/b/a": "b/a", "/": "/"}
