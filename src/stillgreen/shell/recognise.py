"""Decides whether one program call is a check, and what it covers."""

import itertools
import re
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.core.paths import relative, resolve
from stillgreen.core.scope import KINDS, Scope
from stillgreen.core.settings import Patterns
from stillgreen.shell.runners import RUNNERS, Runner
from stillgreen.shell.tasks import SCRIPT, TASK_RUNNERS, TaskName, TaskRunner, read_script_name, read_task_name
from stillgreen.shell.wrappers import program

MAX_PATTERN_INPUT = 2000

_BY_CALL = {call: runner for runner in RUNNERS for call in runner.called.split("|")}
_HEADS = frozenset(call.partition(" ")[0] for call in _BY_CALL)
_QUERIES = frozenset({"--version", "--help", "-h", "-help", "-version", "version", "help"})
_INTERPRETERS = frozenset({"bash", "sh", "zsh", "python", "php", "node", "ruby"})
_TEST_FILE = re.compile(r"(?:^|/)(?:test_\w+\.(?:py|rb)|\w+_test\.(?:py|rb))$")
_TASK_NAME = re.compile(r"[\w:.-]+")
_PLAIN_NAME = re.compile(r"[\w:/ .-]+")
_SKIPS_TESTS = re.compile(r"-DskipTests(?:=true)?|-Dmaven\.test\.skip(?:=true)?")
# A task hands its arguments on to a runner that cannot be seen.
_ANY_RUNNER = Runner(
    "", "test", "", valued="--reporter --timeout -n -j --tb --maxWorkers",
    names="-t -k -run -g --grep --testNamePattern",
    parts="--project= --testPathPattern=", filters="-m= --changed --onlyChanged --lf -short --shard=",
    never="--collect-only --co --listTests --list --watch", fixes="--fix --write -u",
)  # fmt: skip


class Found(Struct):
    scope: Scope
    formats: frozenset[str]
    #: A failure always prints something, so no output means a pass.
    quiet: bool = False
    #: A failure always ends in a line of the task runner's own.
    announces: bool = False
    #: It exits 0 even when it finds problems.
    lenient: bool = False


class Recognised(Struct):
    checks: list[Found] = []
    changes: list[Change] = []


class _Arguments(Struct):
    bare: list[str] = []
    flags: set[str] = set()
    names: list[str] = []
    parts: list[str] = []
    filters: list[str] = []
    extras: list[str] = []


@cache
def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


def recognise(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    """None if the program is no runner, formatter or task that we know."""
    if found := _configured(words, directory, patterns):
        return found
    name = program(words[0])
    if name in _HEADS and (found := _runner(name, words, directory)):
        return found
    if name in TASK_RUNNERS:
        return _tasks(TASK_RUNNERS[name], name, words, directory)
    if name in _INTERPRETERS:
        script = next((at for at, word in enumerate(words) if at and not word.startswith("-")), 0)
        if not script or {"-c", "-e", "-"} & set(words[:script]):
            return None
        words = words[script:]
        if program(words[0]) in _HEADS:
            return _runner(program(words[0]), words, directory)
        if _TEST_FILE.search(words[0]):
            language = "python" if name == "python" else "ruby"
            scope = Scope("test", name, directory, language, targets=_targets(words[:1], directory))
            return Recognised([Found(scope, _set("unittest pytest minitest"), lenient=True)])
    elif "/" not in words[0]:
        return None
    task = read_script_name(words[0])
    return _task(SCRIPT, task, words[1:], _Arguments(), directory, words[0]) if task.kind else None


def _configured(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    if not (patterns.test or patterns.lint or patterns.typecheck or patterns.build):
        return None
    command = " ".join(words)[:MAX_PATTERN_INPUT]
    for kind in KINDS:
        for pattern in getattr(patterns, kind):
            match = re.search(pattern, command)
            # It must begin in the program's own name, or `cat verify.sh` would be a run of it.
            if match and match.start() < len(words[0]) + (
                len(words[1]) + 1 if words[1:] and program(words[0]) in _INTERPRETERS else 0
            ):
                used = command[: match.end()].rstrip().count(" ") + 1
                tool = " ".join(words[:used]).removeprefix("./")
                return _task(replace(SCRIPT, family=tool), TaskName(kind), words[used:], _Arguments(), directory, tool)
    return None


def _runner(name: str, words: list[str], directory: str) -> Recognised | None:
    rest = words[1:]
    if name == "cargo" and rest and rest[0].startswith("+"):
        rest = rest[1:]
    if name == "go" and rest[:1] == ["-C"] and rest[1:]:
        directory, rest = resolve(directory, rest[1]), rest[2:]
    for flag in ("-c", "--no-run"):  # these turn a test command into a build
        if name in ("go", "cargo") and rest[:1] == ["test"] and flag in rest:
            rest = ["test", flag, *(word for word in rest[1:] if word != flag)]
    used = next((n for n in (2, 1, 0) if n <= len(rest) and " ".join([name, *rest[:n]]) in _BY_CALL), None)
    if used is None:
        return None
    runner = _BY_CALL[" ".join([name, *rest[:used]])]
    arguments = _read_arguments(rest[used:], runner)
    given = arguments.flags | set(arguments.bare[:1])
    if given & _QUERIES or given & _set(runner.never):
        return Recognised()
    scope = _scope(runner, arguments, directory)
    if name in ("tox", "nox"):
        scope = _session_scope(scope)
    found = Recognised()
    is_check = not runner.needs or bool(given & _set(runner.needs))
    fixing = bool(given & _set(runner.fixes))
    if runner.needs and (fixing or not (is_check or runner.fixes)):
        found.changes = _rewrites(scope, " ".join(words[: used + 1]), formats=True)
    elif is_check or runner.needs == "*":
        found.checks = [Found(scope, _set(runner.formats), runner.quiet, lenient=bool(given & _set(runner.lenient)))]
        if fixing:
            found.changes = _rewrites(scope, " ".join(words[: used + 1]))
    return found


def _scope(runner: Runner, arguments: _Arguments, directory: str) -> Scope:
    bare, names, parts, filters = arguments.bare, arguments.names, arguments.parts, arguments.filters
    paths: tuple[str, ...] = ()
    if runner.arguments == "paths":
        paths = _targets(bare, directory)
    elif runner.arguments == "packages":
        # In Go, `./a` is one package and `./a/...` everything below it.
        recursive = runner.called.startswith("golangci")
        packages = [w.removesuffix("...") or "." if w.endswith(("...", ".go")) else f"{w}/*" for w in bare]
        paths = _targets(packages or ["." if recursive else "*"], directory)
    elif runner.arguments == "names":
        names = names + bare
    elif runner.arguments == "parts":
        parts = parts + [word.replace(".", "/") for word in bare]
    alternatives = [part.strip() for name in names for part in re.split(r"\|| or ", name)]
    if not all(_PLAIN_NAME.fullmatch(n) and not {"not", "and"} & set(n.split()) for n in alternatives):
        alternatives, filters = [], filters + [f"name={name}" for name in names]
    if runner.called.startswith("pre-commit") and not arguments.flags & {"-a", "--all-files"}:
        filters = [*filters, "staged"]
    return Scope(
        runner.kind,
        runner.called.partition("|")[0],
        directory,
        runner.language,
        targets=tuple(sorted({*paths, *parts})),
        names=tuple(sorted(set(alternatives))),
        filters=tuple(sorted(set(filters))),
        extras=tuple(sorted(set(arguments.extras))),
    )


def _session_scope(scope: Scope) -> Scope:
    """tox and nox are task runners, and `tox -e lint` is as much a linter as `make lint`."""
    task = read_task_name(scope.targets[0].partition("=")[2]) if len(scope.targets) == 1 else None
    if task and task.kind and task.kind != "test" and "," not in scope.targets[0]:
        scope = replace(scope, kind=task.kind, tool=f"{scope.tool} {task.base}", targets=())
    return replace(scope, task=True)


def _targets(words: list[str], directory: str) -> tuple[str, ...]:
    targets = tuple(relative(resolve(directory, word), directory) for word in words)
    return () if "." in targets else targets


@cache
def _roles(runner: Runner) -> dict[str, tuple[str, bool]]:
    """For each flag: the list of `_Arguments` that it goes in, and whether it takes a value."""
    roles = dict.fromkeys(runner.valued.split(), ("", True)) | dict.fromkeys(runner.names.split(), ("names", True))
    for role in ("parts", "filters", "extras"):
        roles |= {flag.rstrip("="): (role, flag.endswith("=")) for flag in getattr(runner, role).split()}
    return roles


def _read_arguments(words: list[str], runner: Runner) -> _Arguments:
    found, roles = _Arguments(), _roles(runner)
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-") and word not in roles:
            if word and not word.replace(".", "0", word != "." and word != "..").isdigit():
                found.bare.append(word)
            continue
        flag, equals, value = word.partition("=")
        if flag not in roles and flag[1:] in roles:  # Go takes --run for -run
            flag = flag[1:]
        elif (
            flag not in roles
            and word[:2] in roles
            and roles[word[:2]][1]
            and word[1] != "-"
            and runner.language != "go"
        ):
            flag, equals, value = word[:2], "=", word[2:]  # -kname
        found.flags.add(flag)
        role, valued = roles.get(flag, ("", False))
        if valued and not equals:
            value = next(remaining, "")
        if role == "names":
            found.names.append(value)
        elif role:
            getattr(found, role).append(f"{flag}={value}" if valued else flag)
    return found


def _rewrites(scope: Scope, by: str, *, formats: bool = False) -> list[Change]:
    """A formatter or fixer may have changed the files that it was given, or none of them."""
    paths = [resolve(scope.directory, target.removesuffix("*")) for target in scope.targets if target[0] != "-"]
    return [Change(path, "fixed", by, scope if formats else None) for path in paths or [scope.directory]]


def _tasks(runner: TaskRunner, name: str, words: list[str], directory: str) -> Recognised | None:
    options = Runner(
        "", "test", runner.language, valued=f"{runner.valued} {runner.folder}", names=runner.names, parts=runner.parts
    )
    roles = _roles(options)
    at, verb = 1, False
    while at < len(words) and (words[at].startswith("-") or words[at] in roles or words[at] in _set(runner.verbs)):
        verb |= words[at] in _set(runner.verbs)
        at += 2 if roles.get(words[at], ("", False))[1] else 1
    end = len(words) if runner.several else at
    for flag, value in itertools.pairwise(words):
        if flag in _set(runner.folder):
            directory = resolve(directory, value)
        elif flag.partition("=")[0] in _set(runner.folder):
            directory = resolve(directory, flag.partition("=")[2])
    own = _read_arguments([word for word in words[1:end] if word not in _set(runner.verbs)], options)
    if own.flags & _QUERIES or own.flags & _set(runner.never):
        return Recognised()
    if runner.several:
        return _several_tasks(runner, own, words, directory)
    if at >= len(words):
        return None
    task = read_task_name("test" if (name, words[at]) == ("npm", "t") else words[at])
    if runner.family == "npm" and program(words[at]) in _HEADS and name != "npm":  # `pnpm vitest run`
        found = _runner(program(words[at]), words[at:], directory)
        if found is not None:
            for check in found.checks:
                check.scope = replace(check.scope, targets=(*own.parts, *check.scope.targets))
            return found
    is_script = (
        verb
        or (name not in ("npm", "mise", "deno", "pixi") and "." not in words[at])
        or task.base == "test" == task.kind
    )
    if not is_script or not _TASK_NAME.fullmatch(words[at]) or not (task.kind or task.writes == "yes"):
        return None
    return _task(runner, task, words[at + 1 :], own, directory, " ".join(words[: at + 1]))


def _several_tasks(runner: TaskRunner, own: _Arguments, words: list[str], directory: str) -> Recognised | None:
    settings = [word for word in own.bare if "=" in word]
    own.filters += [word for word in settings if word.partition("=")[0] not in ("V", "VERBOSE", "CI", "CC", "CXX")]
    own.filters += [word for word in words if word.startswith(("-only-testing", "-skip-testing"))]
    names = [word for word in own.bare if "=" not in word] or [
        "build" if runner.family in ("make", "xcodebuild") else ""
    ]
    found = Recognised()
    for name in names:
        module, _, name = name.rpartition(":") if runner.family == "gradle" else ("", "", name)
        task = read_task_name("build" if (runner.family, name) == ("make", "all") else name, runner.language)
        if task.kind == "test" and any(map(_SKIPS_TESTS.fullmatch, words)):
            task = TaskName("build", task.base)
        if name != "clean" or len(names) == 1:
            part = _task(
                runner,
                task,
                [],
                replace(own, parts=own.parts + [module] * bool(module)),
                directory,
                f"{words[0]} {name}",
            )
            found.checks += part.checks
            found.changes += part.changes
    return found if found.checks or any(change.how == "fixed" for change in found.changes) else None


def _task(runner: TaskRunner, task: TaskName, rest: list[str], own: _Arguments, directory: str, by: str) -> Recognised:
    passed_on = _read_arguments(rest, replace(_ANY_RUNNER, parts=f"{_ANY_RUNNER.parts} {runner.parts}"))
    if passed_on.flags & (_QUERIES | _set(_ANY_RUNNER.never)):
        return Recognised()
    if task.base == "format" and "--check" in passed_on.flags:
        task = TaskName("lint", "format")
    passed_on.bare = [word for word in passed_on.bare if word != "run"]
    passed_on.names += own.names
    passed_on.parts += own.parts
    passed_on.filters += own.filters
    scope = replace(
        _scope(_ANY_RUNNER, passed_on, directory),
        kind=task.kind or "lint",
        tool=f"{runner.family} {task.base}".rstrip(),
        language=runner.language,
        task=True,
        suite=task.suite,
    )
    found = Recognised([Found(scope, _set(runner.formats), announces=runner.announces)] if task.kind else [])
    if task.writes == "yes" or passed_on.flags & _set(_ANY_RUNNER.fixes):
        found.changes = [Change(directory, "fixed", by, scope if task.kind is None else None)]
    elif task.writes == "maybe":
        found.changes = [Change(directory, "possible", by)]
    return found
