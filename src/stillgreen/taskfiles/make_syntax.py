"""Parses a Makefile into its variables and rules.

No function of make's is evaluated: its value is unknown. A condition on an unknown value leaves unknown every
variable and every rule that is set inside it.
"""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from stillgreen.shell.definitions import UNKNOWN_VALUE
from stillgreen.taskfiles.calls import MAX_DEPTH, Invocation, NotUnderstood
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

_MAX_VALUE_CHARS = 20_000
_MAX_EXPANSIONS = 20_000
_MAX_FILES = 32

_ASSIGNMENT = lazy_pattern(
    r"(?P<prefixes>(?:(?:export|override|private) +)*)"
    r"(?P<name>[^\s:=+?!]+)\s*(?P<operator>:{0,3}=|[+?!]=)\s*(?P<value>.*)"
)
_COMMENT = lazy_pattern(r"(?<!\\)#.*")
_COMPARISON = lazy_pattern(r"""\(([^,]*),(.*)\)|["']([^"']*)["'] +["']([^"']*)["']""")
_CONDITIONS = ("ifeq", "ifneq", "ifdef", "ifndef")
_INCLUDES = ("include", "-include", "sinclude")
_MESSAGES = ("$(info ", "$(warning ", "$(error ")
_CLOSING = {"(": ")", "{": "}"}


class Variables:
    """The variables of one run of make. Each value is kept as it was written, to be expanded when it is used."""

    def __init__(self, values: dict[str, str], fixed: dict[str, str]) -> None:
        self.values = values | fixed
        #: Those of the command line, which the file's own assignments do not change.
        self.fixed = fixed
        self.exported = set(fixed)
        self._expansions = 0

    def copy(self) -> "Variables":
        """Return variables that a target may change for itself."""
        copied = Variables({}, self.fixed)
        copied.values = dict(self.values)
        copied.exported = set(self.exported)
        return copied

    def assign(self, assignment: re.Match[str], *, is_sure: bool = True) -> None:
        """Carry out an assignment. Unless `is_sure`, it may or may not be reached."""
        name = self.expand(assignment["name"])
        operator = assignment["operator"]
        value = assignment["value"]
        if "export" in assignment["prefixes"]:
            self.exported.add(name)
        is_overruled = name in self.fixed and "override" not in assignment["prefixes"]
        if is_overruled or (operator == "?=" and name in self.values):
            return
        if operator == "!=" or not is_sure:
            value = "$(shell )"
        if operator == "+=":
            value = f"{self.values.get(name, '')} {value}".lstrip()
        elif operator.startswith(":"):
            value = self.expand(value).replace("$", "$$")
        self.values[name] = value

    def expand(self, text: str, depth: int = 0) -> str:
        """Return `text` with each reference replaced by its value."""
        expanded = ""
        while "$" in text:
            self._expansions += 1
            if depth > MAX_DEPTH or len(expanded) > _MAX_VALUE_CHARS or self._expansions > _MAX_EXPANSIONS:
                raise NotUnderstood
            before, _, rest = text.partition("$")
            end = _reference_end(rest)
            expanded += before + self._value_of(rest[:end], depth + 1)
            text = rest[end:]
        return expanded + text

    def _value_of(self, reference: str, depth: int) -> str:
        if reference == "$":
            return "$"
        name = reference[1:-1] if len(reference) > 1 else reference
        if " " in name or ":" in name:  # a function, or a substitution
            return UNKNOWN_VALUE
        name = self.expand(name, depth)
        return UNKNOWN_VALUE if UNKNOWN_VALUE in name else self.expand(self.values.get(name, ""), depth)


def _reference_end(text: str) -> int:
    """Return the length of the reference with which `text` begins, just after a `$`."""
    if text[:1] not in _CLOSING:
        return 1
    depth = 0
    for at, character in enumerate(text):
        depth += (character == text[0]) - (character == _CLOSING[text[0]])
        if depth == 0:
            return at + 1
    raise NotUnderstood


class Rule(Struct):
    """All that a Makefile says of one target."""

    prerequisites: list[str] = []
    recipe: list[str] = []
    #: Assignments that hold for it and for its prerequisites.
    assignments: list[re.Match[str]] = []
    #: False if some of it stands under a condition that cannot be decided.
    is_sure: bool = True


class _Condition(Struct):
    #: Whether the lines at hand count, and whether those of an earlier branch did. None if that cannot be told.
    holds: bool | None
    held_before: bool | None = False


class Makefile:
    """The rules and variables of a Makefile and of those that it includes."""

    def __init__(self, call: Invocation, directory: str, variables: Variables) -> None:
        self.variables = variables
        self.rules: dict[str, Rule] = {}
        self._call = call
        self._directory = directory
        self._files_read = 0
        self._conditions: list[_Condition] = []
        #: The rules to which a line of a recipe would belong, and whether it would take the place of an earlier recipe.
        self._open_rules: list[Rule] = []
        self._replaces_recipe = False

    def read(self, path: str) -> None:
        """Take in one file."""
        self._files_read += 1
        if self._files_read > _MAX_FILES:
            raise NotUnderstood
        lines = _logical_lines(self._call.read(path))
        for line in lines:
            if line.startswith("\t") and self._open_rules:
                self._add_to_recipe(line[1:])
                continue
            statement = _COMMENT.sub("", re.sub(r"(?:(?<!\s)\s++)?\\\n\s*", " ", line)).lstrip()
            if "define" in statement.split()[:2] and "=" not in statement.partition("define")[0]:
                self._skip_definition(statement, lines)
            elif statement.strip() and not self._follow_condition(statement.strip()) and self._applies() is not False:
                self._read_statement(statement)

    def _applies(self) -> bool | None:
        holding = [condition.holds for condition in self._conditions]
        if False in holding:
            return False
        return None if None in holding else True

    def _add_to_recipe(self, line: str) -> None:
        applies = self._applies()
        if applies is False:
            return
        for rule in self._open_rules:
            if self._replaces_recipe:
                rule.recipe = []
            rule.recipe.append(line)
            rule.is_sure &= bool(applies)
        self._replaces_recipe = False

    def _skip_definition(self, statement: str, lines: Iterator[str]) -> None:
        """Pass over a variable of several lines, whose value is left unknown."""
        for name in statement.partition("define")[2].split()[:1]:
            self.variables.values[name] = "$(shell )"
        if not any(line.split()[:1] == ["endef"] for line in lines):
            raise NotUnderstood

    def _follow_condition(self, statement: str) -> bool:
        """Take in a line of a conditional. Return False if it is none."""
        keyword, _, rest = statement.partition(" ")
        if keyword in _CONDITIONS:
            self._conditions.append(_Condition(self._decide(statement)))
            return True
        if keyword not in ("else", "endif"):
            return False
        if not self._conditions:
            raise NotUnderstood
        ended = self._conditions.pop()
        if keyword == "else":
            earlier = (ended.holds, ended.held_before)
            if True in earlier:
                self._conditions.append(_Condition(holds=False, held_before=True))
            elif None in earlier:
                self._conditions.append(_Condition(holds=None, held_before=None))
            else:
                self._conditions.append(_Condition(self._decide(rest.strip()) if rest else True))
        return True

    def _decide(self, condition: str) -> bool | None:
        keyword, _, operands = condition.partition(" ")
        expanded = self.variables.expand(f"$({operands.strip()})" if keyword.endswith("def") else operands.strip())
        if UNKNOWN_VALUE in expanded:
            return None
        if keyword.endswith("def"):
            return bool(expanded) == (keyword == "ifdef")
        comparison = _COMPARISON.fullmatch(expanded)
        if comparison is None:
            return None
        left, right = (side.strip() for side in comparison.groups() if side is not None)
        return (left == right) == (keyword == "ifeq")

    def _read_statement(self, statement: str) -> None:
        self._open_rules = []
        keyword, _, rest = statement.strip().partition(" ")
        if assignment := _ASSIGNMENT.fullmatch(statement):
            self.variables.assign(assignment, is_sure=bool(self._applies()))
        elif keyword in _INCLUDES:
            self._include(rest, is_required=keyword == "include")
        elif keyword == "export" and rest:
            self.variables.exported.update(self.variables.expand(rest).split())
        elif keyword == "export":
            self.rules.setdefault(".EXPORT_ALL_VARIABLES", Rule())
        elif keyword not in ("unexport", "vpath") and not statement.startswith(_MESSAGES):
            self._read_rule(statement)

    def _include(self, names: str, *, is_required: bool) -> None:
        if ".d)" in names or names.endswith(".d"):  # a compiler's lists of headers hold no recipe
            return
        for name in self.variables.expand(names).split():
            path = resolve(self._directory, name)
            if is_required or "$" in name or "*" in name or os.path.exists(path):
                self.read(path)

    def _read_rule(self, statement: str) -> None:
        head, colon, tail = _split_at_colon(statement)
        if not colon:  # such as `$(eval ...)`, which may define any rule
            raise NotUnderstood
        rules = [self.rules.setdefault(target, Rule()) for target in self.variables.expand(head).split()]
        self._replaces_recipe = not tail.startswith(":")
        tail = tail.lstrip(":").lstrip()
        assignment = _ASSIGNMENT.fullmatch(tail)
        prerequisites, _, recipe = tail.partition(";")
        names = self.variables.expand(prerequisites).replace("|", " ").split()
        for rule in rules:
            rule.is_sure &= bool(self._applies())
            if assignment:
                rule.assignments.append(assignment)
            else:
                rule.prerequisites += names
                rule.is_sure &= not any("%" in name for name in names)
        if not assignment:
            self._open_rules = rules or [Rule()]
            if recipe.strip():
                self._add_to_recipe(recipe)


def _split_at_colon(statement: str) -> tuple[str, str, str]:
    """Split a rule at the first colon that is in no reference."""
    at = 0
    while at < len(statement):
        if statement[at] == ":":
            return statement[:at], ":", statement[at + 1 :]
        at += 1 + (_reference_end(statement[at + 1 :]) if statement[at] == "$" else 0)
    return statement, "", ""


def _logical_lines(text: str) -> Iterator[str]:
    """Yield the lines of a file, each with those that a backslash joins to it."""
    return iter(re.split(r"(?<!\\)\n", text))
