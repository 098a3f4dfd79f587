"""Reads the tasks of mise: those in its configuration, and those that are files."""

import os
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from stillgreen.core.checks.watched import WATCHED_VARIABLES
from stillgreen.shell.definitions import UNKNOWN_VALUE, Definition, TaskCommand
from stillgreen.shell.programs.task_calls import TaskCall
from stillgreen.taskfiles.calls import (
    MAX_DEPTH,
    MAX_TASKS,
    Invocation,
    NotUnderstood,
    existing,
    folders_upwards,
    with_arguments,
)
from stillgreen.taskfiles.scripts import script_as_called, shebang_options
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.toml import load_toml

#: A later file overrules an earlier one.
_CONFIGURATIONS = """
    .config/mise/config.toml .config/mise.toml .mise/config.toml mise/config.toml mise.toml .mise.toml
    mise.local.toml .mise.local.toml
    """.split()
_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_PLAIN_OPTIONS = frozenset("-C --cd -q --quiet -j -f --force".split())
#: The keys of a task that do not bear on what it runs.
_LABELS = frozenset("description hide quiet silent raw tools run_windows wait_for alias".split())
_FILE_SETTING = lazy_pattern(r"(?m)^# ?(?:MISE|mise|\[MISE\]) +(\w+ *=.*)")
_TEMPLATE = lazy_pattern(r"\{\{ *([^{}\n]*?) *\}\}")
_MAX_TASK_FILES = 1000


class _Task(Struct, forbid_unknown_fields=True):
    """A task that is understood. With `sources`, for one, mise may skip it."""

    run: str | list[str] = []
    file: str = ""
    depends: str | list[str] = []
    depends_post: str | list[str] = []
    dir: str = "."
    env: dict[str, str | int | bool] = {}


def define(call: Invocation) -> Definition:
    """Return the commands of the task that `mise run` is given, after those of the tasks that it depends on."""
    task_call = TaskCall("mise", call.words, call.directory)
    has_verb = not {"run", "r"}.isdisjoint(call.words[: -len(task_call.rest)])
    if not has_verb or not task_call.options.flags <= _PLAIN_OPTIONS or ":::" in call.words:
        raise NotUnderstood
    if call.environment().get("MISE_ENV"):
        raise NotUnderstood
    name, *arguments = task_call.rest
    project = _Project(call, _root_of(task_call.directory))
    return project.stages(name, [word for word in arguments if word != "--"])


def _root_of(directory: str) -> str:
    for folder in folders_upwards(directory):
        if existing(folder, _CONFIGURATIONS) or any(os.path.isdir(f"{folder}/{name}") for name in _TASK_FOLDERS):
            return folder
    raise NotUnderstood


class _Project:
    """The tasks of one folder."""

    def __init__(self, call: Invocation, root: str) -> None:
        self._call = call
        self._root = root
        self._started: set[str] = set()
        self._variables: dict[str, str] = {}
        #: For each task, what the configuration says, or else the file that it is.
        self._tasks: dict[str, Any] = {name: {"file": path} for name, path in _task_files(root).items()}
        for path in existing(root, _CONFIGURATIONS):
            configuration = _parsed(call.read(path))
            tasks = configuration.get("tasks", {})
            variables = configuration.get("env", {})
            if "task_config" in configuration or not isinstance(tasks, dict) or not isinstance(variables, dict):
                raise NotUnderstood
            self._tasks |= tasks
            # These are set for a runner that is typed too. Only those that narrow or vary it matter.
            self._variables |= {name: self._filled(variables[name]) for name in variables if name in WATCHED_VARIABLES}

    def stages(self, name: str, arguments: list[str], depth: int = 0) -> Definition:
        """Return the stages of a task, or none if it has been started already."""
        if name in self._started:
            return []
        self._started.add(name)
        if depth > MAX_DEPTH or len(self._started) > MAX_TASKS:
            raise NotUnderstood
        task = self._task(name)
        own = [[command] for command in self._commands(task, arguments)]
        return self._side_by_side(task.depends, depth) + own + self._side_by_side(task.depends_post, depth)

    def _side_by_side(self, patterns: str | list[str], depth: int) -> Definition:
        commands = []
        for pattern in _listed(patterns):
            names = [name for name in self._tasks if fnmatchcase(name, pattern)]
            for name in names or [pattern]:
                commands += [command for stage in self.stages(name, [], depth + 1) for command in stage]
        return [commands] if commands else []

    def _task(self, name: str) -> _Task:
        settings = self._tasks.get(name)
        if isinstance(settings, str | list):
            settings = {"run": settings}
        if not isinstance(settings, dict):
            raise NotUnderstood
        if "file" in settings:
            text = self._call.read(resolve(self._root, str(settings["file"])))
            settings = _parsed("\n".join(_FILE_SETTING.findall(text))) | settings
        try:
            return msgspec.convert({key: value for key, value in settings.items() if key not in _LABELS}, _Task)
        except msgspec.ValidationError as error:
            raise NotUnderstood from error

    def _commands(self, task: _Task, arguments: list[str]) -> list[TaskCommand]:
        directory = resolve(self._root, self._filled(task.dir))
        variables = self._variables | {name: self._filled(value) for name, value in task.env.items()}
        if task.file:
            path = resolve(self._root, task.file)
            text = self._call.read(path)
            return [TaskCommand(script_as_called(text, path, arguments), directory, variables, shebang_options(text))]
        scripts = [self._filled(script).strip() for script in _listed(task.run)]
        if any("{%" in script or (arguments and UNKNOWN_VALUE in script) for script in scripts):
            raise NotUnderstood  # a template decides what runs, or where the arguments go
        scripts[-1:] = [with_arguments(script, arguments) for script in scripts[-1:]]
        return [TaskCommand(script, directory, variables, _shell_options(script)) for script in scripts]

    def _filled(self, value: object) -> str:
        """Return a value with its templates filled in. Only the project's folder is known."""
        return _TEMPLATE.sub(lambda found: self._root if found[1] == "config_root" else UNKNOWN_VALUE, str(value))


def _shell_options(script: str) -> list[str]:
    return shebang_options(script) if script.startswith("#!") else ["-e"]


def _task_files(root: str) -> dict[str, str]:
    """Return the path of each task that is a file: `mise-tasks/lint/go.sh` is `lint:go`."""
    paths = {}
    for name in _TASK_FOLDERS:
        top = f"{root}/{name}"
        files = (f"{folder}/{file}" for folder, _, names in os.walk(top) for file in sorted(names))
        for path in islice(files, _MAX_TASK_FILES):
            if os.access(path, os.X_OK):
                task = os.path.splitext(os.path.relpath(path, top))[0].replace(os.sep, ":")
                paths[task.removesuffix(":_default")] = path
    return paths


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _parsed(text: str) -> dict[str, Any]:
    try:
        return load_toml(text)
    except ValueError as error:
        raise NotUnderstood from error
