"""The fuzzer's targets for what a project, a runner or a shell leaves on disk. `fuzzing.py` runs them."""

import json
import os
import shutil
import sqlite3
import tempfile
import tomllib
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import msgspec
import tomlkit

import stillgreen
from stillgreen.content import grade
from stillgreen.core.checks.packages import Packages
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.inputs.workspace import Workspace
from stillgreen.live.run_reports import note_reports
from stillgreen.shell import Observation, judge, plan
from stillgreen.shell.replay.execution import replay
from stillgreen.taskfiles import definition_of, justfile, makefile, mise, package_json, scripts  # noqa: F401
from stillgreen.util.redact import redact
from stillgreen.witness.records import search
from stillgreen.worktree.fingerprints import stamp_of
from stillgreen.worktree.scan import Index
from support.file_samples import REPORTS, TASK_FILES, WORKSPACES
from support.secret_kinds import HOSTILE_UNITS, KINDS
from support.sessions import RECORDINGS
from support.witnessed import WAYS, Shell
from support.workspaces import Readings, write

SYNTAX = [*"\"'`\\/.,:;=*!?&|@#$%<>()[]{}\n\t\r\0é", "..", "../..", "**", "//", "/*", "$(", "{{", "\\u0000", "\\ud83d"]
RECORD_PIECES = ["\0", "\x1e\0", "\x1f", "\0\0", "-1", "9" * 30, "²", "/", "pytest", "="]
WITNESSED = [
    "cd sub && pytest 1 | tail -1; ruff check 0 || pytest 0",
    "for f in a0 b1; do CI=1 pytest $f; done",
    "(pytest 0; ruff check 1) | cat; if ! pytest 1; then echo $(ruff check 0); fi",
]


def _damaged_file(choose, name, text):
    """Damage a file's values, where it has a structure, or else its text."""
    if choose.below(2):
        with suppress(ValueError, TypeError, AttributeError):  # it has none, or TOML cannot hold the damage
            if name.endswith(".toml"):
                return choose.saved(tomlkit.dumps(choose.damaged(tomllib.loads(text))))
            return choose.saved(json.dumps(choose.damaged(json.loads(text))))
    for _ in range(1 + choose.below(4)):
        at = choose.below(len(text) + 1)
        text = choose.spliced(text, [*SYNTAX, text[at : at + 30]])
    return choose.saved(text)


def _emptied(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    return os.path.realpath(folder)


def workspaces(choose, folder):
    """Work out what a check reaches in a workspace with some damaged files."""
    files, commands = choose.among(WORKSPACES)
    root = _emptied(folder)
    harmed = [choose.among(list(files)) for _ in range(1 + choose.below(2))]
    write(folder, files | {name: _damaged_file(choose, name, files[name]) for name in harmed})
    index = Index({name.encode(): (stamp_of(f"{root}/{name}".encode()), "") for name in files}, scanned_ns=1)
    workspace = Workspace(root, index, None, {}, Readings(), 30)
    found, packages = workspace.news_for(Packages())
    for command in commands:
        (scope,) = [check.scope for step in plan(command, root, Patterns()).checks for check in step.checks]
        msgspec.json.encode((found, workspace.reach_of(scope, command, packages, with_inputs=True)))
    workspace.take_changes()


def tasks(choose, folder):
    """Judge the call of a task whose file is damaged."""
    name, text, command = choose.among(TASK_FILES)
    root = _emptied(folder)
    write(folder, {name: _damaged_file(choose, name, text)})
    planned = plan(command, root, Patterns(), definition_of)
    msgspec.json.encode(judge(planned, Observation("1 passed in 0.1s", choose.below(2)), Patterns()).effects)


def reports(choose, folder):
    """Add a damaged report to a run, which must keep its verdict."""
    name = choose.among(list(REPORTS))
    write(folder, {name: _damaged_file(choose, name, REPORTS[name]), "test_a.py": ""})
    scope = Scope("test", choose.among(["pytest", "jest"]), str(folder), choose.among(["python", "go"]))
    run = CheckRun(scope, "pytest", "failed", failing=choose.among([(), ("test_a.py::test_a",)]))
    note_reports(run, [str(folder / name)], {"test_a.py::test_b": True}, str(folder))
    assert run.verdict == "failed"
    msgspec.json.encode(run)


@cache
def _records():
    """Run each command in each shell that is here, and return what the witness wrote."""
    found = []
    for way in [way for way in WAYS if shutil.which(way.removesuffix("-eval"))]:
        with tempfile.TemporaryDirectory() as scratch:
            shell = Shell(way, Path(scratch).resolve())
            for command in WITNESSED:
                status = shell.run(command).returncode
                texts = [file.read_text().replace(str(shell.folder), "/app") for file in shell.records.iterdir()]
                found += [(command, status, text) for text in texts]
    return found


def witness(choose, folder):
    """Judge a command by a damaged record of it."""
    command, status, text = choose.among(_records())
    for _ in range(choose.below(3)):
        rows = choose.damaged([row.split("\0") for row in text.split("\x1e\0")])
        with suppress(TypeError):  # the damage is no text
            text = "\x1e\0".join(map("\0".join, rows))
    for _ in range(choose.below(3)):
        text = choose.spliced(text, RECORD_PIECES)
    root = _emptied(folder)
    (folder / "record").write_bytes(choose.saved(text))
    record = search(root, command, ("/app",), 0, 2**63).record
    if record and (execution := replay(record, command, status, Patterns())):
        observation = Observation("", status, statuses=execution.statuses)
        msgspec.json.encode(judge(execution.plan, observation, Patterns()).effects)


@cache
def _opencode_database(version):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((RECORDINGS / "opencode" / f"version-{version}.sql").read_text())
        return database.serialize()


def opencode(choose, folder):
    """Audit OpenCode's database with a few damaged cells."""
    path = folder / "opencode.db"
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(_opencode_database(1 + choose.below(2)))
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        cells = []
        for table in tables:
            cursor = database.execute(f'SELECT rowid, * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            cells += [(table, row[0], *cell) for row in cursor for cell in zip(names[1:], row[1:], strict=True)]
        documents = [cell for cell in cells if str(cell[3]).startswith("{")]
        for _ in range(1 + choose.below(6)):
            table, row, column, old = choose.among(documents if choose.below(3) else cells)
            is_document = str(old).startswith("{")
            new = json.dumps(choose.damaged(json.loads(old))) if is_document else choose.damaged(old)
            with suppress(sqlite3.Error, OverflowError, UnicodeError):  # the database would not hold it
                database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (new, row))
        path.write_bytes(database.serialize())
    with suppress(stillgreen.InputError):
        result = stillgreen.audit(path, cache=False, jobs=1)
        assert not [problem for problem in result.problems if "a fault in" in problem]


def grades(choose, folder):
    """Grade a damaging change to a file."""
    files, _ = choose.among(WORKSPACES)
    name = choose.among(list(files))
    damaged = _damaged_file(choose, name, files[name]).decode(errors="replace")
    grade(name, files[name], damaged, is_whole=bool(choose.below(2)), formatted=bool(choose.below(2)))


def secrets(choose, folder):
    """Redact a damaged secret, after which there must be nothing left to redact."""
    text = choose.among(KINDS).example(0).text
    for _ in range(choose.below(6)):
        text = choose.spliced(text, [*SYNTAX, *HOSTILE_UNITS])
    safe = redact(text)
    assert redact(safe) == safe, text


FILE_TARGETS = (workspaces, tasks, reports, witness, opencode, grades, secrets)
