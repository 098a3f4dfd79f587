"""Says whether a formatter that was seen to run could alone have made a change.

This is too loose a test for a change by hand. It guards against one that came unseen just before the formatter ran.
"""

import re

from stillgreen.content.lexing import cut, lexers_for
from stillgreen.content.python import is_same_but_for_imports

#: What a formatter may add or take away: blanks, punctuation, and the bar before a union's first member.
_MARKS = re.compile(r"""(?<=[:=(<,])\s*\|(?!\|)|[\s,;(){}"'\\]""")
_QUOTING = re.compile(r"""["'\\]""")
_HEXADECIMAL = re.compile(r"(?i)(?:\b0x|\\[xu]|#)[0-9a-f]+\b")
_WORD = re.compile(r"\w+")
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:import|from|(?:pub )?use|using|(?:pub )?mod|#include)\b"
    r"(?:[^\n{(]*(?:\{[^}]*\}|\([^)]*\)))?.*"  # with its list, which may take several lines
)


def may_be_formatters_work(file: str, before: str, after: str) -> bool:
    """Say whether two texts have the same words and strings, and the same structure where blanks give it."""
    if file.lower().endswith((".yaml", ".yml")):  # its parser is exact, so there is no need for trust
        return False
    old = _in_one_case(before)
    new = _in_one_case(after)
    if not _has_same_words(old, new):
        return False
    if file.lower().endswith((".py", ".pyi")):
        return is_same_but_for_imports(before, after)
    old_strings = _strings_in(file, before)
    new_strings = _strings_in(file, after)
    return old_strings is None or new_strings is None or old_strings == new_strings


def _in_one_case(text: str) -> str:
    return _HEXADECIMAL.sub(lambda found: found[0].lower(), text)


def _has_same_words(before: str, after: str) -> bool:
    """Say whether two texts differ only in the marks that formatters move, and in the order of their imports."""
    if _MARKS.sub("", before) == _MARKS.sub("", after):
        return True
    if set(_WORD.findall(before)) != set(_WORD.findall(after)):
        return False
    return _MARKS.sub("", _IMPORT.sub("", before)) == _MARKS.sub("", _IMPORT.sub("", after))


def _strings_in(file: str, text: str) -> set[str] | None:
    """Return a file's strings without their quotes, or None if it cannot be lexed."""
    lexers = lexers_for(file)
    pieces = cut(text, lexers[0]) if lexers else None
    if pieces is None:
        return None
    strings = {_QUOTING.sub("", piece.text) for piece in pieces if piece.kind == "string"}
    return {string for string in strings if string.strip()}  # a formatter may add a blank one to JSX
