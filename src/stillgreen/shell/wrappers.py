"""Programs that only start another: `uv run pytest` is a run of `pytest`."""

import re
from functools import lru_cache

from msgspec import Struct


class Wrapper(Struct, frozen=True):
    #: Options that take a value.
    valued: frozenset[str]
    #: Options whose value is the folder to run in.
    folder: frozenset[str]
    #: How many arguments come before the command, such as a duration or a container.
    skip: int


class Unwrapped(Struct):
    words: list[str]
    folder: str = ""
    #: It runs once for each line of input, or not at all.
    repeated: bool = False
    detached: bool = False
    #: It is stopped if it takes too long.
    timed: bool = False


def _row(valued: str = "", *, folder: str = "", skip: int = 0) -> Wrapper:
    return Wrapper(frozenset(f"{valued} {folder}".split()), frozenset(folder.split()), skip)


_CONTAINER = (
    "-e --env --env-file -u --user -v --volume -p --publish --name --network --entrypoint --platform "
    "-w --workdir -f --file --mount"
)
_WRAPPERS = {
    name: row
    for names, row in {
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
        "|docker-compose run|kubectl exec": _row(_CONTAINER, skip=1),
    }.items()
    for name in names.split("|")
}
_HEADS = frozenset(name.partition(" ")[0] for name in _WRAPPERS) | {"python"}
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_ASSIGNMENT = re.compile(r"\w+=")
_TASK = re.compile(r"tests?|lint|types|typecheck|check|fmt|format|build|cov|\w+[:-](?:test|lint|check)\w*")
_SEPARATED = ("mise", "nix", "op", "doppler", "kubectl")


@lru_cache(1024)
def program(word: str) -> str:
    """`.venv/bin/python3.12` is `python`; `eslint@9` and `eslint.cmd` are `eslint`."""
    name = word.rpartition("/")[2]
    if name.isalpha() and name != "py":
        return name
    name = name.rpartition("\\")[2].removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0]


def unwrap(words: list[str]) -> Unwrapped:
    found = Unwrapped(words)
    while found.words and (name := program(found.words[0])) in _HEADS:
        rest = _module(found.words) if name == "python" else _wrapped(name, found)
        if not rest:
            break
        found.words = rest
    return found


def _module(words: list[str]) -> list[str]:
    """`python -X dev -m pytest` runs `pytest`."""
    at = 1
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-m", "-c", "-"):
        at += 2 if words[at] in ("-W", "-X") else 1
    if words[at : at + 2] == ["-m", "build"]:
        return ["pyproject-build", *words[at + 2 :]]
    return words[at + 1 :] if words[at : at + 1] == ["-m"] else []


def _wrapped(name: str, found: Unwrapped) -> list[str]:
    words = found.words
    if name in ("uv", "poetry") and "run" in words[2:6] and words[1].startswith("-"):  # `uv -q run` is `uv run -q`
        at = words.index("run")
        words = [name, "run", *words[1:at], *words[at + 1 :]]
    if name in ("hatch", "pdm", "pipenv") and _TASK.fullmatch("".join(words[2:3])):
        return []
    if words[1:3] and words[1] == "compose" and words[2] in ("-f", "--file", "-p"):
        words = words[:2] + words[4:]
    at = next((n for n in (3, 2, 1) if " ".join([name, *words[1:n]]) in _WRAPPERS and n <= len(words)), 0)
    if not at or (name == "command" and words[1:2] in (["-v"], ["-V"])):
        return []
    row = _WRAPPERS[" ".join([name, *words[1:at]])]
    found.repeated |= name == "xargs"
    found.timed |= name.endswith("timeout")
    if name in _SEPARATED and (mark := next((w for w in words if w in ("--", "--command", "-c")), None)):
        return words[words.index(mark) + 1 :]
    skip = row.skip
    while at < len(words):
        word = words[at]
        if word.startswith("-"):
            option, equals, value = word.partition("=")
            if option in row.valued and not equals:
                at += 1
                value = words[at] if at < len(words) else ""
            if option in row.folder:
                found.folder = value
            found.detached |= row.skip == 1 and option in ("-d", "--detach")
        elif skip:
            skip -= 1
        elif not _ASSIGNMENT.match(word):
            break
        at += 1
    return words[at:]
