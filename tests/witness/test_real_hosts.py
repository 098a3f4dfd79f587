"""The witness in the real Claude Code, Codex and Pi, each with a scripted model."""

import json
import os
import re
import shutil

import pytest
from support.needs import need
from support.real_hosts import Shell

from stillgreen.witness.folders import records_folder

WAYS = ["claude-code", "claude-code zsh", "codex", "codex login sandbox", "pi"]
FIX = "sed -i 's/a - b/a + b/' calc.py"
#: What differs between any two runs of a host: ids, times, and the port of the scripted model.
ACCIDENTS = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|127\.0\.0\.1:\d+"
    r'|(?:chunk_id|wall_time_seconds|Wall time|create_time|_unix_ms)[\\": ]+[0-9a-f.e-]+'
)


def without_accidents(request):
    """Return a request as lines that two runs of a host agree on. Codex orders some keys at random."""
    return ACCIDENTS.sub("", json.dumps(json.loads(request), sort_keys=True, indent=1)).splitlines()


@pytest.fixture(params=WAYS)
def host(request, start, home):
    """A real host that is set up, once for each way in which it runs commands."""
    name, *options = request.param.split()
    host = start(name)
    host.name = name
    if "zsh" in options:
        need(shutil.which("zsh"), "run .ci/install-servers to get zsh")
        host.env["CLAUDE_CODE_SHELL"] = shutil.which("zsh")
    if "login" in options:  # as Codex comes: a shell of its own restores the user's profile, and starts the command's
        config = home / ".codex" / "config.toml"
        text = config.read_text().replace("allow_login_shell = false", "")
        config.write_text(text.replace("danger-full-access", "workspace-write"))
        (home / ".bash_profile").write_text(f"export PATH={host.env['PATH']}\n")
    return host


def test_hidden_statuses_get_their_true_verdicts(host, project, run):
    (project / "test_other.py").write_text("def test_other():\n    pass\n")
    seen = []

    def look():
        checks = run("status", "--json").json["checks"]
        seen.append({check["command"]: (check["verdict"], check["basis"]) for check in checks})

    loop = Shell("for f in test_calc.py test_other.py; do pytest $f | wc -l; done")
    host.run("Go.", loop, look, Shell(f"{FIX}; pytest >/dev/null; echo done"), "Done.")
    look()
    assert seen[0] == {"pytest test_calc.py": ("failed", "witness"), "pytest test_other.py": ("passed", "witness")}
    assert seen[1]["pytest"] == ("passed", "witness")
    run("status", "--require", "test")
    assert os.listdir(records_folder()) == []


def test_the_model_gets_the_same_requests(host, home, project, configure, run):
    (home / "own.sh").write_text("greeting=hello\n")
    host.env |= {"BASH_ENV": str(home / "own.sh"), "SHLVL": "1"}
    steps = [
        Shell("pytest -q | wc -l; echo $? $_ ${PIPESTATUS[*]}"),
        Shell('echo "$greeting $BASH_ENV $-"; bash -c \'echo "$greeting"\'; env | grep -c _stillgreen'),
        Shell("(cd / && false | true); sleep 0 & wait $!; exit 3"),
        "Done.",
    ]
    configure("witness = true\n")
    with_it = host.run("Go.", *steps)
    assert run("status", "--json").json["checks"][0]["basis"] == "witness"

    run("uninstall")
    configure("witness = false\n")
    run("init", "--host", host.name)
    run("reset", "--yes")
    without = host.run("Go.", *steps)
    assert run("status", "--json").json["checks"][0]["verdict"] == "unknown"
    for one, other in zip(with_it, without, strict=True):
        assert without_accidents(one) == without_accidents(other)
    assert "own.sh" in with_it[-1]


def test_a_resumed_session_and_a_subagent_have_it_too(start, run):
    host = start("claude-code")
    host.run("Go.", "Not yet.")
    subagent = ("Agent", {"description": "test", "prompt": "Run the tests.", "run_in_background": False})
    host.run("Go on.", subagent, Shell("pytest -q | wc -l"), "I ran them.", "Done.", resume=True)
    (check,) = run("status", "--json").json["checks"]
    assert (check["verdict"], check["basis"]) == ("failed", "witness")
