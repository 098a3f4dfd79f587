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

#: The sections of the help. Each has its commands in order, with the module that has them.
_SECTIONS = {
    "Every day": {"audit": "audit", "init": "setup", "status": "status", "why": "review", "report": "review"},
    "Checks and sessions": {
        "check": "check",
        "sessions": "review",
        "dashboard": "dashboard",
        "demo": "demo",
        "dismiss": "live",
        "reset": "live",
    },
    "Set-up": {"doctor": "setup", "hosts": "setup", "uninstall": "setup", "connect": "setup", "disconnect": "setup"},
    "The journal": {
        "history": "live",
        "recall": "live",
        "stats": "live",
        "debug": "live",
        "export": "trace",
        "replay": "trace",
    },
    "Analysis": {
        "progress": "progress",
        "context": "context",
        "ledger": "ledger",
        "cost": "cost",
        "lease": "lease",
        "judge": "judge",
    },
    "Tasks and skills": {"task": "task", "artifact": "task", "skill": "skill", "run": "run", "mcp": "mcp"},
}
_SUMMARY_CHARS = 100
_HIDDEN = {"pi-child": "pi_child"}
_COMMANDS = {name: module for section in (*_SECTIONS.values(), _HIDDEN) for name, module in section.items()}


class _Commands(click.Group):
    """Loads each command when it is used, and turns an error into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_chars = max(map(len, _COMMANDS))
        for title, names in _SECTIONS.items():
            rows = [(name.ljust(name_chars), _load(name).get_short_help_str(_SUMMARY_CHARS)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)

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


def _load(name: str) -> click.Command:
    module = import_module(f"{__name__}.{_COMMANDS[name]}")
    command: click.Command = getattr(module, name.replace("-", "_"))
    return command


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
        # On Windows, click does a shell's work on the arguments. Those of `check` are another program's.
        cli(prog_name="stillgreen", windows_expand_args=sys.argv[1:2] != ["check"])
    finally:
        gc.freeze()  # spares a last collection over everything
