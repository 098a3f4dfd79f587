"""Finds the two folders of sessions that other people published. They are not in this repository."""

import os
from pathlib import Path


def folder_named_by(variable):
    """Return the folder that an environment variable names, or None."""
    value = os.environ.get(variable)
    return Path(value).resolve() if value and Path(value).is_dir() else None


# These are resolved on import, because each test has a working folder of its own.
FIRST = folder_named_by("STILLGREEN_CORPUS")
SECOND = folder_named_by("STILLGREEN_CORPUS_2")


def obstacle():
    """Return why the corpus tests cannot run, if they cannot."""
    return None if FIRST else "STILLGREEN_CORPUS names no folder"
