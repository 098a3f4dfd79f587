"""Keeps what files held when a check ran, and gives it back by its digest.

Git has most of it already. So a table says which of git's objects holds each digest, and only the rest is copied.
Three things hold:

1. What `read` returns has the digest that was asked for. The table is only a hint, and a copy may be damaged.
2. Nothing is kept of a file that git ignores, of a link, or of one that is named like a file of secrets.
3. Git is only asked to list its index and to print objects, so it takes no lock, writes nothing and runs no filter.

The copies are not redacted. Whoever shows one must redact it.
"""

import codecs
import os
import stat
import time
from contextlib import suppress

from msgspec import DecodeError, msgpack

from stillgreen.util.files import make_private, read_bytes, remove_if_possible, write_atomically
from stillgreen.util.locations import worktree_folder
from stillgreen.worktree.fingerprints import digest_of_content, modified_at
from stillgreen.worktree.git import GitCommand, OutOfTime
from stillgreen.worktree.scan import Index

MAX_COPY_BYTES = 400_000
MAX_TOTAL_BYTES = 64 << 20
#: How many digests the table holds, beyond those of the files as they are.
MAX_PAST_DIGESTS = 5_000

_FOLDER = "copies"
_TABLE = "table"
_MAX_TABLE_BYTES = 256 << 20
#: In the table, in place of an object's id.
_NOT_KEPT = ""
_KEEPING_SECONDS = 0.25
_READING_SECONDS = 2
#: So few new contents are mostly edits that git does not have, and it is quicker to copy them than to ask.
_FEW = 8
_DAY_SECONDS = 86_400
_SECRET_NAMES = (b".env", b".netrc", b".npmrc", b".pypirc", b"id_rsa", b"id_ecdsa", b"id_ed25519")
_SECRET_ENDINGS = (b".env", b".pem", b".key", b".p12", b".pfx", b".tfvars")
_SHA1_DIGITS = 40


class Copies:
    """The kept contents of one worktree. Only the holder of its journal's lock may call `keep` or `remove_all`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folder = os.path.join(worktree_folder(root), _FOLDER)
        self._loaded: dict[str, str] | None = None

    def read(self, digest: str) -> bytes | None:
        """Return the content that a scan gave this digest, or None if it was not kept or is kept no longer."""
        if not digest.isalnum():
            return None
        try:
            candidates = [read_bytes(os.path.join(self._folder, digest), MAX_COPY_BYTES)]
        except OSError:
            stored = self._read_from_git(self._table().get(digest, _NOT_KEPT))
            candidates = [] if stored is None else [stored, _with_crlf(stored)]
        for content in candidates:
            if digest in (digest_of_content(content, executable=can) for can in (False, True)):
                return content
        return None

    def keep(self, index: Index, retention_days: int) -> None:
        """Keep the content of each file in a scan that has just been made, as far as time allows. Raises OSError."""
        make_private(self._folder)
        table = self._table()
        known = table.keys() | set(os.listdir(self._folder))
        new = {digest: name for name, (_, digest) in index.files.items() if digest and digest not in known}
        for digest in [digest for digest, name in new.items() if name in index.extras or _may_hold_secrets(name)]:
            del new[digest]
        entries = len(table)
        self._keep_new(new)
        is_table_old = modified_at(os.fsencode(self._table_path)) / 1e9 < time.time() - _DAY_SECONDS
        if new or is_table_old:
            self._prune(retention_days)
        if len(table) != entries or is_table_old:
            self._store_table(index)

    def remove_all(self) -> None:
        """Delete every copy."""
        with suppress(OSError):
            for name in os.listdir(self._folder):
                remove_if_possible(os.path.join(self._folder, name))
            os.rmdir(self._folder)

    def _keep_new(self, new: dict[str, bytes]) -> None:
        table = self._table()
        base = os.fsencode(self._root) + b"/"
        objects = self._objects_in_git() if len(new) > _FEW or (new and not table) else {}
        deadline = time.monotonic() + _KEEPING_SECONDS
        # The files that changed last are the likeliest to differ from what git has.
        for digest, name in sorted(new.items(), key=lambda item: -modified_at(base + item[1])):
            object_id = objects.get(name, _NOT_KEPT)
            if time.monotonic() > deadline:
                if object_id and _is_small_file(base + name):
                    table[digest] = object_id
                continue
            content = read_if_unchanged(base + name, digest)
            if content is None or _is_binary(content):
                table[digest] = _NOT_KEPT
            elif object_id and _is_held_by(object_id, content):
                table[digest] = object_id
            else:
                write_atomically(os.path.join(self._folder, digest), content)

    def _objects_in_git(self) -> dict[bytes, str]:
        """Return the id of each file in git's index, by its path."""
        try:
            listed = GitCommand(self._root, ["ls-files", "--stage", "-z"]).output(time.monotonic() + _READING_SECONDS)
        except OutOfTime:
            listed = None
        objects = {}
        for entry in filter(None, (listed or b"").split(b"\0")):
            facts, _, name = entry.partition(b"\t")
            objects[name] = facts.split()[1].decode()
        return objects

    def _read_from_git(self, object_id: str) -> bytes | None:
        if not object_id.isalnum():
            return None
        # A partial clone would fetch an object that it lacks.
        command = GitCommand(self._root, ["-c", "protocol.allow=never", "cat-file", "blob", object_id])
        try:
            return command.output(time.monotonic() + _READING_SECONDS)
        except OutOfTime:
            return None

    def _prune(self, retention_days: int) -> None:
        """Delete the copies that have expired, and the oldest of the rest beyond the cap."""
        expiry = time.time() - retention_days * _DAY_SECONDS
        copies = [(entry.stat(), entry) for entry in os.scandir(self._folder) if entry.name != _TABLE]
        total = 0
        for found, entry in sorted(copies, key=lambda copy: -copy[0].st_mtime):
            total += found.st_size
            if total > MAX_TOTAL_BYTES:
                self._table()[entry.name] = _NOT_KEPT  # or else the next check would copy it again
            if total > MAX_TOTAL_BYTES or found.st_mtime < expiry:
                remove_if_possible(entry.path)

    @property
    def _table_path(self) -> str:
        return os.path.join(self._folder, _TABLE)

    def _table(self) -> dict[str, str]:
        if self._loaded is None:
            try:
                self._loaded = msgpack.decode(read_bytes(self._table_path, _MAX_TABLE_BYTES), type=dict[str, str])
            except (OSError, DecodeError, UnicodeError):
                self._loaded = {}
        return self._loaded

    def _store_table(self, index: Index) -> None:
        table = self._table()
        present = {digest for _, digest in index.files.values()}
        for digest in [digest for digest in table if digest not in present][:-MAX_PAST_DIGESTS]:
            del table[digest]
        write_atomically(self._table_path, msgpack.encode(table))


def read_if_unchanged(path: bytes, digest: str) -> bytes | None:
    """Return a plain file's content if it still has this digest, and is no larger than a copy may be."""
    if not _is_small_file(path):
        return None
    try:
        content = read_bytes(os.fsdecode(path), MAX_COPY_BYTES)
        executable = bool(os.lstat(path).st_mode & stat.S_IXUSR)
    except OSError:
        return None
    return content if digest_of_content(content, executable=executable) == digest else None


def _is_small_file(path: bytes) -> bool:
    try:
        found = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(found.st_mode) and found.st_size <= MAX_COPY_BYTES


def _is_binary(content: bytes) -> bool:
    return b"\0" in content and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _may_hold_secrets(name: bytes) -> bool:
    name = name.lower()
    return name.endswith(_SECRET_ENDINGS) or any(part.startswith(_SECRET_NAMES) for part in name.split(b"/"))


def _is_held_by(object_id: str, content: bytes) -> bool:
    """Say whether one of git's objects has this content, or would have if it were checked out with CRLF."""
    if _object_id(content, like=object_id) == object_id:
        return True
    with_lf = content.replace(b"\r\n", b"\n")
    return _with_crlf(with_lf) == content and _object_id(with_lf, like=object_id) == object_id


def _with_crlf(content: bytes) -> bytes:
    return content.replace(b"\n", b"\r\n")


def _object_id(content: bytes, like: str) -> str:
    import hashlib  # which takes 2 ms to load OpenSSL

    algorithm = "sha1" if len(like) == _SHA1_DIGITS else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
