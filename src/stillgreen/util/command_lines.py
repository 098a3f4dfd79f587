"""Command lines as this system's shells read them. Windows has three: cmd, PowerShell and Git Bash."""

import os
import re
import shlex
import shutil
import sys

from stillgreen.errors import InputError

_PLAIN = r"[\w.:/\\~-]*"
#: One shell or another expands these even inside double quotes.
_NEVER_SAFE = r'["$`%“”„]'
_SPECIAL_TO_CMD = r'[\s"&|<>^(),;=]|^$'
_BATCH_FILES = (".cmd", ".bat")
_CMD = ["cmd", "/d", "/s", "/c"]


def split_line(line: str) -> list[str]:
    """Split a command that the user wrote into its words. On Windows a backslash is no escape. Raises ValueError."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)


def path_for_any_shell(path: str) -> str:
    """Write a path of Windows as one word that means the same in all three shells. Raises InputError.

    It never begins with a quote, since PowerShell would take it for a value and not for a program.
    """
    if unsafe := re.search(_NEVER_SAFE, path):
        raise InputError(f"A hook cannot name {path} on Windows, because of the {unsafe[0]} in it. Use another folder.")
    return "/".join(name if re.fullmatch(_PLAIN, name) else f'"{name}"' for name in re.split(r"[/\\]", path))


def program_for_any_shell(path: str) -> str:
    """Do as `path_for_any_shell` does, with no quotes if DOS names can spare them. Some hosts mangle a program's."""
    folder, name = os.path.split(path)
    if sys.platform == "win32" and not re.fullmatch(_PLAIN, folder):
        from stillgreen.util.windows_system import short_path

        path = os.path.join(short_path(folder), name)  # a launcher goes by its own name
    return path_for_any_shell(path)


def through_cmd(line: str) -> list[str]:
    """Return the arguments by which cmd runs a line. Give them to `startable`."""
    return [*_CMD, line]


def git_bash() -> str:
    """Return the bash of Git for Windows, or "". The `bash` on the PATH may be that of WSL, which is another system."""
    folder = os.path.dirname(shutil.which("git") or "")
    places = (os.path.normpath(os.path.join(folder, above, "bin", "bash.exe")) for above in ("..", "../.."))
    return next((place for place in places if folder and os.path.isfile(place)), "")


def startable(arguments: list[str], folder: str = ".") -> list[str] | str:
    """Return what `subprocess` must be given to start a program in `folder` as a shell would.

    Windows finds no `npm.cmd` by the name `npm`, and cmd does not read the quoting that other programs do.
    """
    if sys.platform != "win32":
        return arguments
    if arguments[:-1] == _CMD:
        return _line_for_cmd(arguments[-1])
    words = [_find_program(arguments[0], folder), *arguments[1:]]
    if words[0].lower().endswith(_BATCH_FILES):
        return _line_for_cmd(" ".join(map(_quoted_for_cmd, words)))
    return words


def _line_for_cmd(line: str) -> str:
    program = os.environ.get("COMSPEC", "cmd.exe")
    return f'{_quoted_for_cmd(program)} {" ".join(_CMD[1:])} "{line}"'


def _quoted_for_cmd(word: str) -> str:
    if not re.search(_SPECIAL_TO_CMD, word):
        return word
    doubled = re.sub(r'\\+(?="|$)|"', lambda match: match[0] * 2, word)
    return f'"{doubled}"'


def _find_program(name: str, folder: str) -> str:
    """Return a program's file, or its name if there is none. npm puts a script for bash beside each `.cmd`."""
    endings = [""] if name.lower().endswith((".exe", *_BATCH_FILES)) else [".exe", *_BATCH_FILES]
    places = [folder] if os.path.dirname(name) else [*os.get_exec_path(), folder]
    files = (os.path.abspath(os.path.join(place, name + ending)) for place in places for ending in endings)
    return next(filter(os.path.isfile, files), name)
