"""Reads from a check's output why it failed, or that it never started."""

import re

from stillgreen.core.events import Category
from stillgreen.shell.judging.output import END_CHARS, SignalMatch, ends_of
from stillgreen.shell.programs.wrappers import program as program_name
from stillgreen.util.redact import redact
from stillgreen.util.text import contains_any

_MAX_SHOWN_LINES = 4
_MAX_SHOWN_CHARS = 200

# Some hints lack their first letter, which programs print in either case.
_NOT_STARTED = (
    "ommand not found", ": not found", "bad interpreter", "Failed to spawn", "could not determine executable",
    "Missing script", "Script not found", "No rule to make target", "no task ", "does not contain recipe",
    "is not recognized as", "no such command", "No version is set", "no go files to", "matched no packages",
    "cannot find main module", "does not contain main module", "could not find `Cargo.toml`", "are not trusted",
    "Could not read package.json", "no makefile found", "missing separator", "can't load config", "ERR_PNPM_NO_",
    "Cannot connect to the Docker daemon", "No such container", "is not running", "OCI runtime exec failed",
    "input device is not a TTY", "parallel golangci-lint is running", "not found in root project", '" not found.',
    "couldn't find a configuration file", "unrecognized subcommand", "no test specified", "No solution found",
    "could not find a pyproject.toml", "Could not find gem", "No tests found for given includes",
    ": No module named ",
)  # fmt: skip
# From inside a task, these may be the very failure that the task reports.
_MISUSED = (
    "error: no library targets", "no test target", "error: unexpected argument", "unrecognized arguments",
    "unknown flag", "flag provided but not defined", "Unknown option", "directory not found",
    "can't open file", "Could not find '", "tsc: The TypeScript Compiler",
)  # fmt: skip
_MISSING_TERM = r"The term '([^\n]{1,300}?)' is not recognized as"
#: The first category with a hint in the output is the cause.
_CAUSES: tuple[tuple[Category, tuple[str, ...]], ...] = (
    ("network", ("dial tcp", "ENOTFOUND", "ECONNREFUSED", "Could not resolve host", "Name or service not known",
                 "Connection refused", "Network is unreachable", "failure in name resolution", "EAI_AGAIN")),
    ("permissions", ("ermission denied", "peration not permitted", "EACCES", "PermissionError",
                     "Read-only file system")),
    ("dependency", ("ModuleNotFoundError", "Cannot find package", "no required module provides", "missing go.sum",
                    "Could not resolve dependencies", "no matching package", "cannot load such file",
                    "ERR_MODULE_NOT_FOUND", "Unchecked dependencies", "updates to go.mod needed")),
    ("environment", ("No space left", "out of memory", "ddress already in use", "command not found", "bad interpreter",
                     "executable file not found", "Docker daemon")),
    ("implementation", ("SyntaxError", "could not compile", "[build failed]", "Compilation error", "ImportError",
                        "COMPILATION ERROR", "error TS")),
)  # fmt: skip


def startup_error(text: str, program: str, *, is_task: bool) -> str | None:
    """Return the line that shows that a runner, which was called as `program`, could not start."""
    text = ends_of(text).replace("Error: No module named", "")  # that is the project's own import failing
    hints = _NOT_STARTED if is_task else _NOT_STARTED + _MISUSED
    by_the_shell = (
        f"{program}: No such file",
        f"{program}: Permission denied",
        f"no such file or directory: {program}",
    )
    for hint in hints + by_the_shell:
        if hint in text:
            at = text.find(hint)
            line = text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)]
            return line.strip()[:_MAX_SHOWN_CHARS]
    return None


def without_other_missing_programs(text: str, programs: list[str]) -> str:
    """Take out PowerShell's reports that it cannot find a program, unless that is one of `programs`."""
    if "The term '" not in text:
        return text
    own = {program_name(each.lower()) for each in programs}
    return re.sub(_MISSING_TERM, lambda line: line[0] if program_name(line[1].lower()) in own else "", text)


def failure_cause(text: str) -> Category | None:
    """Return why a check failed, where its output blames something other than what it checks."""
    text = ends_of(text)
    for category, hints in _CAUSES:
        if contains_any(text, hints):
            return category
    return None


def failure_lines(failures: list[SignalMatch], text: str) -> tuple[str, ...]:
    """Return a few lines that show a failure, redacted: the runner's own, or else the last ones of `text`."""
    lines = list(dict.fromkeys(match.line for match in failures if not _is_heading(match)))
    if len(lines) > _MAX_SHOWN_LINES:
        lines = lines[: _MAX_SHOWN_LINES - 1] + lines[-1:]  # the last is most often the tally
    if not lines:
        last_lines = [line.strip() for line in text[-END_CHARS:].split("\n") if line.strip()]
        lines = last_lines[-_MAX_SHOWN_LINES:]
    redacted = redact("\n".join(lines)).split("\n")
    return tuple(line.strip("= ")[:_MAX_SHOWN_CHARS] for line in redacted if line)


def _is_heading(match: SignalMatch) -> bool:
    return match.line.startswith("=") and not match.counts
