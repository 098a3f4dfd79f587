"""Reads the recipes of a justfile. Of its expressions, only strings and names are evaluated."""

import os
import re

from msgspec import Struct

from stillgreen.shell.definitions import UNKNOWN_VALUE, Definition, TaskCommand
from stillgreen.taskfiles.calls import MAX_DEPTH, MAX_TASKS, Invocation, NotUnderstood, nearest
from stillgreen.taskfiles.scripts import shebang_options
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

_FILE_NAMES = ("justfile", "Justfile", "JUSTFILE", ".justfile")
_STRING = r"""'[^']*'|"[^"\\]*\""""
_PARAMETER = lazy_pattern(rf"(?P<many>[*+])?(?P<exported>\$)?(?P<name>[\w-]+)(?: *= *(?P<default>{_STRING}|[\w-]+))?")
_HEADER = lazy_pattern(rf"""@?(?P<name>[\w-]++)(?P<parameters>(?:{_STRING}|[^:'"])*+):(?!=)(?P<dependencies>[^#]*)""")
_ASSIGNMENT = lazy_pattern(r"(?:(?P<keyword>export|alias|set) +)?(?P<name>[\w-]+) *:= *(?P<value>.*)")
_DEPENDENCY = lazy_pattern(r"&&|\([^()]*\)|[^\s()]+")
_OPERAND = lazy_pattern(rf"{_STRING}|\S+")
_INTERPOLATION = lazy_pattern(r"\{\{ *+((?:[^{}\n ]| ++(?!\}))*+) *+\}\}")
#: Any other attribute or setting may change where, how or whether a recipe is run.
_PLAIN_ATTRIBUTES = lazy_pattern(r"\[(?:private|no-exit-message|no-quiet|unix|(?:group|doc)\b.*)\]")
_PLAIN_SETTINGS = lazy_pattern(
    r"shell|windows-\w+|dotenv-\w+|quiet|export|unstable|ignore-comments|positional-arguments"
)


class _Recipe(Struct):
    parameters: list[re.Match[str]]
    dependencies: list[str]
    is_understood: bool
    lines: list[str] = []


def define(call: Invocation) -> Definition:
    """Return the lines of the recipes that just runs."""
    words = call.words[1:]
    if words[:1] in (["-f"], ["--justfile"]) and len(words) > 1:
        path = resolve(call.directory, words[1])
        words = words[2:]
    else:
        path = nearest(call.directory, _FILE_NAMES)
    justfile = _Justfile(call.read(path), os.path.dirname(path))
    while words and "=" in words[0] and not words[0].startswith("-"):
        name, _, value = words[0].partition("=")
        justfile.values[name] = value
        words = words[1:]

    words = words or list(justfile.recipes)[:1]
    while words:
        name, *words = words
        parameters = justfile.recipe(name).parameters
        taken = len(words) if any(parameter["many"] for parameter in parameters) else len(parameters)
        justfile.run(name, words[:taken])
        words = words[taken:]
    return [[command] for command in justfile.commands]


class _Justfile:
    """A parsed justfile, which gathers the commands of the recipes that it is told to run."""

    def __init__(self, text: str, directory: str) -> None:
        self.recipes: dict[str, _Recipe] = {}
        self.values: dict[str, str] = {}
        self.commands: list[TaskCommand] = []
        self._directory = directory
        self._aliases: dict[str, str] = {}
        self._settings: dict[str, str] = {}
        self._exported: set[str] = set()
        self._done: set[tuple[str, ...]] = set()
        self._parse(text)

    def _parse(self, text: str) -> None:
        recipe = None
        attributes: list[str] = []
        for line in re.sub(r"\\\n\s*", "", text).split("\n"):
            if not line.strip() or line.startswith("#"):
                continue
            if line[0].isspace() and recipe:
                recipe.lines.append(line.strip())
            elif line.startswith("["):
                attributes.append(line.strip())
            elif header := _HEADER.match(line):
                recipe = self._add_recipe(header, attributes)
                attributes = []
            else:
                recipe = None
                self._add_statement(line.strip())

    def _add_recipe(self, header: re.Match[str], attributes: list[str]) -> _Recipe:
        is_plain = all(map(_PLAIN_ATTRIBUTES.fullmatch, attributes))
        recipe = _Recipe(
            parameters=list(_PARAMETER.finditer(header["parameters"])),
            dependencies=_DEPENDENCY.findall(header["dependencies"]),
            is_understood=is_plain and "(" not in header["parameters"] and header["name"] not in self.recipes,
        )
        self.recipes[header["name"]] = recipe
        return recipe

    def _add_statement(self, line: str) -> None:
        if line.startswith("set ") and ":=" not in line:
            line += " := true"
        assignment = _ASSIGNMENT.fullmatch(line)
        if assignment is None or assignment["value"].startswith(("'''", '"""', "```")):
            raise NotUnderstood
        keyword, name, value = assignment.groups()
        if keyword == "alias":
            self._aliases[name] = value
        elif keyword == "set":
            if not _PLAIN_SETTINGS.fullmatch(name):
                raise NotUnderstood
            self._settings[name] = value
        else:
            self.values[name] = _evaluate(value, self.values)
            if keyword == "export":
                self._exported.add(name)

    def recipe(self, name: str) -> _Recipe:
        """Return the recipe of a name or an alias."""
        recipe = self.recipes.get(self._aliases.get(name, name))
        if recipe is None or not recipe.is_understood:
            raise NotUnderstood
        return recipe

    def run(self, name: str, arguments: list[str], depth: int = 0) -> None:
        """Add the commands of a recipe and of its dependencies, unless it has been run with these arguments."""
        if (name, *arguments) in self._done:
            return
        self._done.add((name, *arguments))
        is_positional = bool(arguments) and "positional-arguments" in self._settings
        if depth > MAX_DEPTH or len(self._done) > MAX_TASKS or is_positional:
            raise NotUnderstood
        recipe = self.recipe(name)
        values = self.values | self._bound(recipe, arguments)
        dependencies = recipe.dependencies
        own_turn = dependencies.index("&&") if "&&" in dependencies else len(dependencies)
        self._run_dependencies(dependencies[:own_turn], values, depth)
        self._add_lines(recipe, values)
        self._run_dependencies(dependencies[own_turn + 1 :], values, depth)

    def _run_dependencies(self, dependencies: list[str], values: dict[str, str], depth: int) -> None:
        for dependency in dependencies:
            name, *operands = _OPERAND.findall(dependency.strip("()")) or [""]
            self.run(name, [_evaluate(operand, values) for operand in operands], depth + 1)

    def _bound(self, recipe: _Recipe, arguments: list[str]) -> dict[str, str]:
        """Return the value of each of a recipe's parameters."""
        values = {}
        for at, parameter in enumerate(recipe.parameters):
            given = arguments[at:] if parameter["many"] else arguments[at : at + 1]
            if given or not parameter["default"]:
                values[parameter["name"]] = " ".join(given)
            else:
                values[parameter["name"]] = _evaluate(parameter["default"], self.values)
        return values

    def _add_lines(self, recipe: _Recipe, values: dict[str, str]) -> None:
        lines = [_INTERPOLATION.sub(lambda found: _evaluate(found[1], values), line) for line in recipe.lines]
        names = self._exported | {parameter["name"] for parameter in recipe.parameters if parameter["exported"]}
        exported = values if "export" in self._settings else {name: values[name] for name in names}
        if lines and lines[0].startswith("#!"):
            self.commands.append(TaskCommand("\n".join(lines), self._directory, exported, shebang_options(lines[0])))
            return
        shell = re.findall(r"[\w/-]+", self._settings.get("shell", "sh"))
        if not shell or shell[0].rpartition("/")[2] not in ("sh", "bash", "zsh", "env"):
            raise NotUnderstood
        for line in lines:
            script = line.lstrip("@-")
            may_fail = "-" in line.removesuffix(script)
            if not script.startswith("#"):
                self.commands.append(TaskCommand(script, self._directory, exported, shell, may_fail))


def _evaluate(expression: str, values: dict[str, str]) -> str:
    if re.fullmatch(_STRING, expression):
        return expression[1:-1]
    return values.get(expression, UNKNOWN_VALUE)
