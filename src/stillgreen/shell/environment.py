"""What one command hands on to the next in the same shell: the folder, the variables and the options of `set`.

Only what the command itself sets is known. Any other variable is left as it was typed, so a `$` in a word always
means that its value is unknown.
"""

import re
from itertools import pairwise

from msgspec import Struct

from stillgreen.core.checks.watched import WATCHED_VARIABLES
from stillgreen.core.events import Shell
from stillgreen.shell.host_text import PROJECT_FOLDER_VARIABLES
from stillgreen.shell.tree import Chain, Node, Pipeline
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

MAX_COMMAND_CHARS = 200_000
#: Variables that hold each other can double in length at each step, so values are cut, and longer words are left alone.
_MAX_VALUE_CHARS = 4096

#: A value that may be an exit status: `$?`, `${PIPESTATUS[0]}`, or a variable in which one may have been saved.
STATUS_REFERENCE = lazy_pattern(
    r"\$\?|\$\{\?\}|\$\{(?:PIPESTATUS|pipestatus)\[(?P<stage>\d)\][^}]*\}|\$\{?(?P<variable>\w+)\}?"
)
_VARIABLE = lazy_pattern(r"\$(?:(?P<bare>\w+)|\{(?P<braced>\w+)\}|\(pwd\))")
_USUAL_VALUES = {"HOME": "~", "TMPDIR": "/tmp"}
_TEMPORARY_FILE = "/tmp/mktemp"
_REPOSITORY_ROOT = "$(git rev-parse --show-toplevel)"


class Environment(Struct):
    """The state of a shell between two commands."""

    directory: str
    variables: dict[str, str] = {}
    #: The variables that programs are given.
    exported: set[str] = set()
    #: The variables that `read` has filled, which mean nothing outside this command.
    read_variables: set[str] = set()
    #: For each variable that holds an exit status, the command that it came from, if that can be told.
    saved_statuses: dict[str, Node | None] = {}
    #: Where `popd` and `cd -` lead back to.
    earlier_directories: list[str] = []
    errexit: bool = False
    pipefail: bool = False
    allexport: bool = False
    language: Shell = "bash"
    #: What the shell was given to run, if that is known.
    script: str = ""

    def subshell(self) -> "Environment":
        """Return the environment of a subshell, whose folder, variables and options do not reach this one."""
        return Environment(
            directory=self.directory,
            variables=dict(self.variables),
            exported=set(self.exported),
            read_variables=self.read_variables,
            saved_statuses=self.saved_statuses,
            errexit=self.errexit,
            pipefail=self.pipefail,
            allexport=self.allexport,
            language=self.language,
            script=self.script,
        )

    def variables_for(self, assignments: list[tuple[str, str]]) -> dict[str, str]:
        """Return the environment of a program that has `assignments` in front of it.

        A variable that runners read counts even if it is not exported here, since it may have been before.
        """
        given = {
            name: value for name, value in self.variables.items() if name in self.exported or name in WATCHED_VARIABLES
        }
        for name, value in assignments:
            if name in WATCHED_VARIABLES:  # as in `GOFLAGS="$GOFLAGS -v"`
                value = value.replace(f"${name}", given.get(name, "")).strip()
            given[name] = self.expand(value)[:_MAX_VALUE_CHARS]
        return given

    def expand(self, word: str) -> str:
        """Return `word` with the variables and substitutions that are known replaced by their values."""
        if word.startswith(("$(mktemp", "`mktemp")):
            return _TEMPORARY_FILE
        if word.startswith(_REPOSITORY_ROOT):
            return self.directory + word.removeprefix(_REPOSITORY_ROOT)
        if len(word) >= _MAX_VALUE_CHARS:
            return word
        return _VARIABLE.sub(self._value_of, word)[:MAX_COMMAND_CHARS]

    def _value_of(self, reference: re.Match[str]) -> str:
        name = reference["bare"] or reference["braced"] or "PWD"
        if name in self.variables:
            return self.variables[name]
        if name == "PWD" or name in PROJECT_FOLDER_VARIABLES:
            return self.directory
        return _USUAL_VALUES.get(name, reference[0])

    def assign(self, name: str, value: str, previous: Node | None) -> None:
        """Set a variable. `previous` is the command to which `$?` refers."""
        if self.allexport:
            self.exported.add(name)
        reference = STATUS_REFERENCE.fullmatch(value)
        if reference and not reference["variable"]:
            self.saved_statuses[name] = self._status_owner(reference, previous)
            self.variables.pop(name, None)
        else:
            self.saved_statuses.pop(name, None)
            self.variables[name] = self.expand(value)[:_MAX_VALUE_CHARS]

    def statuses_in(self, words: list[str], previous: Node | None) -> list[Node | None]:
        """Return, for each `$` in `words`, the command whose exit status it stands for, or None."""
        return [self._status_owner(reference, previous) for reference in STATUS_REFERENCE.finditer(" ".join(words))]

    def _status_owner(self, reference: re.Match[str], previous: Node | None) -> Node | None:
        if reference["variable"]:
            return self.saved_statuses.get(reference["variable"])
        if reference["stage"] is None:
            return previous
        if isinstance(previous, Chain):  # PIPESTATUS belongs to whichever of its links ran last
            return None
        stages = previous.stages if isinstance(previous, Pipeline) else [previous]
        index = int(reference["stage"])
        if "pipestatus" in reference[0]:  # zsh counts from 1
            index -= 1
        return stages[index] if 0 <= index < len(stages) else None

    def set_options(self, arguments: list[str]) -> None:
        """Apply the arguments of `set`, or those of a shell that is started, such as `-euo pipefail`."""
        for option, following in pairwise([*arguments, ""]):
            if not (option.startswith(("-", "+")) and option[1:].isalpha()):
                continue
            turns_on = option.startswith("-")
            long_name = following if option.endswith("o") else ""
            if "e" in option or long_name == "errexit":
                self.errexit = turns_on
            if "a" in option or long_name == "allexport":
                self.allexport = turns_on
            if long_name == "pipefail":
                self.pipefail = turns_on

    def change_directory(self, builtin: str, arguments: list[str]) -> None:
        """Apply `cd`, `pushd` or `popd`."""
        operands = [word for word in arguments if word == "-" or not word.startswith("-")]
        target = operands[0] if operands else "~"
        if builtin != "popd" and target != "-":
            self.earlier_directories.append(self.directory)
            self.directory = resolve(self.directory, target)
        elif self.earlier_directories:
            self.directory = self.earlier_directories.pop()
