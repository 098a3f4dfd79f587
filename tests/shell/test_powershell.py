"""PowerShell and cmd are read into the same plan as bash."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.powershell import FOLDER, SCRIPTS, judged, planned

from stillgreen.util.paths import inside, relative

PASSED = "3 passed in 0.10s\n"


def scopes(plan):
    return [spec.scope for step in plan.checks for spec in step.checks]


def verdicts(*arguments):
    return [run.verdict for run in judged(*arguments).runs]


@pytest.mark.parametrize(
    ("script", "in_bash"),
    [
        (r".\.venv\Scripts\python.exe -m pytest -q tests\test_cart.py", "pytest tests/test_cart.py"),
        (r".\gradlew.bat test", "./gradlew test"),
        (r"& 'C:\Program Files\nodejs\NPM.CMD' test -- --run", "npm test -- --run"),
        (r"Set-Location d:\SHOP\api; pytest", "cd api && pytest"),
        (r"Push-Location -Path .\api; pytest; Pop-Location; mypy", "(cd api; pytest); mypy"),
        ("$env:GOOS = 'linux'; go vet ./...", "GOOS=linux go vet ./..."),
        ("$env:GOOS = 'linux'; Remove-Item Env:GOOS; go vet ./...", "go vet ./..."),
        ("$name = 'cart'; pytest -k $Name", "pytest -k cart"),
        ("mvn -q -Dtest=Cart.Test test", "mvn -q -Dtest=Cart.Test test"),
        ("go test `\n  -run 'Cart|Shop' ./...", "go test -run 'Cart|Shop' ./..."),
        ('powershell -NoProfile -Command "cd api; pytest"', "cd api; pytest"),
        ('cmd /c "cd /d api && npm test"', "cd api && npm test"),
        ("bash -lc 'cd api && pytest'", "cd api && pytest"),
        ("# pytest\nWrite-Host 'pytest'; <# ruff check #> mypy", "mypy"),
    ],
)
def test_a_check_is_the_same_as_in_bash(script, in_bash):
    assert scopes(planned(script)) == scopes(planned(in_bash, "bash")) != []
    assert planned(script).tree is not None


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ("Get-ChildItem -Recurse | Select-String cart | Select-Object -First 3", []),
        (r"Get-Content src\a.py -Tail 5; Test-Path b; git status", []),
        (r"'x' | Set-Content -Encoding utf8 src\a.py", [("src/a.py", "edited")]),
        (r"(Get-Content a.py) -replace 'x', 'y' | Out-File -FilePath a.py", [("a.py", "edited")]),
        ("echo x > a.py", [("a.py", "edited")]),
        ("Remove-Item -Force a.py, b.py", [("a.py", "deleted"), ("b.py", "deleted")]),
        ("Remove-Item a.py -WhatIf", []),
        ("Copy-Item a.py -Destination b.py", [("b.py", "edited")]),
        (r"[IO.File]::WriteAllText('D:\shop\a.py', $text)", [("a.py", "edited")]),
        ("Invoke-Expression $text", [("D:/shop", "possible")]),
    ],
)
def test_what_a_script_changes(script, changes):
    assert [(each.path.removeprefix("D:/shop/"), each.how) for each in planned(script).changes] == changes


@pytest.mark.parametrize(
    ("script", "exit_code", "by_success", "by_exit_code"),
    [
        ("mypy", 0, "passed", "passed"),
        ("mypy", 1, "failed", "failed"),
        ("mypy | Select-Object -Last 5", 0, "passed", "passed"),
        ("mypy | Select-Object -First 5", 0, "unknown", "unknown"),
        ("mypy; Write-Host done", 0, "unknown", "passed"),
        ("mypy; git status", 0, "unknown", "unknown"),
        ("mypy; exit $LASTEXITCODE", 0, "passed", "passed"),
        ("mypy; if ($LASTEXITCODE -ne 0) { exit 1 }; git status", 0, "passed", "passed"),
        ("mypy; if ($?) { git status }", 0, "passed", "passed"),
        ("mypy; $LASTEXITCODE = 0", 0, "unknown", "unknown"),
        # Windows PowerShell 5.1 fails a program that prints to its redirected errors.
        ("mypy 2>&1", 1, "unknown", "failed"),
    ],
)
def test_whose_status_the_calls_is(script, exit_code, by_success, by_exit_code):
    assert verdicts(script, "", exit_code, "powershell") == [by_success]
    assert verdicts(script, "", exit_code, "powershell_exit_code") == [by_exit_code]


@pytest.mark.parametrize(("code", "verdict"), [(0, "passed"), (2, "failed")])
def test_a_printed_exit_code_is_the_last_programs(code, verdict):
    script = 'go vet ./...; Write-Host ---; "vet: $LASTEXITCODE"; git status'
    assert verdicts(script, f"---\nvet: {code}\n", 0) == [verdict]


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize("language", ["powershell", "powershell_exit_code"])
def test_a_program_that_is_not_found_did_not_run(language, exit_code):
    output = "mypy: The term 'mypy' is not recognized as a name of a cmdlet, function, script file, or executable.\n"
    (run,) = judged("git status; mypy; exit $LASTEXITCODE", output, exit_code, language).runs
    assert (run.verdict, run.ran) == ("unknown", False)


def test_another_program_that_is_not_found_does_not_say_that_a_check_never_ran():
    output = "rg: The term 'rg' is not recognized as a name of a cmdlet, function, script file, or executable.\n"
    (run,) = judged("rg cart; mypy >$null", output, 1).runs
    assert (run.verdict, run.ran) == ("unknown", True)


def test_a_check_in_wsl_is_another_variant_in_the_same_folder():
    (scope,) = scopes(planned("wsl -d Debian -e sh -c 'cd /mnt/d/shop/api && go test ./...'"))
    assert (scope.directory, scope.partial) == ("D:/shop/api", False)
    assert "in wsl" in scope.variant


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("wsl -e sh -c 'cp -r /mnt/d/shop ~/shop && cd ~/shop && sed -i s/a/b/ a.py'", []),
        ("wsl -e sh -c 'cd ~ && sed -i s/a/b/ /mnt/d/shop/a.py'", ["a.py"]),
        ("cd /tmp && sed -i s/a/b/ /d/shop/a.py", ["a.py"]),
        ("rm -f shop.exe testdata/old.exe", ["testdata/old.exe"]),
        ("fieldalignment ./...", []),
        ("fieldalignment -fix ./...", ["."]),
    ],
)
def test_what_git_bash_changes_in_the_project(command, changed):
    paths = [change.path for change in planned(command, "bash").changes]
    assert [relative(path, FOLDER) for path in paths if inside(path, FOLDER)] == changed


def test_a_script_that_windows_powershell_turns_down_did_not_run():
    output = "At line:1 char:8\n+ cd api && mypy\n    + CategoryInfo          : ParserError: (:) [], Parent\n"
    (run,) = judged("cd api && mypy", output, 1).runs
    assert (run.verdict, run.ran) == ("unknown", False)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("pwsh -c 'mypy; exit $LASTEXITCODE'", "passed"),
        (r'pwsh -c "mypy; exit \$LASTEXITCODE"', "passed"),
        ('pwsh -c "mypy; exit $LASTEXITCODE"', "unknown"),  # bash leaves a bare `exit`
        ('cmd //c "mypy"', "passed"),
    ],
)
def test_windows_shells_are_followed_from_git_bash(command, verdict):
    assert verdicts(command, "", 0, "bash") == [verdict]


def test_git_bash_keeps_cmd_from_running_anything_after_a_single_slash():
    assert verdicts('cmd /c "mypy"', "", 0, "bash") == []


@pytest.mark.parametrize("script", [r".\scripts\test.ps1", r"pwsh -NoProfile -File scripts\test.ps1"])
def test_a_script_is_a_check_by_its_name(script):
    assert [scope.kind for scope in scopes(planned(script))] == ["test"]


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_construct_is_understood(script):
    assert planned(script).tree is not None


@pytest.mark.parametrize(
    "script",
    ["pytest #" + "x" * 200_000, "(" * 50 + "pytest" + ")" * 50, "pytest;" * 501, "a|" * 3001 + "pytest"],
    ids=["long", "deep", "many commands", "many pipes"],
)
def test_a_script_past_a_limit_may_have_changed_anything(script):
    outcome = judged(script, PASSED)
    assert [change.by for change in outcome.effects] == ["a command too large to read"]


PIECES = [*" \n;&|<>(){}[]$`\"'\\#@=-,.?", *"pytest if else try finally exit $LASTEXITCODE 2>&1 cd sc :: é".split()]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["powershell", "powershell_exit_code", "cmd"]))
def test_any_text_gets_an_answer_and_no_pass_without_evidence(pieces, language):
    for script in ("".join(pieces), "pytest " + " ".join(pieces)):
        assert set(verdicts(script, "", None, language)) <= {"unknown"}


def test_the_grammar_is_loaded_only_for_powershell():
    code = "import sys, stillgreen; stillgreen.judge('cd a && pytest | tail'); print('tree_sitter_pwsh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "False"
