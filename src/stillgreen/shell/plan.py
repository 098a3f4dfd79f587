"""What a command would do, worked out before its output is known."""

import re
import shlex
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.core.settings import Patterns
from stillgreen.shell.arguments import Found
from stillgreen.shell.call import Call
from stillgreen.shell.effects import READERS, changes_of
from stillgreen.shell.git import git_verb
from stillgreen.shell.recognise import recognise
from stillgreen.shell.syntax import MAX_DEPTH, TooDeep, parse
from stillgreen.shell.tree import Branch, Chain, Group, Loose, Negation, Node, Pipeline, Simple
from stillgreen.shell.wrappers import program, unwrap
from stillgreen.util.paths import resolve
from stillgreen.util.redact import redact

MAX_COMMAND_CHARS = 200_000
MAX_STEPS = 500
MAX_SHOWN_CHARS = 400

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\((pwd)\))")
STATUS = re.compile(r"\$\?|\$\{\?\}|\$\{(?:PIPESTATUS|pipestatus)\[(\d)\][^}]*\}|\$\{?(\w+)\}?")
# Half of all commands are plain reads, which this spares the parser. It need not catch them all.
_QUICK_CHARS = 4000
_READ = (
    r"(?:cd|ls|cat|head|tail|grep|rg|wc|echo|nl|sort(?![^|;&\n]* --?o)|uniq|pwd|which|sleep|true|diff|jq"
    r"|sed -n '[\d,;p$ ]+'(?![^|;&\n]* -)"
    r"|git (?:status|diff|log|show|add|branch|fetch|remote|rev-parse|ls-files|grep))"
    r"""(?: ++(?:2>&1|2>/dev/null|(?:[^\s;&|<>()$`"'\\#]++|'[^']*+'|"(?:[^"$`\\]++|\\.)*+")++))*+ *+"""
)
_ONLY_READS = re.compile(rf"{_READ}(?:(?:&&|\|\||[|;\n])\s*+{_READ})*+")
_SHELLS = frozenset({"bash", "sh", "zsh", "dash"})
_WRITING = frozenset({">", ">>", ">|", "1>", "1>>", "&>", "&>>", "2>", "2>>"})
_CHECK_WORDS = re.compile(r"test|check|verif|valid|lint|e2e|\bci\b|precommit|smoke|^gh run|^make$")


class Step(Struct, eq=False):
    """One program call."""

    node: Simple
    #: Its words with variables expanded and wrappers taken off.
    words: list[str]
    name: str
    directory: str
    #: The later stages of its pipeline.
    pipe: list[Node]
    #: Where its output goes, if not to the reader: a file, or "$()".
    stdout: str = ""
    #: "" if its errors reach the reader directly, "stdout" if they go with its output, else a file.
    stderr: str = ""
    background: bool = False
    #: It is in a loop whose whole output shares one pipe.
    looped: bool = False
    timed: bool = False
    #: It may be run on nothing, or not at all, and the call still succeed.
    optional: bool = False
    checks: list[Found] = []
    shown: str = ""
    changes: list[Change] = []
    #: The commands whose exit status it prints or exits with, one for each `$` in its words.
    statuses: list[Node | None] = []


class Plan(Struct):
    command: str
    #: None if the command was not fully understood, in which case no exit status is credited.
    tree: Node | None
    steps: list[Step]
    checks: list[Step]
    changes: list[Change]
    #: A `git commit` or `git push`, whose hooks may run checks.
    hooked: Step | None
    #: Something in it may run checks, or report on them, in a way that cannot be judged.
    hidden_checks: bool


class _Shell(Struct):
    """What one command hands on to the next."""

    directory: str
    variables: dict[str, str] = {}
    statuses: dict[str, Node | None] = {}
    folders: list[str] = []
    errexit: bool = False
    pipefail: bool = False

    def subshell(self) -> "_Shell":
        return _Shell(self.directory, dict(self.variables), self.statuses, [], self.errexit, self.pipefail)


class _Place(Struct, frozen=True):
    """What a command inherits from the constructs around it."""

    pipe: list[Node] = []
    stdout: str = ""
    stderr: str = ""
    background: bool = False
    looped: bool = False
    timed: bool = False
    #: Its status is being tested, so `set -e` does not apply.
    tested: bool = False
    depth: int = 0


_TOP = _Place()
_NOTHING = Plan("", None, [], [], [], None, False)


def plan(command: str, directory: str, patterns: Patterns) -> Plan:
    """A plan is never changed once it is made, so one for a command that recurs is shared."""
    if len(command) > _QUICK_CHARS:
        return _plan(command, directory, patterns)
    if _ONLY_READS.fullmatch(command):
        return _NOTHING
    return _remembered_plan(command, directory, patterns)


def _plan(command: str, directory: str, patterns: Patterns) -> Plan:
    planner = _Planner(patterns)
    try:
        if len(command) > MAX_COMMAND_CHARS:
            raise TooDeep
        tree, planner.understood = parse(command)
        planner.walk(tree, _Shell(directory), _TOP)
    except TooDeep:
        planner.understood, planner.hidden_checks, planner.hooked = False, True, None
        tree, planner.steps = Simple([]), [_unread_step(directory, "a command too large to read")]
    steps = planner.steps
    if not (planner.understood or any(step.checks or step.changes for step in steps)):
        steps.append(_unread_step(directory, "a command that could not be parsed"))
    checks = [step for step in steps if step.checks]
    changes = [change for step in steps for change in step.changes]
    return Plan(
        command, tree if planner.understood else None, steps, checks, changes, planner.hooked, planner.hidden_checks
    )


def _unread_step(directory: str, what: str) -> Step:
    return Step(Simple([]), [], "", directory, [], changes=[Change(directory, "possible", what)])


_remembered_plan = lru_cache(1024)(_plan)


class _Planner:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._previous: Node | None = None
        self.steps: list[Step] = []
        self.understood = True
        self.hooked: Step | None = None
        self.hidden_checks = False

    def walk(self, node: Node, shell: _Shell, place: _Place) -> None:
        if isinstance(node, Simple):
            self._simple(node, shell, place)
        elif isinstance(node, Chain):
            self._chain(node, shell, place)
            if node.links[-1][0] == ";":
                return  # its status is that of its last command, whose PIPESTATUS is wanted too
        elif isinstance(node, Pipeline):
            node.pipefail = shell.pipefail
            for at, stage in enumerate(node.stages, 1):
                piped = replace(place, pipe=node.stages[at:] + place.pipe, tested=True)
                self.walk(stage, shell if isinstance(stage, Simple) else shell.subshell(), piped)
        elif isinstance(node, Group):
            inner = self._redirected(node.redirects, shell, place)
            self.walk(node.body, shell.subshell() if node.subshell else shell, inner)
            if node.redirects:
                self._simple(Simple([], redirects=node.redirects), shell, place)
        elif isinstance(node, Negation):
            self.walk(node.body, shell, replace(place, tested=True))
        elif isinstance(node, Branch):
            self.walk(node.condition, shell, replace(place, tested=True))
            options = (shell.errexit, shell.pipefail)
            for arm in (node.then, node.otherwise):
                self.walk(arm, shell, place)
                self.understood &= options == (shell.errexit, shell.pipefail)
        else:
            self._loose(node, shell, place)
        self._previous = node

    def _loose(self, node: Loose, shell: _Shell, place: _Place) -> None:
        shell.variables.pop(node.variable, None)
        if len(node.values) == 1:
            shell.variables[node.variable] = _expand(node.values[0], shell)
        if node.background:
            self.walk(node.body, shell.subshell(), replace(place, background=True))
        else:
            self.walk(node.body, shell, replace(place, looped=bool(place.pipe)))

    def _chain(self, node: Chain, shell: _Shell, place: _Place) -> None:
        last = len(node.links) - 1
        for at, (operator, link) in enumerate(node.links):
            tested = place.tested or (at < last and node.links[at + 1][0] != ";")
            self.walk(link, shell, replace(place, tested=True) if tested and not isinstance(link, Simple) else place)
            if shell.errexit and not tested and isinstance(link, Simple | Pipeline | Group):
                node.links[at] = (operator, Chain([(";", link), ("||", Simple(["exit", "1"]))]))
            if operator != ";" and at < last:
                self._previous = None  # `$?` now belongs to whichever link ran last

    def _redirected(self, redirects: list[tuple[str, str]], shell: _Shell, place: _Place) -> _Place:
        stdout, stderr = place.stdout, place.stderr
        for operator, target in redirects:
            if operator == "2>&":
                stderr = "stdout"
            elif operator in _WRITING:
                path = resolve(shell.directory, _expand(target, shell))
                stdout = stdout if operator[0] == "2" else path
                stderr = path if operator[0] == "2" else "stdout" if operator[0] == "&" else stderr
        return replace(place, stdout=stdout, stderr=stderr)

    def _simple(self, node: Simple, shell: _Shell, place: _Place) -> None:
        previous = self._previous
        for substitution in node.substitutions:
            self.walk(
                substitution, replace(shell.subshell(), errexit=False), replace(place, pipe=[], stdout="$()", stderr="")
            )
        if node.redirects:
            place = self._redirected(node.redirects, shell, place)
        words = [_expand(word, shell) if "$" in word else word for word in node.words]
        if words and " " in words[0] and node.words[0].startswith("$"):
            words[:1] = words[0].split()
        name = program(words[0]) if words else ""
        step = Step(
            node, words, name, shell.directory, place.pipe, place.stdout, place.stderr, place.background, place.looped
        )
        if name in ("echo", "printf", "exit"):
            step.statuses = [_status_of(found, previous, shell) for found in STATUS.finditer(" ".join(words))]
        elif not words or name == "export":
            _assign(node, previous, shell)
        elif name in ("cd", "pushd", "popd", "set"):
            _builtin(name, words[1:], shell)
        elif name == "trap":
            self.understood &= "exit" not in "".join(words[1:2])
        elif name not in READERS or name in ("env", "command"):
            self._program(step, shell, place)
        for operator, target in node.redirects:
            if operator in _WRITING and target != "/dev/null":
                step.changes += Call(words, shell.directory).files([_expand(target, shell)])
        self.steps.append(step)
        if len(self.steps) > MAX_STEPS:
            raise TooDeep

    def _program(self, step: Step, shell: _Shell, place: _Place) -> None:
        typed = step.words
        inner = unwrap(typed)
        words = step.words = inner.words
        step.name = program(words[0])
        step.background |= inner.detached
        step.timed, step.optional = inner.timed or place.timed, inner.repeated
        if inner.folder:
            step.directory = resolve(step.directory, inner.folder)
        if script := _script(step):
            if place.depth >= MAX_DEPTH // 10:
                raise TooDeep
            tree, understood = parse(script)
            self.understood &= understood
            child = _Shell(step.directory, dict(shell.variables))
            _builtin("set", words[1:-1] if step.name != "eval" else [], child)
            self.walk(
                tree,
                child,
                replace(place, depth=place.depth + 1, tested=False, background=step.background, timed=step.timed),
            )
            step.node.inner = Group(tree, subshell=True)
            return
        if inner.repeated:
            words = [*words, "{}"]
        if step.name in ("pytest", "py.test"):
            words = [*words, *_added_options(step.node, typed, shell)]
        known = None
        if step.name not in ("git", "gh", "sed"):
            known = recognise(words, step.directory, self._patterns)
        if known and redact(spelled := shlex.join(words)) != spelled:  # its words become a check's identity
            known = recognise(_split(redact(spelled)), step.directory, self._patterns)
        if known is None:
            step.changes = changes_of(Call(words, step.directory, step.node.heredoc))
        else:
            step.checks, step.changes = known.checks, known.changes
            if known.checks:
                step.shown = redact(" ".join(map(_quote, typed)))[:MAX_SHOWN_CHARS]
        if step.name == "git":
            if git_verb(words) in ("commit", "push") and "--no-verify" not in words:
                self.hooked = self.hooked or step
        elif known is None and (step.changes or step.name == "gh"):
            opaque = step.name == "gh" or step.changes[0].how == "possible"
            self.hidden_checks |= opaque and bool(_CHECK_WORDS.search(" ".join(words[:3])[:200].partition("\n")[0]))


def _added_options(node: Simple, typed: list[str], shell: _Shell) -> list[str]:
    """What pytest is given through its environment, which may leave tests out."""
    given = (
        shell.variables | dict(node.assignments) | {name: value for name, _, value in (w.partition("=") for w in typed)}
    )
    return _split(given.get("PYTEST_ADDOPTS", ""))


def _script(step: Step) -> str:
    """The script that a shell is given to run, if that is what the step is."""
    if step.name == "eval":
        return "" if any("$" in word for word in step.words) else " ".join(step.words[1:])
    if step.name not in _SHELLS:
        return ""
    for flag, script in zip(step.words[1:], step.words[2:], strict=False):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag):
            return script
    return step.node.heredoc if all(word.startswith("-") and word != "-n" for word in step.words[1:]) else ""


def _expand(word: str, shell: _Shell) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2] or "PWD"
        if name in shell.variables:
            return shell.variables[name]
        return {"PWD": shell.directory, "CLAUDE_PROJECT_DIR": shell.directory, "HOME": "~", "TMPDIR": "/tmp"}.get(
            name, found[0]
        )

    if word.startswith(("$(mktemp", "`mktemp")):
        return "/tmp/mktemp"
    if word.startswith("$(git rev-parse --show-toplevel)"):
        return shell.directory + word.partition(")")[2]
    return _VARIABLE.sub(value, word)[:MAX_COMMAND_CHARS] if len(word) < 4096 else word


def _assign(node: Simple, previous: Node | None, shell: _Shell) -> None:
    for name, value in node.assignments:
        found = STATUS.fullmatch(value)
        if found and not found[2]:
            shell.statuses[name] = _status_of(found, previous, shell)
            shell.variables.pop(name, None)
        else:
            shell.statuses.pop(name, None)
            shell.variables[name] = _expand(value, shell)[:4096]
    if node.substitutions and not node.words:
        node.inner = Group(node.substitutions[-1], subshell=True)


def _status_of(found: re.Match[str], previous: Node | None, shell: _Shell) -> Node | None:
    if found[2]:
        return shell.statuses.get(found[2])
    if found[1] is None:
        return previous
    if isinstance(previous, Chain):
        return None
    stages = previous.stages if isinstance(previous, Pipeline) else [previous]
    index = int(found[1]) - ("pipestatus" in found[0])  # zsh counts from 1
    return stages[index] if 0 <= index < len(stages) else None


def _builtin(name: str, arguments: list[str], shell: _Shell) -> None:
    if name == "set":
        for option, value in zip(arguments, [*arguments[1:], ""], strict=False):
            if option[:1] in "-+" and option[1:].isalpha():
                if "e" in option or (option.endswith("o") and value == "errexit"):
                    shell.errexit = option[0] == "-"
                if option.endswith("o") and value == "pipefail":
                    shell.pipefail = option[0] == "-"
        return
    target = next((word for word in arguments if word == "-" or not word.startswith("-")), "~")
    if name == "popd" or target == "-":
        shell.directory = shell.folders.pop() if shell.folders else shell.directory
    else:
        shell.folders.append(shell.directory)
        shell.directory = resolve(shell.directory, target)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # redaction took a quote with it
        return command.split()


def _quote(word: str) -> str:
    return shlex.quote(word) if re.search(r"[\s|&;<>()'\"]", word) or not word else word
