"""Random commands are run by real bash, with runners that log what became of them."""

import itertools
import subprocess
import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from stillgreen import judge

# `pytest N STATUS` prints a true summary and logs its number. `mute` does neither, and is no check.
PRELUDE = """
pytest() { echo "$1" >>log; [ "$2" = 0 ] && echo "3 passed in 0.$1s" || echo "1 failed in 0.$1s"; return "$2"; }
mute() { return "$1"; }
"""
LEAVES = st.sampled_from(
    ["pytest # 0", "pytest # 1", "pytest # 0 >/dev/null", "pytest # 1 >/dev/null 2>&1", "mute 0", "mute 1", "true",
     "echo mark#", 'echo "status# $?"', "exit 0", "exit 1", "set -e", "set -o pipefail"]
)  # fmt: skip
FORMS = ["{} && {}", "{} || {}", "{}; {}", "{}\n{}", "( {} ); {}", "{{ {}; }} && {}", "{} | tail -1; {}",
         "{} 2>&1 | cat && {}", "if {}; then {}; fi", "! {{ {}; }} && {}", "( {} ) | grep -v zzz || {}"]  # fmt: skip
COMMANDS = st.recursive(
    LEAVES,
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@settings(max_examples=500)
@given(COMMANDS)
def test_a_verdict_is_never_wrong(template):
    """Each check gets the verdict that bash gave it, or none."""
    numbers = itertools.count(1)
    command = "".join(str(next(numbers)) if letter == "#" else letter for letter in template)
    with tempfile.TemporaryDirectory() as folder:
        script = f"{PRELUDE}: >log\n( {command}\n); code=$?; cat log >&2; exit $code"
        done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)
    ran = done.stderr.split()
    checks = judge(command, done.stdout, done.returncode).checks
    assert len(checks) == template.count("pytest")
    for check in checks:
        _, number, status = check.command.split()
        allowed = {"unknown"}
        if number in ran:
            allowed.add("passed" if status == "0" else "failed")
        assert check.verdict in allowed, (command, done.stdout, done.returncode)


@given(
    st.text(alphabet=" \n\t;&|<>(){}$`\"'\\#!=-*pytescd/12", max_size=40),
    st.text(max_size=40),
    st.sampled_from([0, 1, None]),
)
def test_any_text_gets_an_answer(command, output, exit_code):
    """No text breaks the judge, every verdict has a reason, and a host's notice that it gave up leaves no verdict."""
    for text in (command, f"pytest {command}", f"sed -i {command}", f"git {command}", f"npm {command}"):
        checks = judge(text, output, exit_code).checks
        assert all(check.why for check in checks)

        aborted = judge(text, "Command aborted", None).checks
        assert [check.command for check in aborted] == [check.command for check in checks]
        assert all(check.verdict == "unknown" for check in aborted)
