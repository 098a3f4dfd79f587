"""Parses PowerShell with tree-sitter.

The grammar knows the language well, but not the arguments of native programs: it stumbles on `--`, `-Dx.y=1`,
`--path="a b"` and `$env:TEMP\\log`. So it is shown a copy of the script in which each such word is a row of letters of
the same length. The words themselves are read from the script as it was typed.
"""

import re
from functools import cache

import tree_sitter
import tree_sitter_pwsh

Syntax = tree_sitter.Node

_QUOTED = rb"""'[^']*+'|"(?:[^"`]|`.)*+\""""
#: The rest of a word. A quotation that may hold a command is left for the grammar.
_REST = rb"""(?:[^\s;|&(){}<>'"`]|'[^']*+'|"(?:[^"`$]|`.|\$(?!\())*+")*+"""
_AWKWARD_WORDS = (
    rb"--(?=\s)",
    rb"(?<=[A-Za-z] )-(?=\s*(?:[\n;|]|-[A-Za-z-])| [A-Za-z])",  # a bare `-`, which is no minus sign
    rb"--?[A-Za-z][\w-]*+[=./\\]" + _REST,
    rb"\$[\w:]++[/\\](?=[A-Za-z.*_])" + _REST,
    rb"\d++[A-Za-z.]" + rb"[A-Za-z0-9]*+[._/\\-]" + _REST,  # a version or a file that begins like a number
)
_TOKEN = re.compile(
    rb"""@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z)|(?<!\S)\#[^\n]*+|`.|%b|(?<=[ \t])(?P<awkward>%b)"""
    % (_QUOTED, b"|".join(_AWKWARD_WORDS)),
    re.DOTALL,
)


def parse_syntax(source: bytes) -> Syntax:
    """Return the grammar's tree of a script. Its positions are those of `source`, but its text is not."""
    return _parser().parse(_TOKEN.sub(_plain_word, source + b"\n")).root_node


def _plain_word(token: re.Match[bytes]) -> bytes:
    return b"x" * len(token[0]) if token["awkward"] else token[0]


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_pwsh.language()))


def child(node: Syntax, kind: str) -> Syntax | None:
    """Return a node's first child of one kind."""
    return next((each for each in node.children if each.type == kind), None)


def innermost(node: Syntax) -> Syntax:
    """Return what a node comes down to. The grammar wraps each value in a node for every level of precedence."""
    while node.child_count == 1 and node.children[0].is_named:
        node = node.children[0]
    return node
