"""Random scripts are run by real PowerShell, with runners that log what became of them."""

import itertools
import os
import random
import subprocess

import pytest
from support.powershell import judged

# `pytest N STATUS` logs its number, and prints a true summary. `mute` does neither, and is no check.
PROGRAMS = {
    "pytest": 'echo "$1" >>log; [ "$2" = 0 ] && echo "3 passed in 0.$1s" || echo "1 failed in 0.$1s"; exit "$2"',
    "mute": 'exit "$1"',
}
CALLS = ["pytest # 0", "pytest # 1", "pytest # 0 >$null", "pytest # 1 *>$null", "mute 0", "mute 1"]
PIPES = ["", "", "", " | Out-Null", " | Select-Object -Last 1", " | Select-Object -First 1", " | Select-String zzz"]
OTHERS = [
    "Write-Host mark#", '"status# $LASTEXITCODE"', "exit 0", "exit 1", "exit $LASTEXITCODE", "$code = $LASTEXITCODE",
    "exit $code", "$out = pytest # 0", "$out = pytest # 1", "$out = (pytest # 1)", "Get-Date | Out-Null", "missing",
    "$global:LASTEXITCODE = 0", "Get-Item missing -ErrorAction SilentlyContinue", "$ErrorActionPreference = 'Stop'",
    "throw 'no'", "$x = 1", "$PSNativeCommandUseErrorActionPreference = $true",
]  # fmt: skip
FORMS = [
    "{a}; {b}", "{a}; {b}", "{a}\n{b}", "{p} && {q}", "{p} || {q}", "{p} && {q}; {a}", "{a}; if ($?) {{ {b} }}",
    "{a}; if (-not $?) {{ {b} }}", "{a}; if ($LASTEXITCODE -ne 0) {{ {b} }}", "& {{ {a} }}", "& {{ {a} }} | Out-Null",
    "{a}; if ($LASTEXITCODE -eq 0) {{ {b} }} else {{ {p} }}", "{a}; if ($code) {{ {b} }}",
    "try {{ {a} }} catch {{ {b} }}", "try {{ {a} }} finally {{ {b} }}", "foreach ($x in 1, 2) {{ {a} }}",
]  # fmt: skip
#: What a host that reports `$LASTEXITCODE` puts after the script.
ENDINGS = {
    "powershell": "",
    "powershell_exit_code": "\n; exit $(if ($null -ne $LASTEXITCODE) { $LASTEXITCODE } elseif ($?) { 0 } else { 1 })",
}
SCRIPTS = int(os.environ.get("STILLGREEN_POWERSHELL_SCRIPTS", "40"))


def random_script(generator):
    def build(depth):
        first, second = (generator.choice(CALLS) + generator.choice(PIPES) for _ in range(2))
        if depth == 0:
            return generator.choice([first, generator.choice(OTHERS)])
        inner = {name: build(generator.randrange(depth)) for name in "ab"}
        return generator.choice(FORMS).format(p=first, q=second, **inner)

    numbers = itertools.count(1)
    return "".join(str(next(numbers)) if letter == "#" else letter for letter in build(generator.randint(1, 3)))


@pytest.mark.parametrize("language", ENDINGS)
def test_a_verdict_is_never_wrong(pwsh, language, tmp_path):
    """Each check gets the verdict that PowerShell gave it, or none. At least a third of those that ran get one."""
    for name, text in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.defpath}", "NO_COLOR": "1"}
    wrong = []
    is_decided = []
    for seed in range(SCRIPTS):
        script = random_script(random.Random(f"{language} {seed}"))
        (tmp_path / "log").write_text("")
        command = [pwsh, "-NoProfile", "-NonInteractive", "-Command", script + ENDINGS[language]]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=variables)
        ran = (tmp_path / "log").read_text().split()
        runs = judged(script, done.stdout, done.returncode, language).runs
        assert len(runs) == script.count("pytest"), script
        for run in runs:
            _, number, status = run.command.split()
            allowed = {"unknown"}
            if number in ran:
                allowed.add("passed" if status == "0" else "failed")
                is_decided.append(run.verdict != "unknown")
            if run.verdict not in allowed or (number in ran and not run.ran):
                wrong.append((script, done.stdout, done.returncode, run.command, run.why))
    assert wrong == [], "\n".join(map(repr, wrong))
    assert sum(is_decided) > len(is_decided) / 3
