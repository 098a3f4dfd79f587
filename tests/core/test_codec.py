"""The stored state: what any release wrote is read whole, and nothing is dropped in silence."""

import json
import sqlite3
from contextlib import closing

import pytest
from msgspec import DecodeError, inspect
from support.sessions import DATA

from stillgreen import InputError
from stillgreen.core import codec
from stillgreen.core.events import Change, FileChange
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State


def stored_fields(kind, found):
    """Collect the stored names of the fields of each record that `kind` can hold."""
    if isinstance(kind, inspect.StructType):
        if kind.cls in found:
            return found
        found[kind.cls] = " ".join(field.encode_name for field in kind.fields)
        inner = [field.type for field in kind.fields]
    else:
        inner = [getattr(kind, name, None) for name in ("item_type", "value_type")]
        inner += getattr(kind, "types", ())
    for each in filter(None, inner):
        stored_fields(each, found)
    return found


def test_the_stored_shape_is_the_one_on_file():
    """If this fails, a field was renamed, removed or added. `codec` says what to do."""
    on_file = (DATA / "state-fields" / f"{codec.FORMAT}.txt").read_text("utf-8").splitlines()
    assert sorted(stored_fields(inspect.type_info(State), {}).values()) == on_file


@pytest.fixture
def format_1():
    path = DATA / "formats" / "1" / "journal.db"
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as journal:
        (body,) = journal.execute("SELECT body FROM records WHERE name = 'state'").fetchone()
    return json.loads(body)


def test_every_field_of_format_1_is_carried_over(format_1):
    state = codec.decode_state(json.dumps(format_1).encode())
    stored = json.loads(codec.encode(state))["body"]
    now = stored["worktree"] | stored["sessions"][state.session_key] | stored
    reshaped = {"checks", "open_calls", "session", "parked", "shelf", "blind", "task_status"}
    for name in format_1.keys() - reshaped:
        assert now[name] == format_1[name], name
    assert state.session_key == format_1["session"]
    assert state.task_status == format_1["task_status"]
    assert list(state.worktree.checks) == list(format_1["checks"])


def test_an_edit_from_format_1_can_still_be_undone(format_1):
    key, check = next(iter(format_1["checks"].items()))
    check["drift"] = {"changed": {"a.py": "E0001"}, "baseline": {"a.py": "old"}}
    format_1["last_snapshot"] = format_1["last_event"] = "E9000"
    state = codec.decode_state(json.dumps(format_1).encode())
    assert state.freshness(state.worktree.checks[key]) == "stale"

    undone = Change(f"{state.root}/a.py", before="new", after="old")
    apply(state, FileChange(changes=(undone,), id="E9001"), RetentionLimits())
    assert state.freshness(state.worktree.checks[key]) == "current"


def test_a_field_that_is_not_known_is_an_error(format_1):
    with pytest.raises(DecodeError, match="objective"):
        codec.decode_state(codec.encode(State()).replace(b'"goal"', b'"objective"'))
    with pytest.raises(DecodeError, match="objective"):
        codec.decode_state(json.dumps(format_1 | {"objective": None}).encode())


@pytest.mark.parametrize("data", [b"", b"[]", b'{"checks": 1}', b'{"checks": {"a": {}}}', b'{"last_snapshot": "Ex"}'])
def test_other_bytes_are_a_decode_error(data):
    with pytest.raises(DecodeError):
        codec.decode_state(data)


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="newer stillgreen"):
        codec.decode_state(json.dumps({"format": codec.FORMAT + 1, "body": {}}).encode())
