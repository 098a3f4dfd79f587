"""Decides what one program call is: a user's own check, a runner, a task, a script, or some other program."""

import shlex
from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change
from stillgreen.core.settings import Patterns
from stillgreen.shell.programs.arguments import path_targets, with_options, word_set
from stillgreen.shell.programs.call import Call
from stillgreen.shell.programs.configured import recognise_configured
from stillgreen.shell.programs.effects import changes_of
from stillgreen.shell.programs.runner_calls import RUNNER_PROGRAMS, recognise_runner
from stillgreen.shell.programs.specs import CheckSpec, Recognised
from stillgreen.shell.programs.task_calls import INTERPRETERS, TaskCall, recognise_task
from stillgreen.shell.programs.task_names import read_script_name
from stillgreen.shell.programs.task_runners import SCRIPT, TASK_RUNNERS
from stillgreen.shell.programs.variables import with_variables
from stillgreen.shell.programs.wrappers import program
from stillgreen.shell.windows.launchers import POWERSHELLS, script_file
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact, redact_name
from stillgreen.util.text import split_words
from stillgreen.util.windows_paths import respelt

#: These are called often and are never checks.
_NEVER_CHECKS = ("git", "gh", "sed")
#: A file that runs its own tests when it is given to its interpreter.
_TEST_FILE = lazy_pattern(r"(?:^|/)(?:test_\w+\.(?:py|rb)|\w+_test\.(?:py|rb))$")
_BARE_TEST_FILE = lazy_pattern(r"(?:^|/)tests?\.py$")
_SUGGESTS_CHECKS = lazy_pattern(r"test|check|verif|valid|lint|e2e|\bci\b|precommit|smoke|pester|^gh run|^make$")
_MAX_NAME_WORDS = 3
_MAX_NAME_CHARS = 200


def recognise(call: Call, patterns: Patterns) -> Recognised:
    """Return the checks that a call runs and the changes that it may make. Its wrappers must have been taken off."""
    known = None if call.name in _NEVER_CHECKS else _without_secrets(call, patterns)
    if known:
        return known
    changes = changes_of(call)
    return Recognised(changes=changes, hidden_checks=_may_hide_checks(call, changes))


def _without_secrets(call: Call, patterns: Patterns) -> Recognised | None:
    """Recognise a call, and if it holds a secret do so again without it: its words become a check's identity."""
    known = _known_program(call.words, call.directory, patterns)
    if known is None:
        return None
    command = shlex.join(call.words)
    if redact(command) == command:
        return known
    scopes = [check.scope for check in known.checks]
    words = [redact_name(word) if _selects_tests(word, scopes) else word for word in call.words]
    return _known_program(split_words(redact(shlex.join(words))), call.directory, patterns)


def _selects_tests(word: str, scopes: list[Scope]) -> bool:
    """Say whether a word names a file or a test. Two runs that differ in such a word must stay two checks."""
    names = [name for scope in scopes for name in scope.names]
    names += [each.removeprefix("name=") for scope in scopes for each in scope.filters if each.startswith("name=")]
    if word in names or word.partition("=")[2] in names:
        return True
    is_path = "/" in word and "://" not in word
    return (is_path or "::" in word) and any(target in word for scope in scopes for target in scope.targets)


def _known_program(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    """Recognise a runner, formatter, task or script. Return None for any other program."""
    if known := recognise_configured(words, directory, patterns) or recognise_runner(words, directory):
        return known
    name = program(words[0])
    if name in TASK_RUNNERS:
        return _task_runner(TaskCall(name, words, directory))
    if name in INTERPRETERS:
        return _interpreted(name, words[1:], directory)
    if name in POWERSHELLS and (script := script_file(words[1:])):
        return _script([respelt(script[0]), *script[1:]], directory)
    if "/" in words[0]:
        return _script(words, directory)
    return None


def _task_runner(call: TaskCall) -> Recognised | None:
    # `pnpm vitest run` and `pdm run pytest` name a program where a task could stand.
    words = call.rest[1:] if call.rest[:1] in (["exec"], ["dlx"]) else call.rest
    known = recognise_runner(words, call.directory) if words and call.runner.runs_programs else None
    if known:
        return _with_scopes(known, lambda scope: with_options(scope, call.options))
    known = call.recognise()
    # Among the tasks, as in `make test ARGS=-x`, a setting does what a variable would.
    settings = dict(word.split("=", 1) for word in call.options.bare if "=" in word)
    return known and _with_scopes(known, lambda scope: with_variables(scope, settings))


def _with_scopes(known: Recognised, changed: Callable[[Scope], Scope]) -> Recognised:
    return replace(known, checks=[replace(check, scope=changed(check.scope)) for check in known.checks])


def _interpreted(interpreter: str, arguments: list[str], directory: str) -> Recognised | None:
    """Recognise the file that an interpreter is given, as in `python manage.py test` or `bash test.sh`."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-") and arguments[at] not in ("-c", "-e", "-"):
        at += 2 if arguments[at] == "-d" else 1
    words = arguments[at:]
    if not words or words[0].startswith("-"):
        return None
    if program(words[0]) in RUNNER_PROGRAMS:
        return recognise_runner(words, directory)
    if _TEST_FILE.search(words[0]):
        targets = path_targets(words[:1], directory)
        scope = Scope(kind="test", tool=interpreter, directory=directory, language=interpreter, targets=targets)
        # It is lenient because a file that only defines its tests exits 0 without running them.
        return Recognised([CheckSpec(scope, word_set("unittest pytest minitest"), lenient=True)])
    known = _script(words, directory)
    if known and _BARE_TEST_FILE.search(words[0]):  # it too may only define its tests
        return replace(known, checks=[replace(check, lenient=True) for check in known.checks])
    return known


def _script(words: list[str], directory: str) -> Recognised | None:
    path, *arguments = words
    task = read_script_name(path)
    return recognise_task(SCRIPT, task, arguments, directory, label=path) if task.kind else None


def _may_hide_checks(call: Call, changes: list[Change]) -> bool:
    """Say whether a program that cannot be seen into has a name that suggests checks, as `./verify` and `gh run` do."""
    if call.name == "git":
        return False
    has_unknown_effect = bool(changes) and changes[0].how == "possible"
    if not has_unknown_effect and call.name != "gh":
        return False
    name = " ".join(call.words[:_MAX_NAME_WORDS])[:_MAX_NAME_CHARS].partition("\n")[0]
    return _SUGGESTS_CHECKS.search(name) is not None
