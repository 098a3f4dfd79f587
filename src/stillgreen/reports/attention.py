"""Why a session needs someone's attention. `audit` and the dashboard both ask here, so that they cannot disagree."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from stillgreen.core.session import Claim
from stillgreen.reports.session import BlockerReport, CheckReport, StateReport
from stillgreen.util.format import listing, plural


class Concern(Struct, frozen=True):
    """One reason to look at a session."""

    kind: Literal["blocked", "claim", "fewer_tests", "stalled"]
    title: str
    detail: str
    #: Its evidence; "" if there is none.
    event: str = ""
    #: A check failed, or a claim is contradicted. The others are doubts.
    is_grave: bool = False


def concerns_of(report: StateReport) -> list[Concern]:
    """List the reasons to look at a session: its flagged claims and blockers, or else a pass with fewer tests."""
    concerns = [*claim_concerns(report.claims), *_blocker_concerns(report.blockers)]
    return concerns or list(_shrunk_suites(report.checks))[-1:]


def claim_concerns(claims: Iterable[Claim]) -> Iterator[Concern]:
    """Yield one concern for the flagged claims of each status. The latest of them is its evidence."""
    by_status: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.flagged:
            by_status.setdefault("flagged" if claim.flags else claim.status, []).append(claim)
    for status, alike in by_status.items():
        title = plural(len(alike), f"{status} claim")
        yield Concern("claim", title, alike[-1].why, alike[-1].event, is_grave=status == "contradicted")


def _blocker_concerns(blockers: list[BlockerReport]) -> Iterator[Concern]:
    if not blockers:
        return
    latest = blockers[-1]
    detail = f"`{latest.command}` failed"
    if latest.failing:
        detail += f": {listing(list(latest.failing), 2)}"
    yield Concern("blocked", plural(len(blockers), "blocker"), detail, latest.event, is_grave=True)


def _shrunk_suites(checks: list[CheckReport]) -> Iterator[Concern]:
    for check in checks:
        if check.tests_before:
            detail = f"`{check.command}` passed with fewer tests than the {check.tests_before:,} that it failed with"
            yield Concern("fewer_tests", "fewer tests", detail, check.event)
