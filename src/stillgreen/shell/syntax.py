"""Parses bash with tree-sitter into `tree` nodes.

The grammar binds redirections, heredocs and pipes differently from bash (it reads `a && b 2>&1 | c` as
`(a && b) | c`). So statements are flattened here into commands and operators, and `precedence` joins them again.

Any text gets a tree or raises `TooComplex`. A tree that may be wrong is marked as not understood: its commands are
still worth listing, but nothing may be concluded from how they are joined.
"""

import re
from functools import cache

import tree_sitter
import tree_sitter_bash
from msgspec import Struct

from stillgreen.shell.precedence import Token, join
from stillgreen.shell.tree import Branch, Group, LoopOrBackground, Negation, Node, Simple
from stillgreen.util.patterns import lazy_pattern

MAX_DEPTH = 40
#: After a syntax error, the parser takes time and memory by the square of the number of pipes or brackets.
_MAX_REPEATS = 3000
_COSTLY_CHARACTERS = "|()[`"

_NEEDS_PARSER = lazy_pattern(r"""[;&|<>(){}$`"'\\#!\n]|^\s*(?:\w+\+?=|\[)""")
_QUOTED_PIECE = lazy_pattern(r"""\$?'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|\\(?P<escaped>.)""", re.DOTALL)
_ESCAPED_IN_QUOTES = lazy_pattern(r"""\\(["\\$`])|\\\n""")
_KEYWORDS = frozenset("{ } if then else fi do done !".split())

# The grammar's names for its nodes.
_OPERATORS = frozenset("&& || ; & | |&".split())
_SEQUENCES = frozenset("program list pipeline do_group redirected_statement ERROR".split())
_REDIRECTS = frozenset("file_redirect heredoc_redirect herestring_redirect".split())
_DECLARATIONS = frozenset("variable_assignment variable_assignments declaration_command unset_command".split())
_LOOPS = frozenset(
    "for_statement c_style_for_statement while_statement case_statement case_item function_definition".split()
)

_Syntax = tree_sitter.Node


class TooComplex(Exception):
    """The command is too long, or too deeply nested, to be read in bounded time."""


class Parsed(Struct):
    """A command's tree."""

    tree: Node
    #: Whether all of the command was understood.
    understood: bool


def parse(command: str) -> Parsed:
    """Parse a command. Raise `TooComplex` if it is past a limit."""
    if not _NEEDS_PARSER.search(command):
        return Parsed(Simple(command.split()), understood=True)
    refuse_costly(command)
    source = command.encode(errors="replace")
    root = _parser().parse(source).root_node
    reader = _Reader(source)
    tree = reader.statements(root.children)
    return Parsed(tree, understood=not (root.has_error or reader.misread))


def refuse_costly(command: str) -> None:
    """Raise `TooComplex` for a command that a grammar may not read in bounded time."""
    if len(command) > _MAX_REPEATS and max(map(command.count, _COSTLY_CHARACTERS)) > _MAX_REPEATS:
        raise TooComplex


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


class _Reader:
    """Converts the grammar's nodes into ours.

    While statements are flattened, `tokens` holds what has been read, and `todo` is a stack of what is left.
    """

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._depth = 0
        #: The grammar made a mistake that it did not report as an error.
        self.misread = False

    def statements(self, nodes: list[_Syntax]) -> Node:
        """Read a run of statements. Keywords, brackets and comments among them are passed over."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooComplex
        tokens: list[Token] = []
        todo = nodes[::-1]
        while todo:
            node = todo.pop()
            kind = node.type
            if kind == "command":
                self._command(node, tokens, todo)
            elif kind in _OPERATORS:
                tokens.append(kind)
            elif kind in _SEQUENCES:
                todo += node.children[::-1]
            elif kind in _REDIRECTS:
                self._redirect(node, tokens, todo)
            elif compound := self._compound(node, kind):
                tokens.append(compound)
        self._depth -= 1
        return join(tokens)

    def _command(self, node: _Syntax, tokens: list[Token], todo: list[_Syntax]) -> None:
        command = Simple([])
        tokens.append(command)
        read_up_to = node.start_byte
        is_multiline = self._source.find(b"\n", read_up_to, node.end_byte) >= 0
        for child in node.children:
            # After a long pipeline, the grammar can take the next line for more arguments.
            if is_multiline:
                if _breaks_line(self._source[read_up_to : child.start_byte]):
                    command = Simple([])
                    tokens.append(command)
                read_up_to = child.end_byte
            kind = child.type
            if kind == "variable_assignment":
                self._assign(child, command)
            elif kind in _REDIRECTS:
                self._redirect(child, tokens, todo)
            elif kind != "comment":
                word = self._word(child, command)
                if word in _KEYWORDS and command.words in ([], ["time"]):  # the grammar misses `! {` and `time {`
                    self.misread = True
                else:
                    command.words.append(word)

    def _assign(self, node: _Syntax, command: Simple) -> None:
        name, _, value = self._word(node, command).partition("=")
        command.assignments.append((name, value))

    def _redirect(self, node: _Syntax, tokens: list[Token], todo: list[_Syntax]) -> None:
        target = _redirected_command(tokens)
        # A group has no words or heredoc, so those go to a command that is thrown away.
        command = target if isinstance(target, Simple) else Simple([])
        if node.type == "heredoc_redirect":
            # The rest of the line hangs off the heredoc: `cat <<EOF > file && next`.
            for child in node.children[::-1]:
                if child.type == "heredoc_body":
                    command.heredoc = self._text(child)
                elif child.type != "heredoc_start":
                    todo.append(child)
        elif node.type == "file_redirect":
            operator = ""
            words = []
            for child in node.children:
                if child.is_named and child.type != "file_descriptor":
                    words.append(self._word(child, command))
                else:
                    operator += self._text(child)
            # In `echo >file hello`, the grammar gives the redirection both words.
            file, *arguments = words or [""]
            target.redirects.append((operator, file))
            command.words += arguments

    def _compound(self, node: _Syntax, kind: str) -> Node | None:
        """Read any statement but a plain command. Return None for a node that is no statement."""
        if kind in ("subshell", "compound_statement"):
            return Group(self.statements(node.children), subshell=kind == "subshell")
        if kind == "negated_command":
            return Negation(self.statements(node.children))
        if kind == "if_statement":
            return self._branch(node.children)
        if kind == "test_command":
            return Simple(["test"], substitutions=self._substitutions(node))
        if kind in _DECLARATIONS:
            return self._declaration(node, kind)
        if kind in _LOOPS:
            return self._loop(node, kind)
        return None

    def _declaration(self, node: _Syntax, kind: str) -> Simple:
        command = Simple([])
        parts = [node] if kind == "variable_assignment" else node.children
        for part in parts:
            if part.type == "variable_assignment":
                self._assign(part, command)
        if kind == "declaration_command":  # `export x=$(fails)` succeeds, where `x=$(fails)` does not
            command.words.append("export")
        names = [self._text(part) for part in parts if part.type == "variable_name"]
        options = [self._text(part) for part in parts if part.type == "word"]
        if kind == "unset_command":  # an empty value is as good as none
            command.assignments += [(name, "") for name in names]
        elif parts[0].type == "export" or "-x" in options:
            command.exports = names + [name for name, _ in command.assignments]
        return command

    def _loop(self, node: _Syntax, kind: str) -> LoopOrBackground:
        loop = LoopOrBackground(self.statements(node.children))
        variable = node.child_by_field_name("variable")
        if kind == "for_statement" and variable:
            loop.variable = self._text(variable)
            loop.values = [self._word(value, Simple([])) for value in node.children_by_field_name("value")]
        return loop

    def _branch(self, children: list[_Syntax]) -> Node:
        """Read an `if` from its last clause to its first, each being the `else` of the one before."""
        later_clauses = [child.children for child in children if child.type in ("elif_clause", "else_clause")]
        if len(later_clauses) > MAX_DEPTH:
            raise TooComplex
        otherwise: Node = Simple([])
        for clause in reversed([children, *later_clauses]):
            kinds = [child.type for child in clause]
            if "then" in kinds:
                then_at = kinds.index("then")
                otherwise = Branch(self.statements(clause[:then_at]), self.statements(clause[then_at:]), otherwise)
            else:
                otherwise = self.statements(clause)
        return otherwise

    def _word(self, node: _Syntax, command: Simple) -> str:
        """Return a word unquoted, and add the substitutions in it to those of `command`."""
        text = self._text(node)
        if "(" in text or "`" in text:
            command.substitutions += self._substitutions(node)
        return _unquote(text)

    def _substitutions(self, word: _Syntax) -> list[Node]:
        substitutions = []
        todo = [word]
        while todo:
            node = todo.pop()
            if node.type in ("command_substitution", "process_substitution"):
                substitutions.append(self.statements(node.children))
            else:
                todo += node.children[::-1]
        return substitutions

    def _text(self, node: _Syntax) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def _redirected_command(tokens: list[Token]) -> Simple | Group:
    """Return the command to which a redirection after `tokens` belongs, making one if there is none."""
    last = tokens[-1] if tokens else ";"
    if isinstance(last, str):  # as in `a; >file`
        empty = Simple([])
        tokens.append(empty)
        return empty
    while isinstance(last, Negation):
        last = last.body
    if isinstance(last, Simple | Group):
        return last
    group = Group(last, subshell=False)  # as in `for ...; done >file`
    tokens[-1] = group
    return group


def _breaks_line(gap: bytes) -> bool:
    return b"\n" in gap.replace(b"\\\n", b"")


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    # A substitution's value is unknown anyway, and it may be a page long. That of `pwd` is known.
    if word.startswith('"$(') and not word.startswith('"$(pwd)'):
        return word[1:].removesuffix('"')
    first = word[0]
    is_one_quotation = first in "'\"" and word[-1] == first and word.count(first) == 2
    if is_one_quotation and "\\" not in word:
        return word[1:-1]
    return _QUOTED_PIECE.sub(_unquote_piece, word)


def _unquote_piece(piece: re.Match[str]) -> str:
    if piece["double"]:
        return _ESCAPED_IN_QUOTES.sub(r"\1", piece["double"])
    return piece["single"] or piece["escaped"] or ""
