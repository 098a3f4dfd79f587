"""Gives ids to the calls of a host whose hooks have none, so that a result finds its call.

A call is named after the inbox file that announced it. A result belongs to the oldest open call of its session with the
same command, or to the one that went to the background under the name of its job.
"""

from collections.abc import Mapping

from stillgreen.core.checks.records import OpenCall
from stillgreen.core.events import CallResult, ToolCall
from stillgreen.live.calls import CallMemory, StartedCommand, as_kept
from stillgreen.live.posted import PostedHook


def name_call(hook: PostedHook, memory: CallMemory, open_calls: Mapping[str, OpenCall]) -> None:
    """Put an id on the call and the result among a hook's events."""
    events = [event for event in hook.event.events if isinstance(event, ToolCall | CallResult)]
    prefix = f"{hook.event.session} "
    waiting = {key: started for key, started in memory.started.items() if key.startswith(prefix) and key in open_calls}
    key = None
    match events:
        case [ToolCall(action="shell") as call, CallResult()]:
            in_foreground = {key: started for key, started in waiting.items() if not open_calls[key].background}
            key = _oldest_with(as_kept(call.command), in_foreground)
        case [CallResult()] if hook.event.job:
            key = next((key for key in reversed(waiting) if waiting[key].job == hook.event.job), None)
    for event in events:
        event.call_id = key.removeprefix(prefix) if key else hook.name


def _oldest_with(command: str, waiting: dict[str, StartedCommand]) -> str | None:
    """Which of two like calls has ended is not known, so the other too counts from the earlier start."""
    alike = [key for key, started in waiting.items() if started.command == command]
    for key in alike[1:]:
        waiting[key].time_ns = waiting[alike[0]].time_ns
    return alike[0] if alike else None
