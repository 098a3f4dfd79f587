"""Small transcripts, in `data/cases`, that each hold one thing that is easy to misread."""

import json

import pytest
from support.following import Follower, token_totals
from support.sessions import DATA, FAILED, Codex, standing, statuses

import stillgreen
from stillgreen.hosts.codex.tools import command_text

CASES = DATA / "cases"


def audited(name):
    (report,) = stillgreen.audit(CASES / name, cache=False).sessions
    return report


def followed(host, name, tmp_path):
    """Return the token totals that live tracking finds, with a sync after every row."""
    follower = Follower(host, tmp_path / "live.jsonl")
    lines = (CASES / name).read_bytes().splitlines(keepends=True)
    return token_totals([event for line in lines for event in follower.append(line)])


def test_an_advisors_tokens_are_counted(tmp_path):
    tokens = audited("advisor-tokens").tokens
    assert (tokens.input, tokens.output) == (90_002, 4_100)
    assert followed("claude-code", "advisor-tokens/session.jsonl", tmp_path) == [90_002, 0, 0, 4_100]


def test_an_advisors_tokens_count_once_in_a_reply_of_several_rows(tmp_path):
    prompt, reply = (CASES / "advisor-tokens/session.jsonl").read_text().splitlines()
    early = json.loads(reply)
    del early["message"]["usage"]["iterations"]
    (tmp_path / "s.jsonl").write_text("\n".join([prompt, json.dumps(early), reply, reply, ""]))
    assert audited(tmp_path / "s.jsonl").tokens.input == 90_002


def test_a_forks_copy_is_left_out_however_slowly_it_was_written(tmp_path):
    assert stillgreen.audit(CASES / "codex-fork-slow-copy", cache=False).totals.tokens.input == 3_500
    assert followed("codex", "codex-fork-slow-copy/fork.jsonl", tmp_path) == [500, 0, 0, 50]


def test_a_forks_own_turn_counts_even_if_its_id_has_no_date(tmp_path):
    text = (CASES / "codex-fork-slow-copy/fork.jsonl").read_text()
    (tmp_path / "s.jsonl").write_text(text.replace("019de332-0f50-7000-8000-000000000001", "2"))
    assert audited(tmp_path / "s.jsonl").tokens.input == 500


def test_applypatch_is_a_patch():
    report = audited("codex-applypatch")
    assert report.changed_files == ["cart.py"]
    assert statuses(report) == ["stale"]


def test_applypatch_is_a_patch_as_an_argument_and_as_a_tool(tmp_path):
    codex = Codex(tmp_path / "s.jsonl")
    patch = "*** Begin Patch\n*** Update File: {}\n@@\n-a\n+b\n*** End Patch"
    codex.finish(codex.call("shell", command=["applypatch", patch.format("a.py")]), "Success.")
    codex.result(codex.call("applypatch", patch.format("b.py")), "Success.")
    assert sorted(codex.audit().changed_files) == ["a.py", "b.py"]


def test_a_check_is_seen_behind_powershells_options():
    report = audited("codex-powershell-noprofile")
    assert standing(report) == [("pytest -q", "failed", "current")]
    assert statuses(report) == ["contradicted"]


@pytest.mark.parametrize(
    "shell",
    [
        ["pwsh", "-NoLogo", "-NoProfile", "-c"],
        [r"C:\Program Files\PowerShell\7\pwsh.exe", "-NoProfile", "-command"],
        ["PowerShell.EXE", "-ExecutionPolicy", "Bypass", "-Command"],
    ],
)
def test_powershell_is_unwrapped_in_any_spelling(shell):
    assert command_text([*shell, "pytest -q"]) == "pytest -q"
    assert command_text([*shell, "pytest", "-q"]) == "pytest -q"


def test_another_programs_option_c_is_no_script(tmp_path):
    codex = Codex(tmp_path / "s.jsonl")
    codex.finish(codex.call("shell", command=["pytest", "-q", "-c", "other.ini"]), FAILED, 1)
    assert [run.command for run in codex.audit().check_runs] == ["pytest -q -c other.ini"]


@pytest.mark.parametrize("name", ["git-bash-paths/edit.jsonl", "git-bash-paths/check.jsonl", "windows-path-case"])
def test_an_edit_counts_however_windows_spells_the_folder(name):
    report = audited(name)
    assert report.changed_files == ["cart.py"]
    assert statuses(report) == ["stale"]


def test_a_failure_in_git_bashs_spelling_of_the_folder_is_cleared_by_a_pass():
    report = audited("git-bash-paths/blocker.jsonl")
    assert report.blockers == []
    assert statuses(report) == ["supported"]


@pytest.mark.parametrize("name", ["venv", "gradlew"])
def test_a_runner_is_known_by_a_path_with_backslashes(name):
    assert statuses(audited(f"powershell-backslashes/{name}.jsonl")) == ["contradicted"]


def test_a_folder_is_known_by_a_path_with_backslashes():
    assert audited("powershell-backslashes/cd.jsonl").checks[0].directory == "api"
