"""The child process of an extension of ours: a line of JSON in, a line of JSON out, until standard input closes."""

import sys
import time

from msgspec import json

from stillgreen import hook
from stillgreen.answers import requests
from stillgreen.answers.respond import session_settings
from stillgreen.cli.render import views
from stillgreen.cli.render.context import status_lines as context_status_lines
from stillgreen.cli.render.status import status_lines
from stillgreen.config import TOGGLES
from stillgreen.context.report import context_status
from stillgreen.errors import InputError
from stillgreen.hosts import serving
from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.hosts.serving import Answer, Extension
from stillgreen.live import manual
from stillgreen.live.sync import Tracker, tracking
from stillgreen.reports.debug import decisions
from stillgreen.reports.history import latest_entries, recorded_evidence
from stillgreen.reports.stats import advisor_health, stats_of
from stillgreen.reports.status import one_line, status_of
from stillgreen.reports.why import why
from stillgreen.reports.why_text import why_text
from stillgreen.sources.worktrees import synced
from stillgreen.util.jsonl import stream_lines

_USAGE = (
    "Usage: /state [why [TEST] [--diff] | history [n] | stats | debug | recall EVENT | reset"
    " | jev|projection|pruning on|off]"
)
_USUAL_HISTORY = 10
_MAX_COUNT_DIGITS = 9


def serve(host: str) -> None:
    """Answer each line from the extension in `host`. A fault is logged, and its line still gets an answer."""
    load_extension = HOSTS[host].extension
    assert load_extension, f"{host} has no extension"
    extension = load_extension()
    for line in stream_lines(sys.stdin.buffer):
        payload: Json = {}
        try:
            payload = hook.read_payload(host, line)
            encoded = _answer_line(host, extension, payload)
        except Exception as error:
            hook.report_fault(host, error)
            explanation = str(error) if isinstance(error, InputError) else None
            encoded = extension.encode_answer(Answer(text=explanation), payload)
        sys.stdout.buffer.write(json.encode(encoded) + b"\n")
        sys.stdout.buffer.flush()


def _answer_line(host: str, extension: Extension, payload: Json) -> Json:
    root = hook.root_of(host, payload)
    request = extension.decode_request(payload)
    event = request.event
    hook_reply = None
    match request.question:
        case serving.Forwarded(is_edit):
            hook_reply = hook.handle(host, payload)
            # An event that did not need the engine must not wait for it here either.
            answer = Answer(is_outdated=is_edit) if hook_reply is None else _with_status(root, event, Answer())
        case serving.AskStatusLine():
            answer = _with_status(root, event, Answer(), scan=True)
        case serving.StateCommand(words):
            answer = _with_status(root, event, _run_command(root, event.session, words))
        case serving.AskContextStatus():
            answer = Answer(text="\n".join(context_status_lines(context_status(event.cwd, event.session))))
        case serving.AskLease():
            answer = requests.answer_lease(root, event)
        case question:
            answer = requests.answer_about_model(root, event, question)
    return extension.encode_answer(answer, payload) | (hook_reply or {})


def _with_status(root: str, event: HookEvent, answer: Answer, *, scan: bool = False) -> Answer:
    """Add the status line and the questions that are worth asking, under any switches that `answer` changes."""
    event.toggles |= answer.toggles or {}
    with tracking(root, settings=session_settings(root, event)) as tracker:
        if answer.toggles:
            requests.apply_toggles(tracker, event.session, answer.toggles)
        elif scan:
            tracker.sync()
        answer.status_line = _status_line(tracker, event.session)
        answer.wants = requests.questions_wanted(tracker.settings, event)
    return answer


def _status_line(tracker: Tracker, session: str) -> str:
    line = f"stillgreen: {one_line(status_of(tracker, session, []))}"
    if health := advisor_health(tracker, session):
        line += f" · advisor {health['status']}"
    return line


def _run_command(root: str, session: str, words: list[str]) -> Answer:
    match words:
        case [name, "on" | "off" as value] if name in TOGGLES:
            return Answer(toggles={name: value == "on"}, text=f"{name.capitalize()} is {value} for this session.")
    return Answer(text="\n".join(_command_lines(root, session, words)))


def _command_lines(root: str, session: str, words: list[str]) -> list[str]:
    match words:
        case []:
            with synced(root) as tracker:
                return status_lines(status_of(tracker, session, []), time.time())
        case ["why", *rest]:
            wanted = " ".join(word for word in rest if word != "--diff")
            return [why_text(why(root, wanted, with_diff="--diff" in rest), time.time())]
        case ["history"]:
            return views.history_lines(latest_entries(root, _USUAL_HISTORY))
        case ["history", count] if count.lstrip("-").isdecimal():
            return views.history_lines(latest_entries(root, int(count[:_MAX_COUNT_DIGITS])))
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
