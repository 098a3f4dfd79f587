"""Retries, by stamina. It is slow to import, so it is loaded only by the first attempt."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stamina import Attempt
    from stamina.instrumentation import RetryDetails, RetryHook

_OUR_NAME = "stillgreen"


def attempts(
    should_retry: Callable[[BaseException], bool | float],
    *,
    most: int | None = None,
    seconds: float | None = None,
    first_pause: float,
    longest_pause: float,
) -> Iterable["Attempt"]:
    """Yield attempts, each for a `with` block, until one raises nothing. The last attempt's own error comes through.

    There are at most `most` attempts, and none begins after `seconds`. The pause between them doubles from
    `first_pause` to `longest_pause`, unless `should_retry` answers an error with a pause of its own.
    """
    import stamina

    _keep_our_retries_quiet()
    return stamina.retry_context(
        on=should_retry,
        attempts=most,
        timeout=seconds,
        wait_initial=first_pause,
        wait_max=longest_pause,
        wait_jitter=0,
        name=_OUR_NAME,
    )


@cache
def _keep_our_retries_quiet() -> None:
    """stamina logs each retry, which would disturb a command's output. A program that embeds us keeps its own logs."""
    from stamina.instrumentation import get_on_retry_hooks, set_on_retry_hooks

    set_on_retry_hooks([partial(_report_unless_ours, hook) for hook in get_on_retry_hooks()])


def _report_unless_ours(hook: "RetryHook", details: "RetryDetails") -> Any:
    return None if details.name == _OUR_NAME else hook(details)
