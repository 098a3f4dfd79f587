"""The shape of a shell command, as far as it decides what runs and whose exit status is reported.

Nodes are compared and hashed by identity, so two calls of `pytest` in one command are two keys of a dictionary.
`syntax` builds a tree and `walker` completes it. Once it is part of a plan, it never changes.
"""

from msgspec import Struct

#: An operator and its target, such as (">", "log") or ("2>&", "1").
Redirect = tuple[str, str]


class Simple(Struct, eq=False):
    """One program and its arguments, unquoted. What cannot be expanded keeps its `$`."""

    words: list[str]
    assignments: list[tuple[str, str]] = []
    redirects: list[Redirect] = []
    heredoc: str = ""
    #: The variables that it hands on to later programs, as `export` does.
    exports: list[str] = []
    #: The `$(...)` commands in its words, which run before it.
    substitutions: "list[Node]" = []
    #: The commands whose exit status it takes for its own, as in `bash -c` and `x=$(...)`. The walker sets this.
    inner: "Node | None" = None
    #: In the tree of one execution: the folder and the values of loop variables, as a witness saw them.
    seen_directory: str = ""
    seen_values: dict[str, str] = {}
    #: It ends as did the first of these that ran. That is how a use of PowerShell's `$LASTEXITCODE` is told.
    ends_as: "list[Node]" = []


class Pipeline(Struct, eq=False):
    """Commands joined by `|`."""

    stages: "list[Node]"
    #: Whether `set -o pipefail` is in force. The walker sets this.
    pipefail: bool = False


class Chain(Struct, eq=False):
    """Commands joined by `&&`, `||` or `;`. Each link has the operator before it, which for the first is `;`."""

    links: "list[tuple[str, Node]]"


class Group(Struct, eq=False):
    """Commands in `( ... )` or `{ ...; }`."""

    body: "Node"
    subshell: bool
    redirects: list[Redirect] = []


class Negation(Struct, eq=False):
    """A command after `!`."""

    body: "Node"


class Branch(Struct, eq=False):
    """An `if` statement. An `elif` is another branch in `otherwise`."""

    condition: "Node"
    then: "Node"
    otherwise: "Node"


class LoopOrBackground(Struct, eq=False):
    """Commands that run any number of times, or whose exit status goes nowhere: loops, `case`, functions and `&`."""

    body: "Node"
    background: bool = False
    #: For a `for` loop: its variable and the words that it takes.
    variable: str = ""
    values: list[str] = []


Node = Simple | Pipeline | Chain | Group | Negation | Branch | LoopOrBackground
