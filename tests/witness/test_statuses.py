"""What the witness makes known of a command, in real shells. Here `pytest t1` exits 1, and prints nothing."""

import random

import pytest
from support.commands import random_command

from stillgreen.core.settings import Patterns
from stillgreen.shell.replay.execution import replay
from stillgreen.shell.replay.matching import is_record_of
from stillgreen.shell.replay.record import Mismatch, read_record


def verdicts(runs):
    return [(run.command, run.verdict) for run in runs]


@pytest.mark.parametrize(
    "command",
    [
        "pytest t{} | wc -l",
        "pytest t{} 2>&1 | tail -5",
        "pytest t{}|cat|cat",
        "pytest t{} >/dev/null; echo done",
        "pytest t{} || true",
        "CI=1 pytest t{} || true",
        "pytest t{} | grep -E '(error|failed)'",
        "{{ pytest t{}; echo ok; }} | cat | grep ok",
        "grep -c a /dev/null; pytest t{} 2>&1 | grep -v 'a b'",
        "! pytest t{}",
        "if pytest t{}; then echo yes; fi",
        "pytest t{} || (echo failed); echo done",
        "pytest t{}; (true); echo done",
        "cd sub && pytest t{} | tail -1",
        "(cd sub && pytest t{} | tail -1); true",
        "(cd sub; pytest t{}) | tail -1",
        "{{ pytest t{}; echo x; }} 2>&1 | tail -1",
        "if pytest t{} | cat; then echo yes; fi",
        "set -euo pipefail; pytest t{} | cat",
        "echo $(echo a) $(echo b); pytest t{} | cat",
        "sleep 0 & pytest t{} | cat; wait",
        "cat <<EOF >/dev/null\ntext\nEOF\npytest t{} | cat",
        "pytest t{} | while read -r line; do echo $line; done; true",
    ],
)
@pytest.mark.parametrize(("status", "verdict"), [(0, "passed"), (1, "failed")])
def test_a_hidden_status_is_known(shell, command, status, verdict, request):
    if "while" in command and shell.way == "zsh-eval":
        request.applymarker(pytest.mark.xfail(reason="zsh's rows do not tell a while loop's turns", strict=True))
    if "(echo failed)" in command and shell.way == "zsh-eval" and status == 0:
        request.applymarker(
            pytest.mark.xfail(reason="zsh's rows do not show a group that was passed over", strict=True)
        )
    (run,) = shell.judged(command.format(status))
    assert (run.scope.targets, run.verdict) == ((f"t{status}",), verdict)


@pytest.mark.parametrize("ending", ["", " | cat", " >/dev/null || echo failed"])
@pytest.mark.parametrize("around", ["{}", "{} | tail -1", "{}; true"])
def test_each_turn_of_a_loop(shell, ending, around):
    runs = shell.judged(around.format(f"for f in a0 b1 c0; do pytest $f{ending}; done"))
    assert verdicts(runs) == [("pytest a0", "passed"), ("pytest b1", "failed"), ("pytest c0", "passed")]


def test_a_check_that_was_passed_over_has_no_verdict(shell):
    runs = shell.judged("pytest a1 && pytest b0; pytest c0 | cat")
    assert verdicts(runs)[1:] == [("pytest b0", "unknown"), ("pytest c0", "passed")]


def test_the_folder_is_the_true_one(shell):
    (run,) = shell.judged('cd "$(echo sub)" && pytest | cat')
    assert run.scope.directory == str(shell.folder / "sub")


def test_a_variable_that_narrows_the_run_is_seen_wherever_it_was_set(shell):
    (shell.folder / "settings.sh").write_text("export PYTEST_ADDOPTS='-k one'\n")
    whole, narrowed = shell.judged("pytest | cat; . ./settings.sh; pytest | cat")
    assert not whole.scope.partial
    assert narrowed.scope.partial


@pytest.mark.parametrize("command", ["trap 'true' EXIT; pytest t1 | cat", "for i in $(seq 6000); do :; done; pytest"])
def test_where_it_stands_down_nothing_is_believed(shell, command):
    assert shell.judged(command) is None


def test_a_subshell_that_is_not_followed_lends_no_status_to_a_loop(shell):
    runs = shell.judged("( for turn in x y; do pytest a1; ( ( cd sub && pytest b0 ) ); done ) | cat")
    assert runs is None or verdicts(runs) == [("pytest a1", "failed"), ("pytest b0", "passed")] * 2


def test_a_torn_record_never_gives_a_wrong_verdict(shell):
    command = "pytest a0 | cat; pytest b1 | cat; pytest c1 | cat"
    shell.run(command)
    (file,) = shell.records.iterdir()
    data = file.read_bytes()
    for length in range(len(data)):
        try:
            execution = replay(read_record(data[:length]), command, 0, Patterns())
        except Mismatch:
            continue
        for step in execution.plan.checks if execution else []:
            assert execution.statuses.get(step.node) in (None, int(step.shown[-1]))


def test_the_record_of_another_command_is_not_taken(shell):
    shell.run("pytest a0 | cat")
    (file,) = shell.records.iterdir()
    assert not is_record_of(read_record(file.read_bytes()), "pytest a1 | cat")


def test_random_commands_get_no_wrong_verdict(shell):
    """Each check's name says how it ends, and it writes down that it ran. Most that ran must be known."""
    generator = random.Random(15)
    ran_in_all = known_in_all = 0
    for _ in range(80):
        command = random_command(generator)
        runs = shell.judged(command) or []
        ran = shell.ran.read_text().splitlines() if shell.ran.exists() else []
        for run in runs:
            if run.verdict != "unknown":
                name = run.command.split()[-1]
                assert f"{name} {run.scope.directory}" in ran, command
                assert run.verdict == ("passed" if name.endswith("0") else "failed"), command
                known_in_all += 1
        ran_in_all += len(ran)
    assert known_in_all > (0.5 if shell.way == "zsh-eval" else 0.7) * ran_in_all
