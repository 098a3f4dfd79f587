"""Turns a line of cmd into `tree` nodes.

Agents give cmd one line, of programs joined by `&&`, `||`, `&` and `|`, which bind as they do in bash. A line with
anything more, such as brackets, `if` or `for`, is not understood.
"""

import re

from stillgreen.shell.precedence import Token, join
from stillgreen.shell.syntax import Parsed, refuse_costly
from stillgreen.shell.tree import Simple
from stillgreen.shell.windows.words import NOWHERE, UNKNOWN, as_path, program_word

_TOKEN = re.compile(
    r"(?P<operator>&&|\|\||[&|\n])|(?P<merge>[12]?>&[12])|(?P<redirect>[12]?>>?|<)"
    r"""|(?P<word>(?:"[^"]*+"?|[^\s"&|<>])++)"""
)
_QUOTED = re.compile(r'"[^"]*"')
_BEYOND_US = re.compile(r"(?i)[()^\n]|(?:^|[&|])\s*@?(?:if|for|goto|start|exit)\b")
_VARIABLE = re.compile(r"%(\w+)%")
_SWITCH = re.compile(r"/[A-Za-z](?::\S*)?")
#: cmd's own commands, each with the program that has its effect.
_BUILTINS = {
    "cd": "cd", "chdir": "cd", "pushd": "pushd", "popd": "popd", "type": "cat", "del": "rm", "erase": "rm", "rd": "rm",
    "rmdir": "rm", "copy": "cp", "move": "mv", "dir": "ls", "md": "ls", "mkdir": "ls", "chcp": "ls", "where": "ls",
}  # fmt: skip


def parse_cmd(line: str) -> Parsed:
    """Parse a line. Raise `TooComplex` if it is past a limit."""
    refuse_costly(line)
    command = Simple([])
    tokens: list[Token] = [command]
    redirect = ""
    for token in _TOKEN.finditer(line):
        if token["operator"]:
            command = Simple([])
            tokens += [token[0] if token[0] in ("&&", "||", "|") else ";", command]
        elif token["merge"]:
            command.redirects += [("2>&", "1")] if token[0] == "2>&1" else []
        elif token["redirect"]:
            redirect = token[0]
        elif redirect:
            file = _word(token[0])
            command.redirects.append((redirect, NOWHERE if file.lower() == "nul" else file))
            redirect = ""
        else:
            command.words.append(_word(token[0]))
    for each in tokens:
        if isinstance(each, Simple):
            _translate(each)
    # After `&`, which status cmd exits with depends on the kind of each command.
    if ";" in tokens and not _is_program(command):
        tokens += [";", Simple(["test"])]
    return Parsed(join(tokens), understood=_BEYOND_US.search(_QUOTED.sub("", line.strip())) is None)


def _word(typed: str) -> str:
    return as_path(_VARIABLE.sub(_expansion, typed.replace('"', "")))


def _expansion(variable: re.Match[str]) -> str:
    """Return a variable as bash names it. cmd fills them in before the line runs, so its own `set` does not count."""
    return {"TEMP": "$TMPDIR", "TMP": "$TMPDIR", "USERPROFILE": "$HOME"}.get(variable[1].upper(), UNKNOWN)


def _is_program(command: Simple) -> bool:
    return bool(command.words) and command.words[0] not in ("echo", "export", *_BUILTINS.values())


def _translate(command: Simple) -> None:
    """Give a command the words of the bash command that has its effect."""
    words = command.words[1:] if command.words and command.words[0].lower() == "call" else command.words
    if not words:
        return
    name = program_word(words[0].removeprefix("@"))
    if name == "set":
        variable, _, value = " ".join(words[1:]).partition("=")
        command.words = ["export"]
        command.assignments = [(variable.upper(), value)]
        command.exports = [variable.upper()]
    elif name in _BUILTINS:
        command.words = [_BUILTINS[name], *(word for word in words[1:] if not _SWITCH.fullmatch(word))]
    elif name.endswith(("activate", "activate.bat")):
        command.words = ["source", name]
    else:
        command.words = [name, *words[1:]]
