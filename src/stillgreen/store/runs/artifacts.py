"""Texts kept under their SHA-256, which is checked on every read. They are redacted before they are stored.

The model of a run may need a text as it was. That copy is in the column `exact`, after its own SHA-256, and is deleted
when the run ends.
"""

import re
import time
from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, astuple

from stillgreen.core.skill_runs import Origin
from stillgreen.errors import BudgetExceeded, NotFoundError, ValidationError
from stillgreen.store.runs.database import NO_LIMIT, Database, commit, damaged, query
from stillgreen.util.digests import digest_of
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import printable, replace_surrogates

MAX_ARTIFACT_BYTES = 16 << 20
DEFAULT_WINDOW_CHARS = 4000
MAX_WINDOW_CHARS = 8000
#: How many digits of an id a run is told, which is enough to tell artifacts apart.
SHORT_ID_CHARS = 16
_LABEL_CHARS = 200
_SEAL_BYTES = 32
_ID_OR_ITS_START = re.compile("[0-9a-f]{8,64}")


class ArtifactRow(Struct, frozen=True):
    """What is known of an artifact, but for its text. The fields are the table's columns."""

    id: str
    label: str
    origin: Origin
    run: str
    #: In milliseconds since the epoch.
    created: int
    #: In bytes.
    size: int


_COLUMNS = ", ".join(ArtifactRow.__struct_fields__)


class ArtifactTable:
    """The artifacts in one database. An id may be cut to its first 8 digits or more."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, text: str, *, label: str, run: str, origin: Origin, keep_exact: bool = False) -> str:
        """Store a text, and return its id. With `keep_exact`, it is also kept unredacted until `run` ends."""
        body = _redacted_body(text)
        row = ArtifactRow(
            id=digest_of(body),
            label=printable(excerpt(label, _LABEL_CHARS)),
            origin=origin,
            run=run,
            created=time.time_ns() // 10**6,
            size=len(body),
        )
        exact = _sealed_if_redacted(text, body) if keep_exact else None
        if_present = "UPDATE SET exact = excluded.exact, run = excluded.run" if exact else "NOTHING"
        statement = f"INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO {if_present}"
        commit(self._db, statement, (*astuple(row), body, exact))
        return row.id

    def get(self, artifact_id: str) -> tuple[ArtifactRow, str]:
        """Return an artifact and its whole text."""
        return self._db.transact(lambda: self.get_within_transaction(artifact_id), write=False)

    def get_within_transaction(self, artifact_id: str) -> tuple[ArtifactRow, str]:
        """Return what `get` does, for a caller that has a transaction open."""
        rows = []
        if _ID_OR_ITS_START.fullmatch(artifact_id):
            statement = f"SELECT {_COLUMNS}, body FROM artifacts WHERE id LIKE ? LIMIT 2"
            rows = self._db.execute(statement, (f"{artifact_id}%",))
        if len(rows) != 1:
            raise NotFoundError(
                f"No one artifact has the id {artifact_id[:80]!r}. `stillgreen artifact list` shows them."
            )
        *columns, body = rows[0]
        row = ArtifactRow(*columns)
        if type(body) is not bytes or digest_of(body) != row.id:
            raise self._altered(row)
        return row, body.decode()

    def window(self, artifact_id: str, offset: int, length: int, *, exact: bool = False) -> dict[str, Any]:
        """Return an artifact with `length` characters of its text. With `exact`, unredacted if that copy is kept."""
        if offset < 0 or not 0 < length <= MAX_WINDOW_CHARS:
            raise ValidationError(f"The offset must not be negative, and the length must be 1 to {MAX_WINDOW_CHARS}.")
        row, text = self.get(artifact_id)
        # An older release may have stored it, whose rules caught less.
        text = (self._exact_text(row) or text) if exact else redact(text)
        end = offset + length
        next_offset = end if end < len(text) else None
        return asdict(row) | {"text": text[offset:end], "next_offset": next_offset, "total": len(text)}

    def rows(self, run: str = "", limit: int = NO_LIMIT) -> list[ArtifactRow]:
        """List the artifacts of `run`, or all of them, newest first."""
        condition = "WHERE run = ?" if run else ""
        values = [run, limit] if run else [limit]
        statement = f"SELECT {_COLUMNS} FROM artifacts {condition} ORDER BY created DESC LIMIT ?"
        return [ArtifactRow(*columns) for columns in query(self._db, statement, values)]

    def delete(self, artifact_id: str) -> None:
        """Delete an artifact."""
        row, _ = self.get(artifact_id)
        commit(self._db, "DELETE FROM artifacts WHERE id = ?", (row.id,))

    def _exact_text(self, row: ArtifactRow) -> str | None:
        found = query(self._db, "SELECT exact FROM artifacts WHERE id = ? AND exact IS NOT NULL", (row.id,))
        if not found:
            return None
        sealed: bytes = found[0][0]
        data = sealed[_SEAL_BYTES:]
        if sha256(data).digest() != sealed[:_SEAL_BYTES]:
            raise self._altered(row)
        return data.decode()

    def _altered(self, row: ArtifactRow) -> Exception:
        return damaged(self._db.name, f"the artifact {row.id[:12]} has been altered")


def _redacted_body(text: object) -> bytes:
    if not isinstance(text, str) or not text.strip():
        raise ValidationError("An artifact must be text, and an empty one shows nothing.")
    if len(text) <= MAX_ARTIFACT_BYTES:  # a longer text is not worth the time to redact
        body = redact(replace_surrogates(text)).encode()
        if len(body) <= MAX_ARTIFACT_BYTES:
            return body
    raise BudgetExceeded(f"An artifact holds at most {MAX_ARTIFACT_BYTES >> 20} MiB. Store the part that matters.")


def _sealed_if_redacted(text: str, body: bytes) -> bytes | None:
    data = replace_surrogates(text).encode()
    return None if data == body else sha256(data).digest() + data
