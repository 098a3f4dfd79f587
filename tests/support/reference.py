"""Writes docs/commands.md from the commands themselves."""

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
    """The context of each command that is no group."""
    context = context or click.Context(cli, info_name="stillgreen")
    for name in context.command.list_commands(context):
        child = click.Context(context.command.get_command(context, name), context, name)
        if not child.command.hidden:
            yield from commands(child) if isinstance(child.command, click.Group) else [child]


def page():
    lines = [OPENING]
    for context in commands():
        command, name = context.command, context.command_path.removeprefix("stillgreen ")
        options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
        shared = [f"[{option.opts[0]}]" for option in options if option.opts[0] in SHARED]
        records = [option.get_help_record(context) for option in options if option.opts[0] not in SHARED]
        lines += [f"### `{' '.join(filter(None, [name, *command.collect_usage_pieces(context)[1:], *shared]))}`", ""]
        lines += [" ".join(command.help.split()), ""]
        lines += [f"- `{option}` {' '.join(text.split())}".rstrip() for option, text in records] + [""] * bool(records)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
