"""The dashboard in real Chromium."""

import asyncio
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from support.counting import SKILL, act, put
from support.dashboards import HOSTILE, region
from support.hooked import Agent, shell
from support.real_hosts import Shell
from support.sessions import EXAMPLES, RECORDINGS, ClaudeCode

from stillgreen import OperationUncertain, SkillRuntime, Tool, open_store

FIX = "sed -i 's/a - b/a + b/' calc.py"


def test_events_change_the_page_without_a_reload(dashboard, page, project):
    page.goto(dashboard().url)
    expect(page.get_by_text("No agent has been seen yet")).to_be_visible()
    page.evaluate("window.loaded = true")
    agent = Agent()
    agent.start("startup")
    agent.prompt("Mend add().")
    agent.run("pytest -q | tail -3")
    region(page, "Needs attention").get_by_role("link", name="test_calc.py::test_add").click()
    expect(region(page, "Failures")).to_contain_text("test_calc.py::test_add")
    agent.run(f"{FIX} && pytest -q")
    expect(region(page, "Checks")).to_contain_text(re.compile("passed.*current"))
    (project / "calc.py").write_text("def add(a, b):\n    return b + a\n")  # by an editor, which fires no hook
    expect(region(page, "Checks")).to_contain_text(re.compile("stale.*calc.py changed"))
    expect(page.locator(".track .span.stale")).to_have_count(1)
    agent.prompt("Is it done?")  # this one waits in the inbox
    expect(region(page, "Conversation")).to_contain_text("Is it done?")
    assert page.evaluate("window.loaded")


def test_it_recovers_from_a_restart(dashboard, page, agent):
    served = dashboard()
    page.goto(served.link("one"))
    expect(page.get_by_role("status")).to_have_text("✓connected")
    served.stop()
    expect(page.get_by_role("status")).to_contain_text("not connected")
    agent.run("pytest -q")
    served.start()
    expect(region(page, "Checks")).to_contain_text("failed")
    agent.run(f"{FIX} && pytest -q")
    expect(region(page, "Checks")).to_contain_text("passed")


@pytest.mark.parametrize("as_file", [False, True])
def test_hostile_text_stays_text(dashboard, page, run, tmp_path, as_file):
    session = (
        ClaudeCode(tmp_path / "s.jsonl", root="/home/<b>dev")
        .prompt(HOSTILE)
        .edit("<img src=x onerror=window.hit=1>.py")
    )
    session.edit("__proto__").fails(f"pytest -k '{HOSTILE}'", f"{HOSTILE}\n1 failed in 0.1s").say(
        f"<!-- {HOSTILE}"
    ).save()
    run("audit", session.path, "--html", "s.html")
    page.goto((tmp_path / "s.html").as_uri() if as_file else dashboard(session.path).url)
    if not as_file:
        region(page, "Needs attention").get_by_role("link").click()
    for name in ("Checks", "Conversation", "Activity", "Changed files"):
        expect(region(page, name)).to_contain_text("<img src=x onerror=window.hit=1>")
    region(page, "Checks").get_by_role("link").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    assert page.locator("img, main script, dialog script").count() == 0
    assert (page.evaluate("window.hit")) is None


@pytest.mark.parametrize("as_file", [False, True])
def test_the_slider_and_the_evidence_by_keyboard(dashboard, page, run, tmp_path, as_file):
    """The keyboard alone moves through time and opens evidence, and the address keeps the place."""
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").fails().edit("a.py").passes().edit("b.py")
    run("audit", session.save(), "--html", "s.html")
    page.goto((tmp_path / "s.html").as_uri() if as_file else dashboard(session.path).link(session.id))
    expect(region(page, "Checks")).to_contain_text("b.py changed")
    page.get_by_role("slider").press("ArrowLeft")
    expect(region(page, "Checks")).to_contain_text("current")
    page.keyboard.press("Home")
    expect(region(page, "Checks")).to_contain_text("has run yet")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(region(page, "Failures")).to_be_visible()
    link = region(page, "Failures").get_by_role("link").first
    link.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("assert 1 == 2")
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    link.press("Enter")
    expect(page).to_have_url(re.compile(r"\?at=4&event=E0004$"))
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text("exit 1")


def test_runs_and_their_pending_operations(dashboard, page, project):
    """A run whose operation has an unknown outcome shows it, with the command that reconciles it."""
    page.goto(f"{dashboard().url}#/runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()

    def lost(arguments, operation):
        raise ConnectionError("no answer")

    def model(context):
        return (
            act("ship", put("/n", 2), to="Oslo")
            if context["state"]["n"]
            else {"patch": [put("/n", 1)], "action": None, "done": False}
        )

    with open_store() as store, pytest.raises(OperationUncertain):
        store.create("order-7", SKILL, "me")
        run = SkillRuntime(store, model, [Tool("ship", "Ships.", {"type": "object"}, lost)]).run("order-7", "me")
        ThreadPoolExecutor().submit(asyncio.run, run).result()  # the browser has this thread's loop
    page.get_by_role("link", name="order-7").click()
    expect(region(page, "Pending operation")).to_contain_text(re.compile("Oslo.*--reconcile", re.DOTALL))
    expect(region(page, "State")).to_contain_text('"n": 1')
    expect(region(page, "Steps and state changes")).to_contain_text("set /n")


def test_the_ledger_sorts(dashboard, page):
    page.goto(f"{dashboard(RECORDINGS / 'claude-code').url}#/ledger")
    page.get_by_role("link", name="Used", exact=True).click()
    leading = region(page, "All pieces").locator("tbody tr").first
    expect(leading).to_contain_text("Bash")
    page.get_by_role("link", name="Used", exact=True).click()
    expect(leading).to_contain_text("never used")


def test_nothing_overflows_a_phone(dashboard, page):
    served = dashboard(EXAMPLES)
    page.set_viewport_size({"width": 340, "height": 700})
    for url, name in [
        (served.url, "Needs attention"),
        (served.link("60fde4f5"), "Checks"),
        (f"{served.url}#/ledger", "All pieces"),
    ]:
        page.goto(url)
        expect(region(page, name)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_real_host_with_a_certified_context(start, configure, dashboard, page, project):
    """The page shows that a real host got its context whole, and when a source changes afterwards."""
    configure('[[context]]\npath = "README.md"\nkind = "policy"\nrank = 1')
    served = dashboard()
    page.goto(served.url)
    start("codex", "--gate", "block").run(
        "Mend it.", Shell(f"{FIX}; pytest -q"), Shell("touch a.py"), *["All tests pass."] * 2
    )
    region(page, "Needs attention").get_by_role("link", name="stale claim").click()
    expect(region(page, "Initial context")).to_contain_text("arrived intact")
    shell("echo more >> README.md")
    expect(region(page, "Initial context")).to_contain_text("changed on disk")
    (stream,) = served.get("/api/v1/streams")
    assert stream["latest"]["context.observed"]["payload"]["certification"] == "MATCH"


def test_a_page_that_is_opened_shows_no_old_green(dashboard, agent, fixed, project):
    agent.run("pytest -q")
    served = dashboard()
    path = "/_page/sessions/" + served.link("one").rpartition("/")[2]
    for text, word in (("a * b", "stale"), ("a + b", "passed")):
        time.sleep(0.3)
        (project / "calc.py").write_text(f"def add(a, b):\n    return {text}\n")
        if word == "stale":
            assert served.get("/_page/overview?opened")["sessions"][0]["checks"] == {"test": word}
        assert served.get(f"{path}?opened")["moment"]["standings"] == {"test": word}
    shutil.rmtree(project)
    time.sleep(0.3)
    assert [served.get("/_page/overview?opened")[key] for key in ("sessions", "problems")] == [[], []]
