"""Converts between timestamps and numbers. Nothing here reads the clock."""

from datetime import UTC, datetime


def seconds_of(timestamp: str) -> float | None:
    """Return the seconds since the epoch for a time in ISO form, or None if it is not one.

    A time with no zone is taken as UTC, so that the answer is the same on every machine.
    """
    try:
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp()


def iso_time(epoch_ms: float) -> str:
    """Write milliseconds since the epoch as a UTC time in ISO form, or "" if there is no such time."""
    try:
        moment = datetime.fromtimestamp(epoch_ms / 1000, UTC)
    except (OverflowError, OSError, ValueError):
        return ""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
