"""The demo's script, which is in `story.toml`."""

import os
import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from msgspec import Struct, toml

from stillgreen.errors import InputError

_FIRST_COMMIT = (
    "git init -q",
    "git symbolic-ref HEAD refs/heads/main",
    "git config user.name Dev",
    "git config user.email dev@example.com",
    "git add .",
    "git commit -qm 'Start the shop'",
)


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    """One call of the agent's. It has one of `run`, `read` and `edit`."""

    run: str = ""
    read: str = ""
    #: The file in which `old` is replaced by `new`. Both are whole lines.
    edit: str = ""
    old: str = ""
    new: str = ""


class Turn(Struct, frozen=True, forbid_unknown_fields=True):
    """A prompt, the agent's work on it, and its closing message."""

    prompt: str
    steps: list[Step]
    reply: str


class Session(Struct, frozen=True, forbid_unknown_fields=True):
    """One conversation."""

    id: str
    #: The host whose recording of it is among the bundled examples.
    recorded_with: str
    turns: list[Turn]


class Story(Struct, frozen=True, forbid_unknown_fields=True):
    """A project's files by their paths, and the sessions that then work on it."""

    files: dict[str, str]
    sessions: list[Session]


def read_story() -> Story:
    """Return the story that comes with stillgreen."""
    return toml.decode(files(__package__).joinpath("story.toml").read_bytes(), type=Story)


def make_project(story: Story, root: Path) -> None:
    """Write the story's files into a new repository, and commit them. Raises InputError."""
    for name, text in story.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    for command in _FIRST_COMMIT:
        done = execute(command, root)
        if done.returncode:
            raise InputError(f"The demo's project cannot be made, since `{command}` failed: {done.stdout.strip()}")


def execute(command: str, root: Path) -> "subprocess.CompletedProcess[str]":
    """Run one of the story's commands with this Python, and with none of the user's settings for git."""
    program, *arguments = shlex.split(command)
    words = [sys.executable if program == "python" else program, *arguments]
    # Without the last of these, an edit within the same second could run as cached.
    added = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        return subprocess.run(
            words, cwd=root, env=os.environ | added, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
    except OSError as error:
        raise InputError(f"The demo needs {program}, which cannot be run: {error.strerror}.") from None
