"""`stillgreen judge`: the shell judge, for one command or for a stream of them."""

import sys
from typing import IO

import click
from msgspec import Struct, json

from stillgreen.cli.common import config_option, json_option, print_json, warn
from stillgreen.config import Config
from stillgreen.core.settings import Patterns
from stillgreen.reports.judge_api import JudgedCheck, Judgement, judge_with
from stillgreen.util.format import listing
from stillgreen.util.jsonl import BAD_JSON, MAX_LINE_BYTES, TOO_LONG, repair_json, stream_lines
from stillgreen.util.text import printable, replace_surrogates

_WRITES = {True: "yes", False: "no", None: "cannot be told"}
_COLOURS = {"passed": "green", "failed": "red"}
_MAX_LISTED = 5
_MAX_COMMAND_CHARS = 200
_MIB = 1024 * 1024


class _Call(Struct):
    """One line of input."""

    command: str
    output: str | None = None
    exit_code: int | None = None


@click.command(short_help="Say what a shell command's result proves, and why.")
@click.argument("command", required=False)
@click.option("--output", "-o", default="", metavar="TEXT", help="What the command printed.")
@click.option("--output-file", "-f", type=click.File("rb"), help="Read what it printed from a file; - for stdin.")
@click.option("--exit-code", "-e", type=int, metavar="N", help="The exit status of the whole command.")
@config_option
@json_option
def judge(
    command: str | None,
    output: str,
    output_file: IO[bytes] | None,
    exit_code: int | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Find the checks in COMMAND, and say what its output and exit status prove of each. Nothing is run.

    With no COMMAND, calls are read from stdin, one JSON object a line:
    {"command": "...", "output": "...", "exit_code": 0}.
    """
    loader = Config(config)
    patterns = loader.settings().checks
    warn(*loader.warnings)
    if command is None:
        has_result = output or output_file or exit_code is not None
        if has_result or sys.stdin.isatty():
            raise click.UsageError(
                "Give a COMMAND, such as: stillgreen judge 'pytest | tail' -e 0 -o '3 passed in 0.1s'"
            )
        sys.exit(0 if _judge_lines(patterns, as_json) else 2)
    if output_file:
        output = output_file.read().decode(errors="replace")
    judged = judge_with(patterns, replace_surrogates(command), replace_surrogates(output), exit_code)
    if as_json:
        print_json(judged)
    else:
        _explain(judged)


def _judge_lines(patterns: Patterns, as_json: bool) -> bool:
    """Judge each call on stdin, and say whether every line was good.

    Each line in gets one line out, a bad one too, so that the two stay in step.
    """
    all_good = True
    for number, line in enumerate(stream_lines(sys.stdin.buffer), 1):
        if not line.strip():
            continue
        try:
            call = json.decode(repair_json(line), type=_Call, strict=False)
        except BAD_JSON as error:
            cause = f"it is over {MAX_LINE_BYTES // _MIB} MiB" if line == TOO_LONG else str(error)
            _report_bad_line(number, cause, as_json)
            all_good = False
        else:
            _answer(call, patterns, as_json)
    return all_good


def _report_bad_line(number: int, cause: str, as_json: bool) -> None:
    warn(f'line {number}: {cause}. Each line must be an object with a "command".', label="Error")
    if as_json:
        click.echo(json.encode({"checks": [], "writes": None, "error": cause}))


def _answer(call: _Call, patterns: Patterns, as_json: bool) -> None:
    judged = judge_with(patterns, call.command, call.output or "", call.exit_code)
    if as_json:
        checks = [_in_brief(check) for check in judged.checks]
        click.echo(json.encode({"checks": checks, "writes": judged.writes}))
    else:
        click.echo(f"$ {printable(call.command)[:_MAX_COMMAND_CHARS]}")
        _explain(judged)


def _in_brief(check: JudgedCheck) -> dict[str, object]:
    return {"kind": check.kind, "verdict": check.verdict, "ran": check.ran, "basis": check.basis}


def _explain(judged: Judgement) -> None:
    for check in judged.checks:
        _explain_check(check)
    if not judged.checks:
        click.echo("no checks: it runs no test, lint, typecheck or build command that stillgreen knows")
    named = f" ({printable(listing(judged.changed, _MAX_LISTED))})" if judged.changed else ""
    click.echo(f"writes: {_WRITES[judged.writes]}{named}")


def _explain_check(check: JudgedCheck) -> None:
    verdict = click.style(check.verdict, fg=_COLOURS.get(check.verdict), bold=True)
    kind = f"{check.kind} (partial)" if check.partial else check.kind
    if not check.ran:
        kind += " (not run)"
    click.echo(f"{verdict}  {kind}  {printable(check.command)}")
    click.echo(f"  why: {printable(check.why)}")
    if counts := check.counts:
        click.echo(f"  tests: {counts.passed:,} passed, {counts.failed:,} failed, {counts.skipped:,} skipped")
    if check.failing:
        click.echo(f"  failing: {printable(listing(list(check.failing), _MAX_LISTED))}")
