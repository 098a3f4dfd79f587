"""The spend between advances. The definitions follow Reasonix's; they describe, and recommend no budget."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from stillgreen.compat import reasonix
from stillgreen.core.plans import ADVANCES
from stillgreen.core.trajectory import Trajectory, Transition

#: Our two sources of progress: the changes of a host's plan, and what was seen to get better.
PLAN = "plan"
OBSERVED = "observed"
QUANTILES = {"p50": 0.5, "p90": 0.9, "max": 1.0}


class Schema(NamedTuple):
    """How a source of progress is defined. Figures are comparable only within one."""

    version: int
    fidelity: str


SOURCES = {
    reasonix.TODO_SOURCE: Schema(1, "semantic"),
    reasonix.SIGN_OFF_SOURCE: Schema(1, "proxy"),
    PLAN: Schema(1, "semantic"),
    OBSERVED: Schema(2, "observed"),
}


class Gap(NamedTuple):
    """What was spent from one point of a session to another."""

    #: None where the host recorded none.
    tokens: float | None
    seconds: float


def is_advance(source: str, kind: str) -> bool:
    """Say whether a transition of this kind is an advance. All that is observed is one."""
    return source == OBSERVED or kind in ADVANCES


def advances(source: str, trajectory: Trajectory) -> list[Transition]:
    """List the transitions that are advances."""
    return [each for each in trajectory.transitions if is_advance(source, each.kind)]


def gaps_and_tail(source: str, trajectory: Trajectory) -> tuple[list[Gap], Gap]:
    """Return the spend before each advance, and the spend after the last."""
    points = [_beginning(), *advances(source, trajectory), _ending(trajectory)]
    gaps = []
    for earlier, later in pairwise(points):
        tokens = None
        if trajectory.total_tokens is not None:
            tokens = (later.cumulative_tokens or 0.0) - (earlier.cumulative_tokens or 0.0)
        gaps.append(Gap(tokens, later.at - earlier.at))
    return gaps[:-1], gaps[-1]


def quantile(ordered: Sequence[float], share: float) -> float | None:
    """Return the value that `share` of the sorted values lie below, or None if there are none."""
    if not ordered:
        return None
    rank = int(len(ordered) * share)
    return ordered[min(rank, len(ordered) - 1)]


def summarise(source: str, trajectory: Trajectory) -> dict[str, Any]:
    """Return one session's figures by one source, as `progress --json` gives them."""
    gaps, tail = gaps_and_tail(source, trajectory)
    tokens = _sorted_tokens(gaps)
    last = trajectory.transitions[-1] if trajectory.transitions else _beginning()
    median = quantile(tokens, 0.5)
    has_content_ratio = bool(gaps) and source != OBSERVED
    return {
        "schema_version": SOURCES[source].version,
        "progress_source": source,
        "progress_fidelity": SOURCES[source].fidelity,
        "total_tokens": trajectory.total_tokens,
        "wall_total_s": trajectory.span,
        "progress_events": len(gaps),
        "content_revisions": last.content_rev,
        "plan_revisions": last.plan_rev,
        "progress_revisions": last.progress_rev,
        "p50_tokens_between_progress": median,
        "p90_tokens_between_progress": quantile(tokens, 0.9),
        "max_tokens_between_progress": quantile(tokens, 1),
        "max_wall_between_progress_s": max((gap.seconds for gap in gaps), default=None),
        "max_to_p50_ratio": tokens[-1] / median if median else None,
        "tokens_after_last_progress": tail.tokens,
        "wall_after_last_progress_s": tail.seconds,
        "content_to_progress_ratio": last.content_rev / len(gaps) if has_content_ratio else None,
    }


def summarise_pooled(source: str, trajectories: list[Trajectory]) -> dict[str, Any]:
    """Return the figures of many sessions' gaps taken together, all by the same source."""
    measured = [gaps_and_tail(source, trajectory) for trajectory in trajectories]
    between = [gap for gaps, _ in measured for gap in gaps]
    summary: dict[str, Any] = {
        "progress_source": source,
        "schema_version": SOURCES[source].version,
        "progress_fidelity": SOURCES[source].fidelity,
        "sessions": len(measured),
        "sessions_with_progress": sum(bool(gaps) for gaps, _ in measured),
        "progress_events": len(between),
    }
    tokens_between = _sorted_tokens(between)
    tokens_after = _sorted_tokens([tail for _, tail in measured])
    for name, share in QUANTILES.items():
        summary[f"{name}_tokens_between_progress"] = quantile(tokens_between, share)
        summary[f"{name}_tokens_after_last_progress"] = quantile(tokens_after, share)
    return summary


def replan_episodes(trajectory: Trajectory) -> list[dict[str, Any]]:
    """Describe the stretch from each replan to the next advance or replan, or else to the end."""
    marks = [each for each in trajectory.transitions if each.kind in (*ADVANCES, "replan")]
    marks.append(_ending(trajectory))
    return [_episode(start, end) for start, end in pairwise(marks) if start.kind == "replan"]


def _episode(start: Transition, end: Transition) -> dict[str, Any]:
    spent = None
    if end.cumulative_tokens is not None:
        spent = end.cumulative_tokens - (start.cumulative_tokens or 0)
    return {
        "replan_at": start.at,
        "replan_tokens": start.cumulative_tokens,
        "outcome": end.kind,
        "outcome_at": end.at,
        "outcome_tokens": end.cumulative_tokens,
        "tokens_to_outcome": spent,
        "wall_to_outcome": end.at - start.at,
    }


def _beginning() -> Transition:
    return Transition(at=0.0, cumulative_tokens=0.0, kind="start")


def _ending(trajectory: Trajectory) -> Transition:
    return Transition(at=trajectory.span, cumulative_tokens=trajectory.total_tokens, kind="end")


def _sorted_tokens(gaps: list[Gap]) -> list[float]:
    return sorted(gap.tokens for gap in gaps if gap.tokens is not None)
