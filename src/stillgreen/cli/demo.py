"""`stillgreen demo`."""

import click

_SHOWN_COMMANDS = ("status", "why --diff", "report")


@click.command(short_help="See status, why and report on a scripted piece of work.")
@click.option("--dashboard", "serves", is_flag=True, help="Then show it in the dashboard, until Ctrl-C.")
@click.pass_context
def demo(context: click.Context, serves: bool) -> None:
    """Let a scripted agent work on a small project, with real edits, tests and commits, and show what stillgreen saw.

    It all happens in a temporary folder, which is removed afterwards. It needs git.
    """
    from stillgreen.demo.playing import ScriptedAgent, scratch_project
    from stillgreen.demo.story import make_project, read_story

    story = read_story()
    commands = [*_SHOWN_COMMANDS, "dashboard"] if serves else _SHOWN_COMMANDS
    with scratch_project() as root:
        make_project(story, root)
        click.echo(f"A scripted agent works on a small shop, in {len(story.sessions)} sessions. This is the last:\n")
        for session in story.sessions:
            for kind, line in ScriptedAgent(root, session).play():
                if session is story.sessions[-1] and kind != "read":
                    click.echo(f"  {click.style(f'{kind:7}', dim=True)} {line}")
        for command in commands:
            click.secho(f"\n$ stillgreen {command}", bold=True)
            context.find_root().command.main(command.split(), "stillgreen", standalone_mode=False)
    if not serves:
        click.echo("\nAdd --dashboard to see this in a browser. `stillgreen init` watches a project of your own.")
