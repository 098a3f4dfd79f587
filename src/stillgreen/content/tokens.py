"""Reduces code to the tokens that its compiler sees, with a token for each bit of layout that counts."""

import re

from msgspec import Struct

from stillgreen.content.languages import Language
from stillgreen.content.lexing import Piece

OPENERS = ("(", "[", "{")
CLOSERS = (")", "]", "}")

# Lexers differ in how they group symbols, so code is cut again: `a - -b` is not `a --b`.
_TOKEN = re.compile(
    r"(\s+)|(\d+\.\d\w*|[\w$]+|<<=|>>>?=?|\.\.[.=]?|[=!]==?|&&=?|\|\|=?|\*\*=?|\?\?=?|//=?|&\^=?|\+\+|--|<<|<=>|[-=]>|<-"
    r"|::|\?[.:]|!!|<>|~=|[-+*/%&|^<>:.]=|\S)"
)
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\\n])*)\1""")
_ESCAPED_QUOTE = re.compile(r"""\\(["'])|(\\.)""")

_FREE_AFTER = frozenset(", ( [ { ; : = =>".split())
_FREE_BEFORE = frozenset(", ) ] { } ; = =>".split())

#: No statement ends at one of these words, in Go or in JavaScript.
_GO_OPEN_WORDS = frozenset(
    """
    case chan const defer else for func go goto if import interface map package range select struct switch type var
    """.split()
)
_JS_OPEN_WORDS = frozenset("case const do else extends in instanceof let new typeof var".split())
#: These go on with the statement of the line before.
_JS_JOINING_WORDS = frozenset("catch else extends finally implements in instanceof".split())
#: A line break after one of these ends the statement, whatever follows.
_JS_RESTRICTED_WORDS = frozenset("async break continue return throw yield".split())
_JS_HEADERS = frozenset("if for while with await".split())


class _Token(Struct, gc=False):
    text: str
    #: The blanks before it. A comment counts as its line breaks, or else as one space.
    gap: str


def significant_tokens(pieces: list[Piece], language: Language) -> list[str]:
    """List a text's tokens, and between them whatever layout its language heeds."""
    tokens = _tokens_of(pieces, language)
    kept: list[str] = []
    # The token before each bracket that is open, and that before the bracket which was closed last.
    before_brackets: list[str] = []
    before_closed = ""
    previous = ""
    for token in tokens:
        if previous == "\\":
            kept.append(token.gap)  # it joins exactly one line to this one
        elif "\n" not in token.gap:
            kept.append(_space(previous, token, language))
        elif language.breaks == "javascript":
            closes_header = previous == ")" and before_closed in _JS_HEADERS
            kept.append(";" if not closes_header and _ends_js_statement(previous, token.text) else "")
        else:
            kept.append(_line_break(previous, token, language, is_bracketed=bool(before_brackets)))
        if token.text in OPENERS:
            before_brackets.append(previous)
        elif token.text in CLOSERS and before_brackets:
            before_closed = before_brackets.pop()
        kept.append(token.text)
        previous = token.text
    return [text for text in kept if text]


def _tokens_of(pieces: list[Piece], language: Language) -> list[_Token]:
    """The last token is empty, and holds the blanks at the end."""
    tokens = []
    gap = "\n"
    for piece in pieces:
        if piece.kind == "comment":
            gap += "\n" * piece.text.count("\n") or ("" if language.spaces == "with_trailing" else " ")
        elif piece.kind == "string":
            tokens.append(_Token(_in_double_quotes(piece.text) if language.either_quote else piece.text, gap))
            gap = ""
        else:
            for blanks, text in _TOKEN.findall(piece.text):
                gap += blanks
                if text:
                    tokens.append(_Token(text, gap))
                    gap = ""
    return [*tokens, _Token("", gap)]


def _in_double_quotes(string: str) -> str:
    quoted = _QUOTED.fullmatch(string)
    if quoted is None:
        return string
    return '"' + _ESCAPED_QUOTE.sub(r"\1\2", quoted[2]) + '"'


def _space(previous: str, token: _Token, language: Language) -> str:
    """Return what counts of the blanks between two tokens that are, in effect, on one line."""
    if language.spaces in ("exact", "with_trailing"):
        return token.gap
    if language.spaces == "none" or not (token.gap and previous and token.text):
        return ""
    is_beside_punctuation = previous in _FREE_AFTER or token.text in _FREE_BEFORE or previous == "}"
    return "" if language.spaces == "punctuation" and is_beside_punctuation else " "


def _line_break(previous: str, token: _Token, language: Language, *, is_bracketed: bool) -> str:
    """Return what counts of one or more line breaks between two tokens."""
    if language.breaks == "go":
        return ";" if _ends_operand(previous) and previous not in _GO_OPEN_WORDS else ""
    if language.breaks == "none" or (language.breaks == "unbracketed" and is_bracketed):
        return _space(previous, token, language)
    if language.breaks == "statements" and (previous in (",", *OPENERS) or token.text in CLOSERS):
        return _space(previous, token, language)
    trailing = token.gap.partition("\n")[0] if language.spaces == "with_trailing" else ""
    indentation = token.gap.rpartition("\n")[2] if language.indented else ""
    return f"{trailing}\n{indentation}"


def is_operand(token: str) -> bool:
    """Say whether a token is a word, a number or a string."""
    return token[:1].isalnum() or token[:1] in ("_", "$") or token[-1:] in ('"', "'", "`")


def _ends_operand(token: str) -> bool:
    is_pattern = token.startswith("/") and len(token) > 2
    return is_operand(token) or is_pattern or token in (*CLOSERS, "++", "--")


def _ends_js_statement(previous: str, following: str) -> bool:
    if following == ";":
        return False
    if previous in _JS_RESTRICTED_WORDS:
        return True
    if not _ends_operand(previous) or previous in _JS_OPEN_WORDS or following in _JS_JOINING_WORDS:
        return False
    if following.startswith("`"):  # what came before is the template's tag
        return False
    return is_operand(following) or following in ("++", "--", "!", "~", "@", "#", "")
