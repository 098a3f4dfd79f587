"""The process that Pi's extension talks to. Installed copies of the extension name `main`, so it cannot move."""

import click

from stillgreen.cli.extension_child import serve
from stillgreen.hosts.pi import NAME
from stillgreen.util.locations import adopt_home


def main(home: str = "") -> None:
    """Serve the extension until it closes standard input. `home` is the data folder that `init` was given."""
    adopt_home(home)
    serve(NAME)


@click.command(hidden=True)
def pi_child() -> None:
    """Serve Pi's extension on stdin and stdout."""
    main()
