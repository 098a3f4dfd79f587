"""Reads PowerShell and cmd into the same `tree` as bash, so that one walker and one judge serve all three.

A command becomes the bash command that has its effect: `Select-Object -Last 5` is `tail -n 5`, and `$env:CI = 1` is
`export CI=1`. Where bash has no such command, the tree says less than is true, and never more.

`launchers` finds the script in `pwsh -Command` and `cmd /c`. It is all that a session with neither shell loads.
"""
