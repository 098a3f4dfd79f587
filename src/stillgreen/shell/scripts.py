"""Finds the script that a shell is given, and parses it in that shell's language."""

from itertools import pairwise

from stillgreen.core.events import Shell
from stillgreen.shell.steps import Step
from stillgreen.shell.syntax import Parsed, parse
from stillgreen.shell.windows.launchers import windows_script
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.windows_paths import is_windows

_SHELLS = frozenset("bash sh zsh dash".split())
_SCRIPT_FLAG = lazy_pattern(r"-[a-z]*c[a-z]*")


def parse_in(language: Shell, script: str) -> Parsed:
    """Parse a script. Raise `TooComplex` if it is past a limit. A grammar is loaded only when it is needed."""
    if language == "bash":
        return parse(script)
    if language == "cmd":
        from stillgreen.shell.windows.cmd import parse_cmd

        return parse_cmd(script)
    from stillgreen.shell.windows.powershell import parse_powershell

    return parse_powershell(script, reports_exit_code=language == "powershell_exit_code")


def script_of(step: Step, caller: Shell) -> tuple[Shell, str] | None:
    """Return the language and text of the script that a step gives to a shell or `eval`, if it can be seen."""
    if step.name == "eval" or step.name in _SHELLS:
        script = _bash_script(step)
        return ("bash", script) if script else None
    return windows_script(step.name, step.words[1:], in_git_bash=caller == "bash" and is_windows(step.directory))


def bash_may_fill_in(script: str, typed: str) -> bool:
    """Say whether bash, given the command `typed`, may have replaced a variable of `script` before handing it on.

    In `pwsh -c "pytest; exit $LASTEXITCODE"` it does, so that PowerShell runs a bare `exit` and succeeds.
    """
    is_escaped = typed.count("$") == typed.count("\\$") > 0
    return "$" in script and not is_escaped and f"'{script}'" not in typed


def _bash_script(step: Step) -> str | None:
    arguments = step.words[1:]
    if step.name == "eval":
        return None if any("$" in word for word in step.words) else " ".join(arguments)
    for flag, script in pairwise(arguments):
        if _SCRIPT_FLAG.fullmatch(flag):
            return script
    runs_its_input = all(word.startswith("-") and word != "-n" for word in arguments)
    return step.node.heredoc if runs_its_input else None
