"""SHIM: use util.launcher.launch_command, or command_hooks.settings.hook_arguments."""

from stillgreen.util.launcher import launch_command


def launcher(module: str, call: str, *, site: bool) -> list[str]:
    """Return the command that calls a module's `main`."""
    return launch_command(module, call, site=site)
