"""Says which bash command has the effect of a cmdlet. `_RULES`, at the end, has a row for each cmdlet with a rule."""

import re
from collections.abc import Callable

from stillgreen.shell.tree import Simple
from stillgreen.shell.windows.words import NOWHERE, UNKNOWN, as_path, variable_name

_ALIASES = {
    alias: name
    for name, aliases in {
        "set-location": "cd sl chdir", "push-location": "pushd", "pop-location": "popd", "get-location": "pwd gl",
        "get-content": "cat gc type", "get-childitem": "ls dir gci", "get-item": "gi", "get-command": "gcm",
        "get-process": "ps gps", "select-object": "select", "select-string": "sls", "where-object": "where ?",
        "foreach-object": "foreach %", "sort-object": "sort", "group-object": "group", "measure-object": "measure",
        "compare-object": "diff compare", "format-table": "ft", "format-list": "fl", "tee-object": "tee",
        "write-output": "echo write", "out-host": "oh", "add-content": "ac", "new-item": "ni",
        "new-directory": "mkdir md", "remove-item": "rm del erase rd rmdir ri", "copy-item": "cp copy cpi",
        "move-item": "mv move mi", "rename-item": "ren rni", "start-sleep": "sleep", "stop-process": "kill",
        "invoke-webrequest": "iwr", "invoke-restmethod": "irm", "invoke-expression": "iex", "clear-host": "cls clear",
    }.items()
    for alias in aliases.split()
}  # fmt: skip
#: Each of these is a cmdlet in one PowerShell, and a native program in another or on another system.
EITHER_KIND = frozenset("cat cp curl diff kill ls mkdir mv ps rm rmdir sleep sort tee wget".split())

#: A cmdlet with one of these verbs changes no file.
_READING_VERBS = frozenset(
    "get select where sort group measure format test resolve split join convertto convertfrom compare write".split()
)
_OTHER_VERBS = frozenset(
    """
    add clear compress copy expand export foreach import install invoke move new out pop push remove rename set start
    stop tee update wait
    """.split()
)
_OTHER_READERS = frozenset(
    """
    clear-host foreach-object import-csv import-module new-directory new-object new-temporaryfile remove-module
    remove-variable set-executionpolicy set-strictmode stop-process wait-process
    """.split()
)

#: The parameters that the rules ask for. One may be typed as any start of its name, so the likelier come first.
_VALUED = """
    path literalpath pattern filepath filter include exclude first last tail totalcount head destination name newname
    value variable itemtype type outfile
""".split()
_SWITCHES = """
    recurse force raw append nonewline noclobber simplematch notmatch casesensitive quiet list allmatches noemphasis
    passthru whatif confirm verbose unique stream wait usebasicparsing
""".split()
_PARAMETER = re.compile(r"-([A-Za-z]+)(:.*)?")
_LINE_TEST = re.compile(r"""(?i)\{\s*\$_\s+-(?P<inverted>not)?match\s+(['"])(?P<pattern>[^'"]*)\2\s*\}""")


class Cmdlet:
    """A cmdlet's arguments, bound to its parameters. Each argument is a list of values."""

    def __init__(self, arguments: list[list[str]], typed: str) -> None:
        #: The arguments as they were typed.
        self.typed = typed
        self.named: dict[str, list[str]] = {}
        self.positional: list[list[str]] = []
        remaining = iter(arguments)
        for argument in remaining:
            parameter = _PARAMETER.fullmatch(argument[0])
            if parameter is None:
                self.positional.append(argument)
                continue
            name = _full_name(parameter[1].lower())
            if parameter[2]:
                self.named[name] = [parameter[2].removeprefix(":")]
            else:
                self.named[name] = [] if name in _SWITCHES else next(remaining, [])

    def take(self, *names: str) -> list[str]:
        """Return the values of the first of `names` that is given, or else of the next argument with no name."""
        for name in names:
            if name in self.named:
                return self.named[name]
        return self.positional.pop(0) if self.positional else []

    def take_paths(self, *names: str) -> list[str]:
        """Do as `take` does for paths, by default those of the parameters that most cmdlets have for them."""
        return [as_path(value) for value in self.take(*(names or ("path", "literalpath", "filepath")))]


def _full_name(start: str) -> str:
    if start in _VALUED:
        return start
    return next((name for name in _SWITCHES + _VALUED if name.startswith(start)), start)


def cmdlet_name(word: str) -> str:
    """Return the full name, in lower case, of the cmdlet that `word` calls, or "" if it calls a program."""
    name = _ALIASES.get(word.lower(), word.lower())
    verb, dash, noun = name.partition("-")
    return name if dash and noun.isalnum() and verb in _READING_VERBS | _OTHER_VERBS else ""


def translate(name: str, cmdlet: Cmdlet) -> Simple | None:
    """Return the command that has a cmdlet's effect, or None if that is not known."""
    if "whatif" in cmdlet.named:
        return reader()
    if rule := _RULES.get(name):
        return rule(cmdlet)
    return reader() if name in _OTHER_READERS or name.partition("-")[0] in _READING_VERBS else None


def reader() -> Simple:
    """Return a command that changes nothing, prints anything, and may fail."""
    return Simple(["ls"])


def _writer(paths: list[str]) -> Simple:
    return Simple(["cat"], redirects=[(">", path) for path in paths or [UNKNOWN]])


def _change_folder(builtin: str) -> Callable[[Cmdlet], Simple]:
    return lambda cmdlet: Simple([builtin, *cmdlet.take_paths()])


def _print(cmdlet: Cmdlet) -> Simple:
    return Simple(["echo", *(value for argument in cmdlet.positional for value in argument)])


def _get_content(cmdlet: Cmdlet) -> Simple:
    paths = cmdlet.take_paths()
    programs = {"tail": "tail", "last": "tail", "totalcount": "head", "head": "head", "first": "head"}
    for name, program in programs.items():
        if name in cmdlet.named:
            return Simple([program, "-n", *cmdlet.named[name], *paths])
    return Simple(["cat", *paths])


def _select_object(cmdlet: Cmdlet) -> Simple:
    if not cmdlet.positional and list(cmdlet.named) == ["last"]:
        return Simple(["tail", "-n", *cmdlet.named["last"]])
    if not cmdlet.positional and list(cmdlet.named) == ["first"]:
        return Simple(["head", "-n", *cmdlet.named["first"]])
    # With `-First` beside another parameter, it may still stop the commands before it.
    return Simple(["head", "-c", UNKNOWN]) if cmdlet.named.keys() & {"first", "index"} else reader()


def _select_string(cmdlet: Cmdlet) -> Simple:
    flags = {"simplematch": "-F", "notmatch": "-v", "quiet": "-q", "list": "-l"}
    words = ["grep", "-E", *(flag for name, flag in flags.items() if name in cmdlet.named)]
    if "casesensitive" not in cmdlet.named:
        words.append("-i")
    for pattern in cmdlet.take("pattern"):
        words += ["-e", pattern]
    return Simple([*words, *cmdlet.take_paths()])


def _where_object(cmdlet: Cmdlet) -> Simple:
    test = _LINE_TEST.fullmatch(cmdlet.typed)
    if test is None:
        return reader()
    return Simple(["grep", "-Eiv" if test["inverted"] else "-Ei", "-e", test["pattern"]])


def _tee_object(cmdlet: Cmdlet) -> Simple:
    return Simple(["tee", *cmdlet.take_paths()])


def _remove_item(cmdlet: Cmdlet) -> Simple:
    paths = cmdlet.take_paths() or [UNKNOWN]  # with none, it takes them from the pipe
    if all(path.lower().startswith("env:") for path in paths):
        return Simple([], assignments=[(variable_name(path.replace("/", "")), "") for path in paths])
    if cmdlet.named.keys() & {"filter", "include", "exclude"}:
        paths = [f"{path}/{UNKNOWN}" for path in paths]
    return Simple(["rm", *paths])


def _copy_or_move(program: str) -> Callable[[Cmdlet], Simple]:
    def rule(cmdlet: Cmdlet) -> Simple:
        sources = cmdlet.take_paths() or [UNKNOWN]
        return Simple([program, *sources, *(cmdlet.take_paths("destination") or ["."])])

    return rule


def _rename_item(cmdlet: Cmdlet) -> Simple:
    old = (cmdlet.take_paths() or [UNKNOWN])[0]
    new = (cmdlet.take_paths("newname") or [UNKNOWN])[0]
    folder, slash, _ = old.rpartition("/")
    return Simple(["mv", old, f"{folder}{slash}{new.rpartition('/')[2]}"])


def _new_item(cmdlet: Cmdlet) -> Simple:
    kind = "".join(cmdlet.named.get("itemtype") or cmdlet.named.get("type") or []).lower()
    if kind.startswith("d"):  # a directory
        return reader()
    paths = cmdlet.take_paths() or ["."]
    return _writer(["/".join([path, *cmdlet.named.get("name", [])]) for path in paths])


def _download(cmdlet: Cmdlet) -> Simple:
    return _writer(cmdlet.take_paths("outfile")) if "outfile" in cmdlet.named else reader()


def _write_file(cmdlet: Cmdlet) -> Simple:
    return _writer(cmdlet.take_paths())


_RULES: dict[str, Callable[[Cmdlet], Simple]] = {
    **dict.fromkeys(("write-output", "write-host"), _print),
    **dict.fromkeys(("out-file", "set-content", "add-content", "clear-content", "export-csv"), _write_file),
    **dict.fromkeys(("out-string", "out-host", "out-default"), lambda _: Simple(["cat"])),
    **dict.fromkeys(("invoke-webrequest", "invoke-restmethod"), _download),
    "copy-item": _copy_or_move("cp"),
    "get-content": _get_content,
    "move-item": _copy_or_move("mv"),
    "new-item": _new_item,
    "out-null": lambda _: _writer([NOWHERE]),
    "pop-location": _change_folder("popd"),
    "push-location": _change_folder("pushd"),
    "remove-item": _remove_item,
    "rename-item": _rename_item,
    "select-object": _select_object,
    "select-string": _select_string,
    "set-location": _change_folder("cd"),
    "start-sleep": lambda _: Simple(["sleep"]),
    "tee-object": _tee_object,
    "where-object": _where_object,
}
