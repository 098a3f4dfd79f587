"""The managed loop, driven by scripted models, and the definitions and patches that it rests on."""

import asyncio
import json
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated, Literal

import msgspec
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.counting import DONE, SCHEMA, SKILL, act, put

from stillgreen import (
    BudgetExceeded,
    ConflictError,
    ModelError,
    OperationUncertain,
    Skill,
    SkillRuntime,
    SQLiteStore,
    Stalled,
    StepLimitExceeded,
    Tool,
    ToolResult,
    ValidationError,
    apply_patch,
)


@pytest.fixture
def store():
    with SQLiteStore() as store:
        store.create("run", SKILL, "me", {"order": 17})
        yield store


class Script:
    def __init__(self, *decisions):
        self.decisions = list(decisions)
        self.seen = []

    def __call__(self, context):
        self.seen.append(context)
        return self.decisions.pop(0) if len(self.decisions) > 1 else self.decisions[0]


def tick(handler=lambda *_: ToolResult(True, "ticked"), **options):
    return Tool("tick", "Ticks.", {"type": "object", "properties": {"n": {"type": "integer"}}}, handler, **options)


def drive(store, model, tool=None, limits=None, **options):
    return asyncio.run(SkillRuntime(store, model, [tool or tick()], **options).run("run", "me", **limits or {}))


def later(function):
    async def wrapped(*arguments):
        await asyncio.sleep(0)
        return function(*arguments)

    return wrapped


@pytest.mark.parametrize(
    "wrap", [lambda function: function, later, lambda function: lambda *given: later(function)(*given)]
)
def test_sync_and_async_callables_and_the_model_never_sees_history(store, wrap):
    model = Script(DONE, act("tick", put("/n", 1), n=1), act("tick", put("/n", 2), n=2), DONE)
    tool = tick(wrap(lambda arguments, _: ToolResult(True, f"tick {arguments['n']}")))
    result = drive(store, wrap(model), tool, completion_check=wrap(lambda state: state["n"] == 2))
    assert result["status"] == "completed"
    assert result["state"]["n"] == 2
    assert result["revision"] == 5
    assert "completion check" in model.seen[1]["validation_feedback"]
    assert [word in json.dumps(model.seen[-1]) for word in ("order", "tick 1", "tick 2")] == [False, False, True]
    assert drive(store, None) == result


def test_skillstate_kits_keywords():
    """Skill, Tool and ToolResult take the keywords that skillstate-kit's do."""
    skill = Skill(name="count", instructions="Count.", state_schema=SCHEMA, initial_state={"n": 0})
    tool = Tool(name="t", description="", input_schema={"type": "object"}, handler=print, timeout=1)
    assert Skill.from_dict(skill.to_dict()).fingerprint == skill.fingerprint
    assert tool.timeout == 1
    assert ToolResult(success=False, observation=1) == ToolResult(False, 1)


@pytest.mark.parametrize(
    ("decision", "feedback"),
    [
        ("{", "not valid JSON"),
        ('{"patch": [], "action": null, "done": false, "done": true}', "same key twice"),
        (DONE | {"reasoning": "x"}, "may not have `reasoning`"),
        ({"patch": [], "tool": "tick", "done": False}, "lacks `action`, and may not have `tool`"),
        (DONE | {"done": "yes"}, "`done` must be true or false"),
        (act() | {"action": {"name": "tick", "args": {}}}, "lacks `arguments`, and may not have `args`"),
        (act("tick", {"op": "replace", "path": "/n", "value": 1}), "`op`"),
        (act("tick", {"op": "set", "path": "/n"}), "must have `value`"),
        (act("tick", {"op": "delete", "path": "/n", "from": "/"}), "may not have `from`"),
        (act() | {"done": True}, "just one of"),
        (DONE | {"done": False}, "must change the state"),
        (act("other"), "no tool 'other'"),
        (act(n="one"), "input of tick does not fit"),
        (act("tick", put("/n", "one")), "at /n"),
        (act("tick", put("/n", float("nan"))), "not finite"),
        (act("tick", put("/a/b", 1)), "there is no 'a'"),
        (act("tick", put("/notes", ["x" * 70_000])), "`output_bytes`"),
        (act() | {"facts": [put("/n", None)]}, "after `facts`"),
    ],
)
def test_an_invalid_decision_has_no_effect_and_is_sent_back(store, decision, feedback):
    model = Script(decision)
    effects = []
    with pytest.raises((ValidationError, BudgetExceeded)):
        drive(store, model, tick(lambda *given: effects.append(given)))
    assert len(model.seen) == 3
    assert effects == []
    assert store.get("run")["revision"] == 0
    assert feedback in model.seen[1]["validation_feedback"]
    assert [event["kind"] for event in store.events("run")] == ["created", *["rejected"] * 3]


def test_the_intent_is_on_disk_before_the_tool_runs(tmp_path):
    def look(_, operation_id):
        with SQLiteStore(tmp_path / "s.db") as other:
            return ToolResult(
                True, [other.get("run")["pending_operation"] == operation_id, other.get("run")["state"]["n"]]
            )

    with SQLiteStore(tmp_path / "s.db") as store:
        store.create("run", SKILL, "me")
        model = Script(act("tick", put("/n", 1)), f"Here:\n```json\n{json.dumps(DONE)}\n```")
        assert drive(store, model, tick(look))["observation"] == [True, 0]


def test_facts_survive_a_failed_tool_and_the_model_is_told_what_failed(store):
    model = Script(act("tick", put("/n", 1)) | {"facts": [{"op": "append", "path": "/notes", "value": 17}]}, DONE)
    assert drive(store, model, tick(lambda *_: ToolResult(False, "busy")), observations=2)["state"] == {
        "n": 0,
        "notes": [17],
    }
    assert model.seen[1]["last_action"] == {
        "name": "tick",
        "arguments": {},
        "ok": False,
        "patch_not_applied": [put("/n", 1)],
    }
    assert model.seen[1]["earlier_observations"][0]["value"] == {"order": 17}


def flaky(failures, calls):
    def handler(_, operation_id):
        calls.append(operation_id)
        if len(calls) <= failures:
            raise FileNotFoundError("a.txt is gone")
        return ToolResult(True, "done")

    return handler


def test_a_write_that_raises_is_never_repeated(store):
    calls = []
    for _ in range(2):
        with pytest.raises(OperationUncertain, match=r"FileNotFoundError: a\.txt is gone"):
            drive(store, Script(act("tick", put("/n", 1))), tick(flaky(1, calls)))
    result = drive(store, Script(DONE), tick(flaky(1, calls), reconcile=lambda *_: ToolResult(True, "it had worked")))
    assert len(calls) == 1
    assert result["state"]["n"] == 1
    assert result["observation"] == "it had worked"


def test_reads_and_idempotent_tools_recover_by_themselves(store):
    calls = []
    model = Script(act("tick", put("/n", 1)), act("tick", put("/n", 2)), DONE)
    runtime = SkillRuntime(store, model, [tick(flaky(1, []), effect="read")])
    assert "a.txt is gone" in asyncio.run(runtime.step("run", "me"))["observation"]["error"]
    with pytest.raises(OperationUncertain):
        drive(store, model, tick(flaky(4, calls), effect="idempotent"))
    assert drive(store, model, tick(flaky(4, calls), effect="idempotent"))["state"]["n"] == 2
    assert len(calls) == 5
    assert len(set(calls)) == 1


@pytest.mark.parametrize("how", ["timed out", "cancelled"])
def test_a_sync_tool_that_outlasts_its_call_is_not_reconciled_early_and_reports_late(store, how):
    release = threading.Event()
    options = {"timeout": 0.05 if how == "timed out" else 20, "reconcile": lambda *_: ToolResult(False, "not yet")}
    tool = tick(lambda *_: ToolResult(release.wait(20), "late"), **options)
    runtime = SkillRuntime(store, Script(act("tick", put("/n", 1)), DONE), [tool])

    async def scenario():
        with pytest.raises(OperationUncertain if how == "timed out" else TimeoutError):
            await asyncio.wait_for(runtime.run("run", "me"), 0.5)
        with pytest.raises(OperationUncertain, match="may still be running"):
            await runtime.run("run", "me")
        release.set()
        while store.get("run")["pending_operation"]:
            await asyncio.sleep(0.01)
        return await runtime.run("run", "me")

    assert asyncio.run(asyncio.wait_for(scenario(), 20))["state"]["n"] == 1


@pytest.mark.parametrize(
    ("returned", "is_known"), [("yes", False), (ToolResult(True, 5), False), (ToolResult(False, 5), True)]
)
def test_an_output_of_the_wrong_shape(store, returned, is_known):
    """A success that does not fit the output schema is an unknown outcome, while a failure is known in any shape."""
    try:
        drive(store, Script(act(), DONE), tick(lambda *_: returned, output_schema={"type": "string"}))
    except OperationUncertain:
        assert not is_known
    assert store.get("run")["status"] == ("completed" if is_known else "unknown")


def test_large_output_goes_to_an_artifact_that_the_model_can_read(store):
    def model(context):
        seen = context["observation"]
        if "read_with" in seen:
            return act("read_artifact", **seen["read_with"]["arguments"] | {"offset": 49_998})
        return DONE if "text" in seen else act()

    result = drive(store, model, tick(lambda *_: ToolResult(True, "a" * 50_000 + "MIDDLE" + "b" * 50_000)))
    assert result["observation"]["text"].startswith("aaMIDDLEb")


def test_asking_the_user_and_giving_up(store):
    """A run that asks a question waits for an observation, and one that gives up is abandoned."""
    idle = DONE | {"done": False}
    model = Script(
        idle | {"patch": [put("/n", 1)]}, idle | {"ask": "Which one?"}, idle | {"give_up": "It is sold out."}
    )
    waiting = drive(store, model)
    assert waiting["status"] == "waiting"
    assert waiting["reason"] == "Which one?"
    assert drive(store, model) == waiting
    with pytest.raises(ConflictError, match="waits for an answer"):
        store.update("run", "me", waiting["revision"], [])
    store.update("run", "me", waiting["revision"], [], "The red one.")
    assert drive(store, model)["status"] == "abandoned"
    assert model.seen[-1]["observation"] == "The red one."


def test_a_stall_is_pointed_out_and_then_stopped_but_polling_is_not(store):
    model = Script(act())
    with pytest.raises(Stalled, match="5 times"):
        drive(store, model, tick(lambda *_: ToolResult(False, "no")))
    assert ["notice" in context for context in model.seen] == [False, False, False, True, True]
    assert drive(store, Script(*[act()] * 15, DONE))["status"] == "completed"


def test_limits_leave_the_run_resumable(store):
    with pytest.raises(StepLimitExceeded):
        drive(store, Script(act()), limits={"max_steps": 2})
    with pytest.raises(BudgetExceeded, match="`max_tokens` is 1,500"):
        drive(store, Script(act()), limits={"max_tokens": 1500})
    with pytest.raises(ModelError):
        drive(store, lambda _: asyncio.sleep(5), model_timeout=0.05)
    assert drive(store, Script(DONE))["status"] == "completed"


@dataclass
class Line:
    sku: str


@dataclass
class AsDataclass:
    lines: list[Line] = field(default_factory=list)


class AsStruct(msgspec.Struct):
    lines: list[Line] = []


class PydanticLine(pydantic.BaseModel):
    sku: str = pydantic.Field(pattern="^[a-z]+$")


class AsPydantic(pydantic.BaseModel):
    lines: list[PydanticLine] = []


@pytest.mark.parametrize(("state", "line"), [(AsDataclass, Line), (AsStruct, Line), (AsPydantic, PydanticLine)])
def test_state_and_tools_from_types(state, line):
    """Dataclasses, msgspec and Pydantic classes give the schemas of a state and of a function's arguments."""

    def order(item: line, operation_id: str, speed: Literal["slow", "fast"] = "slow"):
        """Orders one."""
        return [item, speed, len(operation_id)]

    def add(value):
        return act("order", {"op": "append", "path": "/lines", "value": value}, item={"sku": "a"})

    model = Script(add({"sku": 1}), act("order", item={"sku": "a"}, speed="now"), add({"sku": "a"}), DONE)
    with SQLiteStore() as store:
        store.create("run", Skill("shop", "Shop.", state), "me")
        result = asyncio.run(SkillRuntime(store, model, [order]).run("run", "me"))
    assert result["state"] == {"lines": [{"sku": "a"}]}
    assert result["observation"] == [{"sku": "a"}, "slow", 32]
    assert model.seen[0]["tools"][0]["description"] == "Orders one."


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array"},
        {"type": "object", "$ref": "http://127.0.0.1:9/s.json"},
        {"type": "object", "$ref": "file:///s.json"},
        {"type": "object", "required": 1},
    ],
)
def test_schemas_that_are_refused(schema):
    """A state's schema must be a valid one for an object, with no reference outside itself."""
    with pytest.raises(ValidationError):
        Skill("a", "b", schema, {})


def test_formats_are_checked_and_a_property_may_be_named_pattern():
    schema = {"type": "object", "properties": {"pattern": {"format": "date", "pattern": "^(a+)+$|^2"}}}
    assert Skill("a", "b", schema, {"pattern": "2026-01-02"})
    with pytest.raises(ValidationError, match="at /pattern"):
        Skill("a", "b", schema, {"pattern": "a" * 100 + "!"})


def test_patches():
    """Pointers have their escapes, `-` appends to a list, and the state that was given is left alone."""
    state = {"a/b": {"~": [1, 2]}, "gone": 1}
    patch = [
        put("/a~1b/~0/0", None),
        put("/a~1b/~0/-", 3),
        {"op": "delete", "path": "/a~1b/~0/1"},
        {"op": "delete", "path": "/gone"},
    ]
    assert apply_patch(state, patch) == {"a/b": {"~": [None, 3]}}
    assert state["a/b"]["~"] == [1, 2]


VALUES = st.recursive(
    st.none() | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("a0-"), inner),
    max_leaves=6,
)
OPERATIONS = st.fixed_dictionaries(
    {"op": st.sampled_from(["set", "append", "delete", 1]), "path": st.text("/a0-~", max_size=6)},
    optional={"value": VALUES},
)


@given(st.dictionaries(st.sampled_from("a0"), VALUES), st.lists(OPERATIONS, max_size=3))
def test_any_patch_applies_or_is_refused_and_leaves_its_input_alone(state, patch):
    before = json.dumps([state, patch])
    with suppress(ValidationError):
        assert isinstance(apply_patch(state, patch), dict)
    assert json.dumps([state, patch]) == before


def test_a_write_is_not_reconciled_in_the_moment_that_it_times_out(store):
    tool = tick(lambda *_: asyncio.sleep(5), timeout=0.05, reconcile=lambda *_: ToolResult(False, "not yet"))
    with pytest.raises(OperationUncertain, match="--reconcile"):
        drive(store, Script(act()), tool)


def test_decorated_constrained_and_exiting_functions(store):
    """A decorated async tool is awaited, its constraints hold, and a tool that exits does not end the process."""

    async def tick(n: Annotated[int, pydantic.Field(gt=0)]):
        return n

    def leave():
        sys.exit(0)

    model = Script(act(n=-1), act(n=2), act("leave"))
    with pytest.raises(OperationUncertain, match="SystemExit"):
        asyncio.run(SkillRuntime(store, model, [wraps(tick)(lambda **given: tick(**given)), leave]).run("run", "me"))
    assert "minimum of 0" in model.seen[1]["validation_feedback"]
    assert model.seen[2]["observation"] == 2


def test_a_large_output_is_read_as_it_was_until_the_run_ends(store):
    def model(context):
        seen = context["observation"]
        if "read_with" in seen:
            return act("read_artifact", **seen["read_with"]["arguments"])
        return DONE if "text" in seen else act()

    result = drive(store, model, tick(lambda *_: ToolResult(True, "password = open-sesame\n" * 2000)))
    assert result["observation"]["text"].startswith("password = open-sesame")
    assert store.service.artifacts.window(store.artifacts.list()[0]["id"], 0, 99, exact=True)["text"].startswith(
        "password = [redacted]"
    )
