"""Turns a PowerShell script into `tree` nodes.

The rules of PowerShell that differ from bash's are these. The tests hold them against the real one.

- A pipeline fails if any of its commands does, as with bash's `pipefail`.
- `Select-Object -First` stops the commands before it, whose statuses are then lost.
- In Windows PowerShell 5.1, a program whose errors are redirected fails if it prints any, whatever it exits with.
- An `if` that takes no branch leaves `$?` as it was.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from stillgreen.shell.syntax import MAX_DEPTH, Parsed, TooComplex, refuse_costly
from stillgreen.shell.tree import Branch, Chain, Group, LoopOrBackground, Node, Pipeline, Simple
from stillgreen.shell.windows.cmdlets import EITHER_KIND, Cmdlet, cmdlet_name, reader, translate
from stillgreen.shell.windows.commands import Elements, program_call, read_elements
from stillgreen.shell.windows.grammar import Syntax, child, innermost, parse_syntax
from stillgreen.shell.windows.methods import method_effect
from stillgreen.shell.windows.statuses import Statuses, any_ending
from stillgreen.shell.windows.words import LAST_EXIT_CODE, UNKNOWN, as_path, values_of, variable_name

# The grammar's names for its nodes.
_SEQUENCES = frozenset("program statement_list statement_block script_block script_block_body ERROR".split())
_LOOPS = frozenset(
    """
    foreach_statement for_statement while_statement do_statement switch_statement function_statement
    script_block_expression catch_clauses
    """.split()
)
_STATEMENTS = frozenset("pipeline command if_statement try_statement flow_control_statement".split())
#: These change what runs after them in ways that the tree cannot tell.
_NOT_FOLLOWED = frozenset("trap_statement class_statement named_block_list stop_parsing".split())
_LITERALS = frozenset(
    """
    variable decimal_integer_literal verbatim_string_characters verbatim_here_string_characters
    expandable_string_literal expandable_here_string_literal
    """.split()
)
_MAX_STATEMENTS = 2000


def parse_powershell(script: str, *, reports_exit_code: bool) -> Parsed:
    """Parse a script. Raise `TooComplex` if it is past a limit.

    With `reports_exit_code`, the script ends with `$LASTEXITCODE` if a program has set that, and else by `$?`.
    """
    refuse_costly(script)
    source = script.encode(errors="replace")
    root = parse_syntax(source)
    script_reader = _Reader(source)
    tree = script_reader.block(root)
    if reports_exit_code and script_reader.statuses.has_programs:
        ending = script_reader.statuses.last_exit_code()
        ending.ends_as.append(tree)
        tree = _sequence([tree, ending])
    return Parsed(tree, understood=script_reader.understood and not root.has_error)


class _Reader:
    """Converts the grammar's nodes into ours, in the order in which they would run."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._depth = 0
        self._count = 0
        self._functions: set[str] = set()
        self._exits = 0
        self.statuses = Statuses()
        self.understood = True

    def block(self, node: Syntax) -> Node:
        """Read a run of statements. One that has none leaves `$?` as it was."""
        statements = []
        todo = [node]
        while todo:
            node = todo.pop()
            if node.type in _SEQUENCES:
                todo += node.children[::-1]
            elif statement := self._statement(node):
                statements.append(statement)
                self.statuses.previous = statement
        return _sequence(statements or [self.statuses.success()])

    def _statement(self, node: Syntax) -> Node | None:
        """Read one statement. Return None for a node that runs nothing."""
        self._depth += 1
        self._count += node.type in _STATEMENTS
        if self._depth > MAX_DEPTH or self._count > _MAX_STATEMENTS:
            raise TooComplex
        statement: Node | None
        if node.type == "pipeline":
            assignment = child(node, "assignment_expression")
            statement = self._assignment(assignment) if assignment else self._chain(node)
        elif node.type == "command":  # only after a syntax error does one stand alone
            statement = self._command(node)
        elif node.type == "if_statement":
            statement = self._branch(node)
        elif node.type == "try_statement":
            statement = self._try(node)
        elif node.type == "flow_control_statement":
            statement = self._flow_control(node)
        elif node.type in _LOOPS:
            statement = self._loop(node)
        else:
            inside = self._inside(node)
            statement = _sequence([*inside, any_ending()]) if inside else None
        self._depth -= 1
        return statement

    def _inside(self, node: Syntax) -> list[Node]:
        """Return the commands that run while an expression, or the arguments of a command, are worked out."""
        commands: list[Node] = []
        self.understood &= node.type not in _NOT_FOLLOWED
        todo = [node] if node.type == "invocation_expression" else node.children[::-1]
        while todo:
            node = todo.pop()
            self.understood &= node.type not in _NOT_FOLLOWED
            if node.type == "pipeline" and innermost(node).type == "variable":
                continue  # as in "$($name)"
            if node.type in _STATEMENTS or node.type in _LOOPS:
                if statement := self._statement(node):
                    commands.append(statement)
                self.statuses.previous = None
                continue
            if node.type == "invocation_expression" and (effect := self._method(node)):
                commands.append(effect)
            todo += node.children[::-1]
        return commands

    def _method(self, node: Syntax) -> Simple | None:
        name = child(node, "member_name")
        owner = self._text(node.children[0]) if child(node, "::") else ""
        listed = child(node, "argument_list")
        arguments = listed and child(listed, "argument_expression_list")
        first = self._values(arguments.children[0]) if arguments else []
        return method_effect(owner, self._text(name) if name else "", first)

    # Pipelines and commands.

    def _chain(self, node: Syntax) -> Node:
        """Read pipelines that are joined by `&&` and `||`."""
        links: list[tuple[str, Node]] = []
        operator = ";"
        for part in node.children:
            if part.type == "pipeline_chain_tail":
                operator = self._text(part).strip()
                self.statuses.previous = None
            elif part.type == "pipeline_chain":
                links.append((operator, self._pipeline(part)))
            elif statement := self._statement(part):
                links.append((operator, statement))
        if len(links) > 1:  # only PowerShell 7 has these operators
            return Chain(links)
        pipeline = links[0][1] if links else any_ending()
        return Chain([(";", pipeline), ("&&", any_ending())]) if _redirects_errors(pipeline) else pipeline

    def _pipeline(self, node: Syntax) -> Node:
        parts = [part for part in node.named_children if part.type not in ("comment", "redirections")]
        stages = [self._command(part) if part.type == "command" else self._expression(part) for part in parts]
        if redirections := child(node, "redirections"):
            stages[0] = _redirected(stages[0], read_elements(redirections.children, self._source))
        if len(stages) < 2:
            return stages[0] if stages else any_ending()
        first, second = stages[:2]
        if isinstance(first, Simple) and isinstance(second, Simple) and first.words[:1] == ["echo"]:
            second.heredoc = "\n".join(first.words[1:])
        if any(isinstance(stage, Simple) and stage.words[:1] == ["head"] for stage in stages[1:]):
            if not all(part.type != "command" or cmdlet_name(self._name(part)) for part in parts):
                self.statuses.note_doubt()
            return _sequence([Pipeline(stages), any_ending()])
        return Pipeline(stages)

    def _expression(self, node: Syntax) -> Node:
        """Read a value that stands where a command could, and so is printed."""
        is_literal = innermost(node).type in _LITERALS
        command = Simple(["echo", *self._values(node)]) if is_literal else reader()
        command.substitutions = self._inside(node)
        return self._with_exit_code(command)

    def _command(self, node: Syntax) -> Node:
        listed = child(node, "command_elements")
        elements = read_elements(listed.children if listed else [], self._source)
        callee = child(node, "command_name_expr")
        block = callee and child(innermost(callee), "script_block")
        if block:  # as in `& { ... }`, after which `$?` may be true whatever ran inside
            return _redirected(_sequence([self.block(block), any_ending()]), elements)

        word = self._name(node)
        name = cmdlet_name(word)
        inside = self._inside(node)
        if name == "foreach-object" and inside:
            return _redirected(LoopOrBackground(_sequence(inside)), elements)
        command = translate(name, Cmdlet(elements.arguments, " ".join(elements.typed))) if name else None
        if command is None:
            command = program_call(word, elements)
            is_script = command.words[0].endswith(".ps1") and self.statuses.has_programs
            if name or is_script or word.lower() in self._functions or "$" in word:
                self.statuses.note_doubt()  # it may run programs, or none
            elif command.words[0] != "source":
                self.statuses.note_program(command)
        if word.lower() in EITHER_KIND:
            self.statuses.note_doubt()
        command.substitutions = inside
        command.redirects += elements.redirects
        return self._with_exit_code(command)

    def _name(self, command: Syntax) -> str:
        name = child(command, "command_name") or child(command, "command_name_expr")
        return ",".join(self._values(name)) if name else UNKNOWN

    def _with_exit_code(self, command: Simple) -> Node:
        """Make an `echo` of `$LASTEXITCODE` one of `$?`, after a command that ends as the last program did."""
        if command.words[:1] != ["echo"] or not any(LAST_EXIT_CODE in word for word in command.words):
            return command
        command.words = [word.replace(LAST_EXIT_CODE, "$?") for word in command.words]
        return _sequence([self.statuses.last_exit_code(), command])

    def _assignment(self, node: Syntax) -> Node:
        target, operator, value = node.children[0], node.children[1], node.children[-1]
        typed = self._text(target).rpartition("$")[2].strip("{}")
        name = variable_name(typed)
        is_plain = self._text(operator) == "="
        command = Simple([], assignments=[(name, f"${{{name}}}")])
        if typed.lower().startswith("env:"):
            command.exports = [name]

        status = self.statuses.exit_code(self._text(value)) if is_plain else None
        if status:
            self.statuses.save(name, status)
            command.assignments = [(name, "$?")]
            return _sequence([status, command])
        values = self._values(value)
        is_literal = innermost(value).type in _LITERALS or self._text(value).startswith("(")
        if not is_plain or not is_literal or values == [UNKNOWN]:
            values = [UNKNOWN] if command.exports else [f"${name}"]
        command.assignments = [(name, as_path(values[0]))]

        runs_commands = any(child(part, "command") for part in value.children)
        command.substitutions = [self._chain(value)] if runs_commands else self._inside(value)
        self.statuses.save(name, None)
        if command.substitutions and not runs_commands:
            return _sequence([command, any_ending()])
        return command

    # Control of flow.

    def _branch(self, node: Syntax) -> Node:
        """Read an `if`. Each `elseif` is the `else` of the clause before it."""
        later = child(node, "elseif_clauses")
        clauses = [node, *(later.named_children if later else [])]
        if len(clauses) > MAX_DEPTH:
            raise TooComplex
        arms = []
        for clause in clauses:
            test = child(clause, "pipeline")
            body = child(clause, "statement_block")
            if test and body:
                condition = self._condition(test)
                before = self.statuses.previous
                arms.append((condition, self.block(body)))
                self.statuses.previous = before
        last = child(node, "else_clause")
        body = last and child(last, "statement_block")
        otherwise = self.block(body) if body else self.statuses.success()
        for condition, then in reversed(arms):
            otherwise = Branch(condition, then, otherwise)
        return otherwise

    def _condition(self, test: Syntax) -> Node:
        if condition := self.statuses.condition(self._text(test)):
            return condition
        # What a command prints decides the condition, and not how it ends.
        condition = any_ending()
        condition.substitutions = [self._chain(test)]
        self.statuses.previous = None
        return condition

    def _try(self, node: Syntax) -> Node:
        """Read a `try`. With a `catch`, its body may be left at any point with no sign of that, as a loop's may."""
        body = child(node, "statement_block")
        catches = child(node, "catch_clauses")
        last = child(node, "finally_clause")
        exits_before = self._exits
        parts: list[Node] = []
        if body and catches:
            with self._in_loop():
                parts.append(LoopOrBackground(self.block(body)))
            parts.append(self._loop(catches))
        elif body:
            parts.append(self.block(body))
        if last and (body := child(last, "statement_block")):
            may_have_left = self._exits > exits_before
            parts.append(self.block(body))
            # It runs even after an `exit`, which the tree cannot say.
            self.understood &= not may_have_left or _only_moves(parts[-1])
        return _sequence(parts or [any_ending()])

    def _loop(self, node: Syntax) -> LoopOrBackground:
        if name := child(node, "function_name"):
            self._functions.add(self._text(name).lower())
        with self._in_loop():
            loop = LoopOrBackground(_sequence(self._inside(node) or [any_ending()]))
        variable = child(node, "variable")
        listed = child(node, "pipeline")
        if node.type == "foreach_statement" and variable and listed:
            loop.variable = variable_name(self._text(variable).removeprefix("$"))
            is_list = innermost(listed).type in ("array_literal_expression", "verbatim_string_characters")
            loop.values = [as_path(value) for value in self._values(listed)] if is_list else []
        return loop

    @contextmanager
    def _in_loop(self) -> Iterator[None]:
        self.statuses.loop_depth += 1
        yield
        self.statuses.loop_depth -= 1
        self.statuses.previous = None

    def _flow_control(self, node: Syntax) -> Node:
        keyword = node.children[0].type
        value = child(node, "pipeline")
        typed = self._text(value).strip("() ") if value else "0"
        if keyword not in ("exit", "throw"):
            self.understood &= self.statuses.loop_depth > 0
            return _sequence([*self._inside(node), any_ending()])
        self._exits += 1
        if keyword == "throw":
            return Simple(["exit", "1"], substitutions=self._inside(node))
        if typed.isdecimal():
            return Simple(["exit", "1" if typed.strip("0") else "0"])
        if status := self.statuses.exit_code(typed):
            return Simple(["exit", UNKNOWN], ends_as=status.ends_as)
        return Simple(["exit", UNKNOWN], substitutions=self._inside(node))

    def _values(self, node: Syntax) -> list[str]:
        return values_of(self._text(node).strip())

    def _text(self, node: Syntax) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def _sequence(statements: list[Node]) -> Node:
    return statements[0] if len(statements) == 1 else Chain([(";", statement) for statement in statements])


def _redirected(node: Node, elements: Elements) -> Node:
    return Group(node, subshell=False, redirects=elements.redirects) if elements.redirects else node


def _redirects_errors(node: Node) -> bool:
    if isinstance(node, Pipeline):
        return any(map(_redirects_errors, node.stages))
    return isinstance(node, Simple) and any(operator.startswith(("2", "&")) for operator, _ in node.redirects)


def _only_moves(node: Node) -> bool:
    """Say whether some statements only change the folder or set variables."""
    if isinstance(node, Chain):
        return all(_only_moves(link) for _, link in node.links)
    return isinstance(node, Simple) and node.words[:1] in ([], ["cd"], ["popd"]) and not node.substitutions
