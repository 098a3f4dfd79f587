"""Works out the commands that a call of make runs: the recipes of its goals, each after its prerequisites'."""

import getopt
import os
from itertools import pairwise

from stillgreen.shell.definitions import UNKNOWN_VALUE, Definition, TaskCommand
from stillgreen.taskfiles.calls import MAX_DEPTH, MAX_TASKS, Invocation, NotUnderstood, existing
from stillgreen.taskfiles.make_syntax import Makefile, Rule, Variables
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

_FILE_NAMES = ("GNUmakefile", "makefile", "Makefile")
#: The options that are understood. With any other, such as `-n` or `-t`, no definition is given.
_SHORT_OPTIONS = "C:f:j:BikrRsw"
_LONG_OPTIONS = """
    directory= file= jobs= always-make ignore-errors keep-going silent quiet no-print-directory no-builtin-rules
    no-builtin-variables warn-undefined-variables
    """.split()
_UNORDERED = frozenset({"-j", "--jobs", "-k", "--keep-going"})
_IGNORING = frozenset({"-i", "--ignore-errors"})
_ALWAYS = frozenset({"-B", "--always-make"})
_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar"}
_PREFIXES = lazy_pattern(r"[\s@+-]*")


def define(call: Invocation) -> Definition:
    """Return the lines of the recipes that make runs."""
    options, operands = _read_options(call.words[1:])
    directory = call.directory
    for flag, value in options:
        if flag in ("-C", "--directory"):
            directory = resolve(directory, value)
    paths = [resolve(directory, value) for flag, value in options if flag in ("-f", "--file")]
    goals = [word for word in operands if "=" not in word]
    settings = dict(word.split("=", 1) for word in operands if "=" in word)

    own = {"CURDIR": directory, "PWD": call.directory, "MAKECMDGOALS": " ".join(goals), "SHELL": "/bin/sh"}
    makefile = Makefile(call, directory, Variables(_BUILT_IN | call.environment() | own, settings))
    for path in paths or existing(directory, _FILE_NAMES)[:1]:
        makefile.read(path)
    if ".RECIPEPREFIX" in makefile.variables.values:
        raise NotUnderstood
    inherited, _ = _read_options(_as_options(makefile.variables.expand("$(MAKEFLAGS)")))
    flags = {flag for flag, _ in options + inherited}

    run = _Run(makefile, directory, flags)
    for goal in goals or [_default_goal(makefile)]:
        if goal not in makefile.rules:
            raise NotUnderstood
        run.make(goal, makefile.variables)
    if flags & _UNORDERED:
        return [run.commands]
    return [[command] for command in run.commands]


def _read_options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    # `-j` is followed by a number, or by nothing.
    spelled = [
        "-j0" if word in ("-j", "--jobs") and not following.isdigit() else word
        for word, following in pairwise([*words, ""])
    ]
    try:
        return getopt.gnu_getopt(spelled, _SHORT_OPTIONS, _LONG_OPTIONS)
    except getopt.GetoptError as error:
        raise NotUnderstood from error


def _as_options(makeflags: str) -> list[str]:
    """Return the words of MAKEFLAGS, whose letters need no dash."""
    return [f"-{word}" if word.isalpha() else word for word in makeflags.split()]


def _default_goal(makefile: Makefile) -> str:
    ordinary = (target for target in makefile.rules if not target.startswith(".") and "%" not in target)
    return makefile.variables.expand("$(.DEFAULT_GOAL)").strip() or next(ordinary, "")


class _Run:
    """Gathers the commands of one run of make, which makes each target once."""

    def __init__(self, makefile: Makefile, directory: str, flags: set[str]) -> None:
        self.commands: list[TaskCommand] = []
        self._rules = makefile.rules
        self._directory = directory
        self._flags = flags
        self._phony = set(makefile.rules.get(".PHONY", Rule()).prerequisites)
        self._has_patterns = any("%" in target or "$" in target for target in makefile.rules)
        self._made: set[str] = set()

    def make(self, target: str, variables: Variables, depth: int = 0) -> None:
        """Add the commands that bring a target up to date."""
        if target in self._made:
            return
        self._made.add(target)
        if depth > MAX_DEPTH or len(self._made) > MAX_TASKS:
            raise NotUnderstood
        rule = self._rules.get(target, Rule())
        is_file = self._is_file(target)
        if is_file and not rule.prerequisites:
            return  # it is up to date, as `test` is where a folder has that name
        # Whether a file was made anew depended on times that the run has changed since.
        depends_on_times = is_file and all(map(self._is_file, rule.prerequisites))
        if target not in self._rules or not rule.is_sure or depends_on_times:
            self._add_unknown()
            return

        variables = variables.copy()
        for assignment in rule.assignments:
            variables.assign(assignment)
        for prerequisite in rule.prerequisites:
            self.make(prerequisite, variables, depth + 1)
        if not rule.recipe and self._has_patterns and target not in self._phony:
            self._add_unknown()
        self._add_recipe(target, rule, variables)

    def _is_file(self, target: str) -> bool:
        if target in self._phony or self._flags & _ALWAYS:
            return False
        return os.path.exists(resolve(self._directory, target))

    def _add_unknown(self) -> None:
        self.commands.append(TaskCommand(UNKNOWN_VALUE, self._directory))

    def _add_recipe(self, target: str, rule: Rule, variables: Variables) -> None:
        variables.values |= {"@": target, "<": "".join(rule.prerequisites[:1]), "^": " ".join(rule.prerequisites)}
        lines = [variables.expand(line) for line in rule.recipe]
        if ".ONESHELL" in self._rules and lines:
            lines = ["\n".join([lines[0], *(line.lstrip(" \t@+-") for line in lines[1:])])]
        names = variables.exported
        if ".EXPORT_ALL_VARIABLES" in self._rules:
            names = {name for name in variables.values if name.isidentifier() and name not in os.environ}
        exported = {name: variables.expand(f"$({name})") for name in names}
        shell_options = variables.expand("$(SHELL) $(.SHELLFLAGS)").split()

        for line in lines:
            prefixes = _PREFIXES.match(line)
            assert prefixes
            script = line[prefixes.end() :]
            if script and not script.startswith("#"):
                may_fail = "-" in prefixes[0] or self._ignores_errors(target)
                self.commands.append(TaskCommand(script, self._directory, exported, shell_options, may_fail))

    def _ignores_errors(self, target: str) -> bool:
        ignoring = self._rules.get(".IGNORE")
        if ignoring and (not ignoring.prerequisites or target in ignoring.prerequisites):
            return True
        return bool(self._flags & _IGNORING)
