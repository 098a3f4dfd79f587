"""Tools for a run that is started from the command line: from a Python module, or built in."""

import inspect
import os
import runpy
import sys
from importlib import import_module
from typing import Any

from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, ValidationError
from stillgreen.live.check_runner import CheckCommand
from stillgreen.skills.definition import Tool, ToolResult
from stillgreen.skills.schemas import as_json
from stillgreen.util.redact import excerpt, redact

_TEST_SECONDS = 1800
#: Time to record the run, beyond the time that the tests may take.
_RECORDING_SECONDS = 60
_OUTPUT_END_CHARS = 3000


def load_module(name: str) -> Json:
    """Return the names in a Python file, or in a module that can be imported from this folder."""
    is_file = name.endswith(".py")
    sys.path.insert(0, os.path.dirname(os.path.abspath(name)) if is_file else os.getcwd())
    try:
        return runpy.run_path(name, run_name="tools") if is_file else vars(import_module(name))
    except InputError:
        raise
    except Exception as error:
        raise ValidationError(redact(f"{name} cannot be loaded: {type(error).__name__}: {error}")) from None


def module_tools(module: str) -> list[Any]:
    """Return a module's list `TOOLS`; failing that its Tools; failing that its own public functions."""
    names = load_module(module)
    tools = [value for value in names.values() if isinstance(value, Tool)]
    functions = [
        value
        for name, value in names.items()
        if inspect.isfunction(value) and value.__module__ == names["__name__"] and not name.startswith("_")
    ]
    chosen = list(names.get("TOOLS") or tools or functions)
    if not chosen:
        raise ValidationError(f"{module} has no tools. Give it annotated functions, or a list TOOLS.")
    return chosen


def pytest_tool(root: str) -> Tool:
    """Make the tool that runs the project's tests.

    Each run is recorded in the worktree's journal, which is what lets a skill that requires it finish.
    """

    def run_tests(_arguments: Json, _operation_id: str) -> ToolResult:
        run, output = CheckCommand(["pytest", "-q"], root).run_unattended(_TEST_SECONDS)
        observation = {
            "verdict": run.verdict,
            "counts": run.counts,
            "failing": run.failing,
            "output": excerpt(output, _OUTPUT_END_CHARS, _OUTPUT_END_CHARS),
        }
        return ToolResult(True, as_json(observation))

    return Tool(
        name="run_tests",
        description="Run the project's whole test suite.",
        schema={"type": "object", "properties": {}},
        handler=run_tests,
        timeout=_TEST_SECONDS + _RECORDING_SECONDS,
        effect="read",
    )
