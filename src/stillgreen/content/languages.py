"""What layout means in each language. A language with no row keeps its lines, their indentation and their spacing."""

from typing import Literal

from msgspec import Struct


class Language(Struct, frozen=True):
    """The layout that a language's compiler ignores."""

    #: Which line breaks count: `all`; those that no bracket or comma continues; those at which Go or JavaScript sees a
    #: semicolon; those outside brackets, as in Python; or `none`.
    breaks: Literal["all", "statements", "go", "javascript", "unbracketed", "none"] = "all"
    #: A line's indentation counts.
    indented: bool = True
    #: Which spaces within a line count: all, `with_trailing` or not; `any` but not how many; the same, except beside
    #: `punctuation`; or `none`.
    spaces: Literal["with_trailing", "exact", "any", "punctuation", "none"] = "exact"
    #: A comma may end a list.
    trailing_commas: bool = False
    #: Such a comma makes a tuple of one item in brackets.
    tuples: bool = False
    #: Single and double quotes mean the same.
    either_quote: bool = False
    #: The word that begins an import, if the order of imports cannot matter.
    imports: str = ""


_FREE_FORM = Language("none", indented=False, spaces="none")
_BY_LINE = Language("statements", indented=False, spaces="punctuation")
_JAVASCRIPT = Language("javascript", indented=False, spaces="none", trailing_commas=True, either_quote=True)

#: The lexers read the text between JSX's tags as code, so its spaces and its punctuation must stay.
WITH_JSX = Language("statements", indented=False, spaces="any")

_ROWS = {
    "c cpp objective-c objective-c++ cuda glsl hlsl csharp d solidity protobuf thrift graphql json json5": _FREE_FORM,
    "ada delphi ocaml sml verilog systemverilog vhdl": _FREE_FORM,
    "java": Language("none", indented=False, spaces="none", imports="import"),
    "php zig": Language("none", indented=False, spaces="none", trailing_commas=True),
    "dart": Language("none", indented=False, spaces="none", trailing_commas=True, tuples=True, either_quote=True),
    "rust": Language("none", indented=False, spaces="none", trailing_commas=True, tuples=True, imports="use"),
    "go": Language("go", indented=False, spaces="none", trailing_commas=True),
    "javascript typescript jsx tsx": _JAVASCRIPT,
    "python": Language("unbracketed", spaces="none", trailing_commas=True, tuples=True, either_quote=True),
    "lua luau": Language("none", indented=False, spaces="none", either_quote=True),
    "css scss less": Language("none", indented=False, spaces="punctuation", either_quote=True),
    "sql erlang clojure common-lisp scheme racket emacs-lisp nix": Language("none", indented=False, spaces="any"),
    "kotlin": Language("statements", indented=False, spaces="none", trailing_commas=True),
    "ruby swift terraform": Language("statements", indented=False, spaces="punctuation", trailing_commas=True),
    "crystal elixir gleam groovy julia perl splus toml": _BY_LINE,
    "bash fish powershell cmake vb.net fortran matlab": Language(indented=False, spaces="any"),
    "make": Language(spaces="with_trailing"),
}
_LANGUAGES = {lexer: language for lexers, language in _ROWS.items() for lexer in lexers.split()}


def language_named(lexer: str) -> Language:
    """Return the rules for the language that Pygments knows by this name."""
    return _LANGUAGES.get(lexer) or Language()
