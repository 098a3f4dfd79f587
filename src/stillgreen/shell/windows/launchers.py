"""Finds the script that a call of PowerShell or cmd is given."""

from stillgreen.core.events import Shell

POWERSHELLS = ("powershell", "pwsh")

#: PowerShell's options that take a value and change nothing that we follow.
_VALUED_OPTIONS = ("-executionpolicy", "-ep", "-ex", "-windowstyle", "-outputformat", "-inputformat", "-version")
_SWITCHES = ("-noprofile", "-nop", "-nologo", "-nol", "-noninteractive", "-noni", "-sta", "-mta")


def windows_script(name: str, arguments: list[str], *, in_git_bash: bool) -> tuple[Shell, str] | None:
    """Return the shell that a program is and the script that it runs, or None if it is no such call."""
    if name in POWERSHELLS:
        script = _powershell_script(name, arguments)
        return ("powershell", script) if script else None
    if name == "cmd":
        # Git Bash takes `/c` for a drive and rewrites it, after which cmd runs nothing and exits 0.
        flag = "//c" if in_git_bash else "/c"
        for index, word in enumerate(arguments):
            if word.lower() == flag:
                return "cmd", _command_line(arguments[index + 1 :])
    return None


def script_file(arguments: list[str]) -> list[str]:
    """Return the file that PowerShell is told to run, with that file's arguments, or nothing."""
    rest = _after_options(arguments)
    if rest and _is_short_for(rest[0], "-file"):
        return rest[1:]
    return rest if rest and rest[0].lower().endswith(".ps1") else []


def _powershell_script(name: str, arguments: list[str]) -> str:
    rest = _after_options(arguments)
    if not rest:
        return ""
    if _is_short_for(rest[0], "-command"):
        return "" if rest[1:] == ["-"] else " ".join(rest[1:])
    # With no option, Windows PowerShell takes its words for a command, where PowerShell 7 takes them for a file.
    return " ".join(rest) if name == "powershell" and not rest[0].startswith("-") else ""


def _after_options(arguments: list[str]) -> list[str]:
    at = 0
    while at < len(arguments) and arguments[at].lower() in _VALUED_OPTIONS + _SWITCHES:
        at += 2 if arguments[at].lower() in _VALUED_OPTIONS else 1
    return arguments[at:]


def _is_short_for(word: str, option: str) -> bool:
    return len(word) > 1 and option.startswith(word.lower())


def _command_line(words: list[str]) -> str:
    """Join words as a shell does for cmd, which takes the quotes off a script that is one word."""
    if len(words) == 1:
        return words[0]
    return " ".join(f'"{word}"' if " " in word else word for word in words)
