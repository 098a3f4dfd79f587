"""Works out which commands ran and how they ended, from the little that a call reveals.

Each command starts out able to succeed or to fail. The facts (the call's exit status, an echoed `$?`, a
marker that was printed, a runner's summary) rule executions out. A command is credited with a status only
if it has that status in every execution that is left.

Executions are never listed. What a node may have done is a set of bits, its `Endings`, and the tree is walked twice:

1. Bottom up, `_Solver.possible` finds how each node can end if it runs, given the facts about it and inside it.
2. Top down, `_Solver.settle` keeps the endings that lead to an ending which the parent is allowed.

The invariant of both walks is that a set may be too large but never too small. An extra bit makes a verdict unknown,
where a missing one could make it false. The tests hold this against real bash.
"""

from msgspec import Struct

from stillgreen.shell.tree import Branch, Chain, Group, LoopOrBackground, Negation, Node, Pipeline, Simple

#: A set of the bits below. The empty set means that no execution fits.
Endings = int

OK = 0b00001
FAIL = 0b00010
# The same two endings when they come from `exit`, which skips the rest of the shell. They never leave this module.
_EXIT_SHIFT = 2
_EXITS = 0b01100
SKIPPED = 0b10000

#: It ran, and that is all that is known.
EITHER = OK | FAIL
#: Nothing is known.
ANYTHING = EITHER | SKIPPED

#: For each operator, the endings after which the next command runs.
_RUNS_AFTER = {"&&": OK, "||": FAIL, ";": EITHER}


class Facts(Struct):
    """What is known of one execution."""

    #: How a command can have ended, if it ran.
    ended: dict[Node, Endings] = {}
    #: The commands that surely ran.
    ran: set[Node] = set()

    def limit(self, node: Node, endings: Endings) -> None:
        """Record that `node`, if it ran, ended in one of `endings`."""
        self.ended[node] = self.ended.get(node, EITHER) & endings

    def add_statuses(self, statuses: dict[Node, int]) -> None:
        """Record true exit statuses, which overrule whatever was assumed of those commands."""
        for node, exit_code in statuses.items():
            self.ran.add(node)
            self.ended[node] = endings_for(exit_code)


def endings_for(exit_code: int | None) -> Endings:
    """Return the endings that an exit status allows."""
    if exit_code is None:
        return EITHER
    return OK if exit_code == 0 else FAIL


def solve(tree: Node, facts: Facts, overall: Endings) -> dict[Node, Endings] | None:
    """Return what each simple command may have done if the whole ended in `overall`, or None if the facts conflict."""
    solver = _Solver(facts)
    allowed = solver.possible(tree) & _with_exits(overall)
    if not allowed:
        return None
    solver.settle(tree, allowed)
    return solver.result


def _with_exits(endings: Endings) -> Endings:
    """Allow each ending to have come from `exit` as well."""
    return endings | ((endings & EITHER) << _EXIT_SHIFT)


def _from_outside(endings: Endings) -> Endings:
    """Return a subshell's endings as its parent sees them: an `exit` ends only the subshell that it is in."""
    return (endings | (endings >> _EXIT_SHIFT)) & EITHER


def _negated(endings: Endings) -> Endings:
    """Swap success and failure, as `!` does. It does not touch an `exit`."""
    negated = endings & ~EITHER
    if endings & OK:
        negated |= FAIL
    if endings & FAIL:
        negated |= OK
    return negated


class _Solver:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        #: How each node can end, if it runs.
        self._possible: dict[Node, Endings] = {}
        #: The nodes that ran, or that hold one that did. No execution may go round them.
        self._surely_ran: set[Node] = set()
        #: For each link of each chain, how the links before it can have ended.
        self._before_links: dict[Node, list[Endings]] = {}
        self.result: dict[Node, Endings] = {}

    # Bottom up.

    def possible(self, node: Node) -> Endings:
        """Return how `node` can end if it runs, and note that for it and for all inside it."""
        children = _children(node)
        for child in children:
            self.possible(child)
        if node in self._facts.ran or not self._surely_ran.isdisjoint(children):
            self._surely_ran.add(node)
        endings = self._by_structure(node) & _with_exits(self._facts.ended.get(node, EITHER))
        self._possible[node] = endings
        return endings

    def _by_structure(self, node: Node) -> Endings:
        if isinstance(node, Simple):
            return self._possible[node.inner] if node.inner else _endings_of_program(node)
        if isinstance(node, Chain):
            return self._of_chain(node)
        if isinstance(node, Pipeline):
            return self._of_pipeline(node)
        if isinstance(node, Branch):
            endings = 0
            for arm in self._open_arms(node):
                endings |= self._possible[arm]
            return endings
        body = self._possible[node.body]
        if isinstance(node, Group):
            return _from_outside(body) if node.subshell else body
        if isinstance(node, Negation):
            return _negated(body)
        # A loop's status tells nothing, but an `exit` inside it still ends the shell.
        return EITHER if node.background else EITHER | (body & _EXITS)

    def _of_chain(self, chain: Chain) -> Endings:
        before_links = []
        so_far = OK
        for operator, link in chain.links:
            before_links.append(so_far)
            runs_after = _RUNS_AFTER[operator]
            if_run = self._possible[link] if so_far & runs_after else 0
            if_bypassed = 0 if link in self._surely_ran else so_far & ~runs_after
            so_far = if_run | if_bypassed
        self._before_links[chain] = before_links
        return so_far

    def _of_pipeline(self, pipeline: Pipeline) -> Endings:
        stages = [_from_outside(self._possible[stage]) for stage in pipeline.stages]
        if not all(stages):
            return 0
        if not pipeline.pipefail:
            return stages[-1]
        endings = 0
        if all(stage & OK for stage in stages):
            endings |= OK
        if any(stage & FAIL for stage in stages):
            endings |= FAIL
        return endings

    def _open_arms(self, branch: Branch) -> dict[Node, Endings]:
        """Return the arms that can have been taken, each with the ending of the condition that leads to it."""
        condition = self._possible[branch.condition]
        arms = {}
        if condition & OK and branch.otherwise not in self._surely_ran:
            arms[branch.then] = OK
        if condition & FAIL and branch.then not in self._surely_ran:
            arms[branch.otherwise] = FAIL
        return arms

    # Top down. `allowed` is how a node ends where it runs, and `skipped` is SKIPPED if it may not have, or else 0.

    def settle(self, node: Node, endings: Endings) -> None:
        """Work out the commands inside `node`, given what it does in the executions that fit the facts."""
        skipped = endings & SKIPPED
        allowed = endings & self._possible[node]
        if isinstance(node, Simple):
            self.result[node] = _from_outside(allowed) | skipped
            if node.inner:
                self.settle(node.inner, allowed | skipped)
        elif isinstance(node, Chain):
            self._settle_chain(node, allowed, skipped)
        elif isinstance(node, Pipeline):
            self._settle_pipeline(node, allowed, skipped)
        elif isinstance(node, Group):
            body = _with_exits(allowed) if node.subshell else allowed
            self.settle(node.body, body | skipped)
        elif isinstance(node, Negation):
            self.settle(node.body, _negated(allowed) | skipped)
        elif isinstance(node, Branch):
            self._settle_branch(node, allowed, skipped)
        else:
            self._settle_loop(node, allowed, skipped)

    def _settle_chain(self, chain: Chain, allowed: Endings, skipped: Endings) -> None:
        """Go from the last link to the first. At each, `allowed` is how the chain up to that link ends."""
        for (operator, link), before in zip(reversed(chain.links), reversed(self._before_links[chain]), strict=True):
            runs_after = _RUNS_AFTER[operator]
            if_run = allowed & self._possible[link] if before & runs_after else 0
            if_bypassed = 0 if link in self._surely_ran else allowed & before & ~runs_after
            self.settle(link, if_run | (SKIPPED if if_bypassed else skipped))
            allowed = if_bypassed
            if if_run:
                allowed |= before & runs_after

    def _settle_pipeline(self, pipeline: Pipeline, allowed: Endings, skipped: Endings) -> None:
        """Give the pipeline's ending to the stages that must share it. The others may have ended either way."""
        if not allowed or (pipeline.pipefail and allowed == OK):
            deciding = pipeline.stages
        elif pipeline.pipefail:
            can_fail = [stage for stage in pipeline.stages if _from_outside(self._possible[stage]) & FAIL]
            deciding = can_fail if len(can_fail) == 1 else []
        else:
            deciding = pipeline.stages[-1:]
        for stage in pipeline.stages:
            endings = allowed if stage in deciding else EITHER
            self.settle(stage, _with_exits(endings) | skipped)

    def _settle_branch(self, branch: Branch, allowed: Endings, skipped: Endings) -> None:
        taken = []
        condition = 0
        for arm, leading_to_it in self._open_arms(branch).items():
            if self._possible[arm] & allowed:
                taken.append(arm)
                condition |= leading_to_it
        self.settle(branch.condition, condition | skipped)
        for arm in (branch.then, branch.otherwise):
            if_run = allowed if arm in taken else 0
            self.settle(arm, if_run | (skipped if taken == [arm] else SKIPPED))

    def _settle_loop(self, loop: LoopOrBackground, allowed: Endings, skipped: Endings) -> None:
        if_run = _with_exits(EITHER) if allowed else 0
        has_a_turn = loop.values and not any("$" in value for value in loop.values)
        self.settle(loop.body, if_run | (skipped if has_a_turn else SKIPPED))


def _endings_of_program(node: Simple) -> Endings:
    if node.words[:1] != ["exit"]:
        return EITHER
    code = node.words[1] if len(node.words) > 1 else ""
    if not code.isdigit():
        return _EXITS
    return (OK if code == "0" else FAIL) << _EXIT_SHIFT


def _children(node: Node) -> list[Node]:
    if isinstance(node, Simple):
        return [node.inner] if node.inner else []
    if isinstance(node, Chain):
        return [link for _, link in node.links]
    if isinstance(node, Pipeline):
        return node.stages
    if isinstance(node, Branch):
        return [node.condition, node.then, node.otherwise]
    return [node.body]
