"""SHIM: use stillgreen.store.runs.recovery.verify."""

from typing import Any

from stillgreen.store.runs.artifacts import ArtifactTable
from stillgreen.store.runs.database import Database


class Artifacts:  # SHIM: use stillgreen.store.runs.recovery.verify
    def __init__(self, database: Database) -> None:
        self._table = ArtifactTable(database)
        self._whole = self._table.get

    def list(self, limit: int) -> list[dict[str, Any]]:
        return [{"id": row.id} for row in self._table.rows(limit=limit)]
