"""Joins a flat list of commands and operators into a tree, by bash's rules of precedence."""

from stillgreen.shell.tree import Chain, Group, LoopOrBackground, Negation, Node, Pipeline, Simple

#: A command, or an operator such as "&&".
Token = Node | str
#: The stages of a pipeline, with the operator that comes before it.
_Link = tuple[str, list[Node]]


def join(tokens: list[Token]) -> Node:
    """Build the tree in which `|` binds tighter than `&&` and `||`, and those tighter than `;`, `&` and a newline."""
    if len(tokens) == 1 and not isinstance(tokens[0], str):
        return tokens[0]

    statements: list[Node] = []
    links: list[_Link] = []  # of the statement that is being read
    operator = ";"  # a newline leaves no token, and means the same
    for token in tokens:
        if isinstance(token, str):
            operator = token
            if links and operator == "&":
                statements.append(LoopOrBackground(_statement(links), background=True))
                links = []
            elif links and operator == "|&":
                _pipe_errors_too(_last_pipeline(links)[-1])
            continue
        if links and operator in ("|", "|&"):
            _last_pipeline(links).append(token)
        elif links and operator in ("&&", "||"):
            links.append((operator, [token]))
        else:
            if links:
                statements.append(_statement(links))
            links = [(";", [token])]
        operator = ";"
    if links:
        statements.append(_statement(links))
    return _sequence(statements)


def _last_pipeline(links: list[_Link]) -> list[Node]:
    _, stages = links[-1]
    return stages


def _pipe_errors_too(stage: Node) -> None:
    if isinstance(stage, Simple | Group):
        stage.redirects.append(("2>&", "1"))


def _sequence(statements: list[Node]) -> Node:
    if not statements:
        return Simple([])
    if len(statements) == 1:
        return statements[0]
    return Chain([(";", statement) for statement in statements])


def _statement(links: list[_Link]) -> Node:
    if len(links) == 1:
        return _pipeline(_last_pipeline(links))
    return Chain([(operator, _pipeline(stages)) for operator, stages in links])


def _pipeline(stages: list[Node]) -> Node:
    first = stages[0]
    if len(stages) == 1:
        return first
    if isinstance(first, Negation):  # `!` negates the whole pipeline
        return Negation(Pipeline([first.body, *stages[1:]]))
    return Pipeline(stages)
