"""What `stillgreen ledger` does, in order: read, record, label, report, export."""

from typing import Any

from msgspec import Struct

from stillgreen.config import Config
from stillgreen.ledger.api import Ledger
from stillgreen.ledger.exchange import to_document
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.report import of_project, read_transcripts
from stillgreen.ledger.summary import LedgerReport, summarise
from stillgreen.sources.pool import Workers


class Steps(Struct, frozen=True, kw_only=True):
    """What is to be done besides reporting."""

    record: bool = False
    label: str | None = None
    #: Part of the name of the run to label; by default the latest.
    label_run: str | None = None
    export: bool = False

    @property
    def stores(self) -> bool:
        """Say whether the runs must be stored. Only a stored run can be labelled."""
        return self.record or self.label is not None


class Result(Struct, frozen=True):
    """The report, and the document to export if one was asked for."""

    report: LedgerReport
    document: dict[str, Any] | None


def for_transcripts(root: str, paths: list[str], steps: Steps, workers: Workers, config: Config) -> Result:
    """Report on the named transcripts alone. Of the project's ledger, only their labels are read."""
    file = LedgerFile.of_project(root)
    entries, problems = read_transcripts(paths, workers, config)
    if steps.stores:
        file.put(entries)
    if steps.label is not None:
        latest = max(entries, key=lambda entry: entry.ended).run if entries else None
        Ledger(project=root).label(steps.label, steps.label_run or latest)
    report = summarise(file.labelled(entries), problems=problems)
    return Result(report, to_document(report) if steps.export else None)


def for_project(root: str, steps: Steps) -> Result:
    """Report on all that a project has. An export is of the stored ledger, so it records too."""
    ledger = Ledger(project=root)
    if steps.label is not None:
        of_project(root, keep=True)
        ledger.label(steps.label, steps.label_run)
    report = of_project(root, keep=steps.record or steps.export)
    return Result(report, ledger.export_json() if steps.export else None)
