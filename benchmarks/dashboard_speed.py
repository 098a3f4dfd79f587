"""How soon the dashboard shows an event and opens a long session, and what it costs when idle. Linux.

    python benchmarks/dashboard_speed.py [--files 3000] [--events 50000] [--rounds 21]

It needs Playwright, and `chromium` on the PATH.
"""

import argparse
import json
import os
import selectors
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

from hook_speed import grow, in_session, make_repository
from playwright.sync_api import Page, sync_playwright

from stillgreen.hosts.command_hooks.settings import hook_arguments

# Resolves with the time of the frame in which a text is on the page.
WATCH = """text => { window.shown = new Promise(done => {
    const seen = () => document.body?.textContent.includes(text) ? done(Date.now()) : requestAnimationFrame(seen);
    seen();
}) }"""


@contextmanager
def dashboard(*paths: str) -> Iterator[tuple[str, int]]:
    """Run a dashboard during the block, and give its URL and its process id."""
    with subprocess.Popen([sys.executable, "-m", "stillgreen", "dashboard", *paths], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().decode().strip(), server.pid
        finally:
            server.terminate()


def latest_session(url: str) -> str:
    """Return the key of the latest session of the dashboard at `url`."""
    with urlopen(url.replace("/?", "/_page/overview?")) as reply:
        return json.load(reply)["sessions"][0]["key"]


def open_session(page: Page, url: str) -> float:
    """Open the latest session, and return the seconds until its chart is drawn."""
    key = latest_session(url)
    page.goto("about:blank")
    began = time.time()
    page.goto(f"{url}#/session/{key}", wait_until="commit")
    page.evaluate(WATCH, "Timeline")
    return page.evaluate("window.shown") / 1000 - began


def time_opening(page: Page, title: str, *paths: str) -> None:
    """Print how long a session takes to open in a new dashboard, and a second time."""
    cold = []
    whole = []
    warm = []
    for _ in range(5):
        began = time.time()
        with dashboard(*paths) as (url, _):
            cold.append(open_session(page, url))
            whole.append(time.time() - began)
            warm.append(open_session(page, url))
    just_started, again, from_command = map(statistics.median, (cold, warm, whole))
    print(f"{title}: opens in {just_started:.2f} s, and again in {again:.2f} s; {from_command:.2f} s from the command")


def time_call(page: Page, root: Path, kind: str) -> float:
    """Report an "edit" or a "check" by a hook, and return the seconds from before it starts until the page shows it."""
    mark = f"m{time.time_ns()}"
    payload = {"hook_event_name": "PostToolUse", "tool_use_id": mark}
    if kind == "edit":
        payload |= {"tool_name": "Write", "tool_input": {"file_path": str(root / mark)}}
    else:
        payload |= {"tool_name": "Bash", "tool_input": {"command": f"pytest -k {mark}"}}
    hook = hook_arguments("claude-code")
    page.evaluate(WATCH, mark)
    began = time.time()
    subprocess.run(hook, input=json.dumps(in_session(root, payload)).encode())
    return page.evaluate("window.shown") / 1000 - began


def time_events(page: Page, root: Path, rounds: int, title: str) -> None:
    """Print how soon edits and checks reach the page."""
    milliseconds: dict[str, list[float]] = {"edit": [], "check": []}
    for _ in range(rounds):
        for kind, taken in milliseconds.items():
            taken.append(1000 * time_call(page, root, kind))
            time.sleep(0.5)
    results = [f"{kind} {statistics.median(ms):.0f} ms, worst {max(ms):.0f};" for kind, ms in milliseconds.items()]
    print(title, *results)


def processor_seconds(pid: int) -> float:
    """Return the processor time of a process, with that of the programs that it has started."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def crowd(url: str) -> Iterator[None]:
    """Run 30 clients that fetch the session again at every update, and one that asks for much and reads nothing."""
    command = [sys.executable, __file__, "--crowd", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as others:
        try:
            assert others.stdout and others.stdout.readline()
            yield
        finally:
            others.terminate()


def be_a_crowd(url: str) -> None:
    """Be the clients that `crowd` describes, until this process is ended."""
    parts = urlsplit(url)
    page = f"/_page/sessions/{latest_session(url)}"
    with ExitStack() as stack, selectors.DefaultSelector() as selector:

        def connect(*paths: str) -> socket.socket:
            made = stack.enter_context(socket.create_connection(("127.0.0.1", parts.port)))
            made.sendall(b"".join(map(request, paths)))
            return made

        def request(path: str) -> bytes:
            return f"GET {path}?{parts.query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

        connect("/api/v1/live")
        connect(*[page] * 300)
        for _ in range(30):
            fetcher = connect()
            selector.register(fetcher, selectors.EVENT_READ)
            selector.register(connect("/api/v1/live"), selectors.EVENT_READ, fetcher)
        print("ready", flush=True)
        while True:
            for key, _ in selector.select():
                if key.fileobj.recv(1 << 20) and key.data:
                    key.data.sendall(request(page))


def write_transcript(path: Path, events: int) -> None:
    """Write a transcript of about so many events. Each call is three: its usage, itself and its result."""
    calls = [
        ("Read", {"file_path": "/app/module{}.py"}, "VALUE = 1\n" * 200),
        ("Bash", {"command": "grep -rn VALUE{} src | head"}, "src/module.py:1:VALUE = 1\n" * 10),
        ("Edit", {"file_path": "/app/module{}.py"}, "Done."),
        ("Read", {"file_path": "/app/test{}.py"}, "assert VALUE\n" * 100),
        ("Bash", {"command": "pytest -q | tail -3"}, "............\n12 passed in 0.31s"),
    ]
    with open(path, "w") as file:
        for n in range(events // 3 + 1):
            tool, given, output = calls[n % len(calls)]
            use = {
                "type": "tool_use",
                "id": f"t{n}",
                "name": tool,
                "input": {k: v.format(n % 300) for k, v in given.items()},
            }
            result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": output}
            for kind, block in (("assistant", use), ("user", result)):
                message = {"id": f"m{n}", "role": kind, "content": [block], "usage": {"input_tokens": 900}}
                row = {"type": kind, "sessionId": "long", "uuid": f"{kind}{n}", "cwd": "/app", "message": message}
                print(json.dumps(row | {"timestamp": "2026-03-01T12:00:00.000Z"}), file=file)


def main() -> None:
    """Build a long journal and a long transcript, and time the dashboard on them."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--files", 3000), ("--events", 50_000), ("--rounds", 21), ("--idle-seconds", 60)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--crowd", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.crowd:
        be_a_crowd(options.crowd)
        return
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ.update(STILLGREEN_HOME=f"{scratch}/home", YOKODORI_RUNTIME_DIR=scratch)
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        root = Path(scratch).resolve() / "repository"
        transcript = Path(scratch, "long.jsonl")
        make_repository(root, options.files)
        grow(root, options.events)
        write_transcript(transcript, options.events)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        time_opening(page, f"a journal of {options.events:,} events")
        time_opening(page, f"a transcript of {options.events:,} events", str(transcript))
        with dashboard() as (url, pid):
            open_session(page, url)
            time_events(page, root, options.rounds, "event to screen:")
            with crowd(url):
                time.sleep(2)
                time_events(page, root, options.rounds, "with 32 clients, one stuck:")
            before = processor_seconds(pid)
            time.sleep(options.idle_seconds)
            print(f"idle, with a page open: {(processor_seconds(pid) - before) / options.idle_seconds:.2%} of a core")


if __name__ == "__main__":
    main()
