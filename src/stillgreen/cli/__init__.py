"""The command line: parse, call, render. A command's module is loaded only when that command is used."""

import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper

import click
from msgspec import json

from stillgreen.cli.common import warn
from stillgreen.errors import InputError, ReplyStopped, StepLimitExceeded, UnmetError

#: Each command, in the order of the help, and the module that has it.
_COMMANDS = {
    "init": "setup",
    "uninstall": "setup",
    "connect": "setup",
    "disconnect": "setup",
    "doctor": "setup",
    "hosts": "setup",
    "status": "live",
    "why": "review",
    "report": "review",
    "sessions": "review",
    "history": "live",
    "stats": "live",
    "debug": "live",
    "recall": "live",
    "dismiss": "live",
    "reset": "live",
    "check": "check",
    "context": "context",
    "task": "task",
    "artifact": "task",
    "skill": "skill",
    "mcp": "mcp",
    "run": "run",
    "audit": "audit",
    "progress": "progress",
    "lease": "lease",
    "ledger": "ledger",
    "dashboard": "dashboard",
    "demo": "demo",
    "judge": "judge",
    "export": "trace",
    "replay": "trace",
    "pi-child": "pi_child",
}


class _Commands(click.Group):
    """Loads each command when it is used, and turns an error into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except InputError as error:
            _report(error, as_json=as_json)
            is_unmet_condition = isinstance(error, UnmetError | StepLimitExceeded)
            ctx.exit(1 if is_unmet_condition else 2)


def _report(error: InputError, *, as_json: bool) -> None:
    if as_json:
        fields = {"error": error.code, "message": str(error)}
        if isinstance(error, ReplyStopped):
            fields["stopped"] = error.stopped
        click.echo(json.encode(fields), err=True)
    else:
        label = "Not met" if isinstance(error, UnmetError) else "Error"
        warn(*str(error).split("\n"), label=label)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="stillgreen", message="%(package)s %(version)s")
def cli() -> None:
    """Execution state for coding agents: what changed, what is still green, what is blocked."""


def main() -> None:
    """Run the `stillgreen` program."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")  # a transcript may hold any character, and a terminal may not
    gc.set_threshold(200_000)  # a command builds its report and exits, leaving little garbage on the way
    try:
        cli(prog_name="stillgreen")
    finally:
        gc.freeze()  # spares a last collection over everything
