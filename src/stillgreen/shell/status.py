"""Works out which commands ran and how they ended, from the little that a call reveals.

Each command starts out able to succeed or to fail. The facts (the call's exit status, an echoed `$?`, a
marker that was printed, a runner's summary) rule executions out. A command is credited with a status only
if it has that status in every execution that is left.
"""

from msgspec import Struct

from stillgreen.shell.tree import Branch, Chain, Group, Negation, Node, Pipeline, Simple

OK, FAIL = 1, 2
EITHER = OK | FAIL
# The same two endings when they come from `exit`, which skips the rest of the shell.
_EXIT_SHIFT = 2
_EXITS = EITHER << _EXIT_SHIFT
SKIPPED = 16
_RUNS_ON = {"&&": OK, "||": FAIL, ";": EITHER}


class Facts(Struct):
    #: How a command can have ended, if it ran.
    ended: dict[Node, int] = {}
    ran: set[Node] = set()

    def limit(self, node: Node, endings: int) -> None:
        self.ended[node] = self.ended.get(node, EITHER) & endings


def solve(tree: Node, facts: Facts, endings: int) -> dict[Node, int] | None:
    """For each simple command, what it may have done: OK, FAIL, SKIPPED. None if the facts conflict."""
    solver = _Solver(facts)
    allowed = solver.endings(tree) & _with_exits(endings)
    if not allowed:
        return None
    solver.settle(tree, allowed)
    return solver.result


def _with_exits(endings: int) -> int:
    return endings | (endings & EITHER) << _EXIT_SHIFT


def _contained(endings: int) -> int:
    """An `exit` ends only the subshell that it is in."""
    return (endings | endings >> _EXIT_SHIFT) & EITHER


def _negated(endings: int) -> int:
    return endings & ~EITHER | (endings & OK) << 1 | (endings & FAIL) >> 1


class _Solver:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._endings: dict[Node, int] = {}
        self._needed: set[Node] = set()
        self._prefixes: dict[Node, list[int]] = {}
        self.result: dict[Node, int] = {}

    def endings(self, node: Node) -> int:
        """Bottom up: how `node` can end if it runs."""
        children = _children(node)
        inner = [self.endings(child) for child in children]
        if node in self._facts.ran or not self._needed.isdisjoint(children):
            self._needed.add(node)
        if isinstance(node, Simple):
            endings = inner[0] if inner else _exit_endings(node) if node.words[:1] == ["exit"] else EITHER
        elif isinstance(node, Chain):
            endings, prefixes = OK, []
            for (operator, link), own in zip(node.links, inner, strict=True):
                prefixes.append(endings)
                runs_on = _RUNS_ON[operator]
                endings = (own if endings & runs_on else 0) | (0 if link in self._needed else endings & ~runs_on)
            self._prefixes[node] = prefixes
        elif isinstance(node, Pipeline):
            stages = [_contained(own) for own in inner]
            endings = stages[-1] if all(stages) else 0
            if node.pipefail and endings:
                endings = (OK if all(s & OK for s in stages) else 0) | (FAIL if any(s & FAIL for s in stages) else 0)
        elif isinstance(node, Group):
            endings = _contained(inner[0]) if node.subshell else inner[0]
        elif isinstance(node, Negation):
            endings = _negated(inner[0])
        elif isinstance(node, Branch):
            endings = 0
            for _, _, arm_endings in self._arms(node):
                endings |= arm_endings
        else:
            endings = EITHER if node.background else EITHER | inner[0] & _EXITS
        endings &= _with_exits(self._facts.ended.get(node, EITHER))
        self._endings[node] = endings
        return endings

    def _arms(self, node: Branch) -> list[tuple[int, Node, int]]:
        """The arms that can have been taken: the condition's status, the arm, and how it can end."""
        pairs = ((OK, node.then, node.otherwise), (FAIL, node.otherwise, node.then))
        return [
            (status, arm, self._endings[arm])
            for status, arm, other in pairs
            if self._endings[node.condition] & status and other not in self._needed
        ]

    def settle(self, node: Node, allowed: int) -> None:
        """Top down: `allowed` is what `node` does in the executions that fit the facts."""
        skipped, allowed = allowed & SKIPPED, allowed & self._endings[node]
        if isinstance(node, Simple):
            self.result[node] = _contained(allowed) | skipped
            if node.inner:
                self.settle(node.inner, allowed | skipped)
        elif isinstance(node, Chain):
            for (operator, link), before in zip(node.links[::-1], self._prefixes[node][::-1], strict=True):
                runs_on = _RUNS_ON[operator]
                own = allowed & self._endings[link] if before & runs_on else 0
                bypassed = 0 if link in self._needed else allowed & before & ~runs_on
                self.settle(link, own | skipped | (SKIPPED if bypassed else 0))
                allowed = bypassed | (before & runs_on if own else 0)
        elif isinstance(node, Pipeline):
            can_fail = [stage for stage in node.stages if _contained(self._endings[stage]) & FAIL]
            for stage in node.stages:
                decides = (allowed == OK or can_fail == [stage]) if node.pipefail else stage is node.stages[-1]
                self.settle(stage, _with_exits(allowed if decides or not allowed else EITHER) | skipped)
        elif isinstance(node, Group):
            self.settle(node.body, (_with_exits(allowed) if node.subshell else allowed) | skipped)
        elif isinstance(node, Negation):
            self.settle(node.body, _negated(allowed) | skipped)
        elif isinstance(node, Branch):
            taken = {arm: status for status, arm, endings in self._arms(node) if endings & allowed}
            self.settle(node.condition, sum(taken.values()) | skipped)
            for arm in (node.then, node.otherwise):
                self.settle(arm, (allowed if arm in taken else 0) | (skipped if list(taken) == [arm] else SKIPPED))
        else:
            certain = node.values and not any("$" in value for value in node.values)
            self.settle(node.body, (_with_exits(EITHER) if allowed else 0) | (skipped if certain else SKIPPED))


def _exit_endings(node: Simple) -> int:
    code = node.words[1] if node.words[1:] else ""
    return (EITHER if not code.isdigit() else OK if code == "0" else FAIL) << _EXIT_SHIFT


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
