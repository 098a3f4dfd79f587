"""Programs that only start another: `uv run pytest` is a run of `pytest`. To teach stillgreen a new one, add a row."""

from collections import deque
from functools import lru_cache
from typing import Literal

from msgspec import Struct, field

from stillgreen.shell.programs.arguments import Arguments, take_option
from stillgreen.shell.programs.containers import note_place
from stillgreen.shell.programs.options import wrappers as options
from stillgreen.shell.programs.options.roles import table_of
from stillgreen.shell.programs.options.rows import COMMON, Options
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern


class Unwrapped(Struct):
    """The innermost program of a call, and what its wrappers do to it."""

    words: list[str]
    #: The folder in which it runs.
    directory: str
    #: What the wrappers' options do to a check.
    options: Arguments = field(default_factory=Arguments)
    #: The variables that the wrappers set. An empty value is for one that they unset.
    variables: dict[str, str] = {}
    #: It runs in a container or on another machine, where the shell's own variables do not reach.
    isolated: bool = False
    #: It runs on another machine, so it changes no file here.
    remote: bool = False
    #: It runs once for each line of input, or not at all.
    repeated: bool = False
    #: The wrapper does not wait for it.
    detached: bool = False
    #: It is stopped if it takes too long.
    timed: bool = False


class _Wrapper(Struct, frozen=True):
    #: Ways to call it, separated by `|`.
    called: str
    options: Options = options.only_harmless()
    #: What the word before the command is, if there is one. With "tools", any number of words come before `--`.
    operand: Literal["", "ignored", "toolchain", "tools", "container", "machine"] = ""


# fmt: off
_ROWS = (
    _Wrapper("command|builtin|exec|nohup|caffeinate|chronic|unbuffer|cross-env|busybox|sail"),
    _Wrapper("rtk|rtk proxy|rtk err|rtk test|rtk summary|rtk lint"),
    _Wrapper("env", options.ENV),
    _Wrapper("time", options.only_harmless("-f -o")),
    _Wrapper("sudo|doas", options.only_harmless("-u -g")),
    _Wrapper("nice|ionice|stdbuf", options.only_harmless("-n -c -i -o -e")),
    _Wrapper("timeout|gtimeout", options.only_harmless("-k -s --kill-after --signal"), "ignored"),
    _Wrapper("xvfb-run", options.only_harmless("-s -n")),
    _Wrapper("xargs", options.only_harmless("-I -n -P -L -d -a -s")),
    _Wrapper("dotenv|dotenvx run", options.DOTENV),
    _Wrapper("direnv exec", operand="ignored"),
    _Wrapper("uv run|uvx|uv tool run", options.UV),
    _Wrapper("poetry run", options.POETRY),
    _Wrapper("pdm run|pipenv run|rye run|pipx run|hatch run", options.PIPX),
    _Wrapper("conda run|mamba run|micromamba run", options.CONDA),
    _Wrapper("coverage run", options.COVERAGE),
    _Wrapper("npx|bunx|pnpx|bun x|npm exec|pnpm exec|pnpm dlx|yarn exec|yarn dlx|corepack", options.NPX),
    _Wrapper("c8|nyc", options.NYC),
    _Wrapper("bundle exec|composer exec|asdf exec|rbenv exec|pyenv exec|devbox run|xcrun"),
    _Wrapper("rustup run", operand="toolchain"),
    _Wrapper("mise exec|mise x|nix develop|nix shell|op run|doppler run", options.TOOL_MANAGERS, "tools"),
    _Wrapper("docker exec|docker run|podman exec|podman run|docker compose exec|docker compose run"
             "|docker-compose exec|docker-compose run", options.CONTAINER, "container"),
    _Wrapper("kubectl exec|oc exec", options.CONTAINER, "machine"),
    _Wrapper("wsl", options.WSL),
    _Wrapper("ssh", options.SSH, "machine"),
)
# fmt: on
_WRAPPERS = {call: row for row in _ROWS for call in row.called.split("|")}
_WRAPPING_PROGRAMS = frozenset(call.partition(" ")[0] for call in _WRAPPERS) | {"python"}
_MAX_CALL_WORDS = 3
#: These may have options between their name and their subcommand.
_SUBCOMMANDS = {"uv": ("run",), "poetry": ("run",), "kubectl": ("exec",), "docker-compose": ("exec", "run")}
_MAX_WORDS_BEFORE_SUBCOMMAND = 8

_SEPARATORS = frozenset({"--", "--command", "-c"})
#: These run a project's tasks as well as programs, and a name like the following is taken for a task.
_ALSO_TASK_RUNNERS = ("hatch", "pdm", "pipenv")
_TASK_NAME = lazy_pattern(r"tests?|lint|types|typecheck|check|fmt|format|build|cov|\w+[:-](?:test|lint|check)\w*")

_PYTHON = lazy_pattern(r"(?:python|pypy)[\d.]*|py")
_OWN_HOME = lazy_pattern(r"(?<![\w/])(?:~|\$HOME)(?![\w-])")
_HOME_IN_WSL = "/home/wsl"
_ASSIGNMENT = lazy_pattern(r"\w+=")


@lru_cache(1024)
def program(word: str) -> str:
    """Return a program's plain name: `.venv/bin/python3.12` is `python`; `eslint@9` and `eslint.cmd` are `eslint`."""
    name = word.rpartition("/")[2]
    if name.isalpha() and name not in ("py", "pypy"):
        return name
    name = name.rpartition("\\")[2].removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0]


def unwrap(words: list[str], directory: str) -> Unwrapped:
    """Take every wrapper off a call. A wrapper that starts nothing, such as a bare `env`, is itself the program."""
    call = Unwrapped(words, directory)
    while call.words:
        name = program(call.words[0])
        call.options.variant += _version_in(call.words[0], name)
        if name not in _WRAPPING_PROGRAMS:
            break
        inner = _python_module(call) if name == "python" else _peel(name, call)
        if not inner:
            break
        call.words = inner
    return call


def _version_in(word: str, name: str) -> list[str]:
    """Return the version that a program's name asks for, as `python3.9` and `eslint@8` do."""
    typed = word.rpartition("/")[2].removesuffix(".exe")
    if name != "python":
        return [typed] if "@" in typed and not typed.endswith("@latest") else []
    # A virtual environment has one interpreter under all its names.
    asks_for_one = typed.startswith("pypy") or ("." in typed and "env" not in word)
    return [f"--python={typed.removeprefix('python')}"] if asks_for_one else []


def _python_module(call: Unwrapped) -> list[str]:
    """Return the call of the module that Python is told to run: `python -X dev -m pytest` runs `pytest`."""
    rest = deque(call.words[1:])
    while rest and rest[0].startswith("-") and rest[0] not in ("-m", "-c", "-"):
        if rest[0][1:2].isdigit():  # the launcher's `py -3.12`
            call.options.variant += _version_in(f"python{rest.popleft()[1:]}", "python")
        else:
            take_option(rest, table_of(COMMON, options.PYTHON), call.options)
    if not rest or rest.popleft() != "-m":
        return []
    if rest and rest[0] == "build":
        rest[0] = "pyproject-build"
    return list(rest)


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
    if name == "wsl":  # it has the same folder, but another system, with its own variables and its own home
        call.isolated = True
        call.options.variant.append("in wsl")
        words = [_OWN_HOME.sub(_HOME_IN_WSL, word) for word in words]
    inner = _after_options(wrapper, words[length:], call)
    if name == "ssh" and inner:  # it joins its words, and gives them to a shell
        return ["sh", "-c", " ".join(inner)]
    return inner


def _in_usual_order(name: str, words: list[str]) -> list[str]:
    """Move the options that stand before a wrapper's subcommand behind it: `uv -q run` is `uv run -q`."""
    is_compose = words[1:2] == ["compose"]
    start = 2 if is_compose else 1
    subcommands = _SUBCOMMANDS.get("docker-compose" if is_compose else name, ())
    if subcommands and len(words) > start and words[start].startswith("-"):
        for at, word in enumerate(words[:_MAX_WORDS_BEFORE_SUBCOMMAND]):
            if word in subcommands:
                return [*words[:start], word, *words[start:at], *words[at + 1 :]]
    return words


def _starts_no_program(name: str, words: list[str]) -> bool:
    if name in _ALSO_TASK_RUNNERS:
        return len(words) > 2 and _TASK_NAME.fullmatch(words[2]) is not None
    return name == "command" and words[1:2] in (["-v"], ["-V"])


def _after_options(wrapper: _Wrapper, arguments: list[str], call: Unwrapped) -> list[str]:
    """Return what follows a wrapper's own options, operands and assignments, and note on `call` what they ask for."""
    table = table_of(COMMON, wrapper.options)
    rest = deque(arguments)
    given: list[tuple[str, str | None]] = []
    operands: list[str] = []
    wanted_operands = 1 if wrapper.operand else 0
    if wrapper.operand == "tools":
        wanted_operands = len(arguments) if _SEPARATORS.intersection(arguments) else 0
    while rest:
        if wrapper.operand == "tools" and rest[0] in _SEPARATORS:
            rest.popleft()
            break
        if rest[0].startswith("-"):
            given += take_option(rest, table, call.options)
        elif len(operands) < wanted_operands:
            operands.append(rest.popleft())
        elif _ASSIGNMENT.match(rest[0]):
            name, _, value = rest.popleft().partition("=")
            call.variables[name] = value
        else:
            break
    while call.options.folders:
        call.directory = resolve(call.directory, call.options.folders.pop(0))
    if rest:
        _note_operands(wrapper, operands, given, call)
    return list(rest)


def _note_operands(
    wrapper: _Wrapper, operands: list[str], given: list[tuple[str, str | None]], call: Unwrapped
) -> None:
    """Note on `call` the toolchain or the place in which a wrapper starts it, and the variables that it has there."""
    if wrapper.options is options.ENV:
        call.variables |= {value: "" for option, value in given if value and option in ("-u", "--unset")}
    elif wrapper.operand == "toolchain":
        call.options.variant += [f"+{toolchain}" for toolchain in operands]
    elif wrapper.operand == "tools":
        call.options.variant += [tool for tool in operands if "@" in tool and not tool.endswith("@latest")]
    elif wrapper.operand in ("container", "machine"):
        call.isolated = True
        call.remote |= wrapper.operand == "machine"
        call.detached |= any(option in ("-d", "--detach") for option, _ in given)
        note_place(operands[0], given, call.directory, call.options)
        for option, value in given:
            if value and option in ("-e", "--env"):
                name, equals, text = value.partition("=")
                call.variables[name] = text if equals else f"${name}"
