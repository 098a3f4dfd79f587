"""Reads a text into the three things that a change may alter: its code, its directives and its layout."""

import re
from functools import lru_cache

from msgspec import Struct

from stillgreen.content.directives import Comment, Directive, directives_in
from stillgreen.content.distrust import verbatim_parts, with_sure_comments
from stillgreen.content.formatting import without_formatting
from stillgreen.content.languages import WITH_JSX, language_named
from stillgreen.content.lexing import Piece, lex
from stillgreen.content.tokens import significant_tokens
from stillgreen.util.toml import load_toml

_JSX_TAG = re.compile(r"</[\w.]*>|\s/>")
# A fragment with one of these may begin or end inside a string.
_LONG_STRING_MARK = re.compile(r"`|\"\"\"|'''|<<[-~<]?['\"]?[A-Z]|\"#|r#|\]\]|\$\$")
# A fragment with one of these in its code begins inside a comment, or in text for people.
_NO_CODE = re.compile(r"\*/|-->|^[ \t]*[A-Z][a-z]+(?: [a-z]+){2}|\b[a-z]+ [a-z]+[.?!]$", re.MULTILINE)


class Reading(Struct):
    """One version of a file, or of a part of one."""

    #: Equal for two versions that a compiler cannot tell apart.
    code: object
    directives: list[Directive]
    #: The lines, without their comments.
    layout: list[str]


@lru_cache(2)  # what one edit leaves is what the next one finds
def read(text: str, file: str, lexer: str, *, is_whole: bool) -> Reading | None:
    """Read a text that ends in a line break. Return None if it is not surely understood."""
    if lexer == "python" and is_whole:
        from stillgreen.content.python import read_python

        if parsed := read_python(text):
            tree, parsed_pieces, doctests = parsed
            comments, layout = _comments_and_layout(parsed_pieces)
            return Reading(tree, directives_in(comments, file, lexer, is_whole=True) + doctests, layout)
    pieces = lex(text, lexer)
    if pieces is None or (not is_whole and _may_be_within_text(pieces, lexer)):
        return None
    pieces = with_sure_comments(pieces, file, lexer)
    code: object
    if lexer == "yaml":
        code = _yaml_events(text)
    elif lexer == "toml" and is_whole:
        code = _toml_values(text)
    else:
        code = _tokens(pieces, text, file, lexer)
    if code is None:
        return None
    comments, layout = _comments_and_layout(pieces)
    return Reading((code, verbatim_parts(text, lexer)), directives_in(comments, file, lexer, is_whole=is_whole), layout)


def _tokens(pieces: list[Piece], text: str, file: str, lexer: str) -> list[str]:
    language = language_named(lexer)
    if language.breaks == "javascript" and not file.endswith("ts") and _JSX_TAG.search(text):
        language = WITH_JSX
    return without_formatting(significant_tokens(pieces, language), language)


def _yaml_events(text: str) -> list[object] | None:
    """Parse YAML, whose lexer cannot tell a blank line in a block of text from layout."""
    import yaml

    events: list[object] = []
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            facts = [getattr(event, name, None) for name in ("anchor", "tag", "value")]
            is_plain = isinstance(event, yaml.ScalarEvent) and event.style is None  # `1` is not `"1"`
            events.append((type(event), facts, is_plain))
    except (yaml.YAMLError, RecursionError):
        return None
    return events


def _toml_values(text: str) -> str | None:
    try:
        return repr(load_toml(text))  # as text, so that 1 is not 1.0, and order counts
    except (ValueError, RecursionError):
        return None


def _may_be_within_text(pieces: list[Piece], lexer: str) -> bool:
    """Say whether a fragment shows any sign of lying within a string or a comment that began above it."""
    if lexer == "yaml":  # nothing but the lines above marks a block of text
        return True
    for piece in pieces:
        if piece.kind == "comment":
            if re.fullmatch(r"#\w+", piece.text):  # as likely a colour, or the end of a URL
                return True
        elif piece.kind == "string":
            if "\n" in piece.text.rstrip("\n") or piece is pieces[-1]:
                return True
        elif _LONG_STRING_MARK.search(piece.text) or _NO_CODE.search(piece.text):
            return True
    return False


def _comments_and_layout(pieces: list[Piece]) -> tuple[list[Comment], list[str]]:
    bare = []
    placed = []
    line = 0
    for piece in pieces:
        breaks = piece.text.count("\n")
        if piece.kind == "comment":
            placed.append((piece.text, line, line + breaks))
        bare.append("\n" * breaks if piece.kind == "comment" else piece.text)
        line += breaks
    lines = [*"".join(bare).split("\n"), ""]
    code_from = [""] * (len(lines) + 1)
    for number in reversed(range(len(lines))):
        code_from[number] = lines[number].strip() or code_from[number + 1]
    comments = []
    for text, start, end in placed:
        comments.append(Comment(text, start, lines[start].strip(), lines[end + 1].strip(), code_from[end + 1]))
    commented = {number for _, start, end in placed for number in range(start, end + 1)}
    layout = []
    for number, code in enumerate(lines):
        if number not in commented:
            layout.append(code)
        elif code.strip():
            layout.append(code.rstrip())
    return comments, layout
