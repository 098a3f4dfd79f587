"""A bar that shows how much of an archive has been read."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

#: Work that ends sooner gets no bar, and does not pay for loading one.
QUIET_SECONDS = 0.5


@contextmanager
def reading_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Give a function to call with the bytes read and the bytes in all; None if there is no terminal to draw on."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    bar: Progress | None = None

    with ExitStack() as stack:

        def draw(done: int, total: int) -> None:
            nonlocal bar
            if time.monotonic() - started <= QUIET_SECONDS:
                return
            if bar is None:
                bar = stack.enter_context(_new_bar())
                bar.add_task("Reading", total=total, completed=done)
            bar.update(bar.task_ids[0], completed=done, refresh=True)

        yield draw


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    return Progress(
        "{task.description}",
        BarColumn(),
        DownloadColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # that would take a thread, and workers are forked only where there is none
    )
