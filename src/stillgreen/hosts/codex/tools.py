"""Codex's tools, in all the forms that its versions have given their arguments and results.

Hooks and the reader share this. Patterns are compiled on first use, since most hooks need none of them.
"""

import re
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.core.events import Change, Outcome, Shell
from stillgreen.hosts.shells import shell_named, usual_shell
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.paths import resolve

if TYPE_CHECKING:
    from stillgreen.hosts.codex.rows import PatchedFile, Payload

SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "container.exec", "local_shell"})
#: Hooks give every one of those this name.
SHELL_IN_HOOKS = "Bash"
POLL_TOOL = "write_stdin"
#: The second is how models of the earliest versions spelt it.
PATCH_TOOLS = ("apply_patch", "applypatch")
#: Parts the header of a result from its output.
OUTPUT_HEADING = "\nOutput:\n"

#: Codex's own words are this near to the start of a result that has no output, or of an explanation.
_HEADER_CHARS = 400
_EXPLANATION_CHARS = 200
_STATUS_LINE = (
    r"(?m)^(?:(?:Process exited with code|Exit code:) (?P<exit_code>-?\d{1,9})"
    r"|Process running with session ID (?P<process>\d+))$"
)
#: Words by which an explanation says that a call was not carried out.
_REFUSAL = r"(?i)reject|block|den(?:y|ied)|declin|approval|fail|error|invalid|unsupported"
#: The options after which PowerShell and cmd take the rest of their words for a script.
_SCRIPT_OPTIONS = ("-command", "-c", "/c")
_SLASH_BEFORE_DRIVE = r"^/(?=[A-Za-z]:)"


class Arguments(Struct, gc=False):
    """One shape for the arguments of every tool that matters."""

    cmd: str | None = None
    command: list[str] | str | None = None
    workdir: str | None = None
    shell: str | None = None
    session_id: int | str | None = None
    cell_id: int | str | None = None
    input: str | None = None
    chars: str | None = None
    yield_time_ms: object = None

    def command_text(self) -> str:
        """Return the command line that a shell tool was given."""
        return self.cmd or command_text(self.command)


class _Metadata(Struct, gc=False):
    exit_code: int | None = None


class Chunk(Struct, gc=False):
    """Some of a command's output, and either its exit status or the id by which to wait for more."""

    output: str
    exit_code: int | None = None
    session_id: int | str | None = None
    metadata: _Metadata | None = None

    @property
    def has_status(self) -> bool:
        """Say whether it tells either that the command has ended or that it has not."""
        return self.exit_code is not None or self.session_id is not None


_ARGUMENTS = Decoder(Arguments)
_CHUNK = Decoder(Chunk)


def arguments_of(request: "Payload") -> Arguments:
    """Return the arguments of a call. If they are not JSON, as a patch is not, they are its `input`."""
    source = content_text(request.arguments or request.input)
    is_json = request.action or source.startswith("{")
    arguments = decode_part(request.action or source, _ARGUMENTS) if is_json else None
    return arguments or Arguments(input=source)


def command_text(command: list[str] | str | None) -> str:
    """Return a command as one line, without the shell that Codex wraps around it."""
    if not isinstance(command, list):
        return command or ""
    if len(command) == 3 and command[1] in ("-c", "-lc", "-Command"):
        return command[2]
    if script := _windows_script(command):
        return script
    import shlex

    return shlex.join(command)


def shell_of(command: list[str] | str | None, cwd: str, asked_for: str | None = None) -> Shell:
    """Return the shell in whose language `command_text` gives a command. `asked_for` is one that the call names."""
    if isinstance(command, list):
        return shell_named(command[0]) if _windows_script(command) else "bash"
    if (command or "").startswith(PATCH_TOOLS):  # Codex itself reads this, with its heredoc, on every system
        return "bash"
    return shell_named(asked_for) if asked_for else usual_shell(cwd)


def _windows_script(words: list[str]) -> str:
    """Return what PowerShell or cmd is told to run, whatever options come first, or "" if `words` are no such call."""
    if not words or shell_named(words[0]) == "bash":
        return ""
    for index, word in enumerate(words):
        if word.lower() in _SCRIPT_OPTIONS:
            return " ".join(words[index + 1 :])
    return ""


def folder(cwd: str, given: str | None) -> str:
    """Return the folder `given`, which is a path or a file URI, or `cwd` if none is."""
    if given and given.startswith("file://"):
        given = _path_of_uri(given)
    return resolve(cwd, given) if given else cwd


def _path_of_uri(uri: str) -> str:
    path = uri.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote  # slow to import, and seldom needed

        path = unquote(path)
    return re.sub(_SLASH_BEFORE_DRIVE, "", path)


def json_chunk(text: str) -> Chunk | None:
    """Read a result that is written as a JSON object, or return None if it is not one."""
    return decode_part(text, _CHUNK) if text.startswith("{") else None


def read_chunk(text: str) -> Chunk | None:
    """Read a result in direct mode: a header and the output, or JSON. Return None if the command was not run."""
    if chunk := json_chunk(text):
        if chunk.metadata:
            chunk.exit_code = chunk.metadata.exit_code
        return chunk
    header, heading, output = text.partition(OUTPUT_HEADING)
    status = re.search(_STATUS_LINE, header if heading else header[:_HEADER_CHARS])
    if status is None:
        return None
    exit_code = int(status["exit_code"]) if status["exit_code"] else None
    return Chunk(output, exit_code, session_id=status["process"])


def outcome_of_item(item: "Payload") -> Outcome:
    """Say how the command of an item ended.

    One with no exit status was never run if it was declined. Any other had begun, and may have changed files.
    """
    if item.exit_code is not None:
        return "finished"
    return "refused" if item.status == "declined" else "interrupted"


def outcome_of_explanation(text: str) -> Outcome:
    """Say how a command ended for which the model was given an explanation, and no result.

    Unless the words say that it was not run, it may have been, and may have changed files.
    """
    head = text[:_EXPLANATION_CHARS]
    if "blocked by " in head:  # the reason that a hook gave may have any words in it
        return "refused"
    was_stopped = "abort" in head or "timed out" in head
    return "refused" if re.search(_REFUSAL, head) and not was_stopped else "interrupted"


def may_have_applied(text: str) -> bool:
    """Say whether the answer to a patch leaves it possible that files changed. One of an unknown form does."""
    if chunk := read_chunk(text):
        return not chunk.exit_code
    return text.startswith("Success") or outcome_of_explanation(text) != "refused"


def reported_changes(files: "dict[str, PatchedFile]", cwd: str) -> tuple[Change, ...]:
    """Return the changes that Codex says a patch made."""
    changes = []
    for path, file in files.items():
        changes.append(Change(resolve(cwd, path), "deleted" if file.type == "delete" else "edited"))
        if file.move_path:
            changes.append(Change(resolve(cwd, file.move_path)))
    return tuple(changes)
