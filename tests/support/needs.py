"""Skips a test that lacks a real part."""

import pytest


def need(found, cure):
    """Skip the test unless the part was found, and say how to get it. Under `--no-skips` the test fails instead."""
    if not found:
        pytest.skip(cure)
