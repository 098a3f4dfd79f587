"""The process that Pi's extension talks to: a JSON line in, a JSON line out, until stdin closes."""

import os
import sys

import click
from msgspec import json

from stillgreen import hook
from stillgreen.answers import requests
from stillgreen.answers.respond import attend_advisor, session_settings
from stillgreen.cli import views
from stillgreen.cli.context import status_lines
from stillgreen.config import TOGGLES
from stillgreen.context.report import context_status
from stillgreen.core.events import ordinal
from stillgreen.errors import InputError
from stillgreen.hosts.command_hooks import dict_field
from stillgreen.lease import write_lease
from stillgreen.live import manual
from stillgreen.live.sync import session_key, tracking
from stillgreen.reports import status as reports
from stillgreen.reports.debug import decisions
from stillgreen.reports.history import latest_entries, recorded_evidence
from stillgreen.reports.stats import advisor_health, stats_of
from stillgreen.util.jsonl import stream_lines

_HOST = "pi"
_USAGE = "Usage: /state [history [n] | stats | debug | recall EVENT | reset | jev|projection|pruning on|off]"


def main(home: str = "") -> None:
    if home:
        os.environ.setdefault("STILLGREEN_HOME", home)
    for line in stream_lines(sys.stdin.buffer):
        answer: hook.Payload = {}
        try:
            payload = hook.parse(line)
            answer["id"] = payload.get("id")
            answer |= _answer(payload)
        except Exception as error:
            hook.report_fault(_HOST, error)
            if isinstance(error, InputError):
                answer["text"] = str(error)
        sys.stdout.buffer.write(json.encode(answer) + b"\n")
        sys.stdout.buffer.flush()


@click.command(hidden=True)
def pi_child() -> None:
    """Serve Pi's extension on stdin and stdout."""
    main()


def _answer(payload: hook.Payload) -> hook.Payload:
    root, session = hook.root_of(_HOST, payload), session_key(_HOST, payload)
    event = payload["hook_event_name"]
    if event == "ContextStatus":
        return {"text": "\n".join(status_lines(context_status(str(payload.get("cwd")), session)))}
    if event == "Lease":
        may_write, text = write_lease.acquire(
            _HOST, root, payload | {"hook_event_name": "PreToolUse"}, session_settings(root, payload)
        )
        return {"warn": text, "refused": not may_write}
    if event in requests.HANDLERS:
        with tracking(root, settings=session_settings(root, payload)) as tracker:
            return requests.HANDLERS[event](tracker, session, payload) if tracker.settings.enabled else {}
    answer: hook.Payload | None = {}
    if event == "Command":
        answer = _command(root, session, str(payload.get("args")).split())
        payload["toggles"] = dict_field(payload, "toggles") | dict_field(answer, "toggles")
    elif event != "Widget":
        answer = hook.handle(_HOST, payload)
    if answer is None:
        return {"outdated": payload.get("tool_name") in ("edit", "write")}
    with tracking(root, settings=session_settings(root, payload)) as tracker:
        if event == "Widget" or "toggles" in answer:
            tracker.sync()
        if "jev" in dict_field(answer, "toggles"):
            attend_advisor(tracker, session, ordinal(tracker.journaled.state.last_event), afresh=True)
        widget = f"stillgreen: {reports.one_line(reports.status_of(tracker, session, []))}"
        if health := advisor_health(tracker, session):
            widget += f" · advisor {health['status']}"
        return answer | {"widget": widget, "wants": requests.wants(tracker.settings, payload)}


def _command(root: str, session: str, words: list[str]) -> hook.Payload:
    match words:
        case [name, "on" | "off" as value] if name in TOGGLES:
            return {"toggles": {name: value == "on"}, "text": f"{name.capitalize()} is {value} for this session."}
    return {"text": "\n".join(_view(root, session, words))}


def _view(root: str, session: str, words: list[str]) -> list[str]:
    match words:
        case []:
            with tracking(root) as tracker:
                tracker.sync()
                return views.status_lines(reports.status_of(tracker, session, []))
        case ["history"]:
            return views.history_lines(latest_entries(root, 10))
        case ["history", count] if count.lstrip("-").isdecimal():
            return views.history_lines(latest_entries(root, int(count[:9])))
        case ["stats"]:
            return views.stats_lines(stats_of(root))
        case ["debug"]:
            return views.debug_lines(decisions(root))
        case ["recall", event]:
            return views.recall_lines(recorded_evidence(root, event))
        case ["reset"]:
            manual.reset(root, session)
            return ["Reset."]
    return [_USAGE]
