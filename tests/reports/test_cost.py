import json
from pathlib import Path

import pytest

import stillgreen
from stillgreen.context.outline import Item
from stillgreen.context.pricing import Meter
from stillgreen.context.pruning import Standing
from stillgreen.core.settings import Pruning

EXAMPLES = Path(stillgreen.__file__).parent / "examples"


def test_the_arithmetic_by_hand():
    """A meter charges cached tokens at the read price, new ones at the write price, and a re-read once."""
    meter = Meter("sliding", Pruning(keep_results=1), prefix=1000)
    meter.request(Standing())
    assert meter.bill.cost == 1250
    meter.add(Item("tool", 400, "read", "00000001"))
    meter.request(Standing())
    assert meter.bill.cost == 1250 + 100 + 500
    meter.add(Item("tool", 200, "ls", "00000002"))
    meter.request(Standing())  # the read becomes a stub of 13 tokens
    assert meter.bill.cost == 1850 + 100 + 1.25 * 213
    meter.edit(["ls"])
    meter.edit(["read"])
    meter.edit(["read"])  # it has been read again by now
    assert meter.bill.cost == pytest.approx(1950 + 1.25 * 213 + 121.3 + 500)
    assert (meter.bill.prunes, meter.bill.rereads) == (1, 1)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/*.jsonl")), ids=lambda path: path.stem[-8:])
def test_a_transcript_and_its_trace_cost_the_same(path, run):
    direct = run("replay", "--cost", path, "--json").json
    run("export", path)
    assert run("replay", "--cost", "trace-output/events.jsonl", "--json").json["policies"] == direct["policies"]
    assert direct["requests"] > 0
    assert not Path("replay-output").exists()


def test_prices_and_prefix_are_stated_and_can_be_set(run):
    options = ("replay", "--cost", EXAMPLES / "pi", "--cache-read", 1, "--cache-write", 1, "--prefix", 0)
    (unpruned, *_) = run(*options, "--json").json["policies"]
    assert unpruned["cost"] == unpruned["tokens"] > 0
    assert "cache reads at 1 and writes at 1" in run(*options).stdout


def reply_row(number, *, plain=0, short=0, hour=0):
    usage = {
        "input_tokens": plain,
        "cache_creation_input_tokens": short + hour,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": hour},
    }
    message = {"id": f"m{number}", "role": "assistant", "content": [{"type": "text", "text": "Hi."}], "usage": usage}
    return {"type": "assistant", "uuid": f"u{number}", "sessionId": "s", "cwd": "/p", "message": message}


@pytest.mark.parametrize(
    ("replies", "price"),
    [
        ([{"hour": 900}], 2),
        ([{"short": 900}], 1.25),
        ([{"plain": 900}], 1),
        ([{"hour": 300}, {"short": 100}, {"plain": 100}], 1.65),
        ([{}], 1.25),
    ],
)
def test_writes_are_priced_as_the_session_records_them(run, replies, price):
    rows = [reply_row(number, **counts) for number, counts in enumerate(replies)]
    Path("s.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    report = run("replay", "--cost", "s.jsonl", "--json").json
    assert report["assumptions"]["cache_write"] == report["sessions"][0]["cache_write"] == price
    stated = run("replay", "--cost", "s.jsonl", "--cache-write", price, "--json").json
    assert stated["policies"] == report["policies"]
    assert run("replay", "--cost", "s.jsonl", "--cache-write", 3, "--json").json["assumptions"]["cache_write"] == 3


def test_a_session_with_no_request_is_refused(run, tmp_path):
    (tmp_path / "s.jsonl").write_text(json.dumps({"type": "session", "id": "a", "cwd": "/p"}))
    assert "records no request" in run("replay", "--cost", "s.jsonl", status=2).stderr
