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

from stillgreen.core.events import Tokens
from stillgreen.util.text import printable

DATE_AND_TIME = "%Y-%m-%d %H:%M"
_PIPED_WIDTH = 120
_COLOURS = {
    "green": ("passed", "current", "supported", "completed"),
    "red": ("failed", "contradicted", "blocked"),
    "yellow": ("stale", "unsupported"),
}
_STYLES = {word: colour for colour, words in _COLOURS.items() for word in words}


def console() -> Console:
    """Make a console that takes no text for markup."""
    width = None if sys.stdout.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return Console(markup=False, highlight=False, emoji=False, width=width)


def plain(text: str, style: str = "", most: int = 400) -> Text:
    """Return observed text as one safe line of at most `most` characters."""
    text = printable(text[: most * 4])
    return Text(text if len(text) <= most else text[: most - 1] + "…", style)


def word(status: str) -> Text:
    """Return a verdict, freshness or status in its colour."""
    return Text(status.replace("_", " "), _STYLES.get(status, "dim"))


def lines(*parts: Text | None) -> Text:
    """Put each part that is not empty on a line of its own."""
    return Text("\n").join(part for part in parts if part)


def counted_title(name: str, shown: int, total: int) -> str:
    """Return a section's title, which says how many rows there are if only some are shown."""
    return name if shown == total else f"{name} ({shown} of {total:,})"


def section(out: Console, title: str, rows: list[list[Text]]) -> None:
    """Print rows under a heading, or nothing if there are none. Only the last column wraps."""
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
        if line:
            line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
        trimmed += [*line, Segment.line()]
    out.print(Segments(trimmed), end="", crop=False)


def local_time(timestamp: str | None, form: str) -> str:
    """Write a timestamp in this machine's time zone, or "n/a" if it is none."""
    try:
        return datetime.fromisoformat(timestamp or "").astimezone().strftime(form)
    except (ValueError, OverflowError, OSError):
        return "n/a"


def describe_tokens(tokens: Tokens) -> str:
    """List the tokens of each sort, or say "n/a" if none were measured."""
    if tokens.input is None:
        return "n/a"
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in asdict(tokens).items())
