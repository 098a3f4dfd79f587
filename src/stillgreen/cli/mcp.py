"""`stillgreen mcp`."""

import click

from stillgreen.cli.stores import store_option
from stillgreen.util.locations import project_root


@click.command(short_help="Serve the state, recall and tasks to an MCP client.")
@click.option(
    "--all-tools", "everything", is_flag=True, help="Also offer the tools for runs, artifacts and generation."
)
@click.option(
    "--project",
    default=".",
    type=click.Path(exists=True, file_okay=False),
    help="Default: the one that holds this folder.",
)
@click.option("--owner", help="Default: the client's name.")
@store_option
def mcp(everything: bool, project: str, owner: str | None, store: str | None) -> None:
    """Serve the state, recall and tasks to an MCP client, on stdin and stdout."""
    from stillgreen.mcp.server import serve  # the SDK is slow to import, and `--help` loads every command

    serve(project_root(project), store, owner, everything=everything)
