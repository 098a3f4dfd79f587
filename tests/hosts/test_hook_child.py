"""The lines that Pi's extension exchanges with the child. Installed copies rely on every name in them."""

from contextlib import closing

import pytest
from support.hook_drivers import PiDriver
from support.sessions import PASSED

from stillgreen.store.faults import recent_faults


@pytest.fixture
def pi(project, run):
    run("init", "--host", "pi")
    with closing(PiDriver(project, "one")) as driver:
        yield driver


def test_a_start_says_that_nothing_need_be_asked(pi):
    answer = pi.ask("SessionStart", source="start", prompts=[])
    assert answer["wants"] == {"briefs": False, "shape": False, "recall": False, "lease": False}
    assert answer["widget"].startswith("stillgreen: ")
    assert pi.ask("Context")["context"] == ""


def test_an_edit_leaves_the_scan_to_a_later_request(pi, project):
    pi.start()
    pi.command("pytest -q", PASSED, 0)
    (project / "calc.py").write_text("")
    answer = pi.ask("PostToolUse", tool_name="edit", tool_use_id="e", tool_input={"path": "calc.py"})
    assert answer["outdated"] is True
    assert "widget" not in answer
    assert "stale" in pi.ask("Widget")["widget"]


def test_a_switch_holds_at_once_and_shapes_requests(pi, configure):
    configure('[projection]\nmode = "append"')
    pi.start()
    pi.prompt("Mend add().")
    answer = pi.ask("Command", args="projection on")
    assert answer["toggles"] == {"projection": True}
    assert answer["wants"]["shape"] is True
    shape = pi.ask("Shape", items=[{"role": "user", "tokens": 3, "text": "Mend add()."}], can_recall=False)
    assert shape["stubs"] == {}
    assert shape["keep_from"] == 0
    assert shape["target"] == 0
    assert shape["block"].startswith("<stillgreen")


@pytest.mark.parametrize(("words", "part"), [("", "pytest"), ("history 3", "E0"), ("reset", "Reset."), ("?", "Usage:")])
def test_the_state_command_answers_with_text(pi, words, part):
    pi.start()
    pi.command("pytest -q", PASSED, 0)
    assert part in pi.ask("Command", args=words)["text"]


def test_a_bad_request_is_answered_and_the_child_lives_on(pi):
    assert pi.ask("Shape", items="none").keys() == {"id"}
    assert len(recent_faults()) == 1
    assert pi.ask("ContextStatus")["text"]
