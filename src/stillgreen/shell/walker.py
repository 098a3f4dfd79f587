"""Follows a command's tree as a shell would, and lists its program calls as steps.

The walker visits every command once, in order, whether or not it would run: which ones did is for the judge to say.
It carries two things along. The `Environment` passes from each command to the next, and the `_Surroundings` pass
from a construct to the commands inside it.

It also completes the tree, so that the solver of exit statuses needs no environment:

- a pipeline learns whether `pipefail` is in force;
- under `set -e`, each command that would end the shell is rewritten as `command || exit 1`;
- `bash -c` and `x=$(...)` get the commands whose status they take as their `inner`.

Where a construct could make that tree wrong, the walker clears `understood`, and then no exit status is credited.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from stillgreen.core.events import Shell
from stillgreen.core.settings import Patterns
from stillgreen.shell.environment import Environment
from stillgreen.shell.programs.arguments import Arguments
from stillgreen.shell.programs.call import Call
from stillgreen.shell.programs.git import runs_git_hooks
from stillgreen.shell.programs.harmless import READERS
from stillgreen.shell.programs.rebuilds import after_build
from stillgreen.shell.programs.recognise import recognise
from stillgreen.shell.programs.variables import Variation
from stillgreen.shell.programs.wrappers import program, unwrap
from stillgreen.shell.rerun import shown_command
from stillgreen.shell.scripts import bash_may_fill_in, parse_in, script_of
from stillgreen.shell.steps import CAPTURED, WITH_STDOUT, Step
from stillgreen.shell.syntax import TooComplex
from stillgreen.shell.tree import (
    Branch,
    Chain,
    Group,
    LoopOrBackground,
    Negation,
    Node,
    Pipeline,
    Redirect,
    Simple,
)
from stillgreen.util.paths import resolve

_MAX_STEPS = 500
_MAX_NESTED_SHELLS = 4

_WRITING_OPERATORS = frozenset("> >> >| 1> 1>> &> &>> 2> 2>>".split())


class _Surroundings(Struct, frozen=True):
    """What a command inherits from the constructs around it. Most of these become the fields of its `Step`."""

    pipe: list[Node] = []
    stdout: str = ""
    stderr: str = ""
    background: bool = False
    looped: bool = False
    timed: bool = False
    #: Its status is being tested, so `set -e` does not apply.
    tested: bool = False
    #: How many shells were started on the way to it.
    shell_depth: int = 0
    #: What the wrappers of those shells do to a check.
    options: Arguments = field(default_factory=Arguments)
    #: The call of the outermost shell whose wrappers matter to a check, which is shown in the check's place.
    shown_words: list[str] = []
    #: It runs on another machine.
    remote: bool = False
    #: The words of each `for` loop around it that has several, by the loop's variable.
    loops: dict[str, list[str]] = {}


_TOP_LEVEL = _Surroundings()


class Walker:
    """Gathers the steps of one command. Its public attributes are those of the `Plan`."""

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        #: The command to which `$?` refers, or None if that depends on the execution.
        self._previous: Node | None = None
        #: The command that must have succeeded for the current link of a chain to run, if there is one.
        self._required: Node | None = None
        self.steps: list[Step] = []
        self.understood = True
        self.hooked: Step | None = None
        self.hidden_checks = False
        self.has_powershell = False

    def walk_script(self, script: str, shell: Environment, around: _Surroundings = _TOP_LEVEL) -> Node:
        """Parse a script, add its steps, and return its tree. Raise `TooComplex` if it is past a limit."""
        parsed = parse_in(shell.language, script)
        self.understood &= parsed.understood
        shell.script = script
        if shell.language.startswith("powershell"):
            self.has_powershell = True
            shell.pipefail = True
        self._walk(parsed.tree, shell, around)
        return parsed.tree

    def walk_tree(self, tree: Node, shell: Environment) -> None:
        """Add the steps of a tree that is already parsed. Raise `TooComplex` if it is past a limit."""
        self._walk(tree, shell, _TOP_LEVEL)

    def _walk(self, node: Node, shell: Environment, around: _Surroundings) -> None:
        if isinstance(node, Simple):
            self._simple(node, shell, around)
        elif isinstance(node, Chain):
            self._chain(node, shell, around)
            last_operator, _ = node.links[-1]
            if last_operator == ";":
                return  # its status is that of its last command, whose PIPESTATUS is wanted too
        elif isinstance(node, Pipeline):
            self._pipeline(node, shell, around)
        elif isinstance(node, Group):
            self._group(node, shell, around)
        elif isinstance(node, Negation):
            self._walk(node.body, shell, replace(around, tested=True))
        elif isinstance(node, Branch):
            self._branch(node, shell, around)
        else:
            self._loop_or_background(node, shell, around)
        self._previous = node

    def _chain(self, chain: Chain, shell: Environment, around: _Surroundings) -> None:
        last = len(chain.links) - 1
        for index, (operator, link) in enumerate(chain.links):
            next_operator = chain.links[index + 1][0] if index < last else ";"
            tested = around.tested or next_operator != ";"
            earlier_operator, earlier_link = chain.links[index - 1]
            self._required = earlier_link if operator == "&&" and earlier_operator != "||" else None
            if tested and not isinstance(link, Simple):  # a simple command has no chain inside that would ask
                self._walk(link, shell, replace(around, tested=True))
            else:
                self._walk(link, shell, around)
            if shell.errexit and not tested and isinstance(link, Simple | Pipeline | Group):
                chain.links[index] = (operator, _or_exit(link))
            if operator != ";" and index < last:
                self._previous = None  # `$?` belongs to whichever link ran last

    def _pipeline(self, pipeline: Pipeline, shell: Environment, around: _Surroundings) -> None:
        pipeline.pipefail = shell.pipefail
        for index, stage in enumerate(pipeline.stages):
            later_stages = pipeline.stages[index + 1 :] + around.pipe
            stage_shell = shell if isinstance(stage, Simple) else shell.subshell()
            self._walk(stage, stage_shell, replace(around, pipe=later_stages, tested=True))

    def _group(self, group: Group, shell: Environment, around: _Surroundings) -> None:
        body_shell = shell.subshell() if group.subshell else shell
        self._walk(group.body, body_shell, _redirected(group.redirects, shell, around))
        if group.redirects:  # a step of no words stands for the writing of those files
            self._simple(Simple([], redirects=group.redirects), shell, around)

    def _branch(self, branch: Branch, shell: Environment, around: _Surroundings) -> None:
        self._walk(branch.condition, shell, replace(around, tested=True))
        options_before = (shell.errexit, shell.pipefail)
        for arm in (branch.then, branch.otherwise):
            self._walk(arm, shell, around)
            if (shell.errexit, shell.pipefail) != options_before:
                self.understood = False  # what follows depends on which arm was taken

    def _loop_or_background(self, node: LoopOrBackground, shell: Environment, around: _Surroundings) -> None:
        if node.background:
            self._walk(node.body, shell.subshell(), replace(around, background=True))
            return
        around = replace(around, looped=bool(around.pipe))
        values = _loop_values(node, shell)
        shell.variables.pop(node.variable, None)
        if len(values) == 1:
            shell.variables[node.variable] = values[0]
        elif values:
            around = replace(around, loops=around.loops | {node.variable: values})
        self._walk(node.body, shell, around)

    def _simple(self, node: Simple, shell: Environment, around: _Surroundings) -> None:
        previous = self._previous
        if node.seen_directory:
            shell.directory = resolve(shell.directory, node.seen_directory)
        shell.variables.update(node.seen_values)
        for substitution in node.substitutions:
            subshell = replace(shell.subshell(), errexit=False)
            self._walk(substitution, subshell, replace(around, pipe=[], stdout=CAPTURED, stderr=""))
        if node.redirects:
            around = _redirected(node.redirects, shell, around)

        words = _expanded_words(node, shell)
        name = program(words[0]) if words else ""
        step = Step(
            node=node,
            words=words,
            name=name,
            directory=shell.directory,
            pipe=around.pipe,
            stdout=around.stdout,
            stderr=around.stderr,
            background=around.background,
            looped=around.looped,
        )
        if name in ("echo", "printf", "exit"):
            step = replace(step, statuses=shell.statuses_in(words, previous))
        elif not words or name == "export":
            _assign(node, previous, shell)
        elif name in ("cd", "pushd", "popd"):
            shell.change_directory(name, words[1:])
        elif name == "read":
            shell.read_variables.update(word for word in words[1:] if word.isidentifier())
        elif name == "set":
            shell.set_options(words[1:])
        elif name == "trap":
            if len(words) > 1 and "exit" in words[1]:
                self.understood = False  # the trap may choose the exit status
        elif name not in READERS or name in ("env", "command"):  # those two may be given a program to start
            step = self._program(step, shell, around)

        for operator, target in node.redirects:
            if operator in _WRITING_OPERATORS and target != "/dev/null":
                written = Call(words, shell.directory).changes_to([shell.expand(target)])
                step = replace(step, changes=step.changes + written)
        self._add(replace(step, changes=[]) if around.remote else step)

    def _program(self, typed: Step, shell: Environment, around: _Surroundings) -> Step:
        """Return the step with its wrappers taken off, and with the checks and changes of the program inside."""
        inner = unwrap(typed.words, typed.directory)
        options = Arguments()
        options.include(around.options)
        options.include(inner.options)
        variables = {} if inner.isolated else shell.variables_for(typed.node.assignments)
        step = replace(
            typed,
            words=inner.words,
            name=program(inner.words[0]),
            directory=inner.directory,
            background=typed.background or inner.detached,
            timed=around.timed or inner.timed,
            optional=inner.repeated,
            variation=Variation(options, variables | inner.variables),
        )
        if nested := script_of(step, shell.language):
            language, script = nested
            if language == "powershell" and shell.language == "bash" and bash_may_fill_in(script, shell.script):
                self.understood = False
            inside = replace(around, remote=around.remote or inner.remote)
            if options != around.options and not around.shown_words:
                has_heredoc = script == step.node.heredoc
                inside = replace(inside, shown_words=[*typed.words, "-c", script] if has_heredoc else typed.words)
            self._nested_shell(language, script, step, Environment("") if inner.isolated else shell, inside)
            return step

        words = step.words
        if inner.repeated:
            words = [*words, "{}"]  # stands for the names that `xargs` adds
        recognised = recognise(Call(words, step.directory, step.node.heredoc), self._patterns)
        self.hidden_checks |= recognised.hidden_checks
        step = replace(step, changes=[] if inner.remote else recognised.changes)
        if not recognised.checks:
            return step
        checks = [replace(check, scope=step.variation.applied_to(check.scope)) for check in recognised.checks]
        if self.steps and self.steps[-1].node is self._required:
            checks = [after_build(check, self.steps[-1].checks) for check in checks]
        shown = shown_command(
            around.shown_words or typed.words,
            {name: value for name, value in variables.items() if name not in inner.variables},
            [check.scope for check in checks],
            loops=around.loops,
            unknown=shell.read_variables,
        )
        return replace(step, checks=checks, shown=shown)

    def _nested_shell(
        self, language: Shell, script: str, step: Step, shell: Environment, around: _Surroundings
    ) -> None:
        if around.shell_depth >= _MAX_NESTED_SHELLS:
            raise TooComplex
        given = step.variation.variables
        child = Environment(step.directory, shell.variables | given, exported=set(given), language=language)
        if language == "bash" and step.name != "eval":
            child.set_options(step.words[1:-1])
        inside = replace(
            around,
            shell_depth=around.shell_depth + 1,
            tested=False,
            background=step.background,
            timed=step.timed,
            options=step.variation.options,
        )
        step.node.inner = Group(self.walk_script(script, child, inside), subshell=True)

    def _add(self, step: Step) -> None:
        if step.name == "git" and self.hooked is None and runs_git_hooks(step.words):
            self.hooked = step
        self.steps.append(step)
        if len(self.steps) > _MAX_STEPS:
            raise TooComplex


def _or_exit(command: Node) -> Chain:
    """Return `command || exit 1`, which is what `set -e` makes of a command."""
    return Chain([(";", command), ("||", Simple(["exit", "1"]))])


def _redirected(redirects: list[Redirect], shell: Environment, around: _Surroundings) -> _Surroundings:
    stdout = around.stdout
    stderr = around.stderr
    for operator, target in redirects:
        if operator == "2>&":
            stderr = WITH_STDOUT
        elif operator in _WRITING_OPERATORS:
            path = resolve(shell.directory, shell.expand(target))
            if operator.startswith("2"):
                stderr = path
            else:
                stdout = path
            if operator.startswith("&"):
                stderr = WITH_STDOUT
    return replace(around, stdout=stdout, stderr=stderr)


def _expanded_words(node: Simple, shell: Environment) -> list[str]:
    words = [shell.expand(word) if "$" in word else word for word in node.words]
    if words and " " in words[0] and node.words[0].startswith("$"):  # as in `RUN="uv run"; $RUN pytest`
        return words[0].split() + words[1:]
    return words


def _assign(node: Simple, previous: Node | None, shell: Environment) -> None:
    for name, value in node.assignments:
        shell.assign(name, value, previous)
    shell.exported.update(node.exports)
    if node.substitutions and not node.words:  # a bare assignment ends as its last substitution did
        node.inner = Group(node.substitutions[-1], subshell=True)


def _loop_values(loop: LoopOrBackground, shell: Environment) -> list[str]:
    """Return the words that a `for` loop takes. A variable that is known is split at its spaces."""
    values = []
    for typed in loop.values:
        value = shell.expand(typed)
        values += value.split() if typed.startswith("$") and "$" not in value else [value]
    return values
