"""What is asked of `ps`, where there is no /proc."""

import os

from stillgreen.util.processes import _ask_ps


def test_a_start_time_is_the_same_in_any_time_zone(monkeypatch):
    at_home = _ask_ps(os.getpid()).started
    monkeypatch.setenv("TZ", "JST-9")
    assert _ask_ps(os.getpid()).started == at_home != ""
