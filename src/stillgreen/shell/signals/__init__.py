"""The lines that runners print to say how a run went. `rows` explains the tables."""

from stillgreen.shell.signals import analysis, tasks, testing
from stillgreen.shell.signals.rows import Format, Meaning, Signal

__all__ = ["FAINT", "FORMATS", "Format", "Meaning", "Signal"]

FORMATS = testing.FORMATS | analysis.FORMATS | tasks.FORMATS
#: Too plain to be believed unless the runner that prints them was named: "3 failed", a bare file name.
FAINT = frozenset({"gofmt", "located", "playwright"})
