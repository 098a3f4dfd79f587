"""Pins are stored, so a pattern must go on standing for the same files."""

import glob
import os
from hashlib import sha256
from pathlib import Path

import pytest

from stillgreen.skills.tasks.pins import pin

FILES = ("a.md", "b.py", ".env", "docs/a.md", "docs/.draft.md", "docs/deep/c.md", "docs/deep/d.py", ".hidden/e.md")
PATTERNS = (
    *("a.md", "./a.md", "docs", "docs/", ".hidden", "gone.md", "docs/gone"),
    *("*.md", "*", ".*", "?.py", "[ab].*", "docs/*", "docs/.*", "*/a.md", "*/*/*.py", ".h*/*", "./docs/*.md"),
    *("**", "**/*.md", "docs/**", "docs/**/*.md", "**/d*", "**/deep/*", "**/.draft.md"),
)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pin_covers_the_files_that_the_standard_library_lists(tmp_path, pattern):
    root = tmp_path.resolve() / "project"
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    wanted = f"{pattern}/**" if (root / pattern).is_dir() else pattern
    listed = sorted(filter(os.path.isfile, glob.glob(os.path.join(root, wanted), recursive=True)))
    digest = sha256()
    for path in listed:
        digest.update(os.path.relpath(path, root).encode() + sha256(Path(path).read_bytes()).digest())
    assert pin(str(root), pattern) == (digest.hexdigest()[:24] if listed else None)
