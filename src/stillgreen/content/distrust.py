"""Guards against the lexers' mistakes. They are made to colour text, and take some code for a comment or for layout.

Whatever is in doubt here counts to the letter, so a wrong row can only make a change material.
"""

import re

from stillgreen.content.lexing import Piece

#: In these languages, the mark of a comment means that only at the start of a line.
_WHOLE_LINES_ONLY = frozenset("ini properties docker tcl vim apacheconf desktop systemd batch".split())
#: These lexers make a comment of all that follows `#if 0`.
_PREPROCESSED = frozenset("c cpp objective-c objective-c++ cuda arduino".split())
#: A comment that goes on into the next line, may end at one of Unicode's line breaks, leaves PHP, or holds a template.
_REACHES_OUT = re.compile(r"\\$|[\x85\u2028\u2029]|\?>|^<!--.*(?:\{[{%]|<[%?]|--.*-->$)", re.DOTALL)
_ALLOWS_COMMENTS = re.compile(r"[tj]sconfig.*|.*\.json[c5]|\.eslintrc\.json|devcontainer\.json")

_HEREDOC = r"""(?s:(?<!<)<<[-~]?[ \t]*["'\\]?(?P<end>[A-Za-z_][\w-]*).*?(?:\n[ \t]*(?P=end)$|\Z))"""
_PATTERN_IN_JAVASCRIPT = r"(?:=>|\))\s*/[^/*\s>].*?/"
# What looks like a comment between two tags, and the space after a comma there.
_TEXT_IN_JSX = r"(?<![=\s])>[^<>{}();]*/[/*][^<>{}]*<|</\w+>, <"
#: By lexer, the stretches of a text that it may misread.
_MISREAD = {
    "bash docker": _HEREDOC,
    "make": r"(?s:^define\b.*?^endef)",
    "powershell": r"`\n\s*\n",
    "javascript jsx tsx": f"{_PATTERN_IN_JAVASCRIPT}|{_TEXT_IN_JSX}",
    "typescript": _PATTERN_IN_JAVASCRIPT,
    "csharp": r'\$@?".*"',
    "kotlin sql": r"^(?![ \t]*(?:[/*]|--)).*`",
    "rust swift": r'(?s:#".*?"#)',
    "scss less": r".?[#@]\{.*?\}.?",
    "ocaml": r"(?s:\{\w*\|.*?\|\w*\})",
    "haskell elm": r"\{-.*-\}[ \t]*\S",  # the comment's width sets a column
    "go": r"^// ?\+build.*\n\n?",
    "perl": r"\b(?:s|m|y|tr|q[qrw]?)#.*",
    "html xml": r"(?is:<(?P<tag>pre|textarea)\b.*?</(?P=tag)>)|\A<\?xml",
    # With no sign of Objective-C, a file that ends in `.m` may be MATLAB's.
    "objective-c": r"(?s:\A(?!.*(?:#import|#include|@end)).*)",
}
_MISREAD_BY_LEXER = {lexer: pattern for lexers, pattern in _MISREAD.items() for lexer in lexers.split()}
# A program's help or its schema is made from the doc comments of such a type.
_READS_RUST_DOCS = re.compile(r"derive\([^)]*\b(?:Parser|Args|Subcommand|ValueEnum|JsonSchema|ToSchema|StructOpt)\b")
_RUST_DOC = re.compile(r"///.*")


def with_sure_comments(pieces: list[Piece], file: str, lexer: str) -> list[Piece]:
    """Return the pieces, with each comment that may be something else turned into a string."""
    has_no_comments = lexer == "json" and not _ALLOWS_COMMENTS.fullmatch(file)
    sure = []
    line = ""
    for piece in pieces:
        if piece.kind == "comment" and (has_no_comments or _is_doubtful(piece.text, line, lexer)):
            sure.append(Piece("string", piece.text))
        else:
            sure.append(piece)
        line = (line + piece.text).rpartition("\n")[2]
    return sure


def verbatim_parts(text: str, lexer: str) -> list[str]:
    """List the stretches of a text that must stay exactly as they are, whatever the lexer makes of them."""
    parts = []
    if lexer in _MISREAD_BY_LEXER:
        parts += [found[0] for found in re.finditer(_MISREAD_BY_LEXER[lexer], text, re.MULTILINE)]
    if lexer == "rust" and _READS_RUST_DOCS.search(text):
        parts += _RUST_DOC.findall(text)
    return parts


def _is_doubtful(comment: str, ahead: str, lexer: str) -> bool:
    """Say whether a comment may be none. `ahead` is the text before it on its line."""
    if _REACHES_OUT.search(comment):
        return True
    if lexer in _PREPROCESSED and not comment.startswith(("//", "/*")):
        return True
    if lexer == "properties" and comment.startswith("//"):
        return True
    if not ahead.strip():
        return False
    if lexer in _WHOLE_LINES_ONLY:
        return True
    is_within_a_word = not ahead[-1].isspace() or ahead.endswith("\\ ")
    if is_within_a_word and comment.startswith(("#", "%", ";")):
        return True
    # A lone apostrophe is often no quote, as in Rust's lifetimes.
    return _leaves_open(ahead, '"') or (_leaves_open(ahead, "'") and "'" in comment)


def _leaves_open(code: str, quote: str) -> bool:
    return code.replace("\\" + quote, "").count(quote) % 2 == 1
