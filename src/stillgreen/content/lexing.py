"""Cuts a text into code, strings and comments, with Pygments."""

from functools import cache
from typing import Literal

from msgspec import Struct
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Error, Generic, Number, Other, String, _TokenType
from pygments.token import Literal as LiteralToken

#: A `string` is any text that counts to the letter.
PieceKind = Literal["code", "string", "comment"]

#: For an ending that several lexers claim, or none does, the one that is meant.
_PREFERRED = {
    "*.h": "cpp",
    "*.hh": "cpp",
    "*.m": "objective-c",
    "*.pl": "perl",
    "*.pm": "perl",
    "*.r": "splus",
    "*.R": "splus",
    "*.sql": "sql",
    "*.html": "html",
    "*.xml": "xml",
    "*.mts": "typescript",
    "*.cts": "typescript",
    "*.jsonc": "json",
}
#: Every character of these is text for someone to read.
_PROSE_LEXERS = frozenset("text markdown restructuredtext org diff tex".split())
#: Each line of these is a record.
_RECORD_ENDINGS = ("*.jsonl", "*.ndjson")


class Piece(Struct, gc=False):
    """A stretch of text of one kind. Each comment is a piece of its own, without the line break that ends it."""

    kind: PieceKind
    text: str


def lexers_for(file: str) -> list[str]:
    """Name the lexers that may be meant for a file name, which has no folder."""
    ending = "*." + file.rpartition(".")[2] if "." in file else ""
    if ending not in _lexers_by_pattern():
        ending = ending.lower()
    if ending in _RECORD_ENDINGS:
        return []
    if ending in _PREFERRED:
        return [_PREFERRED[ending]]
    names = _lexers_by_pattern().get(file) or _lexers_by_pattern().get(ending, [])
    return names if _PROSE_LEXERS.isdisjoint(names) else []


@cache
def _lexers_by_pattern() -> dict[str, list[str]]:
    """Pygments' own search compiles every one of its patterns, which takes longer than the lexing."""
    table: dict[str, list[str]] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns if aliases else ():
            table.setdefault(pattern, []).append(aliases[0])
    return table


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name)


def lex(text: str, lexer: str) -> list[Piece] | None:
    """Cut up a text that ends in a line break. Return None if it is not well enough understood."""
    # The lexer of CSS knows no nested rules, but finds comments and strings all the same.
    pieces = cut(text, lexer, despite_errors=lexer == "css")
    if pieces is None and lexer in ("jsx", "tsx"):  # these take a type's arguments for a tag, and lose their way
        return cut(text, "typescript", despite_errors=True)
    return pieces


def cut(text: str, lexer: str, *, despite_errors: bool = False) -> list[Piece] | None:
    """Cut up a text with exactly this lexer, or return None.

    With `despite_errors`, what the lexer does not understand counts to the letter, unless it may open a string.
    """
    pieces = [Piece("code", "")]
    for _, token, value in _lexer(lexer).get_tokens_unprocessed(text):
        kind = _kind_of(token, lexer)
        if kind is None and despite_errors and "`" not in value:
            kind = "string"
        if kind is None:
            return None
        last = pieces[-1]
        if kind == "comment" and last.kind == "code" and last.text.endswith(":") and value.startswith("//"):
            kind = "string"  # the rest of a URL, in text that the lexer took for code
        if kind == last.kind and not (kind == "comment" and last.text.endswith("\n")):
            last.text += value
        elif value:
            pieces.append(Piece(kind, value))
    if "".join(piece.text for piece in pieces) != text:
        return None
    return _with_bare_comments(pieces)


@cache
def _kind_of(token: _TokenType, lexer: str) -> PieceKind | None:
    if token in Error:
        return None
    if lexer == "rust" and token in String.Doc:
        return "comment"
    if lexer == "rust" and token in Comment.Preproc:  # an attribute
        return "code"
    if token in Comment.Preproc or token in Comment.PreprocFile:
        return "string"
    if token in Comment:
        return "comment"
    is_literal = token in LiteralToken and token not in Number
    return "string" if is_literal or token in Other or token in Generic else "code"


def _with_bare_comments(pieces: list[Piece]) -> list[Piece]:
    """Give to the code the blanks that some lexers count as part of a comment."""
    bare = []
    for piece in pieces:
        comment = piece.text.strip()
        if piece.kind != "comment" or comment == piece.text:
            bare.append(piece)
        elif comment:
            ahead, _, behind = piece.text.partition(comment)
            bare += [Piece("code", ahead), Piece("comment", comment), Piece("code", behind)]
        else:
            bare.append(Piece("code", piece.text))
    return bare
