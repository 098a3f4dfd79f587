"""`stillgreen dashboard`."""

import click

from stillgreen.cli.common import EXAMPLES, PATH, conversation_option, warn


@click.command(short_help="Show every agent's state, live, in a browser.")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--examples", is_flag=True, help="Show the recordings that come with stillgreen.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: that of the last time, or a free one."
)
@click.option("--open", "opens", is_flag=True, help="Open it in your browser.")
@conversation_option
@click.option("--allow-tokenless-posts", is_flag=True, help="Let any local program stream to it, as Yokodori's do.")
def dashboard(
    paths: tuple[str, ...],
    examples: bool,
    port: int | None,
    opens: bool,
    no_conversation: bool,
    allow_tokenless_posts: bool,
) -> None:
    """Serve the dashboard on this machine alone, and print its URL. Ctrl-C stops it.

    With no PATH it shows every worktree that is watched, live. Each PATH is a transcript or a folder of them.
    """
    from stillgreen.dashboard.server import serve
    from stillgreen.sources.selection import find_recordings

    if examples:
        paths += (EXAMPLES,)
    recordings = None
    problems: list[str] = []
    if paths:
        recordings, problems = find_recordings(list(paths), [])

    def ready(url: str, warnings: list[str]) -> None:
        click.echo(url)
        warn(*problems, *warnings)
        if opens:
            click.launch(url)

    serve(recordings, port, ready, text=not no_conversation, open_posts=allow_tokenless_posts)
