"""The shape of a shell command, as far as it decides what runs and whose exit status is reported."""

from msgspec import Struct


class Simple(Struct, eq=False):
    """One program and its arguments, unquoted. What cannot be expanded keeps its `$`."""

    words: list[str]
    assignments: list[tuple[str, str]] = []
    #: Pairs such as (">", "log") and ("2>&", "1").
    redirects: list[tuple[str, str]] = []
    heredoc: str = ""
    #: The `$(...)` commands in its words, which run before it.
    substitutions: "list[Node]" = []
    #: What it runs in turn, for `bash -c` and its like. Set when the command is planned.
    inner: "Node | None" = None


class Pipeline(Struct, eq=False):
    stages: "list[Node]"
    pipefail: bool = False


class Chain(Struct, eq=False):
    """Commands joined by one of `&&`, `||` and `;`. The operator of the head is `;`."""

    links: "list[tuple[str, Node]]"


class Group(Struct, eq=False):
    """`( ... )` or `{ ...; }`."""

    body: "Node"
    subshell: bool
    redirects: list[tuple[str, str]] = []


class Negation(Struct, eq=False):
    body: "Node"


class Branch(Struct, eq=False):
    condition: "Node"
    then: "Node"
    otherwise: "Node"


class Loose(Struct, eq=False):
    """Commands that run any number of times, or whose exit status goes nowhere: loops, `case`, `&`."""

    body: "Node"
    background: bool = False
    #: For a loop: its variable and the words that it takes.
    variable: str = ""
    values: list[str] = []


Node = Simple | Pipeline | Chain | Group | Negation | Branch | Loose
