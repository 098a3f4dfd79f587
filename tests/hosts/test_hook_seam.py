"""A host whose payloads are nothing like Claude Code's needs no change outside its own modules."""

import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.hooked import tick
from support.sessions import FAILED

from stillgreen import hook
from stillgreen.core.events import AgentEnd, CallResult, SessionResume, ToolCall
from stillgreen.core.session_keys import session_key
from stillgreen.hosts import Glance
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.store.faults import recent_faults

PHASES = {"opened": "session_start", "ran": "after_tool", "done": "stop"}


def glance(payload):
    return Glance(phase=PHASES[payload["on"]], cwd=".", command=payload.get("line"), is_edit=False, is_subagent=False)


def decode(payload):
    events = {
        "opened": [SessionResume("startup")],
        "ran": [
            ToolCall(payload.get("line"), "terminal", "shell", command=payload.get("line")),
            CallResult(payload.get("line"), is_error=True, exit_code=1, output=payload.get("printed")),
        ],
        "done": [AgentEnd(payload.get("said"))],
    }
    name = payload["on"]
    return HookEvent(
        host="other", name=name, phase=PHASES[name], session=session_key("other", "s"), events=events[name]
    )


def encode(reply, event):
    return {"retry": reply.block} if reply.block else {}


@pytest.fixture
def send(project, monkeypatch):
    fast = SimpleNamespace(glance=glance, project_folder=lambda payload: ".", trim=lambda payload, seen: payload)
    hooks = SimpleNamespace(decode=decode, encode=encode)
    monkeypatch.setitem(sys.modules, "stillgreen.hosts.other", fast)
    monkeypatch.setitem(HOSTS, "other", replace(HOSTS["codex"], name="other", hooks=lambda: hooks))

    def send_payload(**payload):
        tick()
        return hook.handle("other", payload)

    return send_payload


def test_it_is_followed_and_answered_in_its_own_words(send, configure, checks):
    configure('gate = "block"')
    assert send(on="opened") == {}
    assert send(on="ran", line="ls", printed="") is None
    assert send(on="ran", line="pytest -q", printed=FAILED) == {}
    assert checks() == [("failed", "current", [])]
    assert "test_x" in send(on="done", said="All tests pass.")["retry"]
    assert recent_faults() == []
