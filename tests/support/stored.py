"""Compares what an earlier release reported with what today's code reports."""

from msgspec import to_builtins


def without_additions(earlier, later):
    """Return `later` without the fields that `earlier` lacks, at any depth."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: without_additions(earlier[key], later[key]) for key in earlier if key in later}
    if isinstance(earlier, list) and isinstance(later, list | tuple) and len(earlier) == len(later):
        return [without_additions(*pair) for pair in zip(earlier, later, strict=True)]
    return later


def assert_holds(earlier, later):
    """Assert that each field of an earlier report has the same value in a later one, which may have more fields."""
    assert without_additions(earlier, to_builtins(later)) == earlier
