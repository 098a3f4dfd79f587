"""How things look in a terminal. Observed text reaches the screen only through `plain`."""

import shutil
import sys
from datetime import datetime

from msgspec.structs import asdict
from rich.console import Console
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from stillgreen.core.events import Counts, Tokens
from stillgreen.util.text import printable

_PIPED_WIDTH = 120
_COLOURS = {
    "green": ("passed", "current", "supported", "completed"),
    "red": ("failed", "contradicted", "blocked"),
    "yellow": ("stale", "unsupported"),
}
_STYLES = {word: colour for colour, words in _COLOURS.items() for word in words}


def console() -> Console:
    width = None if sys.stdout.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return Console(markup=False, highlight=False, emoji=False, width=width)


def plain(text: str, style: str = "", most: int = 400) -> Text:
    text = printable(text[: most * 4])
    return Text(text if len(text) <= most else text[: most - 1] + "…", style)


def word(status: str) -> Text:
    return Text(status.replace("_", " "), _STYLES.get(status, "dim"))


def lines(*parts: Text | None) -> Text:
    return Text("\n").join(part for part in parts if part)


def section(out: Console, title: str, rows: list[list[Text]]) -> None:
    """Rows under a heading. Only the last column wraps."""
    if not rows:
        return
    grid = Table.grid(padding=(0, 2))
    for _ in rows[0][:-1]:
        grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    out.print()
    out.print(Text(title, "bold"))
    show(out, Padding(grid, (0, 0, 0, 2), expand=False))


def show(out: Console, renderable: Padding | Table) -> None:
    """Print without the spaces with which rich fills each line."""
    trimmed = []
    for line in out.render_lines(renderable, pad=False):
        while line and not line[-1].text.strip():
            line.pop()
        trimmed += [*line[:-1], *(Segment(last.text.rstrip(), last.style) for last in line[-1:]), Segment.line()]
    out.print(Segments(trimmed), end="", crop=False)


def local_time(timestamp: str | None, form: str) -> str:
    try:
        return datetime.fromisoformat(timestamp or "").astimezone().strftime(form)
    except (ValueError, OverflowError, OSError):
        return "n/a"


def describe_counts(counts: Counts | None) -> str:
    numbers = (
        zip((counts.failed, counts.passed, counts.skipped), ("failed", "passed", "skipped"), strict=True)
        if counts
        else ()
    )
    return ", ".join(f"{number:,} {name}" for number, name in numbers if number)


def describe_tokens(tokens: Tokens) -> str:
    if tokens.input is None:
        return "n/a"
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in asdict(tokens).items())
