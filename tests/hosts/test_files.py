"""However a transcript was saved or damaged."""

import codecs
import json
import os
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.sessions import WRITERS
from support.writers.opencode import OpenCode

import stillgreen
from stillgreen.util import jsonl


@pytest.fixture(params=[host for host, writer in WRITERS.items() if writer.suffix == ".jsonl"])
def saved(request, tmp_path):
    """The path of a transcript in JSON Lines, and the report on it while it is clean."""
    session = WRITERS[request.param](tmp_path / "session.jsonl")
    session.prompt("Fix naïve \u2028 😀").fails().edit("a.py").passes().say("All tests pass.")
    return session.path, session.audit()


def reread(path, data):
    path.write_bytes(data)
    (report,) = stillgreen.audit(path, cache=False).sessions
    return report


SAVINGS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "bom and cr": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r").encode(),
    "zeros left by a crash": lambda text: bytes(100) + text.encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "raw unicode": lambda text: text.replace("\\u2028", "\u2028").encode(),
    "unknown rows": lambda text: text.replace(
        "\n", '\n{"type": "new", "message": 1, "payload": [], "id": 7}\n'
    ).encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_it_reads_like_a_clean_file(saved, saving):
    path, clean = saved
    assert reread(path, SAVINGS[saving](path.read_text())) == clean


def test_bad_lines_are_skipped_and_counted(saved):
    path, clean = saved
    rows = path.read_bytes().splitlines(keepends=True)
    data = (
        b"garbage\n"
        + b"".join(rows[:3])
        + b"\xff\xfe\n[1]\n"
        + b"[" * 100_000
        + b"\n"
        + b"".join(rows[3:])
        + rows[-1][:30]
    )
    assert reread(path, data) == replace(clean, skipped_lines=5)


def test_half_an_emoji_costs_nothing(saved):
    path, clean = saved
    report = reread(path, path.read_bytes().replace(b"\\ude00", b""))
    assert report.skipped_lines == 0
    assert report.checks == clean.checks
    assert report.goal.text[-1] == "\ufffd"


def test_a_line_over_the_limit_is_skipped(saved, monkeypatch):
    path, clean = saved
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 10_000)
    first, rest = path.read_bytes().split(b"\n", 1)
    huge = json.dumps({"type": "x", "text": "y" * 2 * jsonl.BLOCK_BYTES}).encode()
    assert reread(path, b"\n".join([first, huge, rest])) == replace(clean, skipped_lines=1)


def test_every_block_size_gives_the_same_bytes(tmp_path):
    path = tmp_path / "rows"
    path.write_bytes(b"one\n\ntwo two\nthree")
    for size in range(1, 22):
        blocks = list(jsonl.read_blocks(str(path), size))
        assert b"".join(blocks) == path.read_bytes()
        assert all(block.endswith(b"\n") for block in blocks[:-1])


@pytest.mark.parametrize("content", [b"", b"hello\n", b'{"a": 1}\n', b"\x89PNG\0\0", b'{"type": "user"}\n'])
def test_a_file_that_is_no_transcript_is_named_and_stops_nothing(saved, tmp_path, content):
    other = tmp_path / "other.jsonl"
    other.write_bytes(content)
    with pytest.raises(stillgreen.InputError, match=r"other\.jsonl .*not a.* transcript"):
        stillgreen.audit(other)
    result = stillgreen.audit(other, saved[0])
    assert result.sessions == [saved[1]]
    assert len(result.problems) == 1
    assert stillgreen.audit(tmp_path).problems == []


@pytest.mark.parametrize(
    ("host", "variable", "inside"),
    [
        ("claude-code", None, ".claude/projects/app"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/app"),
        ("codex", None, ".codex/sessions/2026/03/01"),
        ("codex", "CODEX_HOME", "archived_sessions"),
        ("pi", None, ".pi/agent/sessions/app"),
        ("pi", "PI_CODING_AGENT_DIR", "sessions/app"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ""),
    ],
)
def test_each_hosts_usual_or_chosen_folder_is_searched(home, monkeypatch, host, variable, inside):
    base = home / "moved" if variable else home
    if variable:
        monkeypatch.setenv(variable, str(base))
    WRITERS[host](base / inside / "s.jsonl").prompt("Hi").save()
    assert [report.host for report in stillgreen.audit().sessions] == [host]


def test_a_file_name_that_is_not_unicode_is_read(saved, tmp_path, run):
    try:
        saved[0].rename(tmp_path / os.fsdecode(b"caf\xe9.jsonl"))
    except OSError:
        pytest.skip("this file system takes only Unicode names")
    assert run("audit", tmp_path, "--json").json["totals"]["sessions"] == 1


def leaves(value, path=()):
    """Yield the keys that lead to each part of some JSON."""
    yield path
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, (*path, key))


def spoil_a_field(rows, data):
    *parents, key = data.draw(st.sampled_from(list(leaves(rows))[1:]))
    target = rows
    for parent in parents:
        target = target[parent]
    target[key] = data.draw(st.sampled_from([None, "", "\0", -1, 10**30, 1.5, True, [], {}, [None], "\ud800"]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_field_of_any_shape_is_no_fault_of_ours(saved, tmp_path, data):
    rows = [json.loads(line) for line in saved[0].read_bytes().splitlines()]
    spoil_a_field(rows, data)
    path = tmp_path / "odd.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    assert stillgreen.audit(path, cache=False).problems == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_field_of_any_shape_in_a_database_is_no_fault_of_ours(tmp_path, data):
    path = OpenCode(tmp_path / "s.db").prompt("Fix it.").fails().edit("a.py").passes().say("All tests pass.").save()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        rows = [json.loads(row) for (row,) in database.execute("SELECT data FROM session_message ORDER BY seq")]
        spoil_a_field(rows, data)
        spoilt = [(json.dumps(row), place) for place, row in enumerate(rows)]
        database.executemany("UPDATE session_message SET data = ? WHERE seq = ?", spoilt)
    assert stillgreen.audit(path, cache=False).problems == []
