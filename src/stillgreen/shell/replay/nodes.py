"""Small operations on command trees, which both shells' replays need."""

from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.shell.replay.record import Row
from stillgreen.shell.tree import Branch, Chain, Group, Negation, Node, Pipeline, Simple


def children(node: Node) -> list[Node]:
    """List the nodes directly inside one, substitutions aside."""
    if isinstance(node, Simple):
        return []
    if isinstance(node, Chain):
        return [link for _, link in node.links]
    if isinstance(node, Pipeline):
        return node.stages
    if isinstance(node, Branch):
        return [node.condition, node.then, node.otherwise]
    return [node.body]


def simple_commands(node: Node) -> Iterator[Simple]:
    """Yield the simple commands in a tree, in order, substitutions aside."""
    if isinstance(node, Simple):
        yield node
    for child in children(node):
        yield from simple_commands(child)


def is_nothing(node: Node) -> bool:
    """Say whether a node is the stand-in for an empty list, such as a missing `else`."""
    return isinstance(node, Simple) and not (node.words or node.assignments or node.redirects or node.substitutions)


def copied(node: Node) -> Node:
    """Return a copy that shares no node. Nodes are known by identity, and each turn of a loop needs its own."""
    if isinstance(node, Simple):
        return replace(node, substitutions=[copied(each) for each in node.substitutions])
    if isinstance(node, Chain):
        return Chain([(operator, copied(link)) for operator, link in node.links])
    if isinstance(node, Pipeline):
        return Pipeline([copied(stage) for stage in node.stages])
    if isinstance(node, Branch):
        return Branch(copied(node.condition), copied(node.then), copied(node.otherwise))
    return replace(node, body=copied(node.body))


def note_surroundings(command: Simple, row: Row) -> None:
    """Give a command the folder and the variables that the shell really had for it."""
    command.seen_directory = row.directory
    command.seen_values = row.loop_values
    if command.words:
        command.assignments = [*row.variables.items(), *command.assignments]


def in_sequence(commands: list[Node], *, last_decides: bool) -> Node:
    """Join commands that are known to have run, whatever became of those before them.

    With `last_decides`, the status of the whole is that of the last. Otherwise nothing follows from it.
    """
    # Each is negated, which tells the judge that its failure did not end the shell under `set -e`.
    links: list[tuple[str, Node]] = [(";", Negation(command)) for command in commands]
    if last_decides and commands:
        links[-1] = (";", commands[-1])
    else:
        links.append((";", Simple(["test"])))
    return Group(Chain(links), subshell=False)
