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
    **dict.fromkeys("cjs cts dart hpp mts scala zig".split(), _C_COMMENTS),
    **dict.fromkeys("ex exs sh toml yaml yml".split(), r"#.*"),
    **dict.fromkeys("erl hrl".split(), r"%.*"),
    "php": rf"#.*|{_C_COMMENTS}",
    "rb": r"#.*|=begin(?s:.*?)=end",
    "sql": rf"--.*|{_C_COMMENTS}",
    "py": r"#.*|\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''",
}
#: What a formatter may add or take away.
_FORMATTERS_MARKS = b" \t\r\n,;()\"'\\"


def grade(name: str, before: str, after: str, *, is_whole: bool = True, formatted: bool = False) -> tuple[Aspect, ...]:
    """Return what a change bears on, which is nothing for one to comments alone.

    `name` is the file's path from the project's root. Unless `is_whole`, the texts are some of its lines. `formatted`
    says that a formatter made the change, as far as anyone saw.
    """
    if before == after:
        return ()
    if formatted and not is_data(name) and not _is_too_long(before) and not _is_too_long(after):
        from stillgreen.content.formatters import may_be_formatters_work

        if may_be_formatters_work(name.rpartition("/")[2], _as_lines(before), _as_lines(after)):
            return ()
    if is_plainly_material(name, before, after) or _is_too_long(before) or _is_too_long(after):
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


def _letters(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _FORMATTERS_MARKS)


def _is_prose(name: str) -> bool:
    return name.endswith((".md", ".mdx", ".rst")) or (name.endswith(".txt") and "CMakeLists" not in name)


def _is_too_long(text: str) -> bool:
    if len(text) > MAX_GRADED_CHARS:
        return True
    return len(text) > MAX_LINE_CHARS and max(map(len, text.split("\n"))) > MAX_LINE_CHARS


def _as_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
