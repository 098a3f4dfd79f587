"""What a call of a .NET method does to the files."""

import re

from stillgreen.shell.tree import Simple
from stillgreen.shell.windows.words import UNKNOWN, as_path

#: No static method of these types changes a file.
_HARMLESS_TYPES = frozenset(
    """
    array bitconverter char console convert datetime datetimeoffset double encoding enum environment guid int math path
    regex stopwatch string timespan uri utf8encoding parser
    """.split()
)
_READING_METHOD = re.compile(r"read|get|exists|enumerate|openread|parse|new$|createdirectory")
#: On an object, whose type cannot be told, only these are taken to write.
_WRITING_METHOD = re.compile(
    r"save|delete|moveto|copyto|write|append(?:all|text)|extract|download|create|invoke|start$"
)
#: For each of the static methods of `File` that has a rule, the program with its effect.
_FILE_METHODS = {"write": "tee", "append": "tee", "delete": "rm"}


def method_effect(owner: str, method: str, first_argument: list[str]) -> Simple | None:
    """Return a command with the effect of a method, or None if it changes nothing.

    `owner` is the type of a static method, such as `[IO.File]`, and "" for any other.
    """
    type_name = owner.strip("[]").rpartition(".")[2].lower()
    name = method.lower()
    if not owner:
        return Simple([f".{method}()"]) if _WRITING_METHOD.match(name) else None
    opens_a_file = name == "new" and type_name in ("streamwriter", "filestream")
    if type_name in _HARMLESS_TYPES or (_READING_METHOD.match(name) and not opens_a_file):
        return None
    for start, program in _FILE_METHODS.items():
        if type_name == "file" and name.startswith(start):
            return Simple([program, *map(as_path, first_argument or [UNKNOWN])])
    return Simple([f"{owner}::{method}()"])
