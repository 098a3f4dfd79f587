"""Programs that only start another: `uv run pytest` is a run of `pytest`. To teach stillgreen a new one, add a row."""

import re
from functools import lru_cache

from msgspec import Struct


class Unwrapped(Struct):
    """The innermost program of a call, and what its wrappers do to it."""

    words: list[str]
    #: The folder to which a wrapper changes, or "".
    folder: str = ""
    #: It runs once for each line of input, or not at all.
    repeated: bool = False
    #: The wrapper does not wait for it.
    detached: bool = False
    #: It is stopped if it takes too long.
    timed: bool = False


class _Wrapper(Struct, frozen=True):
    #: Options that take a value.
    valued: frozenset[str]
    #: Options whose value is the folder to run in.
    folder: frozenset[str]
    #: How many arguments come before the command, such as a duration or a container.
    skip: int


def _row(valued: str = "", *, folder: str = "", skip: int = 0) -> _Wrapper:
    return _Wrapper(frozenset(f"{valued} {folder}".split()), frozenset(folder.split()), skip)


_CONTAINER_OPTIONS = (
    "-e --env --env-file -u --user -v --volume -p --publish --name --network --entrypoint --platform "
    "-w --workdir -f --file --mount"
)
#: The keys are ways to call a wrapper, separated by `|`.
_ROWS = {
    "command|builtin|exec|nohup|caffeinate|chronic|unbuffer|cross-env|busybox|sail": _row(),
    "rtk|rtk proxy|rtk err|rtk test": _row(),
    "env": _row("-u --unset", folder="-C --chdir"),
    "time": _row("-f -o"),
    "sudo|doas": _row("-u -g"),
    "nice|ionice|stdbuf": _row("-n -c -i -o -e"),
    "timeout|gtimeout": _row("-k -s --kill-after --signal", skip=1),
    "xvfb-run": _row("-s -n"),
    "xargs": _row("-I -n -P -L -d -a -s"),
    "dotenv|dotenvx run": _row("-e -f"),
    "direnv exec": _row(skip=1),
    "uv run|uvx|uv tool run": _row(
        "--with --with-requirements --with-editable --python -p --extra --group --only-group --no-group --package "
        "--project --from --env-file --index",
        folder="--directory",
    ),
    "poetry run": _row(folder="-C --directory"),
    "pdm run|pipenv run|rye run|pipx run|hatch run": _row("--spec"),
    "conda run|mamba run|micromamba run": _row("-n --name -p --prefix", folder="--cwd"),
    "coverage run": _row("--source --rcfile --omit --include --data-file"),
    "npx|bunx|pnpx|bun x|npm exec|pnpm exec|pnpm dlx|yarn exec|yarn dlx|corepack": _row("-p --package"),
    "c8|nyc": _row("-r --reporter"),
    "bundle exec|composer exec|asdf exec|rbenv exec|pyenv exec|devbox run|xcrun": _row(),
    "rustup run": _row(skip=1),
    "mise exec|mise x|nix develop|nix shell|op run|doppler run": _row("--command -c", folder="-C --cd"),
    "docker exec|docker run|podman exec|podman run|docker compose exec|docker compose run|docker-compose exec"
    "|docker-compose run|kubectl exec": _row(_CONTAINER_OPTIONS, skip=1),
}
_WRAPPERS = {call: row for calls, row in _ROWS.items() for call in calls.split("|")}
_WRAPPING_PROGRAMS = frozenset(call.partition(" ")[0] for call in _WRAPPERS) | {"python"}
_MAX_CALL_WORDS = 3

#: These wrappers take arguments of their own up to one of the separators.
_WITH_SEPARATOR = ("mise", "nix", "op", "doppler", "kubectl")
_SEPARATORS = ("--", "--command", "-c")
#: These run a project's tasks as well as programs, and a name like the following is taken for a task.
_ALSO_TASK_RUNNERS = ("hatch", "pdm", "pipenv")
_TASK_NAME = re.compile(r"tests?|lint|types|typecheck|check|fmt|format|build|cov|\w+[:-](?:test|lint|check)\w*")

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_ASSIGNMENT = re.compile(r"\w+=")


@lru_cache(1024)
def program(word: str) -> str:
    """Return a program's plain name: `.venv/bin/python3.12` is `python`; `eslint@9` and `eslint.cmd` are `eslint`."""
    name = word.rpartition("/")[2]
    if name.isalpha() and name != "py":
        return name
    name = name.rpartition("\\")[2].removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0]


def unwrap(words: list[str]) -> Unwrapped:
    """Take every wrapper off a call. A wrapper that starts nothing, such as a bare `env`, is itself the program."""
    call = Unwrapped(words)
    while call.words:
        name = program(call.words[0])
        if name not in _WRAPPING_PROGRAMS:
            break
        inner = _python_module(call.words) if name == "python" else _peel(name, call)
        if not inner:
            break
        call.words = inner
    return call


def _python_module(words: list[str]) -> list[str]:
    """Return the call of the module that Python is told to run: `python -X dev -m pytest` runs `pytest`."""
    at = 1
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-m", "-c", "-"):
        at += 2 if words[at] in ("-W", "-X") else 1
    rest = words[at:]
    if rest[:2] == ["-m", "build"]:
        return ["pyproject-build", *rest[2:]]
    return rest[1:] if rest[:1] == ["-m"] else []


def _peel(name: str, call: Unwrapped) -> list[str]:
    """Return the words that the outermost wrapper starts, if any, and note on `call` what it does to them."""
    words = _in_usual_order(name, call.words)
    if _starts_no_program(name, words):
        return []
    for length in range(min(_MAX_CALL_WORDS, len(words)), 0, -1):
        if wrapper := _WRAPPERS.get(" ".join([name, *words[1:length]])):
            break
    else:
        return []

    call.repeated |= name == "xargs"
    call.timed |= name.endswith("timeout")
    if name in _WITH_SEPARATOR:
        for at, word in enumerate(words):
            if word in _SEPARATORS:
                return words[at + 1 :]
    return _after_options(wrapper, words[length:], call)


def _in_usual_order(name: str, words: list[str]) -> list[str]:
    """Clear away the options that stand between a wrapper's name and its subcommand."""
    if name in ("uv", "poetry") and "run" in words[2:6] and words[1].startswith("-"):  # `uv -q run` is `uv run -q`
        at = words.index("run")
        return [name, "run", *words[1:at], *words[at + 1 :]]
    if len(words) > 2 and words[1] == "compose" and words[2] in ("-f", "--file", "-p"):
        return words[:2] + words[4:]
    return words


def _starts_no_program(name: str, words: list[str]) -> bool:
    if name in _ALSO_TASK_RUNNERS:
        return len(words) > 2 and _TASK_NAME.fullmatch(words[2]) is not None
    return name == "command" and words[1:2] in (["-v"], ["-V"])


def _after_options(wrapper: _Wrapper, arguments: list[str], call: Unwrapped) -> list[str]:
    """Return what follows a wrapper's own options, operands and assignments, and note on `call` what they ask for."""
    operands_left = wrapper.skip
    at = 0
    while at < len(arguments):
        word = arguments[at]
        if word.startswith("-"):
            option, equals, value = word.partition("=")
            if option in wrapper.valued and not equals:
                at += 1
                value = arguments[at] if at < len(arguments) else ""
            if option in wrapper.folder:
                call.folder = value
            if wrapper.skip and option in ("-d", "--detach"):  # of a container; `xargs -d` is something else
                call.detached = True
        elif operands_left:
            operands_left -= 1
        elif not _ASSIGNMENT.match(word):
            break
        at += 1
    return arguments[at:]
