"""Follows a command's tree along the rows that zsh wrote.

zsh writes a row *after* each list, which is one or more pipelines joined by `&&` and `||`. The row has the list's
status and the statuses of its last pipeline to run, and of its text only the last word. The lists inside a compound
command come before the list that holds it. So rows are matched to lists by counting, and three things guard the count:

1. Only what can be counted is followed: groups, `if`, and `for`, whose variable tells one turn from the next.
2. Every row must have the depth and the number of stages of its list, and every row must be taken.
3. A compound command after `&&` may not have run. It is taken to have, and from then on the rows may neither end
   early nor choose a branch. If it did not run, they therefore run out, which is a `Mismatch`.
"""

from collections import deque

from msgspec.structs import replace

from stillgreen.shell.replay.nodes import copied, in_sequence, is_nothing, note_surroundings, simple_commands
from stillgreen.shell.replay.record import Mismatch, Row
from stillgreen.shell.tree import Branch, Chain, Group, LoopOrBackground, Negation, Node, Pipeline, Simple

_CHANGES_FOLDER = ("cd", "pushd", "popd")
#: These run lists that the tree does not show, or pass over some that it does.
_UPSETS_THE_COUNT = ("break", "continue", "eval", "exec", "return")


def replay(tree: Node, rows: list[Row], statuses: dict[Node, int]) -> Node:
    """Return the tree of what ran, and put the known statuses of its nodes into `statuses`. Raises Mismatch."""
    if any(command.words[0] in _UPSETS_THE_COUNT for command in simple_commands(tree) if command.words):
        raise Mismatch
    remaining = deque(rows)
    executed = _Replay(remaining, statuses).lists(tree, depth=0)
    if remaining:
        raise Mismatch
    return executed


class _Replay:
    def __init__(self, rows: deque[Row], statuses: dict[Node, int]) -> None:
        self._rows = rows
        self._statuses = statuses
        self._last_status = 0
        self._has_assumed = False

    def lists(self, node: Node, depth: int) -> Node:
        """Follow a sequence of lists."""
        is_sequence = isinstance(node, Chain) and all(operator == ";" for operator, _ in node.links)
        if isinstance(node, Chain) and is_sequence:
            return Chain([(";", self._list(link, depth)) for _, link in node.links])
        return self._list(node, depth)

    def _list(self, node: Node, depth: int) -> Node:
        if is_nothing(node) or self._has_ended():
            return copied(node)
        links = node.links if isinstance(node, Chain) else [(";", node)]
        executed = []
        for operator, link in links:
            executed.append((operator, self._pipeline(link, depth, is_certain=operator == ";")))
        whole = Chain(executed) if isinstance(node, Chain) else executed[0][1]
        if self._has_ended():
            return whole
        row = self._rows.popleft()
        if row.depth != depth:
            raise Mismatch
        self._last_status = row.status
        if not isinstance(node, LoopOrBackground) or not node.background:
            self._note(whole, executed, row)
        return whole

    def _has_ended(self) -> bool:
        """Say whether the shell left before this point, as at `exit`."""
        if not self._rows and self._has_assumed:
            raise Mismatch
        return not self._rows

    def _pipeline(self, node: Node, depth: int, *, is_certain: bool) -> Node:
        if isinstance(node, Negation):
            return Negation(self._pipeline(node.body, depth, is_certain=is_certain))
        stages = node.stages if isinstance(node, Pipeline) else [node]
        compound = [stage for stage in stages if not isinstance(stage, Simple)]
        if len(compound) > 1:  # they run side by side, so their rows are mixed
            raise Mismatch
        if compound and not is_certain:
            self._has_assumed = True
        # zsh runs the last stage itself, and each of the others in a subshell.
        executed = [self._command(stage, depth, is_forked=stage is not stages[-1]) for stage in stages]
        return Pipeline(executed) if isinstance(node, Pipeline) else executed[0]

    def _command(self, node: Node, depth: int, *, is_forked: bool) -> Node:
        if is_forked or (isinstance(node, Group) and node.subshell):
            depth += 1
        if isinstance(node, Simple):
            return copied(node)
        if isinstance(node, Group):
            if isinstance(node.body, LoopOrBackground | Branch) and node.redirects and not node.subshell:
                # The tree wraps a redirected loop in a group that zsh does not have.
                return replace(node, body=self._command(node.body, depth, is_forked=False))
            return replace(node, body=self.lists(node.body, depth))
        if isinstance(node, Branch):
            return self._branch(node, depth)
        if isinstance(node, LoopOrBackground) and node.variable:
            return self._loop(node, depth)
        if isinstance(node, LoopOrBackground) and node.background and isinstance(node.body, Simple):
            return copied(node)
        raise Mismatch

    def _branch(self, branch: Branch, depth: int) -> Node:
        if self._has_assumed:
            raise Mismatch
        condition = self.lists(branch.condition, depth)
        if self._last_status == 0:
            return Branch(condition, self.lists(branch.then, depth), copied(branch.otherwise))
        if isinstance(branch.otherwise, Branch):  # `elif` and `else if` have one tree, and not the same rows
            raise Mismatch
        return Branch(condition, copied(branch.then), self.lists(branch.otherwise, depth))

    def _loop(self, loop: LoopOrBackground, depth: int) -> Node:
        """Unroll a loop. Its variable keeps its last value afterwards, so each new value is a new turn."""
        turns = []
        value = None
        while self._rows and self._rows[0].loop_values.get(loop.variable, value) != value:
            value = self._rows[0].loop_values[loop.variable]
            turns.append(self.lists(loop.body, depth))
        if not turns:
            raise Mismatch
        return in_sequence(turns, last_decides=True)

    def _note(self, whole: Node, links: list[tuple[str, Node]], row: Row) -> None:
        """Give a list its status, and its last pipeline to run the statuses of its stages, if only one can be that."""
        self._statuses[whole] = row.status
        candidates = []
        for position, (_, link) in enumerate(links):
            # It can be the last only if the list's status passes over all that comes after it.
            passes_over_the_rest = all((row.status == 0) != (operator == "&&") for operator, _ in links[position + 1 :])
            stages = _stages_of(link)
            is_simple = len(stages) > 1 or isinstance(stages[0], Simple)
            if passes_over_the_rest and (len(stages) == len(row.stage_statuses) or not is_simple):
                candidates.append(stages)
        if not candidates:
            raise Mismatch
        if len(candidates) > 1:
            candidates = [stages for stages in candidates if len(stages) > 1 or _may_end_in(stages[0], row)]
        if len(candidates) == 1 and (len(candidates[0]) > 1 or isinstance(candidates[0][0], Simple)):
            self._statuses.update(zip(candidates[0], row.stage_statuses, strict=True))

        # The row has the folder as the list left it, which holds for the commands after its last `cd`.
        commands = [stage for _, link in links for stage in _stages_of(link)]
        for command in reversed(commands):
            if not isinstance(command, Simple) or (command.words and command.words[0] in _CHANGES_FOLDER):
                break
            note_surroundings(command, row)
        for command in commands:
            if isinstance(command, Simple):
                command.seen_values = row.loop_values


def _may_end_in(command: Node, row: Row) -> bool:
    """Say whether a command can have the last word that the row has."""
    if not isinstance(command, Simple) or not command.words:
        return True
    word = command.words[-1]
    if word.removeprefix("$") in row.loop_values:
        return row.text in (word, row.loop_values[word.removeprefix("$")])
    is_literal = not any(mark in word for mark in "$`*?[{~")
    # A function or a sourced file leaves the last word of its own last command.
    return word == row.text or not is_literal or command.words[0] in (".", "source")


def _stages_of(link: Node) -> list[Node]:
    if isinstance(link, Negation):
        return _stages_of(link.body)
    return link.stages if isinstance(link, Pipeline) else [link]
