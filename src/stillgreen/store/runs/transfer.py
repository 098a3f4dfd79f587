"""Moves a run, with its artifacts, from one store to another as a JSON document."""

from typing import Any

from msgspec import Struct, convert, json
from msgspec import ValidationError as WrongShape

from stillgreen.core.skill_runs import Observation, Operation, Origin, SkillEvent
from stillgreen.core.state_patch import Json, is_newer_format
from stillgreen.errors import ValidationError
from stillgreen.store.runs.artifacts import SHORT_ID_CHARS, ArtifactTable
from stillgreen.store.runs.log import RunLog
from stillgreen.util.digests import digest_of_json

EXPORT_FORMAT = 1


class _ExportedArtifact(Struct):
    text: str
    label: str
    origin: Origin


class RunExport(Struct, kw_only=True):
    """All that another store needs to carry on with a run. The document also has a `digest` of these fields."""

    format: int = EXPORT_FORMAT
    run_id: str
    events: list[SkillEvent]
    #: Unredacted, so that the run resumes exactly.
    observations: list[Observation]
    pending: Operation | None
    artifacts: list[_ExportedArtifact]


def export_run(log: RunLog, run_id: str) -> Json:
    """Return the document for a run, with the artifacts that belong to it or that it mentions."""
    run = log.get(run_id)
    events = log.events(run_id, 0, run.sequence)
    mentions = json.encode((events, run.state)).decode()
    table = ArtifactTable(log.db)
    artifacts = []
    for row in table.rows():
        if row.run == run_id or row.id[:SHORT_ID_CHARS] in mentions:
            _, text = table.get(row.id)
            artifacts.append(_ExportedArtifact(text, row.label, row.origin))
    export = RunExport(
        run_id=run_id, events=events, observations=run.observations, pending=run.pending, artifacts=artifacts
    )
    document: Json = json.decode(json.encode(export))
    return document | {"digest": _digest(document)}


def read_export(document: Any) -> RunExport:
    """Check the shape and the digest of a document that `export_run` made, and return what it holds."""
    if is_newer_format(document, EXPORT_FORMAT):
        raise ValidationError("This export is from a newer stillgreen. Upgrade to import it.")
    try:
        export = convert(document, RunExport)
    except WrongShape as error:
        raise ValidationError(f"This is not an export of a run: {error}.") from None
    has_beginning = bool(export.events) and export.events[0].kind == "created"
    if document.get("digest") != _digest(document) or not has_beginning:
        raise ValidationError("This export has been altered or cut short. Export the run again.")
    return export


def import_run(log: RunLog, export: RunExport) -> None:
    """Add an exported run, and its artifacts, to a store."""
    table = ArtifactTable(log.db)
    for artifact in export.artifacts:
        table.put(artifact.text, label=artifact.label, run=export.run_id, origin=artifact.origin)
    log.create(export.run_id, export.events, (export.observations, export.pending))


def _digest(document: Json) -> str:
    return digest_of_json({key: value for key, value in document.items() if key != "digest"})
