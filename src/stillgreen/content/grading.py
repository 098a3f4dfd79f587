"""Grades one change: a quick look that settles most, and a careful reading for the rest."""

import re
from functools import cache

from stillgreen.core.checks.path_kinds import is_data
from stillgreen.core.checks.scope import KINDS
from stillgreen.core.edits import MATERIAL, Aspect

#: A longer text, or one with a longer line, is not graded.
MAX_GRADED_CHARS = 400_000
MAX_LINE_CHARS = 5_000

# For the commonest languages, roughly what may be a comment. A wrong guess only costs time, or calls a change material.
_C_COMMENTS = r"/(?:/.*|\*[^*]*(?:\*(?!/)[^*]*)*\*/)"
_ROUGH_COMMENTS = {
    **dict.fromkeys("c cc cpp cs css go h java js jsx json kt mjs rs scss swift ts tsx".split(), _C_COMMENTS),
    **dict.fromkeys("sh toml yaml yml".split(), r"#.*"),
    "py": r"#.*|\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''",
}
#: What a formatter may add or take away.
_FORMATTERS_MARKS = b" \t\r\n,;()\"'\\"
_IMPORT = (
    r"(?m)^[ \t]*(?:(?:import|from|(?:pub )?use|using|(?:pub )?mod|#include)\b"
    r"(?:[^\n{(]*(?:\{[^}]*\}|\([^)]*\)))?.*)"  # with its list, which may take several lines
)


def grade(name: str, before: str, after: str, *, is_whole: bool = True, formatted: bool = False) -> tuple[Aspect, ...]:
    """Return what a change bears on, which is nothing for one to comments alone.

    `name` is the file's path from the project's root. Unless `is_whole`, the texts are some of its lines. `formatted`
    says that a formatter made the change, as far as anyone saw.
    """
    if before == after:
        return ()
    if formatted and _may_be_formatters_work(name, before, after):
        return ()
    if is_plainly_material(name, before, after) or _has_long_line(before) or _has_long_line(after):
        return MATERIAL
    from stillgreen.content.lexing import lexers_for

    file = name.rpartition("/")[2]
    lexers = lexers_for(file)
    if not lexers:
        return MATERIAL
    aspects: set[Aspect] = set()
    for lexer in lexers:  # where several languages share an ending, it must be cosmetic in each
        aspects.update(_compare(file, _as_lines(before), _as_lines(after), lexer, is_whole=is_whole))
    return tuple(aspect for aspect in MATERIAL if aspect in aspects)


def is_plainly_material(name: str, before: str, after: str) -> bool:
    """Say whether a change is material at a glance. This loads nothing, and takes microseconds for each kilobyte."""
    if is_data(name) or _is_prose(name):
        return True
    if max(len(before), len(after)) > MAX_GRADED_CHARS or "\0" in before or "\0" in after:
        return True
    if ("\r" in before) != ("\r" in after):  # a shell or a Makefile minds how lines end
        return True
    comments = _ROUGH_COMMENTS.get(name.rpartition(".")[2])
    if comments is None:
        return False
    old = _letters(_compiled(comments).sub("", before))
    new = _letters(_compiled(comments).sub("", after))
    return len(old) != len(new) or sum(old) != sum(new)  # in any order, since imports may have been sorted


def _compare(file: str, before: str, after: str, lexer: str, *, is_whole: bool) -> set[Aspect]:
    from stillgreen.content.directives import changed_directives
    from stillgreen.content.reading import read

    if before.startswith("#!") != after.startswith("#!"):
        return set(MATERIAL)
    old = read(before, file, lexer, is_whole=is_whole)
    new = old and read(after, file, lexer, is_whole=is_whole)
    if old is None or new is None or old.code != new.code:
        return set(MATERIAL)
    aspects = changed_directives(old.directives, new.directives)
    if old.layout != new.layout or aspects.issuperset(KINDS):
        aspects.add("layout")
    return aspects


def _may_be_formatters_work(name: str, before: str, after: str) -> bool:
    """Say whether a formatter alone could have made a change.

    This is too loose a test for a change by hand. It guards against one that came unseen just before a formatter ran.
    """
    if is_data(name) or name.endswith((".yaml", ".yml")) or not _has_same_words(before, after):
        return False
    if name.endswith((".py", ".pyi")):
        from stillgreen.content.python import is_same_but_for_imports

        return is_same_but_for_imports(before, after)
    return _strings_in(name, before) == _strings_in(name, after)


def _strings_in(name: str, text: str) -> set[str]:
    """Return a file's strings, without their quotes. A formatter may add a blank one, as in JSX."""
    from stillgreen.content.lexing import lex, lexers_for

    lexers = [] if _has_long_line(text) else lexers_for(name.rpartition("/")[2])
    pieces = lex(_as_lines(text), lexers[0]) if lexers else None
    strings = (piece.text for piece in pieces or () if piece.kind == "string")
    return {_compiled(r"""["'\\]""").sub("", string).strip() for string in strings} - {""}


def _has_same_words(before: str, after: str) -> bool:
    """Say whether two texts differ only in the marks that formatters move, and in the order of their imports."""
    old = _letters(before, also=b"{}")
    new = _letters(after, also=b"{}")
    if old == new:
        return True
    words = _compiled(r"\w+")
    if set(words.findall(before)) != set(words.findall(after)):
        return False
    imports = _compiled(_IMPORT)
    return _letters(imports.sub("", before), also=b"{}") == _letters(imports.sub("", after), also=b"{}")


def _letters(text: str, also: bytes = b"") -> bytes:
    return text.encode(errors="replace").translate(None, _FORMATTERS_MARKS + also)


def _is_prose(name: str) -> bool:
    return name.endswith((".md", ".mdx", ".rst")) or (name.endswith(".txt") and "CMakeLists" not in name)


def _has_long_line(text: str) -> bool:
    return len(text) > MAX_LINE_CHARS and max(map(len, text.split("\n"))) > MAX_LINE_CHARS


def _as_lines(text: str) -> str:
    return text.replace("\r\n", "\n").removesuffix("\n") + "\n"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
