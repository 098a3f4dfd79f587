"""Reads the scripts of a package.json, as npm, pnpm, Yarn, Bun and npm-run-all run them."""

import json
import os
import re
import shlex

from stillgreen.shell.definitions import Definition, TaskCommand
from stillgreen.shell.programs.task_calls import TaskCall
from stillgreen.taskfiles.calls import Invocation, NotUnderstood, existing, nearest, with_arguments
from stillgreen.util.patterns import lazy_pattern

#: Any other option may choose other packages, or change how scripts are run.
_PLAIN_OPTIONS = frozenset("-s --silent -q --quiet --if-present --prefix -C --dir --cwd --color --no-color".split())
_VERBS = frozenset({"run", "run-script"})
#: Without `run`, these are the package manager's own commands, whatever the scripts are called.
_OWN_COMMANDS = {
    "pnpm": "add audit ci deploy dlx exec i install link list outdated pack publish remove setup update",
    "yarn": "add audit check dlx exec info install link list outdated pack publish remove upgrade version workspace",
    "bun": "add audit build exec i install link outdated pm publish remove test update x",
}
#: For each program of npm-run-all, whether it starts out running scripts side by side.
_RUN_ALL = {"run-s": False, "npm-run-all": False, "run-p": True}
_RUN_ALL_MODES = {
    **dict.fromkeys(("-s", "--serial", "--sequential"), False),
    **dict.fromkeys(("-p", "--parallel"), True),
}
_RUN_ALL_PLAIN_OPTIONS = frozenset("-l --print-label -n --print-name --silent --aggregate-output".split())
_RUN_ALL_GOES_ON = frozenset({"-c", "--continue-on-error"})
_SCRIPT_PATTERN = lazy_pattern(r"[\w:.-]*(?:\*\*?[\w:.-]*){0,2}")
_TURNS_HOOKS_OFF = lazy_pattern(r"(?m)^\s*(?:ignore-scripts\s*=\s*true|enable-pre-post-scripts\s*=\s*false)")
_MANAGERS_WITHOUT_HOOKS = lazy_pattern(r"pnpm@[6-8]\.|yarn@(?!1\.)")


class _Package:
    """The package.json that is nearest to a folder."""

    def __init__(self, call: Invocation, directory: str) -> None:
        path = nearest(directory, ["package.json"])
        try:
            manifest = json.loads(call.read(path))
            self.scripts = {name: text for name, text in manifest["scripts"].items() if isinstance(text, str)}
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
            raise NotUnderstood from error
        self.folder = os.path.dirname(path)
        self.manager = str(manifest.get("packageManager"))


def define(call: Invocation) -> Definition:
    """Return the script that a package manager is told to run, between its `pre` and `post` scripts."""
    if call.program in _RUN_ALL:
        return _run_all(call)
    task_call = TaskCall(call.program, call.words, call.directory)
    if not task_call.rest or not task_call.options.flags <= _PLAIN_OPTIONS or task_call.options.parts:
        raise NotUnderstood
    name = _script_name(call, task_call.rest)
    package = _Package(call, task_call.directory)
    if name not in package.scripts:
        raise NotUnderstood

    scripts = [with_arguments(package.scripts[name], _arguments(call.program, task_call.rest[1:]))]
    if _runs_hooks(call, package):
        scripts = [package.scripts.get(f"pre{name}", ""), *scripts, package.scripts.get(f"post{name}", "")]
    return [[TaskCommand(script, package.folder)] for script in scripts if script.strip()]


def _script_name(call: Invocation, rest: list[str]) -> str:
    name = rest[0]
    before = call.words[: -len(rest)]
    if "workspaces" in before:
        raise NotUnderstood
    if not _VERBS.isdisjoint(before):
        return name
    if name in ("t", "test") and call.program in ("npm", "pnpm"):
        return "test"
    if call.program == "npm" or name in _OWN_COMMANDS[call.program].split():
        raise NotUnderstood
    return name


def _arguments(program: str, words: list[str]) -> list[str]:
    """Return the words that reach the script. npm keeps for itself the options that stand before `--`."""
    end = words.index("--") if "--" in words else len(words)
    before = words[:end]
    if program == "npm":
        before = [word for word in before if word not in ("-s", "--silent", "--if-present")]
        if any(word.startswith("-") for word in before):
            raise NotUnderstood
    return before + words[end + 1 :]


def _runs_hooks(call: Invocation, package: _Package) -> bool:
    """Say whether the `pre` and `post` scripts are run too."""
    if package.manager.startswith(call.program) and _MANAGERS_WITHOUT_HOOKS.match(package.manager):
        return False
    if call.program == "yarn" and existing(package.folder, [".yarnrc.yml"]):
        return False
    if call.environment().get("npm_config_ignore_scripts") == "true":
        return False
    settings = existing(package.folder, [".npmrc"])
    return not any(_TURNS_HOOKS_OFF.search(call.read(path)) for path in settings)


def _run_all(call: Invocation) -> Definition:
    """Return the scripts that `run-s`, `run-p` or `npm-run-all` starts."""
    package = _Package(call, call.directory)
    side_by_side = _RUN_ALL[call.program]
    stages: Definition = [[]]
    for word in call.words[1:]:
        if word in _RUN_ALL_MODES and call.program == "npm-run-all":
            side_by_side = _RUN_ALL_MODES[word]
            stages.append([])
        elif word not in _RUN_ALL_PLAIN_OPTIONS | _RUN_ALL_GOES_ON | {"-s"}:
            for name in _scripts_matching(word, package):
                stages[-1].append(TaskCommand(f"npm run {shlex.quote(name)}", package.folder))
                if not side_by_side:
                    stages.append([])
    if not _RUN_ALL_GOES_ON.isdisjoint(call.words):
        return [[command for stage in stages for command in stage]]
    return [stage for stage in stages if stage]


def _scripts_matching(pattern: str, package: _Package) -> list[str]:
    """Return the scripts that a name such as `lint:*` stands for. Only `**` matches across a colon."""
    if not _SCRIPT_PATTERN.fullmatch(pattern):
        raise NotUnderstood
    expression = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^:]*")
    names = [name for name in package.scripts if re.fullmatch(expression, name)]
    if not names:
        raise NotUnderstood
    return names
