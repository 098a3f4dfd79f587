"""Writes small workspaces, and asks what a command reaches in one without running it."""

import json
import os
import subprocess
from types import SimpleNamespace

from stillgreen.core.checks.packages import Packages, as_bits
from stillgreen.core.settings import Patterns
from stillgreen.inputs.workspace import Workspace
from stillgreen.shell import plan
from stillgreen.worktree.listing import Selection
from stillgreen.worktree.scan import Index, scan


class Link(str):
    """In place of a file's content, where a symbolic link leads."""


def write(root, files):
    """Write files by their names. A dictionary is written as JSON, and None removes the file."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Link):
            path.symlink_to(content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))


def make_checkout(root, files):
    """Write files into a new git repository."""
    write(root, files)
    subprocess.run(["git", "init", "-q", root], check=True)


def npm_workspace(*names, **needs):
    """Return the files of a workspace whose packages each have a test. `a="b c"` gives `a` two dependencies."""
    files = {"package.json": {"name": "root", "private": True, "workspaces": ["packages/*"]}}
    for name in names:
        files[f"packages/{name}/package.json"] = {
            "name": f"@shop/{name}",
            "version": "1.0.0",
            "scripts": {"test": "node --test"},
            "dependencies": {f"@shop/{needed}": "*" for needed in needs.get(name, "").split()},
        }
        files[f"packages/{name}/index.js"] = "exports.ok = true;\n"
        files[f"packages/{name}/index.test.js"] = "require('node:assert').ok(require('./index.js').ok);\n"
    return files


class Readings(dict):
    """What a journal would keep of the files that were read."""

    put = dict.__setitem__


class Probe:
    """A folder's workspace, read afresh."""

    def __init__(self, root, seconds=30):
        self.root = os.path.realpath(root)
        index, _ = scan(self.root, Index(), 30, Selection())
        self._names = [os.fsdecode(name) for name in index.files]
        self._workspace = Workspace(self.root, index, None, {}, Readings(), seconds)
        _, self.packages = self._workspace.news_for(Packages())

    def __call__(self, command):
        """Return the files that a check leaves out, and the packages that it runs on and that it covers."""
        (scope,) = [check.scope for step in plan(command, self.root, Patterns()).checks for check in step.checks]
        shown = command.rpartition("&& ")[2]
        reach = self._workspace.reach_of(scope, shown, self.packages, with_inputs=True)
        left_out = {name for name in self._names if self.packages.leaves_out(reach, name)}
        return SimpleNamespace(
            left_out=left_out,
            apart=short_names(map(self.packages.package_of, left_out)),
            ran_on=short_names(self.packages.folders_in(as_bits(reach.ran_on)) if reach else []),
            covered=short_names(self.packages.folders_in(as_bits(reach.covered)) if reach else []),
        )


def short_names(folders):
    """Write the last names of some folders, in order, with spaces between."""
    return " ".join(sorted({folder.rpartition("/")[2] for folder in folders}))
