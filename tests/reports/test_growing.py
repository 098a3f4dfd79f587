"""A transcript that has grown is read from where it was left, and gives what a reading of the whole gives."""

import json
import pickle
import shutil

import pytest

import stillgreen
from stillgreen.hosts import json_lines
from stillgreen.reports import growing
from stillgreen.sources import checkpoints


@pytest.fixture
def offsets(monkeypatch):
    """Take every session to be growing, and list the byte at which each reading begins."""
    monkeypatch.setattr(growing, "GROWING_DAYS", 10**6)
    begun = []
    read_rows = json_lines.read_rows

    def noting(*arguments, start=0):
        begun.append(start)
        return read_rows(*arguments, start=start)

    monkeypatch.setattr(json_lines, "read_rows", noting)
    return begun


def grow(source, target, steps):
    """Write a transcript a part at a time, and hold each cached audit equal to an audit without the cache."""
    lines = source.read_bytes().splitlines(keepends=True)
    step = max(1, len(lines) // steps)
    target.write_bytes(b"")
    for start in range(0, len(lines), step):
        with target.open("ab") as file:
            file.writelines(lines[start : start + step])
        assert stillgreen.audit(target) == stillgreen.audit(target, cache=False), f"{source.name} at line {start}"


def row(kind, content, number):
    message = {"id": f"msg_{number}", "role": kind, "content": content}
    time = f"2026-01-01T00:00:{number:02}Z"
    fields = {"type": kind, "sessionId": "s", "cwd": "/app", "uuid": f"u{number}", "timestamp": time}
    return json.dumps(fields | {"message": message}) + "\n"


def call(command, number):
    return row("assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": command}}], number)


@pytest.fixture
def transcript(tmp_path, offsets):
    path = tmp_path / "s.jsonl"
    path.write_text(row("user", "Mend add().", 1) + call("pytest -q", 2))
    stillgreen.audit(path)
    offsets.clear()
    return path


RESULT = row("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "3 passed in 0.1s"}], 3)


def test_only_the_new_end_is_read_and_an_open_call_gets_its_result(transcript, offsets):
    size = transcript.stat().st_size
    with transcript.open("a") as file:
        file.write(RESULT)
    (session,) = stillgreen.audit(transcript).sessions
    assert offsets == [size]
    assert [(run.command, run.verdict) for run in session.check_runs] == [("pytest -q", "passed")]


def test_a_file_that_was_rewritten_is_read_whole(transcript, offsets):
    transcript.write_text(transcript.read_text().replace("pytest -q", "pytest -x") + RESULT)
    (session,) = stillgreen.audit(transcript).sessions
    assert offsets == [0]
    assert session.check_runs[0].command == "pytest -x"


def test_half_a_line_is_read_again_when_it_is_whole(transcript):
    for part in (RESULT[:40], RESULT[40:]):
        with transcript.open("a") as file:
            file.write(part)
        assert stillgreen.audit(transcript) == stillgreen.audit(transcript, cache=False)


def test_no_checkpoint_holds_a_secret(tmp_path, home, offsets):
    secret = "".join(["hunter", "2" * 12])
    path = tmp_path / "s.jsonl"
    path.write_text(row("user", "Mend add().", 1) + call(f"DB_PASSWORD={secret} pytest -q", 2))
    stillgreen.audit(path)
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    assert stored
    assert not any(secret.encode() in content for content in stored)


def test_a_checkpoint_makes_nothing_but_records():
    with pytest.raises(pickle.UnpicklingError):
        checkpoints.unpack(pickle.dumps(shutil.rmtree))


@pytest.mark.corpus
@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_real_sessions_give_the_same_however_they_grow(corpus, host, tmp_path, offsets):
    for number, source in enumerate(sorted((corpus / host).glob("*.jsonl"))):
        folder = tmp_path / str(number)
        folder.mkdir()
        if source.with_suffix("").is_dir():
            shutil.copytree(source.with_suffix(""), folder / source.stem)
        grow(source, folder / source.name, steps=3)
    assert sum(map(bool, offsets)) > 10


def test_what_an_audit_leaves_out_is_told_on_stderr(transcript, run):
    with transcript.open("a") as file:
        file.write("{broken\n")
    transcript.with_name("notes.jsonl").write_text('{"note": 1}\n')
    told = run("audit", transcript.parent, "--json").stderr
    assert "notes.jsonl, which the audit leaves out" in told
    assert "1 line could not be read" in told
