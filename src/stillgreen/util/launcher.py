"""Command lines that start one of our modules in a Python of its own.

These lines are written into hosts' settings, and a host may trust a hash of them. Their text must never change.
"""

import os
import sys

from stillgreen.util.locations import chosen_home

#: What a set-up that is committed runs for each event. It is looked for on the PATH.
SHARED_HOOK_PROGRAM = "stillgreen-hook"


def launch_command(module: str, *arguments: str, keywords: str = "", site: bool = True) -> list[str]:
    """Return the command that calls `main` of `stillgreen.<module>`.

    `main` is given `arguments`, then the data folder if STILLGREEN_HOME chooses one, then `keywords`, which is
    Python source. Without `site`, Python starts faster and has no installed packages.

    The command runs a line of code and not a script: for a missing script Python exits 2, which hosts read as "deny".
    """
    given = [string_literal(value) for value in (*arguments, chosen_home()) if value]
    if keywords:
        given.append(keywords)
    statements = (
        "import sys",
        f"sys.path.append({string_literal(_packages_folder())})",
        f"from stillgreen.{module} import main",
        f"main({','.join(given)})",
    )
    flags = ["-I"] if site else ["-I", "-S"]
    return [sys.executable, *flags, "-c", ";".join(statements)]


def windows_line(module: str, *words: str) -> str:
    """Return a line that runs `stillgreen.<module>` in cmd, PowerShell and Git Bash alike. Raises InputError.

    No line of code can be quoted for all three, so this one names the module. Python exits 1 if that is missing.
    """
    from stillgreen.util.command_lines import path_for_any_shell, program_for_any_shell

    home = ["--home", path_for_any_shell(chosen_home())] if chosen_home() else []
    return " ".join([program_for_any_shell(sys.executable), "-E -P -m", f"stillgreen.{module}", *words, *home])


def string_literal(text: str) -> str:
    """Write `text` as Python source, in double quotes so that a shell's single quotes can hold it."""
    escaped = text.encode("unicode_escape").decode().replace('"', '\\"')
    return f'"{escaped}"'


def _packages_folder() -> str:
    """Return the folder from which `stillgreen` is imported."""
    util_folder = os.path.dirname(os.path.abspath(__file__))
    return os.path.dirname(os.path.dirname(util_folder))
