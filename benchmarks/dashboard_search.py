"""How soon the overview opens, and a search answers, with many sessions: watched ones, and then recorded ones.

    python benchmarks/dashboard_search.py [--sessions 1000] [--projects 20] [--prompts 10]

It needs Playwright, and `chromium` on the PATH. A search is timed from the input to the frame that has its answer.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from dashboard_speed import WATCH, dashboard
from hook_speed import make_repository
from playwright.sync_api import Page, sync_playwright

from stillgreen import hook

WORDS = "add fix the a cart invoice test for when that rounding login cache slow page order with and in export".split()
WORDS_IN_A_PROMPT = 60
PASSED = "12 passed in 0.31s"
# Types a search, and resolves with the milliseconds until the frame after the one in which it is marked in a result.
SEARCH = """words => new Promise(done => {
    const box = document.querySelector("input[type=search]");
    const began = performance.now();
    box.value = words;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    const isShown = () => document.querySelector("mark")?.textContent.toLowerCase() === words;
    const look = () => isShown() ? setTimeout(() => done(performance.now() - began)) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""


def prompts_of(session: int, count: int) -> list[str]:
    """Make a session's prompts. Each ends in a word that no other has."""
    chance = random.Random(session)
    return [" ".join([*chance.choices(WORDS, k=WORDS_IN_A_PROMPT), f"ticket{session}x{n}"]) for n in range(count)]


def watch_session(root: Path, session: int, prompts: list[str]) -> None:
    """Put a session into a project's journal through the hooks: its prompts, a passing check and a closing message."""
    check = {"tool_name": "Bash", "tool_use_id": "check", "tool_input": {"command": "pytest -q"}}
    payloads = [{"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in prompts]
    payloads.append({"hook_event_name": "PostToolUse", **check, "tool_response": {"stdout": PASSED}})
    payloads.append({"hook_event_name": "Stop", "last_assistant_message": "All tests pass."})
    for payload in payloads:
        hook.handle("claude-code", {"session_id": f"session{session}", "cwd": str(root), **payload})


def record_session(path: Path, root: Path, prompts: list[str]) -> None:
    """Write the transcript of the same session."""
    call = {"type": "tool_use", "id": "check", "name": "Bash", "input": {"command": "pytest -q"}}
    messages: list[tuple[str, object]] = [("user", prompt) for prompt in prompts]
    messages.append(("assistant", [call]))
    messages.append(("user", [{"type": "tool_result", "tool_use_id": "check", "content": PASSED}]))
    messages.append(("assistant", [{"type": "text", "text": "All tests pass."}]))
    with open(path, "w") as file:
        for number, (role, content) in enumerate(messages):
            row = {"type": role, "sessionId": path.stem, "uuid": str(number), "cwd": str(root)}
            message = {"id": f"m{number}", "role": role, "content": content}
            print(json.dumps(row | {"message": message, "timestamp": "2026-03-01T12:00:00.000Z"}), file=file)


def open_overview(page: Page, url: str, sessions: int) -> float:
    """Return the seconds until the overview has counted all the sessions."""
    page.goto("about:blank")
    began = time.time()
    page.goto(url, wait_until="commit")
    page.evaluate(WATCH, f"{sessions:,} ")
    return page.evaluate("window.shown") / 1000 - began


def measure(page: Page, title: str, sessions: int, *paths: str) -> None:
    """Print the times of one dashboard. Half the searches find nearly every session, and half find one."""
    began = time.time()
    with dashboard(*paths) as (url, _):
        open_overview(page, url, sessions)
        from_command = time.time() - began
        openings = [open_overview(page, url, sessions) for _ in range(11)]
        common = [word for word in WORDS if len(word) > 3]
        rare = [f"ticket{number * sessions // len(common)}x0" for number in range(len(common))]
        searches = [page.evaluate(SEARCH, words) for pair in zip(common, rare, strict=True) for words in pair]
    print(f"{sessions:,} {title} sessions: {from_command:.2f} s from the command to the overview")
    print(f"  opening it: median {statistics.median(openings):.2f} s, worst {max(openings):.2f}")
    print(f"  a search: median {statistics.median(searches):.0f} ms, worst {max(searches):.0f}")


def main() -> None:
    """Build the sessions, and time the dashboard on them."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--sessions", 1000), ("--projects", 20), ("--prompts", 10), ("--files", 300)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ.update(STILLGREEN_HOME=f"{scratch}/home", YOKODORI_RUNTIME_DIR=scratch)
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        roots = [Path(scratch).resolve() / f"project{number}" for number in range(options.projects)]
        transcripts = Path(scratch, "transcripts")
        transcripts.mkdir()
        for root in roots:
            make_repository(root, options.files)
        for session in range(options.sessions):
            root = roots[session % len(roots)]
            prompts = prompts_of(session, options.prompts)
            watch_session(root, session, prompts)
            record_session(transcripts / f"session{session}.jsonl", root, prompts)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        measure(page, "watched", options.sessions)
        measure(page, "recorded", options.sessions, str(transcripts))


if __name__ == "__main__":
    main()
