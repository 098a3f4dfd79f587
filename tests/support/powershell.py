"""Judges commands as they are given to Windows' shells."""

from stillgreen import shell
from stillgreen.core.settings import Patterns

FOLDER = "D:/shop"
#: Scripts that between them use each construct that is read.
SCRIPTS = [
    r"Set-Location D:\shop\api; .\.venv\Scripts\python.exe -m pytest -q 2>&1 | Select-Object -Last 5",
    r"$env:CI = '1'; & 'C:\Program Files\nodejs\npm.cmd' test -- --run; if ($LASTEXITCODE -ne 0) { exit 1 }",
    r"Push-Location src; try { go test ./... *> $env:TEMP\log } catch { throw } finally { Pop-Location }",
    "foreach ($name in 'a', 'b') { cargo test -p $name; Write-Host \"$name $LASTEXITCODE\" }",
    "@'\nprint(1)\n'@ | Set-Content -Path a.py; [IO.File]::WriteAllText('b.py', \"$(Get-Content a.py)\")",
    "$out = pytest; $code = $LASTEXITCODE; $out | Where-Object { $_ -match 'FAIL' }; exit $code",
    "if (-not $?) { ruff check . } elseif (Test-Path x) { mypy } else { exit }",
    "function Check($x) { dotnet test $x }; 1..2 | ForEach-Object { Check $_ }",
    'cmd /c "cd /d api && npm test >nul 2>&1"; powershell -NoProfile -Command { Remove-Item a, b -Force }',
    "Copy-Item a.py b.py; Rename-Item b.py c.py; New-Item -ItemType File d.py | Out-Null; go vet ./... || exit 2",
]


def planned(script, language="powershell"):
    """Return the plan of a script that is run in `FOLDER`."""
    return shell.plan(script, FOLDER, Patterns(), shell=language)


def judged(script, output="", exit_code=0, language="powershell"):
    """Return what one execution of a script did."""
    return shell.judge(planned(script, language), shell.Observation(output, exit_code), Patterns())
