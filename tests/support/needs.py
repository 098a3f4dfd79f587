import os

import pytest


def need(found, cure):
    """A test that lacks a real part is skipped, except in CI."""
    if not found:
        (pytest.fail if os.environ.get("STILLGREEN_NO_SKIPS") else pytest.skip)(cure)
