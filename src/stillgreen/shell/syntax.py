"""Parses bash with tree-sitter into `tree` nodes.

The grammar binds redirections, heredocs and pipes differently from bash (it reads `a && b 2>&1 | c` as
`(a && b) | c`). So statements are flattened into commands and operators, and joined again by bash's rules.
"""

import re
from functools import cache

import tree_sitter
import tree_sitter_bash

from stillgreen.shell.tree import Branch, Chain, Group, Loose, Negation, Node, Pipeline, Simple

MAX_DEPTH = 40
#: After a syntax error, the parser takes time and memory by the square of the number of pipes or brackets.
MAX_REPEATS = 3000

_SPECIAL = re.compile(r"""[;&|<>(){}$`"'\\#!\n]|^\s*(?:\w+\+?=|\[)""")
_QUOTING = re.compile(r"""['"\\]""")
_PIECE = re.compile(r"""\$?'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r"""\\(["\\$`])|\\\n""")
_OPERATORS = frozenset({"&&", "||", ";", "&", "|", "|&"})
_SEQUENCES = frozenset({"program", "list", "pipeline", "do_group", "ERROR"})
_STATEMENTS = _SEQUENCES | {
    "command", "redirected_statement", "subshell", "compound_statement", "negated_command", "if_statement",
    "for_statement", "c_style_for_statement", "while_statement", "case_statement", "case_item", "test_command",
    "function_definition", "variable_assignment", "variable_assignments", "declaration_command", "unset_command",
}  # fmt: skip
_KEYWORDS = frozenset({"{", "}", "if", "then", "else", "fi", "do", "done", "!"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})

_Syntax = tree_sitter.Node
_Tokens = list[Node | str]


class TooDeep(Exception):
    """The command is past a limit."""


def parse(command: str) -> tuple[Node, bool]:
    """The command's tree, and whether all of it was understood."""
    if not _SPECIAL.search(command):
        return Simple(command.split()), True
    if len(command) > MAX_REPEATS and max(map(command.count, "|()[`")) > MAX_REPEATS:
        raise TooDeep
    source = command.encode(errors="replace")
    root = _parser().parse(source).root_node
    reader = _Reader(source)
    return reader.statements(root.children), not (root.has_error or reader.misread)


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _unquote(word: str) -> str:
    if not _QUOTING.search(word):
        return word
    if word.startswith('"$('):  # its value is unknown anyway, and may be a page long
        return word[1:].removesuffix('"')
    if word[0] == word[-1] and word[0] in "'\"" and word.count(word[0]) == 2 and "\\" not in word:
        return word[1:-1]
    return _PIECE.sub(lambda m: m[1] or m[3] or _ESCAPED_IN_QUOTES.sub(r"\1", m[2] or ""), word)


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._depth = 0
        self.misread = False

    def statements(self, nodes: list[_Syntax]) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooDeep
        tokens: _Tokens = []
        todo = nodes[::-1]
        while todo:
            node = todo.pop()
            kind = node.type
            if kind == "command":
                self._command(node, tokens, todo)
            elif kind in _OPERATORS:
                tokens.append(kind)
            elif kind in _SEQUENCES or kind == "redirected_statement":
                todo += node.children[::-1]
            elif kind in _REDIRECTS:
                self._redirect(node, tokens, todo)
            elif kind in _STATEMENTS:
                tokens.append(self._compound(node, kind))
        self._depth -= 1
        return _join(tokens)

    def _text(self, node: _Syntax) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _word(self, node: _Syntax, command: Simple) -> str:
        text = self._source[node.start_byte : node.end_byte].decode(errors="replace")
        if "(" in text or "`" in text:
            command.substitutions += self._substitutions(node)
        return _unquote(text)

    def _substitutions(self, node: _Syntax) -> list[Node]:
        found, todo = [], [node]
        while todo:
            node = todo.pop()
            if node.type in ("command_substitution", "process_substitution"):
                found.append(self.statements(node.children))
            else:
                todo += node.children[::-1]
        return found

    def _command(self, node: _Syntax, tokens: _Tokens, todo: list[_Syntax]) -> None:
        command = Simple([])
        tokens.append(command)
        end = node.start_byte
        multiline = self._source.find(b"\n", end, node.end_byte) >= 0
        for child in node.children:
            # After a long pipeline, the grammar can take the next line for more arguments.
            if multiline:
                if _breaks_line(self._source[end : child.start_byte]):
                    command = Simple([])
                    tokens.append(command)
                end = child.end_byte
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

    def _redirect(self, node: _Syntax, tokens: _Tokens, todo: list[_Syntax]) -> None:
        if not tokens or isinstance(tokens[-1], str):
            tokens.append(Simple([]))
        target = tokens[-1]
        while isinstance(target, Negation):
            target = target.body
        if not isinstance(target, Simple | Group):
            assert not isinstance(target, str)
            target = tokens[-1] = Group(target, subshell=False)
        owner = target if isinstance(target, Simple) else Simple([])
        if node.type == "heredoc_redirect":
            # The rest of the line hangs off the heredoc: `cat <<EOF > file && next`.
            for child in node.children[::-1]:
                if child.type == "heredoc_body":
                    owner.heredoc = self._text(child)
                elif child.type != "heredoc_start":
                    todo.append(child)
        elif node.type == "file_redirect":
            operator, words = "", []
            for child in node.children:
                if child.is_named and child.type != "file_descriptor":
                    words.append(self._word(child, owner))
                else:
                    operator += self._text(child)
            target.redirects.append((operator, words[0] if words else ""))
            owner.words += words[1:]

    def _compound(self, node: _Syntax, kind: str) -> Node:
        children = node.children
        if kind in ("subshell", "compound_statement"):
            return Group(self.statements(children), subshell=kind == "subshell")
        if kind == "negated_command":
            return Negation(self.statements(children))
        if kind == "if_statement":
            return self._branch(children)
        command = Simple([])
        if kind == "test_command":
            return Simple(["test"], substitutions=self._substitutions(node))
        if kind in ("variable_assignment", "variable_assignments", "declaration_command", "unset_command"):
            for child in [node] if kind == "variable_assignment" else children:
                if child.type == "variable_assignment":
                    self._assign(child, command)
            if kind == "declaration_command":  # `export x=$(fails)` succeeds, where `x=$(fails)` does not
                command.words.append("export")
            return command
        loop = Loose(self.statements(children))
        if kind == "for_statement" and (variable := node.child_by_field_name("variable")):
            loop.variable = self._text(variable)
            loop.values = [self._word(value, command) for value in node.children_by_field_name("value")]
        return loop

    def _branch(self, children: list[_Syntax]) -> Node:
        clauses = [child for child in children if child.type in ("elif_clause", "else_clause")]
        if len(clauses) > MAX_DEPTH:
            raise TooDeep
        otherwise: Node = Simple([])
        for nodes in [*(clause.children for clause in clauses[::-1]), children]:
            then = next((at for at, child in enumerate(nodes) if child.type == "then"), None)
            if then is None:
                otherwise = self.statements(nodes)
            else:
                otherwise = Branch(self.statements(nodes[:then]), self.statements(nodes[then:]), otherwise)
        return otherwise


def _breaks_line(gap: bytes) -> bool:
    return b"\n" in gap.replace(b"\\\n", b"")


def _join(tokens: _Tokens) -> Node:
    """Apply bash's precedence: `|` binds tighter than `&&` and `||`, and those than `;`, `&` and newline."""
    if len(tokens) == 1 and not isinstance(tokens[0], str):
        return tokens[0]
    statements: list[tuple[str, Node]] = []
    links: list[tuple[str, list[Node]]] = []
    operator = ";"

    def end_statement(background: bool) -> None:
        chain = [(op, _pipeline(stages)) for op, stages in links]
        if chain:
            node = chain[0][1] if len(chain) == 1 else Chain(chain)
            statements.append((";", Loose(node, background=True) if background else node))
        links.clear()

    for token in tokens:
        if isinstance(token, str):
            operator = token
            if token == "&":
                end_statement(background=True)
            elif token == "|&" and links and isinstance(previous := links[-1][1][-1], Simple | Group):
                previous.redirects.append(("2>&", "1"))
            continue
        if links and operator in ("|", "|&"):
            links[-1][1].append(token)
        elif links and operator in ("&&", "||"):
            links.append((operator, [token]))
        else:
            end_statement(background=False)
            links.append((";", [token]))
        operator = ";"
    end_statement(background=False)
    if len(statements) == 1:
        return statements[0][1]
    return Chain(statements) if statements else Simple([])


def _pipeline(stages: list[Node]) -> Node:
    if len(stages) == 1:
        return stages[0]
    if isinstance(head := stages[0], Negation):  # `!` negates the whole pipeline
        return Negation(Pipeline([head.body, *stages[1:]]))
    return Pipeline(stages)
