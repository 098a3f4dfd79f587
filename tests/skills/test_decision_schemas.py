"""The schemas that endpoints are given: what they allow, what they forbid, and that they keep to each subset."""

import asyncio
from dataclasses import dataclass, field

import pytest
from jsonschema_rs import is_valid
from support.counting import DONE, act, put

from stillgreen import Skill, SkillRuntime, SQLiteStore, Tool, ToolResult
from stillgreen.skills import warehouse
from stillgreen.skills.decisions.forms import DecisionForms
from stillgreen.skills.decisions.subsets import Inexpressible, closed, plain

IDLE = DONE | {"done": False}
STRICT_KEYWORDS = {"type", "enum", "format", "properties", "required", "additionalProperties", "items", "anyOf"}


@dataclass
class Line:
    item: str
    count: int = 1


@dataclass
class Basket:
    lines: list[Line] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)
    note: str | None = None


def pay(amount: int, card: str = "") -> str:
    return "Paid."


FORMS = DecisionForms(Skill("shop", "Shop.", Basket), [Tool.from_function(pay)])
STATE = {"lines": [{"item": "tea", "count": 1}], "prices": {"a/b": 1.0}, "note": None}


def change(op, path, *value):
    return IDLE | {"patch": [{"op": op, "path": path} | ({"value": value[0]} if value else {})]}


@pytest.mark.parametrize(
    "decision",
    [
        DONE,
        act("pay", put("/note", "paid"), amount=3),
        act("pay", amount=3, card="mine") | {"facts": [put("/note", None)]},
        IDLE | {"ask": "Which card?"},
        IDLE | {"give_up": "No money."},
        change("append", "/lines", {"item": "jam"}),
        change("set", "/lines/0/count", 2),
        change("set", "/prices/crème brûlée", 2.5),
        change("delete", "/prices/a~1b"),
        change("delete", "/lines/0"),
    ],
)
def test_the_exact_schema_allows_what_can_be_done(decision):
    assert is_valid(FORMS.exact(STATE), decision)


@pytest.mark.parametrize(
    "decision",
    [
        IDLE,
        act("pay", amount=3) | {"done": True},
        act("steal"),
        act("pay"),
        act("pay", amount="3"),
        DONE | {"ask": "Well?"},
        DONE | {"reasoning": ""},
        change("set", "/lines/0/count", "two"),
        change("set", "/lines/1/count", 2),
        change("set", "/other", 2),
        change("append", "/note", "x"),
        change("delete", "/prices/jam"),
        change("delete", "/lines/0/item"),
    ],
)
def test_the_exact_schema_forbids_what_would_be_refused(decision):
    assert not is_valid(FORMS.exact(STATE), decision)


def test_a_large_state_gives_a_small_schema():
    schema = FORMS.exact({"lines": [{"item": "tea"}] * 3000, "prices": {}})
    assert len(str(schema)) < 20_000
    assert is_valid(schema, change("set", "/lines/2999/count", 2))


def test_a_state_with_no_shape_can_be_changed_anywhere():
    schema = DecisionForms(Skill("any", "Do.", {"type": "object"}, {}), []).exact({"a": {"b": []}})
    for decision in (change("set", "/c", [1]), change("append", "/a/b", {}), change("delete", "/a/b")):
        assert is_valid(schema, decision)


def test_each_decision_of_a_flawless_shift_fits_both_forms():
    world = warehouse.Warehouse(40)

    def model(context):
        decision = warehouse.scripted_policy(context)
        assert is_valid(context.exact_schema(), decision)
        flat = closed(context.flat_schema(), requires_all=True)
        assert is_valid(flat, decision | {"facts": [], "ask": None, "give_up": None})
        return decision

    with SQLiteStore() as store:
        store.create("shift", warehouse.SKILL, "me", world.event)
        asyncio.run(SkillRuntime(store, model, world.tools).run("shift", "me", max_steps=50))
    assert world.right == 40


def test_a_large_observation_can_be_read():
    seen = []

    def model(context):
        reading = context["observation"]["read_with"]
        seen.append(is_valid(context.exact_schema(), IDLE | {"action": reading}))
        return DONE

    with SQLiteStore() as store:
        store.create("run", warehouse.SKILL, "me", "x" * 40_000)
        asyncio.run(SkillRuntime(store, model).step("run", "me"))
    assert seen == [True]


def nodes_of(schema):
    yield schema
    for part in [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]:
        yield from nodes_of(part)
    if "items" in schema:
        yield from nodes_of(schema["items"])


@pytest.mark.parametrize("requires_all", [True, False])
def test_the_strict_form_keeps_to_the_vendors_subset(requires_all):
    schema = closed(FORMS.flat(), requires_all=requires_all)
    assert schema["type"] == "object"
    for node in nodes_of(schema):
        assert node.keys() <= STRICT_KEYWORDS
        assert node.keys() == {"anyOf"} or isinstance(node["type"], str)
        if node.get("type") == "object":
            assert node["additionalProperties"] is False
            assert not requires_all or node["required"] == list(node["properties"])


@pytest.mark.parametrize("argument", [{}, {"type": "object"}, {"type": "array"}, {"$ref": "#"}])
def test_a_tool_with_an_open_argument_is_never_narrowed_to_nothing(argument):
    tool = Tool("t", "", {"type": "object", "properties": {"a": argument}}, lambda *_: ToolResult(True))
    forms = DecisionForms(warehouse.SKILL, [tool])
    value = [{"x": 1}] if argument.get("type") == "array" else {"x": 1}
    assert is_valid(forms.exact({}), act("t", a=value))
    with pytest.raises(Inexpressible):
        closed(forms.flat(), requires_all=False)


def test_references_that_multiply_or_recur_are_cut_short():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefgh"}} for n in range(30)}
    levels["30"] = {"$ref": "#/$defs/0"}
    assert len(str(plain({"$ref": "#/$defs/0", "$defs": levels}))) < 200_000


def test_a_long_bound_is_left_to_the_runtime():
    """llama.cpp would drop the whole grammar for it."""
    assert plain({"type": "string", "minLength": 1, "maxLength": 2000}) == {"type": "string", "minLength": 1}


def test_a_patch_cannot_run_on():
    assert is_valid(FORMS.exact(STATE), IDLE | {"patch": [put("/note", "a")] * 32})
    assert not is_valid(FORMS.exact(STATE), IDLE | {"patch": [put("/note", "a")] * 33})
    two_fields = DecisionForms(Skill("line", "Fill it in.", Line, {"item": ""}), []).exact({"item": "", "count": 1})
    assert is_valid(two_fields, IDLE | {"patch": [put("/item", "tea"), put("/count", 2)]})
    assert not is_valid(two_fields, IDLE | {"patch": [put("/item", "tea")] * 3})
