"""Reads one command of PowerShell: its name, its arguments and its redirections."""

import re

from msgspec import Struct

from stillgreen.shell.tree import Redirect, Simple
from stillgreen.shell.windows.cmdlets import reader
from stillgreen.shell.windows.grammar import Syntax
from stillgreen.shell.windows.launchers import POWERSHELLS
from stillgreen.shell.windows.words import NOWHERE, as_path, program_word, values_of

_REDIRECTION = re.compile(r"(?P<stream>[1-6*]?)(?:>&(?P<merged>[12])|>>?\s*(?P<file>.*))", re.DOTALL)
#: npm installs each program with a script of this ending, which hands on the program's exit status.
_SHIMS = re.compile(r"(?:^|/)(?:npm|npx|pnpm|yarn|\.bin/[\w-]+)\.ps1$")


class Elements(Struct):
    """What follows a command's name."""

    #: Each argument as it was typed.
    typed: list[str] = []
    redirects: list[Redirect] = []

    @property
    def arguments(self) -> list[list[str]]:
        """Return the values of each argument."""
        return [values_of(argument) for argument in self.typed]


def read_elements(nodes: list[Syntax], source: bytes) -> Elements:
    """Read a command's arguments and redirections. The grammar may give one argument as several nodes."""
    pieces: list[bytes] = []
    read_up_to = -1
    for node in nodes:
        text = source[node.start_byte : node.end_byte]
        if node.type in ("command_argument_sep", "comment") and text != b":":
            continue
        goes_on_a_list = bool(pieces) and (pieces[-1].endswith(b",") or text.startswith(b","))
        touches = node.start_byte == read_up_to and node.type != "redirection" and not text[:1].isspace()
        if goes_on_a_list or touches:
            pieces[-1] += text.strip()
        else:
            pieces.append(text.strip())
        read_up_to = node.end_byte

    elements = Elements()
    for piece in pieces:
        typed = piece.decode(errors="replace")
        if redirection := _REDIRECTION.fullmatch(typed):
            elements.redirects += _redirects(redirection)
        elif typed:
            elements.typed.append(typed)
    return elements


def _redirects(redirection: re.Match[str]) -> list[Redirect]:
    """Return a redirection as bash writes it. Of PowerShell's six streams, a program prints only to the first two."""
    stream = redirection["stream"]
    if redirection["merged"]:
        return [("2>&", "1")] if stream in ("2", "*") else []
    file = as_path(",".join(values_of(redirection["file"])))
    if file.lower() in ("", "nul"):
        file = NOWHERE
    operator = {"": ">", "1": ">", "*": "&>"}.get(stream, "2>")
    return [] if file == NOWHERE and stream in ("3", "4", "5", "6") else [(operator, file)]


def program_call(word: str, elements: Elements) -> Simple:
    """Return the call of a native program or a script."""
    program = program_word(word)
    if _SHIMS.search(program):
        program = program.removesuffix(".ps1")
    if program.endswith("/activate.ps1"):
        return Simple(["source", program])
    name = program.rpartition("/")[2].removesuffix(".exe")
    if name == "where":
        return reader()
    words = [",".join(values) for values in elements.arguments]
    if name in POWERSHELLS:  # it may be given its script as a block
        scripts = [typed[1:-1] if typed.startswith("{") else "" for typed in elements.typed]
        return Simple([program, *(script or word for script, word in zip(scripts, words, strict=True))])
    return Simple([program, *(words if name == "cmd" else map(as_path, words))])
