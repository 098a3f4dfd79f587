import subprocess

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A git checkout whose one test fails, as the working folder."""
    root = tmp_path.resolve() / "app"
    root.mkdir()
    (root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (root / "test_calc.py").write_text("from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n")
    (root / "README.md").write_text("# app\n")
    (root / ".gitignore").write_text("ignored/\n.env\n")
    identity = "git config user.name Dev && git config user.email dev@example.com"
    subprocess.run(
        f"git init -qb main && {identity} && git add . && git commit -qm start", shell=True, cwd=root, check=True
    )
    monkeypatch.chdir(root)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return root
