"""`stillgreen context compile` and `stillgreen context status`."""

import sys

import click
from msgspec import to_builtins

from stillgreen.cli.common import json_option, print_json, warn
from stillgreen.cli.render.context import compiled_lines, status_lines
from stillgreen.context.manifest import compile_project
from stillgreen.context.report import context_status


@click.group()
def context() -> None:
    """Compile the initial context, and see whether it arrived."""


@context.command("compile", short_help="Show what the manifest gives a new session.")
@click.option("--text", is_flag=True, help="Print the compiled text, byte for byte.")
@json_option
def compile_command(text: bool, as_json: bool) -> None:
    """Compile this project's manifest, and show what each source costs."""
    compiled = compile_project(".")
    warn(*compiled.warnings)
    if as_json:
        print_json(to_builtins(compiled.context) | {"sources": compiled.sources, "warnings": compiled.warnings})
    elif text:
        sys.stdout.buffer.write(compiled.context.text.encode())
    else:
        click.echo("\n".join(compiled_lines(compiled)))


@context.command(short_help="Show whether a session's context arrived.")
@click.option("--session", metavar="ID", help="Default: the session that acted last.")
@click.option("--require", is_flag=True, help="Exit 1 unless it is certified, and no source has changed since.")
@json_option
def status(session: str | None, require: bool, as_json: bool) -> None:
    """Show what a session was given, whether that arrived whole, and what has changed on disk since."""
    report = context_status(".", session)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(status_lines(report)))
    sys.exit(1 if require and not report.is_certified_and_current else 0)
