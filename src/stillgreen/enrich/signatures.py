"""Checksums of a call and its result, by which the core notices that one thing is tried again and again."""

from zlib import crc32

from stillgreen.core.events import POLLING, TYPED_BY_USER, CallResult, CheckRun, ToolCall
from stillgreen.core.history.outcomes import TIMING
from stillgreen.util.patterns import lazy_pattern

# To repeat one of these is to wait for something, which is no loop.
_WAITS = lazy_pattern(
    r"(?:^|[\s;&|(])(?:sleep|wait|watch|until|gh|curl|wget|kubectl|docker|ps|pgrep|lsof|jobs|date|ping|nc|tmux|systemctl"
    r"|git (?:fetch|ls-remote))(?:\s|$)|\.(?:log|output)\b"
)


def sign_call(call: ToolCall) -> int:
    """Return the signature of a call, or 0 if its repeats mean nothing."""
    if call.action == "shell" and _WAITS.search(call.command):
        return POLLING
    has_arguments = call.action == "shell" or call.signature
    if not has_arguments or call.tool == TYPED_BY_USER or call.abandoned:
        return 0
    return _checksum(f"{call.agent} {call.cwd} {call.signature} {call.command}")


def sign_result(call_signature: int, result: CallResult) -> int:
    """Return the signature of a result together with its call."""
    if call_signature == POLLING:
        return POLLING
    return _checksum(f"{call_signature} {result.exit_code} {_essence(result)}")


def _essence(result: CallResult) -> str:
    """A runner's output has timings in it, so its verdict stands for it."""
    runs = [run for run in result.effects if isinstance(run, CheckRun) and run.verdict != "unknown"]
    if not runs:
        return result.output
    outcomes = [(run.verdict, run.counts, run.failing, run.output) for run in runs]
    return TIMING.sub("", str(outcomes))


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace")) or 1  # 0 means that there is none
