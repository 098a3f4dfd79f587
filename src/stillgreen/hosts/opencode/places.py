"""Where OpenCode keeps its files. It uses the same folders under the home on every system."""

import os


def data_folder() -> str:
    """Return the folder of its sessions."""
    return os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "opencode")


def config_folder() -> str:
    """Return the folder of the user's own settings and plugins."""
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")


def user_settings_file() -> str:
    """Return the file of the user's own settings."""
    return os.path.join(config_folder(), "opencode.json")


def databases() -> list[str]:
    """List the databases, with the usual or chosen one first. Each channel of releases has its own."""
    folder = data_folder()
    chosen = os.path.join(folder, os.environ.get("OPENCODE_DB") or "opencode.db")
    names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []
    others = [os.path.join(folder, name) for name in names if name.startswith("opencode") and name.endswith(".db")]
    return list(dict.fromkeys([chosen, *others]))
