"""Follows a command's tree along the rows that bash wrote.

bash writes a row before each simple command, with its text, and with the statuses of the pipeline before it. So a
pipeline's statuses are in the first row of whatever *starts next*, in the same process or in a subshell of it. To know
what that is, the tree is followed as bash followed it. Three things hold:

1. Each row is taken by one command of the tree whose words it has. A row that is left over in the main process, or a
   command that must have run and has no row, is a `Mismatch`.
2. `_Process.pending` is the pipeline that ran last, with nothing after it. It is dropped, and gets no statuses, if
   anything that writes no row may have run since.
3. What has no status is left to the solver, which is given the tree of what ran. So the last command of a process
   needs no row after it.
"""

from collections import deque

from msgspec.structs import replace

from stillgreen.shell.replay.nodes import children, copied, in_sequence, is_nothing, note_surroundings, simple_commands
from stillgreen.shell.replay.record import Mismatch, Row
from stillgreen.shell.syntax import parse
from stillgreen.shell.tree import Branch, Chain, Group, LoopOrBackground, Negation, Node, Pipeline, Simple

#: The witness cuts a command's text to this length.
_MAX_TEXT_CHARS = 2000
#: bash also writes a row for the head of a loop or a `case`, which is no command of the tree.
_HEADS = ("for ", "case ", "select ", "((")


def replay(tree: Node, rows: list[Row], statuses: dict[Node, int]) -> Node:
    """Return the tree of what ran, and put the known statuses of its nodes into `statuses`. Raises Mismatch."""
    processes: dict[str, _Process] = {}
    for row in rows:
        processes.setdefault(row.process, _Process(row.depth)).add(row)
    main = [process for process in processes.values() if process.depth == 0]
    subshells = [process for process in processes.values() if process.depth > 0]
    if len(main) > 1:
        raise Mismatch
    follower = _Replay(subshells, statuses)
    executed = follower.whole(tree, main[0] if main else _Process(0))
    if follower.has_passed_over(tree):
        raise Mismatch
    return executed


def has_subshell(node: Node) -> bool:
    """Say whether a tree has a foreground pipeline that runs in subshells alone, and so may write no row."""
    if isinstance(node, LoopOrBackground) and node.background:
        return False
    if _is_pipeline(node):
        stages = node.stages if isinstance(node, Pipeline) else [node]
        return not any(isinstance(stage, Simple) for stage in stages)
    return any(map(has_subshell, children(node)))


class _Process:
    """The rows of one process that are still to be taken."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.rows: deque[Row] = deque()
        self.pending: list[Node] = []
        #: The number of the row at which that began.
        self.pending_since = 0

    def add(self, row: Row) -> None:
        # The trap runs once for each stage, and only the first run sees all their statuses.
        if not (row.is_ending and self.rows and self.rows[-1].is_ending):
            self.rows.append(row)

    @property
    def next_row(self) -> Row | None:
        return self.rows[0] if self.rows else None


class _Replay:
    def __init__(self, subshells: list[_Process], statuses: dict[Node, int]) -> None:
        # Those that no part of the tree has claimed yet, in the order in which they began.
        self._subshells = subshells
        self._statuses = statuses
        self._parsed: dict[str, Node] = {}

    def whole(self, tree: Node, process: _Process) -> Node:
        """Follow all that one process ran."""
        executed = self._follow(tree, process)
        if process.rows:
            raise Mismatch
        return executed

    def has_passed_over(self, tree: Node) -> bool:
        """Say whether a command of the tree ran in a subshell that was not followed, as in `( ( a ) )`."""
        left_over = [row for subshell in self._subshells for row in subshell.rows]
        return any(self._is_row_of(command, row) for command in simple_commands(tree) for row in left_over)

    def _follow(self, node: Node, process: _Process) -> Node:
        """Follow a node that bash has reached."""
        if is_nothing(node):
            return copied(node)
        if _is_pipeline(node):
            return self._pipeline(node, process)
        if isinstance(node, Chain):
            return self._chain(node, process)
        if isinstance(node, Branch):
            return self._branch(node, process)
        if isinstance(node, LoopOrBackground):
            return self._background(node, process) if node.background else self._loop(node, process)
        assert isinstance(node, Group | Negation)
        return replace(node, body=self._follow(node.body, process))

    def _chain(self, chain: Chain, process: _Process) -> Node:
        links = []
        for operator, link in chain.links:
            first = self._first_row(link, process)
            if operator == ";":  # it runs unless the process is over, as after `exit`
                is_reached = first is not None or bool(process.rows)
            else:
                is_reached = first is not None and (first.status == 0) == (operator == "&&")
            links.append((operator, self._follow(link, process) if is_reached else self._pass_over(link, process)))
        return Chain(links)

    def _branch(self, branch: Branch, process: _Process) -> Node:
        condition = self._follow(branch.condition, process)
        first = self._first_row(branch.then, process)
        if first and first.status == 0:
            return Branch(condition, self._follow(branch.then, process), copied(branch.otherwise))
        then = self._pass_over(branch.then, process)
        if not process.rows and not self._first_row(branch.otherwise, process):
            return Branch(condition, then, copied(branch.otherwise))
        return Branch(condition, then, self._follow(branch.otherwise, process))

    def _pass_over(self, node: Node, process: _Process) -> Node:
        """Go past a node that has no row. A function's definition or a background job may have run all the same."""
        if _has_loop_or_background(node):
            process.pending = []
        return copied(node)

    def _background(self, node: LoopOrBackground, process: _Process) -> Node:
        """Its rows are written as it is started, and nothing says how it ended."""
        stages = node.body.stages if isinstance(node.body, Pipeline) else [node.body]
        for stage in stages:
            if isinstance(stage, Simple):
                self._take(stage, process)
        process.pending = []
        return copied(node)

    def _loop(self, loop: LoopOrBackground, process: _Process) -> Node:
        """Unroll a loop or a `case`. Its pipelines are taken in whatever order the rows have them.

        A row that truly belongs to a twin of one of them after the loop may be taken too. It is no less true for that.
        """
        pipelines = _pipelines_in(loop.body, decides=bool(loop.variable))
        turns: list[Node] = []
        last_decides = False
        has_head = False
        while True:
            row = process.next_row
            starting = [each for each in pipelines if self._first_row(each[0], process)]
            if starting:
                # The longest goes first, or `pytest` would be taken for `pytest | tail`.
                pipeline, _ = max(starting, key=lambda each: self._matching_stages(each[0], process))
                turns.append(self._pipeline(pipeline, process))
                last_decides = all(decides for _, decides in starting)
            elif row and row.text.startswith(_HEADS) and _may_head(row, loop, has_head):
                self._settle(process, process.rows.popleft())
                has_head = True
                last_decides = False
            else:
                break
        if not (turns or has_head):  # a function's definition, or a loop with no turn
            process.pending = []
            return copied(loop)
        return in_sequence(turns, last_decides=last_decides)

    def _pipeline(self, node: Node, process: _Process) -> Node:
        """Follow a pipeline, a simple command or a subshell: whatever sets the statuses."""
        first = self._first_row(node, process)
        if first is None:
            raise Mismatch
        self._settle(process, first)
        stages = node.stages if isinstance(node, Pipeline) else [node]
        executed = [self._stage(stage, process, is_piped=len(stages) > 1) for stage in stages]
        process.pending = executed
        process.pending_since = first.number
        following = process.next_row
        if following and following.is_ending:
            self._settle(process, process.rows.popleft())
        return Pipeline(executed) if isinstance(node, Pipeline) else executed[0]

    def _stage(self, stage: Node, process: _Process, *, is_piped: bool) -> Node:
        if isinstance(stage, Simple):
            row = self._take(stage, process)
            # A stage of a pipeline expands its words in a process of its own, which is not followed.
            substitutions = [
                copied(each) if is_piped else self._in_subshell(each, process, after=row.number) or copied(each)
                for each in stage.substitutions
            ]
            command = replace(stage, substitutions=substitutions)
            note_surroundings(command, row)
            return command
        executed = self._in_subshell(_body_of(stage), process)
        if executed is None:
            return copied(stage)
        return replace(stage, body=executed) if isinstance(stage, Group) else executed

    def _in_subshell(self, body: Node, parent: _Process, after: int = -1) -> Node | None:
        subshell = self._subshell_for(body, parent, after)
        if subshell is None:
            return None
        self._subshells.remove(subshell)
        return self.whole(body, subshell)

    def _subshell_for(self, body: Node, parent: _Process, after: int = -1) -> _Process | None:
        for subshell in self._subshells:
            is_candidate = subshell.depth == parent.depth + 1 and subshell.rows and subshell.rows[0].number > after
            if is_candidate and self._first_row(body, subshell):
                return subshell
        return None

    def _take(self, command: Simple, process: _Process) -> Row:
        row = process.next_row
        if row is None or not self._is_row_of(command, row):
            raise Mismatch
        self._settle(process, row)
        return process.rows.popleft()

    def _settle(self, process: _Process, row: Row) -> None:
        """Give the pending pipeline its statuses, from the first row after it."""
        # A subshell that the tree cannot account for may have come in between.
        unclaimed = (each.rows[0].number for each in self._subshells if each.rows and each.depth > process.depth)
        is_direct = row.is_ending or not any(process.pending_since < number < row.number for number in unclaimed)
        if is_direct and len(process.pending) == len(row.stage_statuses):
            self._statuses.update(zip(process.pending, row.stage_statuses, strict=True))
        process.pending = []

    def _first_row(self, node: Node, process: _Process) -> Row | None:
        """Return the row with which `node` would begin, if that is what the process did next."""
        row = process.next_row
        if isinstance(node, Simple):
            return row if row and self._is_row_of(node, row) else None
        if isinstance(node, Pipeline):
            return self._first_row_of_pipeline(node, process)
        if isinstance(node, Group) and node.subshell:
            subshell = self._subshell_for(node.body, process)
            first = self._first_row(node.body, subshell) if subshell else None
            return first if first and (row is None or first.number < row.number) else None
        if isinstance(node, LoopOrBackground) and row and row.text.startswith(_HEADS):
            return row
        return self._first_row(children(node)[0], process)

    def _first_row_of_pipeline(self, pipeline: Pipeline, process: _Process) -> Row | None:
        """Its stages start side by side, and the first row of each has the statuses from before any of them."""
        simple = [stage for stage in pipeline.stages if isinstance(stage, Simple)]
        if simple:
            return process.next_row if self._matching_stages(pipeline, process) == len(simple) else None
        return self._first_row(Group(_body_of(pipeline.stages[0]), subshell=True), process)

    def _matching_stages(self, node: Node, process: _Process) -> int:
        """Count the leading simple stages of a pipeline that the next rows are those of."""
        stages = node.stages if isinstance(node, Pipeline) else [node]
        simple = [stage for stage in stages if isinstance(stage, Simple)]
        count = 0
        for stage, row in zip(simple, process.rows, strict=False):
            if not self._is_row_of(stage, row):
                break
            count += 1
        return count

    def _is_row_of(self, command: Simple, row: Row) -> bool:
        if row.is_ending or is_nothing(command):
            return False
        if len(row.text) >= _MAX_TEXT_CHARS or "<<" in row.text:  # such a text is not whole, so its start must do
            return not command.words or command.words[0] in row.text
        if row.text not in self._parsed:
            self._parsed[row.text] = parse(row.text).tree
        shown = self._parsed[row.text]
        return isinstance(shown, Simple) and _has_same_words(command, shown)


def _has_same_words(typed: Simple, shown: Simple) -> bool:
    """Say whether bash can have printed `typed` as `shown`.

    It leaves out `time`, spells substitutions in its own way, and puts in what an alias adds after the program's name.
    """
    words = typed.words[1:] if typed.words[:1] == ["time"] else typed.words
    if [name for name, _ in typed.assignments] != [name for name, _ in shown.assignments]:
        return False
    if not words or len(shown.words) < len(words):
        return words == shown.words
    arguments = shown.words[len(shown.words) - len(words) + 1 :]
    pairs = zip(words, [shown.words[0], *arguments], strict=True)
    return all(word == other or "$(" in word or "`" in word for word, other in pairs)


def _has_loop_or_background(node: Node) -> bool:
    return isinstance(node, LoopOrBackground) or any(map(_has_loop_or_background, children(node)))


def _is_pipeline(node: Node) -> bool:
    return isinstance(node, Simple | Pipeline) or (isinstance(node, Group) and node.subshell)


def _body_of(stage: Node) -> Node:
    """Return what the subshell of a compound stage runs."""
    return stage.body if isinstance(stage, Group) else stage


def _may_head(row: Row, loop: LoopOrBackground, has_head: bool) -> bool:
    """Say whether a row is the head of this loop or of one inside it, and not of the next."""
    if not has_head or not row.text.startswith("for "):
        return True
    return row.text.split()[1] in _loop_variables(loop)


def _loop_variables(node: Node) -> set[str]:
    own = {node.variable} if isinstance(node, LoopOrBackground) else set()
    return own.union(*map(_loop_variables, children(node)))


def _pipelines_in(node: Node, *, decides: bool) -> list[tuple[Node, bool]]:
    """List the pipelines in a loop's body, each with whether its status is the loop's if it is the last to run."""
    if _is_pipeline(node):
        return [(node, decides)]
    if isinstance(node, LoopOrBackground) and node.background:
        raise Mismatch
    found = []
    for child in children(node):
        is_tested = isinstance(node, Negation) or (isinstance(node, Branch) and child is node.condition)
        is_while_loop = isinstance(node, LoopOrBackground) and not node.variable
        found += _pipelines_in(child, decides=decides and not is_tested and not is_while_loop)
    return found
