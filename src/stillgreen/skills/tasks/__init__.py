"""Work in several steps, whose milestones rest on checks that were observed. A task is a run of a built-in skill.

These modules hold a task's records and rules. The public `Tasks` is in `skills.tasks_api`.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:  # SHIM: use stillgreen.skills.tasks_api
    if name != "Tasks":
        raise AttributeError(name)
    return import_module("stillgreen.skills.tasks_api").Tasks
