"""Words that the plain views and the coloured ones share."""

from stillgreen.reports.session import CheckReport


def short_kind(kind: str) -> str:
    """Name a kind of check for a narrow column."""
    return "types" if kind == "typecheck" else kind


def check_notes(check: CheckReport) -> list[str]:
    """List what qualifies a check's verdict: that it is partial or was not run, and why it is not current."""
    notes = ["partial"] if check.partial else []
    if not check.ran:
        notes.append("not run")
    if check.because:
        notes.append(check.because)
    if check.only_cosmetic and check.cosmetic:
        notes.append("only comments or layout")
    return notes
