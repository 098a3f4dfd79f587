"""Follows PowerShell's two exit statuses through a script.

`$?` says whether the last statement succeeded, as in bash. `$LASTEXITCODE` is the status of the last native program,
however many cmdlets have run since. Which program that is depends on the execution. So a use of either becomes a
command that does nothing, and whose `ends_as` lists the commands that it may stand for.
"""

import re

from stillgreen.shell.tree import Negation, Node, Simple
from stillgreen.shell.windows.words import variable_name

_NEGATED = re.compile(r"(?is)(?:-not\b|!)\s*(?P<operand>\$[\w:?]+|\([^()]*\))")
_COMPARED = re.compile(
    r"(?i)\$(?P<variable>[\w:]+)\s+-(?P<test>eq|ne)\s+0|0\s+-(?P<mirrored>eq|ne)\s+\$(?P<last>[\w:]+)"
)
_VARIABLE = re.compile(r"\$(?P<name>[\w:]+|\?)")
_LAST_EXIT_CODE = "lastexitcode"


def any_ending() -> Simple:
    """Return a command that prints and changes nothing, and may end either way."""
    return Simple(["test"])


class Statuses:
    """What the two statuses, and the variables that keep one, stand for at one point of a script."""

    def __init__(self) -> None:
        #: The statement to which `$?` refers, or None if that cannot be told.
        self.previous: Node | None = None
        #: How many loops and functions are around this point. In one, a command has no single ending.
        self.loop_depth = 0
        #: The commands that set `$LASTEXITCODE` if they run, the latest first.
        self._programs: list[Node] = []
        self._saved: dict[str, Simple] = {}

    @property
    def has_programs(self) -> bool:
        """Say whether anything may have set `$LASTEXITCODE`."""
        return bool(self._programs)

    def note_program(self, program: Node) -> None:
        """Note a native program, which sets `$LASTEXITCODE`."""
        if self.loop_depth:
            self.note_doubt()
        else:
            self._programs.insert(0, program)

    def note_doubt(self) -> None:
        """Note that `$LASTEXITCODE` may now be anything. A command that is in no tree stands for that."""
        self._programs.insert(0, any_ending())

    def save(self, name: str, status: Simple | None) -> None:
        """Note that a variable is given an exit code, or with None that it is given something else."""
        self._saved.pop(name, None)
        if name == _LAST_EXIT_CODE:
            self.note_doubt()
        elif status:
            self._saved[name] = status

    def success(self) -> Simple:
        """Return a command that succeeds if `$?` is true."""
        return self._ending_as([self.previous] if self.previous else [])

    def last_exit_code(self) -> Simple:
        """Return a command that succeeds if `$LASTEXITCODE` is 0."""
        return self._ending_as(self._programs)

    def exit_code(self, typed: str) -> Simple | None:
        """Return a command that succeeds if an expression is 0, or None if that is no variable with an exit code."""
        variable = _VARIABLE.fullmatch(_without_brackets(typed))
        name = variable_name(variable["name"]) if variable else ""
        if name == _LAST_EXIT_CODE:
            return self.last_exit_code()
        return self._ending_as([self._saved[name]]) if name in self._saved else None

    def condition(self, typed: str) -> Node | None:
        """Return a command that succeeds if a condition holds, or None if it is no plain test of a status."""
        typed = _without_brackets(typed)
        if typed == "$?":
            return self.success()
        if negated := _NEGATED.fullmatch(typed):
            operand = self.condition(negated["operand"])
            return Negation(operand) if operand else None
        compared = _COMPARED.fullmatch(typed)
        is_zero = self.exit_code(f"${compared['variable'] or compared['last']}" if compared else typed)
        if compared and (compared["test"] or compared["mirrored"]).lower() == "eq":
            return is_zero
        return Negation(is_zero) if is_zero else None

    def _ending_as(self, commands: list[Node]) -> Simple:
        command = any_ending()
        if not self.loop_depth:
            command.ends_as = list(commands)
        return command


def _without_brackets(typed: str) -> str:
    typed = typed.strip()
    is_bracketed = typed.startswith("(") and typed.endswith(")") and typed.count("(") == 1
    return typed[1:-1].strip() if is_bracketed else typed
