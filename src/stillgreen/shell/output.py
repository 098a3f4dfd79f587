"""Finds signals in a command's output, and sums them up for one check."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from operator import attrgetter

from msgspec import Struct

from stillgreen.core.events import Category, Counts
from stillgreen.shell.signals import FORMATS, Meaning, Signal
from stillgreen.util.redact import redact
from stillgreen.util.text import contains_any, strip_escapes

HEAD_CHARS, TAIL_CHARS = 64_000, 192_000
_END_CHARS = 2000
MAX_LINE_CHARS = 600
MAX_FAILING = 50
MAX_SHOWN_LINES = 4

# What task runners put before each line of a task's output: "[lint] ", "web:test: ", "@acme/ui test: ".
_LABEL = re.compile(r"(?:\[[a-z][\w:./-]*\]|[\w@/.-]+[: ](?:test|lint|build|typecheck|check)[\w:-]*:|[\w-]+ +\|) +")
_COUNT = re.compile(r"(\d+) (passed|failed|error|skipped|ignored|xfailed|xpassed|timed out)")
_COUNTED_AS = {
    "passed": 0,
    "xpassed": 0,
    "failed": 1,
    "error": 1,
    "timed out": 1,
    "skipped": 2,
    "ignored": 2,
    "xfailed": 2,
}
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
    "gradlew: Permission denied", "mvnw: Permission denied", ": No module named ",
)  # fmt: skip
# From inside a task, these may be the very failure that the task reports.
_MISUSED = (
    "error: no library targets", "no test target", "error: unexpected argument", "unrecognized arguments",
    "unknown flag", "flag provided but not defined", "Unknown option", "file or directory not found",
    "can't open file", "Could not find '", "tsc: The TypeScript Compiler",
)  # fmt: skip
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
_compiled = cache(re.compile)


class Hit(Struct, eq=False, gc=False):
    at: int
    format: str
    meaning: Meaning
    line: str
    groups: dict[str, str]
    counts: Counts | None


class Summary(Struct):
    """What a check's own lines say."""

    failures: list[Hit] = []
    #: The last line that reports a pass, unless something was started after it.
    passed: Hit | None = None
    #: Runners spoke, and only to say that they ran nothing.
    empty: bool = False
    #: The line that says that it was cut short.
    stopped: str = ""
    counts: Counts | None = None
    names: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


def clean(output: str) -> str:
    """Plain text in which every line, the last too, ends in a newline."""
    if len(output) > HEAD_CHARS + TAIL_CHARS:
        output = f"{output[:HEAD_CHARS]}\n{output[-TAIL_CHARS:]}"
    output = strip_escapes(output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return output + "\n"


def ends(text: str) -> str:
    """Where a long output says what happened. Searching all of it for many hints is what costs time."""
    return text if len(text) < 2 * _END_CHARS else f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"


def formats_at_ends(text: str, formats: frozenset[str]) -> frozenset[str]:
    """Of the many formats that a task might print, those worth looking for in the whole of `text`."""
    if len(text) < 3 * _END_CHARS:
        return formats
    hinted = _by_hint(formats)
    return frozenset(name for hint in filter(ends(text).__contains__, hinted) for name, _ in hinted[hint])


@lru_cache(256)
def _by_hint(formats: frozenset[str]) -> dict[str, list[tuple[str, Signal]]]:
    rows: dict[str, list[tuple[str, Signal]]] = {}
    for name in sorted(formats):
        for signal in FORMATS[name].signals:
            rows.setdefault(signal.hint, []).append((name, signal))
    return rows


def scan(text: str, formats: frozenset[str]) -> list[Hit]:
    """Every line of `text` that is a signal of one of `formats`, in order."""
    hits: dict[tuple[int, str], Hit] = {}
    by_hint = _by_hint(formats)
    for hint in filter(text.__contains__, by_hint):
        rows = by_hint[hint]
        at = text.find(hint)
        while at >= 0:
            start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
            line = text[start : min(end, start + MAX_LINE_CHARS)].strip()
            label = _LABEL.match(line) if line[:1] == "[" or ": " in line or "|" in line else None
            for name, signal in rows:
                pattern = _compiled(signal.pattern)
                found = pattern.match(line) or (label and pattern.match(line, label.end()))
                if found:
                    hits[start, signal.pattern] = _hit(start, name, signal, found)
            at = text.find(hint, end + 1)
    return sorted(hits.values(), key=attrgetter("at"))


def _hit(at: int, name: str, signal: Signal, found: re.Match[str]) -> Hit:
    if not found.lastgroup and signal.meaning != "tally":
        return Hit(at, name, signal.meaning, found.string, {}, None)
    groups = {key: value for key, value in found.groupdict().items() if value}
    numbers = [int(groups.get(key, "0")[:12]) for key in ("passed", "failed", "skipped")]
    counted = not groups.keys().isdisjoint(("passed", "failed", "skipped", "total"))
    numbers[2] += int(groups.get("excluded", "0")[:12])
    if "total" in groups:
        numbers[0] = max(0, int(groups["total"][:12]) - numbers[1] - numbers[2])
    elif signal.meaning == "tally" and not counted:
        counted = True
        for number, word in _COUNT.findall(found.string):
            numbers[_COUNTED_AS[word]] += int(number[:12])
    meaning = signal.meaning
    if meaning == "tally":
        ran_nothing = not numbers[0] and groups.keys() != {"failed"}
        meaning = "failed" if numbers[1] else "empty" if ran_nothing else "passed"
    return Hit(at, name, meaning, found.string, groups, Counts(*numbers) if counted else None)


def summarise(hits: Iterable[Hit]) -> Summary:
    summary = Summary()
    names: dict[str, None] = {}
    files: dict[str, None] = {}
    counted: dict[int, Hit] = {}
    spoke = some_ran = False
    for hit in hits:
        if hit.meaning == "failed":
            summary.failures.append(hit)
        elif hit.meaning == "passed":
            summary.passed, spoke = hit, True
        elif hit.meaning == "started":
            summary.passed = None
        elif hit.meaning == "stopped":
            summary.stopped = hit.line.strip("! ")
        elif hit.meaning == "empty":
            summary.empty = True
        some_ran |= "ran" in hit.groups
        if hit.counts:
            counted[hit.at] = hit
        if "name" in hit.groups and len(names) < MAX_FAILING:
            names[hit.groups["name"]] = None
        if "file" in hit.groups and len(files) < MAX_FAILING:
            files[hit.groups["file"]] = None
    summary.counts = _total(list(counted.values()))
    nothing_ran = summary.counts is not None and not (summary.counts.passed or summary.counts.failed)
    says_passed_count = any("passed" in hit.groups or "total" in hit.groups for hit in counted.values())
    only_build_passed = (
        summary.passed is not None and FORMATS[summary.passed.format].kind is None and not (counted or some_ran)
    )
    summary.empty = (summary.empty and (not spoke or only_build_passed)) or (nothing_ran and says_passed_count)
    if nothing_ran and not summary.empty:
        summary.counts = None  # "0 fail" alone gives no total
    if names:
        summary.names = tuple(redact("\n".join(names)).split("\n"))
    summary.files = tuple(files)
    return summary


def _total(hits: list[Hit]) -> Counts | None:
    if not hits:
        return None
    if hits[-1].format == "xctest":  # it repeats its totals for each enclosing suite
        return next((hit.counts for hit in reversed(hits) if hit.meaning != "empty"), hits[-1].counts)
    if hits[0].format == "tox" or (hits[-1].format == "pytest" and len({hit.counts for hit in hits}) == 1):
        hits = hits[-1:]  # the same suite, once for each interpreter
    passed, failed, skipped = (sum(getattr(hit.counts, key) for hit in hits) for key in Counts.__struct_fields__)
    if hits[-1].format == "unittest":  # its total comes a line before its failures
        passed = max(0, passed - failed - skipped)
    return Counts(passed, failed, skipped)


def not_started(text: str, *, task: bool) -> str:
    """The line that shows that a runner could not start; "" if there is none."""
    text = ends(text).replace("Error: No module named", "")  # that is the project's own import failing
    at = text.find(next(filter(text.__contains__, _NOT_STARTED if task else _NOT_STARTED + _MISUSED), "\0"))
    return text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)].strip()[:200] if at >= 0 else ""


def cause(text: str) -> Category | None:
    """Why a check failed, where its output blames something other than what it checks."""
    text = ends(text)
    return next((category for category, hints in _CAUSES if contains_any(text, hints)), None)


def failure_lines(summary: Summary, text: str) -> tuple[str, ...]:
    """A few lines that show the failure: the runner's own, or else the last ones."""
    lines = list(dict.fromkeys(hit.line for hit in summary.failures if not hit.line.startswith("=") or hit.counts))
    if len(lines) > MAX_SHOWN_LINES:
        lines = lines[: MAX_SHOWN_LINES - 1] + lines[-1:]
    lines = lines or [line.strip() for line in text[-2000:].split("\n") if line.strip()][-MAX_SHOWN_LINES:]
    return tuple(line.strip("= ")[:200] for line in redact("\n".join(lines)).split("\n") if line)
