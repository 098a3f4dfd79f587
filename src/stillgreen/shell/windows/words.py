"""Turns PowerShell's words into those of the tree: unquoted, with bash's variables and with forward slashes."""

import re

from stillgreen.util.windows_paths import has_drive

#: Stands for a value that cannot be told. As in bash, it has a `$` in it.
UNKNOWN = "$(...)"
#: What `$LASTEXITCODE` becomes. It is no variable that the walker knows.
LAST_EXIT_CODE = "${lastexitcode}"
NOWHERE = "/dev/null"

_HERE_STRING = re.compile(r"""@(?P<quote>['"])[ \t]*\r?\n(?P<text>.*?)\r?\n?(?P=quote)@""", re.DOTALL)
_PIECE = re.compile(
    r"""'(?P<single>(?:[^']|'')*+)'|"(?P<double>(?:[^"`]|`.|"")*+)"|(?P<comma>\s*,\s*)|(?P<bare>(?:[^'",`]|`.)++)""",
    re.DOTALL,
)
_EXPANSION = re.compile(
    r"`(?P<escaped>.)|\$\(\$(?P<wrapped>[\w:]+)\)|\$\{(?P<braced>[\w:]+)\}|\$(?P<plain>\w+(?::\w+)?|\?)", re.DOTALL
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_SCOPES = ("global:", "script:", "local:")
#: PowerShell's variables for which bash has a name of its own, or whose value is plain.
_COUNTERPARTS = {
    "TEMP": "$TMPDIR", "TMP": "$TMPDIR", "USERPROFILE": "$HOME", "home": "$HOME", "pwd": "$PWD", "null": "",
    "LOCALAPPDATA": "$HOME/AppData/Local", "APPDATA": "$HOME/AppData/Roaming", "?": UNKNOWN,
}  # fmt: skip

_CURRENT_FOLDER = re.compile(r"(?i)\((?:Get-Location|pwd)\)(?:\.Path)?|\$pwd\.Path")
_RESOLVED = re.compile(r"(?i)\(Resolve-Path ([^\s()]+)\)(?:\.Path)?")
_JOINED = re.compile(r"(?i)\(Join-Path ([^\s()]+) ([^\s()]+)\)")
_COMPUTED = re.compile(r"[({\[]|@\{|\$[\w:]+[.\[(]")
_SPLAT = re.compile(r"@\w+")


def variable_name(typed: str) -> str:
    """Return the name by which the walker knows a variable that is typed without its `$`.

    Case does not count in PowerShell. So the environment's variables are in capitals, and the script's own are not.
    """
    name = typed.lower()
    if name.startswith("env:"):
        return name.removeprefix("env:").upper()
    return name.partition(":")[2] if name.startswith(_SCOPES) else name


def values_of(typed: str) -> list[str]:
    """Return what one argument stands for. It has several values if it is a list, as `a, 'b'` is."""
    if here_string := _HERE_STRING.fullmatch(typed):
        text = here_string["text"]
        return [text if here_string["quote"] == "'" else _expanded(text)]
    if _CURRENT_FOLDER.fullmatch(typed):
        return ["$PWD"]
    if path := _RESOLVED.fullmatch(typed) or _JOINED.fullmatch(typed):
        return ["/".join(",".join(values_of(part)) for part in path.groups())]
    if _COMPUTED.match(typed) or _SPLAT.fullmatch(typed) or typed.startswith("@("):
        return [UNKNOWN]
    values = [""]
    for piece in _PIECE.finditer(typed):
        if piece["comma"]:
            values.append("")
        elif piece["single"] is not None:
            values[-1] += piece["single"].replace("''", "'")
        else:
            values[-1] += _expanded(piece["bare"] or piece["double"].replace('""', '"'))
    return values


def _expanded(text: str) -> str:
    return _EXPANSION.sub(_expansion, text)


def _expansion(match: re.Match[str]) -> str:
    if escaped := match["escaped"]:
        return _ESCAPES.get(escaped, escaped)
    name = variable_name(match["wrapped"] or match["braced"] or match["plain"])
    return _COUNTERPARTS.get(name, f"${{{name}}}")


def as_path(word: str) -> str:
    """Return a word with forward slashes, unless it reads as a sentence or a pattern and not as a path."""
    if "\\" not in word or "\n" in word:
        return word
    is_surely_path = has_drive(word) or word.startswith((".\\", "..\\", "$"))
    if is_surely_path or not any(mark in word for mark in " |^(+"):
        return word.replace("\\", "/")
    return word


def program_word(word: str) -> str:
    """Return the word that starts a program as the tables spell it. On Windows, a name's case does not count."""
    folder, slash, name = word.replace("\\", "/").rpartition("/")
    return f"{folder}{slash}{name if '$' in name else name.lower()}"
