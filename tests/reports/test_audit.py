import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from support.sessions import PASSED, RECORDINGS, ClaudeCode, Codex, Pi

import stillgreen
from stillgreen.hosts.discover import identify
from stillgreen.hosts.recordings import sessions_of
from stillgreen.sources import pool


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "archive"
    Pi(folder / "a.jsonl", "aaaa1111", "/home/dev/api", day=1).passes().edit("a.py").say("All tests pass.").save()
    Codex(folder / "b.jsonl", "bbbb2222", "/home/dev/web", day=10).fails().save()
    ClaudeCode(folder / "c.jsonl", "cccc3333", "/home/dev/web/ui", day=20).passes().save()
    return folder


def test_json_has_the_fixed_fields(archive, run):
    result = run("audit", archive, "--json").json
    first = result["sessions"][0]
    assert {"host", "id", "path", "tokens", "blockers", "changed_files", "skipped_lines"} <= first.keys()
    expected = {"kind": "test", "command": "pytest", "verdict": "passed"}
    assert (expected | {"freshness": "stale", "changed": ["a.py"]}).items() <= first["checks"][0].items()
    assert expected.items() <= first["check_runs"][0].items()
    assert {"kind": "test", "text": "All tests pass.", "status": "stale"}.items() <= first["claims"][0].items()
    assert result["totals"] == {
        "sessions": 3,
        "tokens": {"input": 50, "cache_read": 500, "cache_write": 0, "output": 25},
    }


def test_the_table_leads_with_what_needs_attention(archive, run):
    rows = run("audit", archive).stdout.split("\n")
    assert [row.split()[0] for row in rows[1:4]] == ["aaaa1111", "bbbb2222", "cccc3333"]
    assert rows[1].endswith("1 stale claim")
    assert rows[2].endswith("1 blocker")


def test_one_session_is_told_with_its_evidence(archive, run):
    assert "a.py changed after `pytest` passed (E0003)" in run("audit", archive / "a.jsonl").stdout
    assert "FAILED tests/test_a.py::test_x" in run("audit", archive, "--session", "2222").stdout


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--host pi --host codex", "ab"),
        ("--project /home/dev/web", "bc"),
        ("--project /home/dev/we", ""),
        ("--project api", "a"),
        ("--since 2026-03-05", "bc"),
        ("--since 2026-03-05 --until 2026-03-15", "b"),
        ("--until 2026-03-10T12:30Z", "ab"),
    ],
)
def test_filters_keep_only_the_sessions_that_match(archive, run, options, expected):
    result = run("audit", archive, "--json", *options.split()).json
    assert "".join(session["id"][0] for session in result["sessions"]) == expected
    assert result["totals"]["sessions"] == len(expected)


def test_the_project_is_found_from_a_subfolder(tmp_path, run, monkeypatch):
    (tmp_path / "app" / ".git").mkdir(parents=True)
    (tmp_path / "app" / "src").mkdir()
    path = Pi(tmp_path / "s.jsonl", root=str(tmp_path / "app")).prompt("Hi").save()
    monkeypatch.chdir(tmp_path / "app" / "src")
    assert run("audit", path, "--project", ".", "--json").json["totals"]["sessions"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "does not exist"),
        (["--since", "03/01/26"], "not a date"),
        (["--session", "x"], "No session"),
    ],
)
def test_bad_input_exits_2(run, arguments, message):
    assert message in run("audit", *arguments, status=2).stderr


def test_a_machine_with_no_sessions_is_told_where_we_looked(run):
    assert ".codex" in run("audit").stdout


def test_the_cache_is_used_until_a_file_or_a_setting_changes(session, monkeypatch, home):
    path = session.passes().save()
    reads = []
    sessions = sessions_of(identify(str(path))[0].host)
    real = sessions.read
    monkeypatch.setattr(sessions, "read", lambda *given: reads.append(1) or real(*given))
    assert stillgreen.audit(path) == stillgreen.audit(path)
    assert len(reads) == 1
    stillgreen.audit(path, cache=False)
    assert len(reads) == 2
    before = path.stat()
    session.rewrite("3 passed", "4 passed")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stillgreen.audit(path).sessions[0].checks[0].counts.passed == 4
    (home / "stillgreen" / "config.toml").write_text("checks.lint = ['^pytest']")
    assert stillgreen.audit(path).sessions[0].checks[0].kind == "lint"


def test_a_damaged_or_unwritable_cache_is_only_a_miss(archive, home, monkeypatch):
    expected = stillgreen.audit(archive)
    for entry in (home / "stillgreen" / "audit-cache").iterdir():
        assert entry.stat().st_mode & 0o077 == 0
        entry.write_bytes(entry.read_bytes()[:-5])
    assert stillgreen.audit(archive) == expected
    monkeypatch.setenv("STILLGREEN_HOME", str(archive / "a.jsonl"))
    assert stillgreen.audit(archive) == expected


def test_no_cache_stores_nothing(archive, run, home):
    run("audit", archive, "--no-cache")
    assert list(home.iterdir()) == []


def test_many_processes_give_what_one_gives(monkeypatch):
    monkeypatch.setattr(pool, "MIN_PARALLEL_BYTES", 1)
    seen = []
    parallel = stillgreen.audit(RECORDINGS, cache=False, jobs=2, progress=lambda *bytes_read: seen.append(bytes_read))
    assert parallel == stillgreen.audit(RECORDINGS, cache=False)
    assert seen[-1][0] == seen[-1][1] > seen[0][0]


def test_a_fault_on_one_file_does_not_stop_the_rest(archive, monkeypatch):
    monkeypatch.setattr(sessions_of("pi"), "read", lambda *given: 1 / 0)
    result = stillgreen.audit(archive)
    assert len(result.sessions) == 2
    assert "a.jsonl was left out" in result.problems[0]


def test_long_work_draws_a_progress_bar_on_a_terminal_and_erases_it(archive):
    ours, theirs = pty.openpty()
    program = (
        "from stillgreen.cli import main; from stillgreen.cli.render import progress_bar;"
        "progress_bar.QUIET_SECONDS = -1; main()"
    )
    command = [sys.executable, "-c", program, "audit", archive]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    drawn = b""
    with suppress(OSError):  # which is how a terminal says that its other end is closed
        while block := os.read(ours, 10_000):
            drawn += block
    os.close(ours)
    assert b"Reading" in drawn
    assert drawn.endswith(b"\x1b[2K")


def test_a_cached_audit_loads_neither_the_reducer_nor_the_judge(archive):
    program = "import sys, stillgreen.cli.audit, stillgreen; stillgreen.audit(sys.argv[1]); print(*sys.modules)"

    def loaded():
        done = subprocess.run([sys.executable, "-c", program, archive], capture_output=True, text=True, check=True)
        return {"stillgreen.core.reducer", "stillgreen.shell"} & set(done.stdout.split())

    assert len(loaded()) == 2
    assert loaded() == set()


def test_observed_text_reaches_no_output_with_escapes_or_secrets(session, run, tmp_path, home):
    secret = "ghp_" + "a1" * 18
    nasty = f"\x1b]0;owned\x07\x1b[2J[red] {secret}"
    session.prompt(nasty).edit("a\x1b[2J.py").fails(f"pytest -k '{secret}'", f"FAILED a.py::t - {nasty}")
    session.passes(f"TOKEN={secret} pytest b.py", PASSED + nasty).shell(f"./x {secret}").say(
        f"Tests pass, {nasty}"
    ).save()
    shown = run("audit", session.path, "--all").stdout
    assert "\x1b" not in shown
    assert "[red]" in shown
    run("export", session.path)
    stored = [
        file.read_bytes()
        for folder in (home, tmp_path / "trace-output")
        for file in folder.rglob("*")
        if file.is_file()
    ]
    assert len(stored) == 4
    assert not any(secret.encode() in data for data in [*stored, run("audit", session.path, "--json").stdout_bytes])


def test_a_pass_in_another_checkout_is_no_pass_here(session, run):
    report = session.prompt("Go.").passes().edit("a.py").passes("cd ../side && pytest").say("All done.").audit()
    assert report.standings == {"test": "partial"}
    assert report.task_status == "in_progress"
    (claim,) = session.say("All tests pass.").audit().claims
    assert claim.status == "unknown"
    assert claim.why.endswith("side, which is not all of the work")


@pytest.mark.parametrize(
    "command", ["audit --csv", "audit --parquet", "audit --html", "progress --transitions", "ledger --export"]
)
def test_no_output_overwrites_a_transcript(session, run, command):
    before = session.prompt("Go.").passes().save().read_bytes()
    assert "would be overwritten" in run(*command.split(), session.path, session.path, status=2).stderr
    assert session.path.read_bytes() == before
