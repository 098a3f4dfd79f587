"""Fixtures for the tests of set-up."""

import os
import sys
import tomllib
from pathlib import Path

import pytest
from support.hooked import shell

SCRIPTS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["scripts"]


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """A folder with the package's programs, as an installer would write them. It leads the PATH."""
    folder = tmp_path / "tools"
    folder.mkdir()
    for name, entry in SCRIPTS.items():
        module, function = entry.split(":")
        (folder / name).write_text(f"#!{sys.executable}\nfrom {module} import {function}\n{function}()\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}/usr/bin{os.pathsep}/bin")
    return folder


@pytest.fixture
def add_worktree(project, monkeypatch):
    """A function that makes a linked worktree beside the project, and enters it."""

    def add():
        folder = project.parent / "feature"
        assert shell(f"git worktree add -q {folder}").returncode == 0
        monkeypatch.chdir(folder)
        return folder

    return add


@pytest.fixture
def findings(run):
    """A function that runs `doctor`, and returns the texts of one level about one subject, joined."""

    def texts(level, about, status=None):
        found = run("doctor", "--json", status=status).json["findings"]
        return "\n".join(each["text"] for each in found if (each["level"], each["about"]) == (level, about))

    return texts
