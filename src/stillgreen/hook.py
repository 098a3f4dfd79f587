"""What a host runs for each event: `python -I -S -c "... main(host)"`.

Most events only need recording, and are left in the inbox at little more than the cost of starting Python. So this
module imports only what is built in, and learns what a payload means from its host's fast path. The engine is loaded
for events that need an answer or a look at the files. Whatever goes wrong, the exit status is 0.

The *engine* is the rest of stillgreen, and is entered through `answers`. No payload is recorded here: each reaches the
journal from the inbox, when this process or a later one runs `live.sync`. The package `live` lists the steps.
"""

import gc
import sys

if sys.flags.no_site:  # only a hook's own process is started so, and it ends too soon for a collection to pay
    gc.disable()

import os

from stillgreen.hosts import Glance
from stillgreen.store import inbox
from stillgreen.util import locations

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import FastPath, Payload

MAX_PAYLOAD_BYTES = 64 << 20
#: Each is a little less than the time that the host is told to allow.
DEADLINE_SECONDS = 12
LEASE_DEADLINE_SECONDS = 615
#: As in `core.progress`, which decides what is a loop.
_LOOP_TIMES = 4
_TAGGED_CHARS = 4096
_TAG_PRIME = 999_999_937
_OFF_SWITCHES = ("STILLGREEN_DISABLE", "REFLEX_STATE_DISABLE")
_READERS = ("cat", "cd", "echo", "grep", "head", "ls", "nl", "pwd", "rg", "sort", "tail", "wc", "which", "true")
_GIT_READERS = ("status", "diff", "log", "show", "add", "branch")
_REDIRECTS_AND_SUBSTITUTIONS = (">", "`", "$(", "<(")


def main(host: str, home: str = "", part: "tuple[int, int, str] | None" = None, lease: bool = False) -> None:
    """Handle the payload on standard input, print any reply, and exit. Installed commands call this, so it is frozen.

    With `part` (which, of how many, and in whose settings), this is one of the hooks that carry the initial context.
    With `lease`, it is the one that holds a write back until the lease is had.
    """
    try:
        _set_deadline(host, LEASE_DEADLINE_SECONDS if lease else DEADLINE_SECONDS)
        locations.adopt_home(home)
        payload = read_payload(host, _read_input())
        if part:
            reply = carry_context(host, payload, *part)
        elif lease:
            reply = guard_write(host, payload)
        else:
            reply = handle(host, payload)
        if reply:
            from msgspec import json

            os.write(1, json.encode(reply))
    except BaseException as error:
        report_fault(host, error)
    finally:
        os._exit(0)


def run() -> None:
    """Be the program that a committed set-up runs, and the module that any set-up on Windows does.

    Its arguments are `HOST [--part N COUNT [SCOPE] | --lease] [--home FOLDER]`.
    """
    words = sys.argv[1:]
    if ";" in words:  # cmd passes on the `; exit 0` that is meant for the other shells
        words = words[: words.index(";")]
    home = ""
    if words[-2:-1] == ["--home"]:
        *words, _, home = words
    match words:
        case [host, "--part", part, count, *scope] if part.isdecimal() and count.isdecimal():
            main(host, home, part=(int(part), int(count), scope[0] if scope else "shared"))
        case [host, "--lease"]:
            main(host, home, lease=True)
        case [host] if not host.startswith("-"):
            main(host, home)
    print("A host runs this program for each event, once `stillgreen init --shared` has set it up.", file=sys.stderr)


def handle(host: str, payload: "Payload") -> "Payload | None":
    """Leave one payload in the inbox, and return what the host should be told; None if the engine was not needed."""
    seen = _glance(host, payload)
    if seen is None:
        return None
    root = root_of(host, payload)
    store = locations.worktree_folder(root)
    runs_command = seen.command is not None and not _only_reads(seen.command)
    deleted_files = inbox.files_gone(store, root) if runs_command and seen.phase == "before_tool" else None
    trimmed = fast_path(host).trim(payload, seen)
    tag = _tag_of_call(seen)
    inbox_name = inbox.post(store, host, trimmed, deleted_files, tag)
    may_be_loop = bool(tag) and inbox.count_recent(store, tag) >= _LOOP_TIMES
    if not (may_be_loop or _needs_engine(seen, root, runs_command)):
        return None
    _load_packages()
    from stillgreen.answers.respond import answer

    return answer(host, root, trimmed, inbox_name)


def _tag_of_call(seen: Glance) -> str:
    """Return a few characters that equal calls share, so that a loop of reads shows in the inbox; "" for others."""
    if seen.phase != "after_tool" or seen.is_edit or seen.call is None:
        return ""
    spelled = ascii(seen.call)[:_TAGGED_CHARS].encode()
    return f"-{int.from_bytes(spelled) % _TAG_PRIME:x}"  # a digest's module would take too long to import


def _needs_engine(seen: Glance, root: str, runs_command: bool) -> bool:
    if seen.phase in ("session_start", "stop", "probe"):
        return True
    if seen.hints_at_compaction or _is_owed(seen, root):
        return True
    if seen.phase in ("aborted", "session_end"):  # the lease may have to be released
        return os.path.exists(locations.lease_mark(root))
    if seen.phase == "after_tool" and runs_command:  # the files must be scanned before anything else changes them
        return True
    may_brief = seen.phase == "prompt" or (seen.phase == "after_tool" and seen.is_edit)
    return may_brief and os.path.exists(locations.projection_mark(root))


def _is_owed(seen: Glance, root: str) -> bool:
    """Say whether a session waits to be told something, and this hook can tell it or write it off."""
    can_settle = seen.phase in ("prompt", "after_tool", "session_end") and not seen.is_subagent
    return bool(seen.session) and can_settle and os.path.exists(locations.owed_mark(root, seen.session))


def carry_context(host: str, payload: "Payload", part: int, slots: int, hook_scope: str) -> "Payload | None":
    """Return one part of the initial context as a reply; None if the engine was not needed."""
    seen = _glance(host, payload)
    if seen is None or (seen.phase == "before_tool" and not seen.is_subagent):  # the main agent is told of its starts
        return None
    root = root_of(host, payload)
    if not locations.may_have_context(root, seen.cwd):
        return None
    _load_packages()
    from stillgreen.answers.initial_context import answer_with_context

    return answer_with_context(host, root, payload, part, slots, hook_scope)


def guard_write(host: str, payload: "Payload") -> "Payload | None":
    """Wait for the write lease if a call needs it, and return the reply; None if the engine was not needed."""
    seen = _glance(host, payload)
    if seen is None or (seen.command is not None and _only_reads(seen.command)):
        return None
    root = root_of(host, payload)
    if not os.path.exists(locations.lease_mark(root)):
        return None
    _load_packages()
    from stillgreen.answers.writes import answer_write

    return answer_write(host, root, payload)


def fast_path(host: str) -> "FastPath":
    """Return a host's fast path. It is found by the host's name, since the registry takes too long to import."""
    name = f"stillgreen.hosts.{host.replace('-', '_')}"
    if name not in sys.modules:
        __import__(name)
    return sys.modules[name]


def root_of(host: str, payload: "Payload") -> str:
    """Return the root of the project that a payload is about."""
    return locations.project_root(fast_path(host).project_folder(payload))


def _glance(host: str, payload: "Payload") -> "Glance | None":
    """Return None if we are switched off, or the payload is another program's."""
    if any(os.environ.get(switch) == "1" for switch in _OFF_SWITCHES):
        return None
    return fast_path(host).glance(payload)


def _only_reads(command: str) -> bool:
    """Say whether a shell command plainly changes nothing and checks nothing. The engine judges all others."""
    command = command.replace("2>&1", "").replace("2>/dev/null", "")
    if any(mark in command for mark in _REDIRECTS_AND_SUBSTITUTIONS):
        return False
    if "sed " in command and (" -i" in command or " --in" in command):
        return False
    if "sort " in command and " -o" in command:
        return False
    for separator in "&|;":
        command = command.replace(separator, "\n")
    return all(_is_reader(*call.split(None, 2)) for call in command.split("\n") if call.strip())


def _is_reader(program: str, first_argument: str = "", _rest: str = "") -> bool:
    if program == "git":
        return first_argument in _GIT_READERS
    if program == "sed":
        return first_argument == "-n"
    return program in _READERS


class _JsonOptions:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = False
    object_hook = None
    object_pairs_hook = None
    parse_float = float
    parse_int = int
    parse_constant = float


def read_payload(host: str, data: bytes) -> "Payload":
    """Decode what a host has sent. Raises ValueError."""
    from _json import make_scanner  # `json` itself imports `re`, which doubles the cost of a hook

    scan = make_scanner(_JsonOptions)  # type: ignore[arg-type]
    text = data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n")
    try:
        value, _ = scan(text, 0)
    except (StopIteration, ValueError, SystemError):
        value = None
    if not (isinstance(value, dict) and fast_path(host).is_payload(value)):
        raise ValueError(f"its input is not a hook's payload, or is over {MAX_PAYLOAD_BYTES >> 20} MiB")
    return value


def _read_input() -> bytes:
    """Return standard input, or nothing if it is too long."""
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    while sys.stdin.buffer.read(1 << 20):  # a host that cannot finish writing reports an error
        data = b""
    return data


def report_fault(host: str, error: BaseException) -> None:
    """Log a fault of ours where `doctor` shows it."""
    _load_packages()
    from stillgreen.store.faults import log_fault
    from stillgreen.util.redact import redact

    log_fault(redact(f"{host} hook: {type(error).__name__}: {error}"))


def _load_packages() -> None:
    """Python was started without its site packages, which only the engine needs."""
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        from stillgreen.util.lean_imports import import_libraries

        site.main()
        import_libraries()


def _set_deadline(host: str, seconds: int) -> None:
    import _thread
    import time

    def give_up() -> None:
        time.sleep(seconds)
        report_fault(host, TimeoutError(f"it gave up after {seconds} seconds"))
        os._exit(0)

    _thread.start_new_thread(give_up, ())


if __name__ == "__main__":
    run()
