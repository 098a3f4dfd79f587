"""A command does the same with the witness as without it, in real shells."""

import random
import stat
import subprocess

import pytest
from support.commands import random_command

from stillgreen.witness.folders import records_folder
from stillgreen.witness.scripts import write_bash_env

OBSERVERS = [
    'echo "status $?"',
    'echo "last $_"',
    'echo "stages ${PIPESTATUS[*]-} ${pipestatus[*]-}"',
    "sleep 0.01 & wait $!",
    "(exit 3) & wait $!",
    "sh -c 'exit 4' & sleep 0.01 | cat; wait $!",
    "trap 'echo \"leaving with $?\"' EXIT",
    "trap",
    'echo "$-"',
    "umask",
    "env | grep -ci stillgreen",
    "echo $(echo a) $(echo b)",
    "for i in $(echo a) $(echo b); do echo $i | cat; done",
    "no_such_program",
    "sh -c 'kill -TERM $$' 2>/dev/null",
    "echo x | read -r word",
    "f() { pytest t1 | cat; return 2; }; f",
]


def seen(done):
    return done.returncode, done.stdout, done.stderr


def assert_same(shell, command, **options):
    plain = seen(shell.run(command, witnessed=False, **options))
    assert seen(shell.run(command, **options)) == plain, command
    return plain


@pytest.mark.parametrize("options", ["", "set -eu; ", "set -a -o pipefail; "])
def test_random_commands(shell, options):
    generator = random.Random(options)
    for _ in range(40):
        assert_same(shell, "true; " + options + random_command(generator, OBSERVERS))


@pytest.mark.parametrize(
    "command",
    [
        'echo "$_"',
        "true; false | cat; echo ${PIPESTATUS[*]-} ${pipestatus[*]-}",
        "set -x; true; echo done",
        "set -v\necho a | cat",
        "trap 'echo failed' ERR; false; true | false",
        "trap 'echo next' DEBUG; true; true",
        "trap 'echo child' CHLD; /bin/true | cat; sleep 0.01",
        "set -o",
        "(set -o)",
        "(trap)",
        "IFS=:; set -C; false | true; echo $?",
        "printf() { echo mine; }; false | cat; echo $?",
        "[[ abc =~ b ]]; true | cat; echo ${BASH_REMATCH[0]-}${MATCH-}",
        "RANDOM=1; true | cat; echo $RANDOM",
        "cd sub && sh -c 'echo $SHLVL $(( $PPID == '$$' ))'",
        "false || sh -c 'echo $SHLVL'",
        "echo $LINENO | cat\necho $LINENO",
        "bash -c 'echo ${BASH_ENV-none}; trap'",
        "case x in x) for i in $(echo a) $(echo b); do echo $i | cat; done ;; esac",
        "[[ -n x ]] || true; for i in $(echo a) $(echo b); do echo $i; done",
        ". ./functions.sh; ls || true; A=1 ls || true; true | ls; echo end",
        "set -eu; for turn in x y; do ( trap ); done",
        'rm -r "$RECORDS"; true | cat; echo $?; mkdir -m 700 "$RECORDS"',
    ],
)
def test_commands_that_look_at_the_shell(shell, command):
    (shell.folder / "functions.sh").write_text("ls() { echo $(echo a) $(echo b); }\n")
    assert_same(shell, command)


def test_stage_statuses_before_any_command(shell, request):
    if shell.way == "bash":
        request.applymarker(pytest.mark.xfail(reason="to read any BASH_ENV sets them", strict=True))
    assert_same(shell, 'echo "${PIPESTATUS[*]-} ${pipestatus[*]-}"')


def test_the_users_own_bash_env_is_kept(shell):
    (shell.folder / "own.sh").write_text("greeting=hello\n")
    command = 'echo "${greeting-}"; bash -c \'echo "$greeting $BASH_ENV"\''
    _, output, _ = assert_same(shell, command, users_bash_env="$HOME/project/own.sh")
    assert "hello $HOME/project/own.sh" in output
    assert len(list(shell.records.iterdir())) == 1


@pytest.mark.parametrize("own", ["", "greeting=hello\n", ": one two\n"])
def test_the_last_argument_is_what_the_users_own_bash_env_left(shell, own):
    (shell.folder / "own.sh").write_text(own)
    assert_same(shell, 'true | cat; echo "$_"', users_bash_env="$HOME/project/own.sh")


def test_a_trap_from_the_users_own_bash_env_is_kept(shell, request):
    if shell.way == "bash-eval":
        request.applymarker(pytest.mark.xfail(reason="a sourced file cannot see a DEBUG trap", strict=True))
    (shell.folder / "own.sh").write_text("trap '[[ $BASH_COMMAND != cat ]] || echo next' DEBUG\n")
    assert_same(shell, "true | cat", users_bash_env="$HOME/project/own.sh")


def test_it_starts_no_process(shell):
    """A shell counts the page faults of the children that it has waited for, and any child has some."""
    command = 'true; read -r line </proc/$$/stat; set -- $(echo "$line"); echo "${11}"'
    assert shell.run(command).stdout == "0\n"
    assert shell.run("/bin/true; " + command).stdout != "0\n"


def test_its_record_is_for_the_owner_alone(shell):
    shell.run("true | cat")
    (file,) = shell.records.iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_it_writes_into_no_folder_but_its_own(shell, tmp_path):
    script = write_bash_env("")
    shell.records.rmdir()
    (tmp_path / "elsewhere").mkdir()
    shell.records.symlink_to(tmp_path / "elsewhere")
    subprocess.run(["bash", "-c", "true | cat"], env=shell.env | {"BASH_ENV": script}, check=True)
    assert list((tmp_path / "elsewhere").iterdir()) == []
    assert records_folder() is None
