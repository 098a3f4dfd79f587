"""Finds and reads the files from which a skill is made. Nothing in them is imported or run."""

import ast
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from msgspec import Struct, json

from stillgreen.config import decode_text
from stillgreen.errors import BudgetExceeded, NotFoundError, ValidationError
from stillgreen.util.globs import matches
from stillgreen.util.redact import redact

MAX_FILES, MAX_FILE_BYTES, MAX_TOTAL_BYTES = 128, 128_000, 512_000
GENERATED_MARK = "<!-- stillgreen wrote this file"
_SUFFIXES = (".md", ".py", ".toml", ".yaml", ".yml", ".json")
_IGNORE_FILES = (".gitignore", ".stillgreenignore", ".skillstateignore")
_LEFT_OUT = (
    *("node_modules", "__pycache__", "venv", "env", "build", "dist", "target", "*.egg-info", ".*"),
    *("*secret*", "*credential*", "*.lock", "*-lock.*"),
)


class SourceFile(Struct, omit_defaults=True):
    path: str
    #: Of its text, whatever its encoding and line ends.
    digest: str
    text: str
    symbols: list[str] = []


class Sources(Struct):
    files: list[SourceFile]
    #: Files that were found and not read, each with the reason.
    skipped: dict[str, str] = {}

    @property
    def digest(self) -> str:
        return sha256(json.encode(sorted((file.path, file.digest) for file in self.files))).hexdigest()


def read_source(path: str, root: str) -> SourceFile:
    if not os.path.isfile(path):
        raise NotFoundError(f"{path} is not a file. Name a SKILL.md, or a folder.")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValidationError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BudgetExceeded(f"{path} is over {MAX_FILE_BYTES:,} bytes, the limit for a source.")
    text = decode_text(data)
    if "\0" in text:
        raise ValidationError(f"{path} is not text.")
    real = os.path.realpath(path)
    name = os.path.relpath(real, root) if real.startswith(os.path.join(root, "")) else real
    return SourceFile(name.replace(os.sep, "/"), sha256(text.encode()).hexdigest(), redact(text), _symbols(path, text))


def scan(source: str, root: str) -> Sources:
    if not os.path.isdir(source):
        return Sources([read_source(source, root)])
    found, room = Sources([]), MAX_TOTAL_BYTES
    for path in candidates(source, root):
        try:
            file = read_source(path, root)
        except (BudgetExceeded, ValidationError) as error:
            found.skipped[os.path.relpath(path, source)] = str(error).removeprefix(path).strip()
            continue
        if GENERATED_MARK not in file.text:
            found.files.append(file)
            room -= len(file.text.encode())
        if len(found.files) > MAX_FILES or room < 0:
            raise BudgetExceeded(
                f"{source} has more than {MAX_FILES} source files or {MAX_TOTAL_BYTES:,} bytes of them. "
                "Name a smaller folder, or list what to leave out in .stillgreenignore."
            )
    if not found.files:
        raise NotFoundError(f"{source} holds no file ending in {', '.join(_SUFFIXES)}.")
    return found


def candidates(folder: str, root: str) -> Iterator[str]:
    """In a fixed order. Links are not followed, since they may lead to anything."""
    folder = os.path.realpath(folder)
    own = [(base, _rules(base)) for base in {root, folder}]
    for parent, children, names in os.walk(folder):
        paths = [os.path.join(parent, name) for name in (*children, *names) if not matches(name, _LEFT_OUT)]
        paths = [
            path for path in paths if not os.path.islink(path) and not any(_is_ignored(path, *pair) for pair in own)
        ]
        paths = sorted(set(paths) - _ignored_by_git(parent, paths))
        children[:] = [os.path.basename(path) for path in paths if os.path.isdir(path)]
        yield from (path for path in paths if path.lower().endswith(_SUFFIXES) and os.path.isfile(path))


def _rules(base: str) -> list[str]:
    lines: list[str] = []
    for name in _IGNORE_FILES:
        with suppress(OSError), open(os.path.join(base, name), "rb") as file:
            lines += decode_text(file.read(1 << 20)).split("\n")
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def _is_ignored(path: str, base: str, rules: list[str]) -> bool:
    name = os.path.relpath(path, base).replace(os.sep, "/")
    return next((not rule.startswith("!") for rule in reversed(rules) if matches(name, (rule.lstrip("!"),))), False)


def _ignored_by_git(folder: str, paths: list[str]) -> set[str]:
    """Git also knows the rules in subfolders, and the user's own."""
    try:
        asked = b"\0".join(map(os.fsencode, paths))
        done = subprocess.run(
            ["git", "check-ignore", "-z", "--stdin"], cwd=folder, input=asked, capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return set(map(os.fsdecode, done.stdout.split(b"\0")))


def _symbols(path: str, text: str) -> list[str]:
    try:
        nodes = ast.parse(text).body if path.endswith(".py") else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
