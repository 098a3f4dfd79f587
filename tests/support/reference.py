"""Writes docs/commands.md from the commands themselves: `python tests/support/reference.py`."""

from pathlib import Path

import click

from stillgreen.cli import cli

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
SHARED = ("--json", "--store", "--owner")
OPENING = """# Commands

This page is made from the commands' own help. Each exits 0 when it did its job, 1 for an unmet condition, and 2 for bad
usage or input. For shell completion, add the line for your shell to its start-up file:

```sh
eval "$(_STILLGREEN_COMPLETE=bash_source stillgreen)"   # ~/.bashrc
eval "$(_STILLGREEN_COMPLETE=zsh_source stillgreen)"    # ~/.zshrc
_STILLGREEN_COMPLETE=fish_source stillgreen | source    # ~/.config/fish/completions/stillgreen.fish
```

## Options that many share

- `--json` Print JSON.
- `--store FILE|URL` Default: $STILLGREEN_STORE, or else the project's own.
- `--owner TEXT` Default: $STILLGREEN_OWNER, the agent's host, or `user`.

## Each command
"""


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


def section(context):
    """Return the lines about one command. An option that many commands share is only named, in the heading."""
    command = context.command
    name = context.command_path.removeprefix("stillgreen ")
    _options_piece, *arguments = command.collect_usage_pieces(context)
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    shared = [f"[{option.opts[0]}]" for option in options if option.opts[0] in SHARED]
    usage = " ".join(filter(None, [name, *arguments, *shared]))
    lines = [f"### `{usage}`", "", on_one_line(command.help), ""]

    records = [option.get_help_record(context) for option in options if option.opts[0] not in SHARED]
    if records:
        lines += [f"- `{option}` {on_one_line(text)}".rstrip() for option, text in records]
        lines.append("")
    return lines


def on_one_line(text):
    """Return a text with single spaces between its words."""
    return " ".join(text.split())


def page():
    """Return the text of the whole page."""
    lines = [OPENING]
    for context in commands():
        lines += section(context)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
