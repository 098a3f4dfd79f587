"""Takes the README's screenshot, of the demo: `cd tests && ../.venv/bin/python -m support.screenshot`."""

from pathlib import Path

from playwright.sync_api import sync_playwright

from stillgreen.demo.playing import ScriptedAgent, scratch_project
from stillgreen.demo.story import make_project, read_story
from support.dashboards import Dashboard, chromium

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "dashboard.png"


def main():
    """Replace the picture."""
    story = read_story()
    with scratch_project() as root, sync_playwright() as playwright:
        make_project(story, root)
        for session in story.sessions:
            list(ScriptedAgent(root, session).play())
        served = Dashboard()
        try:
            browser = playwright.chromium.launch(executable_path=chromium())
            page = browser.new_page(viewport={"width": 1180, "height": 850})
            page.goto(served.link(story.sessions[-1].id))
            page.get_by_text("Diff since it passed").wait_for()
            page.get_by_text("connected").wait_for()
            page.screenshot(path=PICTURE)
        finally:
            served.stop()


if __name__ == "__main__":
    main()
