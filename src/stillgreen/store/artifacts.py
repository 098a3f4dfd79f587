"""Texts kept under their SHA-256, which is checked on every read. They are redacted before they are stored."""

import re
import time
from hashlib import sha256
from typing import Any

from stillgreen.core.skill_runs import Origin
from stillgreen.errors import BudgetExceeded, NotFoundError, ValidationError
from stillgreen.store.database import Database, damaged
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import printable, replace_surrogates

MAX_ARTIFACT_BYTES = 16 << 20
MAX_WINDOW_CHARS = 8000
_COLUMNS = ("id", "label", "origin", "run", "created", "size")


class Artifacts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, text: str, *, label: str = "", run: str = "", origin: Origin = "agent_reported") -> str:
        return self._put(text, label, run, origin, keep_exact=False)

    def _put(self, text: str, label: str, run: str, origin: Origin, *, keep_exact: bool) -> str:
        """With `keep_exact`, the unredacted text is kept for the model of `run`, until that run ends."""
        if not isinstance(text, str) or not text.strip():
            raise ValidationError("An artifact must be text, and an empty one shows nothing.")
        if (
            len(text) > MAX_ARTIFACT_BYTES
            or len(body := redact(replace_surrogates(text)).encode()) > MAX_ARTIFACT_BYTES
        ):
            raise BudgetExceeded(
                f"An artifact holds at most {MAX_ARTIFACT_BYTES >> 20} MiB. Store the part that matters."
            )
        row = (
            sha256(body).hexdigest(),
            printable(excerpt(label, 200)),
            origin,
            run,
            time.time_ns() // 10**6,
            len(body),
            body,
        )
        exact = (
            sha256(given).digest() + given
            if keep_exact and (given := replace_surrogates(text).encode()) != body
            else None
        )
        again = "UPDATE SET exact = excluded.exact, run = excluded.run" if exact else "NOTHING"
        statement = f"INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO {again}"
        self._db.transact(lambda: self._db.execute(statement, (*row, exact)), write=True)
        return row[0]

    def read(self, id: str, offset: int = 0, length: int = 4000) -> dict[str, Any]:
        """A window of characters. `id` may be cut to its first 8 digits or more."""
        return self._read(id, offset, length, exact=False)

    def _read(self, id: str, offset: int, length: int, *, exact: bool) -> dict[str, Any]:
        if offset < 0 or not 0 < length <= MAX_WINDOW_CHARS:
            raise ValidationError(f"The offset must not be negative, and the length must be 1 to {MAX_WINDOW_CHARS}.")
        facts, text = self._whole(id)
        query = "SELECT exact FROM artifacts WHERE id = ? AND exact IS NOT NULL"
        for (kept,) in self._db.transact(lambda: self._db.execute(query, (facts["id"],)), write=False) if exact else ():
            if sha256(kept[32:]).digest() != kept[:32]:
                raise damaged(self._db.name, f"the artifact {facts['id'][:12]} has been altered")
            text = kept[32:].decode()
        following = offset + length if offset + length < len(text) else None
        return facts | {"text": text[offset : offset + length], "next_offset": following, "total": len(text)}

    def _whole(self, id: str) -> tuple[dict[str, Any], str]:
        return self._db.transact(lambda: self._within_transaction(id), write=False)

    def _within_transaction(self, id: str) -> tuple[dict[str, Any], str]:
        query = f"SELECT {', '.join(_COLUMNS)}, body FROM artifacts WHERE id LIKE ? LIMIT 2"
        rows = self._db.execute(query, (f"{id}%",)) if re.fullmatch("[0-9a-f]{8,64}", id) else []
        if len(rows) != 1:
            raise NotFoundError(f"No one artifact has the id {id[:80]!r}. `stillgreen artifact list` shows them.")
        *facts, body = rows[0]
        if type(body) is not bytes or sha256(body).hexdigest() != facts[0]:
            raise damaged(self._db.name, f"the artifact {facts[0][:12]} has been altered")
        return dict(zip(_COLUMNS, facts, strict=True)), body.decode()

    def list(self, run: str = "", limit: int = 100) -> list[dict[str, Any]]:
        where, values = ("WHERE run = ?", [run, limit]) if run else ("", [limit])
        query = f"SELECT {', '.join(_COLUMNS)} FROM artifacts {where} ORDER BY created DESC LIMIT ?"
        rows = self._db.transact(lambda: self._db.execute(query, values), write=False)
        return [dict(zip(_COLUMNS, row, strict=True)) for row in rows]

    def delete(self, id: str) -> None:
        name = self._whole(id)[0]["id"]
        self._db.transact(lambda: self._db.execute("DELETE FROM artifacts WHERE id = ?", (name,)), write=True)
