"""Reads a project's shell script, such as `./scripts/gate`, if it is a plain list of commands."""

import os
import shlex

from stillgreen.shell.definitions import Definition, TaskCommand
from stillgreen.taskfiles.calls import Invocation, NotUnderstood
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

_SHELLS = ("bash", "sh")
_SHEBANG = lazy_pattern(r"#! ?(?:\S*/env +(?:-S +)?|\S*/)(?:ba|da|z)?sh\b(?P<options>.*)")
_OWN_FOLDER = lazy_pattern(r"""\$\(dirname (?:-- )?"?\$(?:0|\{0\}|\{BASH_SOURCE(?:\[0\])?\}|BASH_SOURCE)"?\)""")
_ALL_ARGUMENTS = lazy_pattern(r'"\$@"|"\$\{@\}"|\$[@*]')
_ONE_ARGUMENT = lazy_pattern(r"\$\{?[1-9#]")
_PLAIN_PATH = lazy_pattern(r"[\w./@+-]+")


def define(call: Invocation) -> Definition:
    """Return the script that is called by its path, or given to a shell."""
    is_given_to_shell = call.program in _SHELLS
    words = call.words[1:] if is_given_to_shell else call.words
    if not words:
        raise NotUnderstood
    path = resolve(call.directory, words[0])
    text = call.read(path)
    options = [] if is_given_to_shell else shebang_options(text)
    return [[TaskCommand(script_as_called(text, path, words[1:]), call.directory, shell_options=options)]]


def shebang_options(text: str) -> list[str]:
    """Return the options on the first line of a script, which must name a shell."""
    shebang = _SHEBANG.match(text)
    if shebang is None:
        raise NotUnderstood
    return shebang["options"].split()


def script_as_called(text: str, path: str, arguments: list[str]) -> str:
    """Return a script with its own folder and its arguments filled in."""
    if arguments and _ONE_ARGUMENT.search(text):
        raise NotUnderstood
    folder = os.path.dirname(path)
    if _PLAIN_PATH.fullmatch(folder):
        text = _OWN_FOLDER.sub(folder, text)
    return _ALL_ARGUMENTS.sub(lambda _: shlex.join(arguments), text)
