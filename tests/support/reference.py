"""Writes docs/commands.md from the commands themselves: `python tests/support/reference.py`."""

from pathlib import Path

import click

from stillgreen.cli import cli

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """# Commands

This page is made from the commands' own help, and `--help` after any of them explains its options. Nearly all take
`--json`, and those on tasks and runs take `--store` and `--owner`. Each exits 0 when it did its job, 1 for an unmet
condition, and 2 for bad usage or input.

"""
CLOSING = """
For shell completion, add the line for your shell to its start-up file:

```sh
eval "$(_STILLGREEN_COMPLETE=bash_source stillgreen)"
eval "$(_STILLGREEN_COMPLETE=zsh_source stillgreen)"
_STILLGREEN_COMPLETE=fish_source stillgreen | source
```
"""
SHARED = ("--json", "--store", "--owner")


def commands(context=None):
    """Yield the context of each visible command that is not a group."""
    context = context or click.Context(cli, info_name="stillgreen")
    for name in context.command.list_commands(context):
        command = context.command.get_command(context, name)
        if command.hidden:
            continue
        child = click.Context(command, context, name)
        if isinstance(command, click.Group):
            yield from commands(child)
        else:
            yield child


def entry(context):
    """Return the line about one command: its arguments, what it does, and the options that are its own."""
    command = context.command
    name = context.command_path.removeprefix("stillgreen ")
    _options_piece, *arguments = command.collect_usage_pieces(context)
    usage = " ".join(filter(None, [name, *arguments]))
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    own = " ".join(max(option.opts, key=len) for option in options if option.opts[0] not in SHARED)
    return f"- `{usage}` {command.get_short_help_str(200)}" + (f" `{own}`" if own else "")


def on_one_line(text):
    """Return a text with single spaces between its words."""
    return " ".join(text.split())


def page():
    """Return the text of the whole page."""
    return OPENING + "".join(f"{entry(context)}\n" for context in commands()) + CLOSING


if __name__ == "__main__":
    PAGE.write_text(page())
