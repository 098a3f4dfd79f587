"""A day's use of the dashboard in real Chromium: finding a session, a failure's cause, a task, and the report."""

import re

import pytest
from playwright.sync_api import expect
from support.dashboards import HOSTILE, region
from support.hooked import Agent, shell
from support.sessions import PASSED, ClaudeCode, Codex
from support.workspaces import npm_workspace, write


def assert_text_stayed_text(page):
    assert page.locator("img, main script, dialog script").count() == 0
    assert page.evaluate("window.hit") is None


@pytest.fixture
def archive(tmp_path):
    """Forty sessions in one project, and three in another that has a linked worktree."""
    folder = tmp_path / "archive"
    for number in range(40):
        ClaudeCode(folder / f"{number}.jsonl", f"chore{number}", "/home/dev/blog").prompt(
            f"Write post {number}."
        ).save()
    tax = ClaudeCode(folder / "tax.jsonl", "tax", "/home/dev/shop", day=2).prompt("Fix the tax.")
    tax.prompt(f"Why is the Rounding wrong in {HOSTILE}?").fails().save()
    ClaudeCode(folder / "ui.jsonl", "ui", "/home/dev/shop/.worktrees/ui", day=3).prompt("Add rounding (a+b).").save()
    Codex(folder / "rollout-docs.jsonl", "docs", "/home/dev/shop", day=4).prompt("Document rounding.").save()
    return folder


def test_search_and_filters_are_kept_in_the_address(dashboard, page, archive):
    page.goto(dashboard(archive).url)
    sessions = region(page, "shop").locator("a.entry")
    expect(sessions).to_have_count(3)
    expect(region(page, "blog").locator("a.entry")).to_have_count(3)

    page.get_by_role("searchbox").press_sequentially("ROUNDING")
    expect(page.get_by_text("3 of 43 sessions match")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(region(page, "blog")).to_have_count(0)
    expect(sessions.last).to_contain_text(re.compile(f"Fix the tax.*{re.escape(HOSTILE)}"))
    page.get_by_label("Host").select_option("claude-code")
    expect(sessions).to_have_count(2)
    page.get_by_label("State").select_option("needs attention")
    expect(sessions).to_have_count(1)
    expect(page).to_have_url(re.compile(r"#/\?q=ROUNDING&host=claude-code&state=attention$"))

    page.reload()
    expect(sessions).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_have_value("ROUNDING")
    page.go_back()
    expect(page.get_by_label("State")).to_have_value("")
    for words in ("(a+b)", HOSTILE):
        page.get_by_role("searchbox").fill(words)
        expect(sessions.locator("mark").first).to_have_text(words.split()[0])
        expect(sessions).to_have_count(1)
    page.get_by_label("Project").select_option("blog")
    expect(page.get_by_text("0 of 43 sessions match")).to_be_visible()
    assert_text_stayed_text(page)


def test_back_returns_to_the_place_in_the_list(dashboard, page, archive):
    page.goto(dashboard(archive).url)
    page.get_by_role("link", name="All 40 sessions").click()
    expect(page.get_by_text("40 of 43 sessions match")).to_be_visible()
    page.get_by_role("link", name="Show more").click()
    expect(region(page, "blog").locator("a.entry")).to_have_count(40)
    last = region(page, "blog").locator("a.entry").last
    last.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    last.click()
    expect(region(page, "Timeline")).to_be_visible()
    page.go_back()
    expect(last).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled > 1000


@pytest.mark.parametrize("as_file", [False, True])
def test_each_bar_opens_what_coloured_it(dashboard, page, run, tmp_path, as_file):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").fails("pytest", f"{HOSTILE}\n1 failed in 0.1s")
    session.passes("pytest -k other").edit("a.py").passes().edit("culprit.py").passes("pytest -k one").edit("c.py")
    run("audit", session.save(), "--html", "s.html")
    page.goto((tmp_path / "s.html").as_uri() if as_file else dashboard(session.path).link(session.id))
    for standing, evidence in [("failed", HOSTILE), ("passed", PASSED), ("stale", "culprit.py"), ("partial", "-k one")]:
        page.locator(f".track .span.{standing}").first.click()
        expect(page.get_by_role("dialog")).to_contain_text(evidence)
        assert_text_stayed_text(page)
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_hidden()


@pytest.mark.parametrize("as_file", [False, True])
def test_a_long_session_hides_no_failure_and_skips_no_row(dashboard, page, run, tmp_path, as_file):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").fails("ruff check .", "Found 1 error.")
    for number in range(70):
        session.passes(f"pytest -k case{number}")
    run("audit", session.save(), "--html", "s.html")
    page.goto((tmp_path / "s.html").as_uri() if as_file else dashboard(session.path).link(session.id))
    expect(region(page, "Checks").get_by_role("link").first).to_have_text("ruff check .")
    region(page, "Activity").get_by_role("link", name="Show earlier").click()
    cases = [f"pytest -k case{number}" for number in reversed(range(70))]
    expect(region(page, "Activity").locator(".what")).to_have_text([*cases, "ruff check .", "Go."])
    expect(region(page, "Activity").get_by_text("pytest -k case9", exact=True)).to_be_in_viewport()

    page.get_by_role("slider").press("Home")
    page.get_by_role("link", name="Go to the latest").press("Enter")
    expect(page.get_by_role("link", name="Go to the latest")).to_have_count(0)
    expect(page.get_by_role("slider")).to_be_focused()


def test_a_failure_shows_its_history_and_its_diff(dashboard, page, shop, agent):
    agent.prompt("Round the tax.")
    agent.run("pytest -q")
    agent.edit("money.py", "* 2 // 100", f"* 3  # {HOSTILE}")
    agent.run("pytest -q")
    page.goto(dashboard().link("one"))
    failures = region(page, "Failures")
    expect(failures).to_contain_text(re.compile("new.*test_tax.*last passed in pytest -q.*money.py edited", re.DOTALL))
    expect(failures.locator(".history a")).to_have_text(["✓", "✗"])
    failures.get_by_role("link", name="Diff since it passed").click()
    page.reload()
    expect(page.locator("dialog .removed")).to_have_text("-    return cents * 2 // 100")
    expect(page.locator("dialog .added")).to_have_text(f"+    return cents * 3  # {HOSTILE}")
    assert_text_stayed_text(page)


def test_a_task_s_step_goes_stale_and_the_task_is_blocked(dashboard, page, shop, agent, run):
    agent.run("pytest -q")
    run("task", "start", "Round the tax", "--step", f"Mend {HOSTILE} :: test", "--step", "Tell them")
    run("task", "checkpoint", "Mended")
    page.goto(f"{dashboard().url}#/runs")
    page.get_by_role("link", name="Round the tax").click()
    step = region(page, "Task").get_by_role("listitem").first
    expect(step).to_contain_text(f"completedMend {HOSTILE} needs test")
    (shop / "money.py").write_text("")  # by an editor, which fires no hook
    expect(step).to_contain_text(re.compile("stale.*money.py changed"))
    run("task", "plan", "--blocker", HOSTILE)
    expect(region(page, "Task")).to_contain_text(f"blocked {HOSTILE}")
    page.get_by_role("link", name="Overview").click()
    expect(region(page, "Needs attention")).to_contain_text("task blocked")
    assert_text_stayed_text(page)


def test_a_project_has_its_report_and_its_unchecked_packages(dashboard, page, project, run):
    write(project, npm_workspace("cart", "mail"))
    shell("git add . && git commit -qm packages && git switch -qc work")
    agent = Agent()
    agent.prompt("Change both.")
    for name in ("cart", "mail"):
        agent.edit(f"packages/{name}/index.js", "true", "1")
    agent.run("cd packages/cart && npm test", instead="echo '# pass 1'; echo '# fail 0'")
    agent.run(f"git commit -qam '{HOSTILE}'")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(dashboard().url)
    page.get_by_role("link", name="Open app").click()
    expect(region(page, "Report")).to_contain_text(HOSTILE)
    expect(region(page, "Changed, and not checked").locator("code")).to_have_text(["packages/mail"])
    page.get_by_role("button", name="Copy").click()
    expect(region(page, "Report")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") + "\n" == run("report").stdout
    assert_text_stayed_text(page)


def test_a_slow_page_holds_up_no_other(dashboard, page, archive):
    held = []
    page.route(re.compile("/_page/(ledger|sessions)"), lambda request: held.append(request))
    page.goto(dashboard(archive).url)
    page.get_by_role("link", name="Ledger").click()
    expect(page.get_by_text("Reading the transcripts…")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    region(page, "shop").get_by_role("link").first.click()
    expect(page.get_by_role("main")).to_have_attribute("aria-busy", "true")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert len(held) == 2
    for request in held:
        request.abort()


def test_errors_say_what_to_do(dashboard, page, archive):
    served = dashboard(archive)
    page.goto(served.origin)
    expect(page.get_by_text("Open the whole URL that stillgreen dashboard printed")).to_be_visible()
    page.goto(f"{served.url}#/session/gone")
    expect(page.get_by_text("There is no such session here")).to_be_visible()
    served.stop()
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("main")).to_contain_text("Start it again with stillgreen dashboard")


def test_a_file_s_name_is_whole_on_a_phone(dashboard, page, tmp_path):
    name = "packages/checkout/src/components/payment/CardNumberField.test.tsx"
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").edit(name)
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(dashboard(session.save()).link(session.id))
    row = region(page, "Activity").locator(".what").first
    expect(row).to_contain_text(name)
    assert row.evaluate("row => row.scrollWidth <= row.clientWidth && row.scrollHeight <= row.clientHeight")
