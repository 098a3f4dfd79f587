"""Reads a project's own files to learn what a task runs. Runs nothing.

Each module reads one kind of file, and has one function `define(call)`. It returns the commands in the form of
`shell.definitions`, or raises `NotUnderstood`, and the task is then judged by its name and its output.

A definition may leave a value or a whole command unknown. But it never lists a command that might not have been run
when the task succeeds, since that success is taken to prove each one.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stillgreen.shell.definitions import Definition

#: For each program, the module that reads its tasks. Only that of a program which is called gets imported.
_READERS = {
    **dict.fromkeys(("make", "gmake"), "makefile"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"), "package_json"),
    **dict.fromkeys(("bash", "sh"), "scripts"),
    "just": "justfile",
    "mise": "mise",
}


def definition_of(
    words: list[str], directory: str, variables: dict[str, str], *, started_ns: int = 0
) -> "Definition | None":
    """Return what the call of a task or a script runs, or None if that cannot be told.

    A file that has changed since `started_ns` may not be what the call saw, and is not believed.
    """
    name = words[0].rpartition("/")[2]
    reader = _READERS.get(name, "scripts" if "/" in words[0] else "")
    if not reader:
        return None
    from stillgreen.taskfiles.calls import Invocation, NotUnderstood

    call = Invocation(name, words, directory, variables, started_ns)
    try:
        definition: Definition = import_module(f"{__name__}.{reader}").define(call)
    except NotUnderstood:
        return None
    return definition
