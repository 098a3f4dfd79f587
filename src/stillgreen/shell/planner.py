"""Makes the plan of a command, and remembers it for the next time that the command is seen."""

from functools import lru_cache

from stillgreen.core.events import Change, Shell
from stillgreen.core.settings import Patterns
from stillgreen.shell.definitions import TaskFiles
from stillgreen.shell.environment import MAX_COMMAND_CHARS, Environment
from stillgreen.shell.steps import Plan, Step
from stillgreen.shell.syntax import TooComplex
from stillgreen.shell.task_walker import TaskWalker
from stillgreen.shell.tree import Node, Simple
from stillgreen.shell.walker import Walker
from stillgreen.util.patterns import lazy_pattern

#: A longer command is a one-off, such as a script in a heredoc. It gets neither the shortcut nor a place in the cache.
_MAX_ROUTINE_CHARS = 4000

# Half of all commands are plain reads, which this pattern spares the parser. It need not catch them all, but all that
# it catches must check nothing and change nothing.
_READING_PROGRAM = (
    r"(?:cd|ls|cat|head|tail|grep|rg|wc|echo|nl|sort(?![^|;&\n]* --?o)|uniq|pwd|which|sleep|true|diff|jq"
    r"|sed -n '[\d,;p$ ]+'(?![^|;&\n]* -)"
    r"|git (?:status|diff|log|show|add|branch|fetch|remote|rev-parse|ls-files|grep))"
)
_PLAIN_WORD = r"""(?:[^\s;&|<>()$`"'\\#]++|'[^']*+'|"(?:[^"$`\\]++|\\.)*+")++"""
_READ = rf"{_READING_PROGRAM}(?: ++(?:2>&1|2>/dev/null|{_PLAIN_WORD}))*+ *+"
_ONLY_READS = lazy_pattern(rf"{_READ}(?:(?:&&|\|\||[|;\n])\s*+{_READ})*+")

_EMPTY_PLAN = Plan(command="")


def plan(
    command: str, directory: str, patterns: Patterns, task_files: TaskFiles | None = None, shell: Shell = "bash"
) -> Plan:
    """Work out what `command` would do if it were run in `directory`. The plan may be shared: do not change it.

    With `task_files`, the plan goes into the tasks that the command calls. It is then not cached, since files change.
    """
    is_routine = len(command) <= _MAX_ROUTINE_CHARS
    quotes_as_bash = shell == "bash" or "\\" not in command
    if is_routine and quotes_as_bash and _ONLY_READS.fullmatch(command):
        return _EMPTY_PLAN
    if is_routine and task_files is None:
        return _cached_plan(command, directory, patterns, None, shell)
    return _make_plan(command, directory, patterns, task_files, shell)


def _make_plan(command: str, directory: str, patterns: Patterns, task_files: TaskFiles | None, shell: Shell) -> Plan:
    if len(command) > MAX_COMMAND_CHARS:
        return _oversized_plan(command, directory)
    walker = _walker(patterns, task_files)
    try:
        tree = walker.walk_script(command, Environment(directory, language=shell))
    except TooComplex:
        return _oversized_plan(command, directory)
    return _gathered_plan(command, directory, tree, walker)


def plan_tree(
    command: str, tree: Node, directory: str, patterns: Patterns, task_files: TaskFiles | None = None
) -> Plan:
    """Make the plan of a tree that stands for one execution of `command`. It is the caller's own."""
    walker = _walker(patterns, task_files)
    try:
        walker.walk_tree(tree, Environment(directory))
    except TooComplex:
        return _oversized_plan(command, directory)
    return _gathered_plan(command, directory, tree, walker)


def _walker(patterns: Patterns, task_files: TaskFiles | None) -> Walker:
    return Walker(patterns) if task_files is None else TaskWalker(patterns, task_files)


def _gathered_plan(command: str, directory: str, tree: Node, walker: Walker) -> Plan:
    steps = walker.steps
    if not walker.understood and not any(step.checks or step.changes for step in steps):
        steps.append(_unread_step(directory, "a command that could not be parsed"))
    return Plan(
        command=command,
        tree=tree if walker.understood else None,
        steps=steps,
        checks=[step for step in steps if step.checks],
        changes=[change for step in steps for change in step.changes],
        hooked=walker.hooked,
        hidden_checks=walker.hidden_checks,
        has_powershell=walker.has_powershell,
    )


_cached_plan = lru_cache(1024)(_make_plan)


def _oversized_plan(command: str, directory: str) -> Plan:
    step = _unread_step(directory, "a command too large to read")
    return Plan(command=command, steps=[step], changes=step.changes, hidden_checks=True)


def _unread_step(directory: str, description: str) -> Step:
    """Return a step that stands for commands which could not be read, and so may have changed anything."""
    return Step(node=Simple([]), directory=directory, changes=[Change(directory, "possible", description)])
