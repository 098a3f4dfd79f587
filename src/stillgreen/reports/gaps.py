"""The spend between advances. The definitions are Reasonix's schema 1; they describe, and recommend no budget."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from stillgreen.compat.reasonix import Trajectory, Transition
from stillgreen.core.plans import ADVANCES

#: For each source of progress: its schema's version, and its fidelity.
SOURCES = {
    "todo_progress": (1, "semantic"),
    "complete_step": (1, "proxy"),
    "plan": (1, "semantic"),
    "observed": (2, "observed"),
}
Gap = tuple[float | None, float]


def advances(source: str, trajectory: Trajectory) -> list[Transition]:
    return [each for each in trajectory.transitions if source == "observed" or each.kind in ADVANCES]


def gaps_and_tail(source: str, trajectory: Trajectory) -> tuple[list[Gap], Gap]:
    """Each is tokens and seconds. Tokens are None where the host recorded none."""
    points = [(0.0, 0.0), *((each.cumulative_tokens or 0.0, each.at) for each in advances(source, trajectory))]
    points.append((trajectory.total_tokens or 0.0, trajectory.span))
    *gaps, tail = [
        (None if trajectory.total_tokens is None else later[0] - earlier[0], later[1] - earlier[1])
        for earlier, later in pairwise(points)
    ]
    return gaps, tail


def quantile(ordered: Sequence[float], share: float) -> float | None:
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)] if ordered else None


def summarise(source: str, trajectory: Trajectory) -> dict[str, Any]:
    gaps, tail = gaps_and_tail(source, trajectory)
    tokens = sorted(gap[0] for gap in gaps if gap[0] is not None)
    last = trajectory.transitions[-1] if trajectory.transitions else Transition(0, 0, "", 0, 0, 0)
    median = quantile(tokens, 0.5)
    return {
        "schema_version": SOURCES[source][0],
        "progress_source": source,
        "progress_fidelity": SOURCES[source][1],
        "total_tokens": trajectory.total_tokens,
        "wall_total_s": trajectory.span,
        "progress_events": len(gaps),
        "content_revisions": last.content_rev,
        "plan_revisions": last.plan_rev,
        "progress_revisions": last.progress_rev,
        "p50_tokens_between_progress": median,
        "p90_tokens_between_progress": quantile(tokens, 0.9),
        "max_tokens_between_progress": quantile(tokens, 1),
        "max_wall_between_progress_s": max((gap[1] for gap in gaps), default=None),
        "max_to_p50_ratio": tokens[-1] / median if median else None,
        "tokens_after_last_progress": tail[0],
        "wall_after_last_progress_s": tail[1],
        "content_to_progress_ratio": last.content_rev / len(gaps) if gaps and source != "observed" else None,
    }


def replan_episodes(trajectory: Trajectory) -> list[dict[str, Any]]:
    """From each replan to the next advance or replan, or else to the end."""
    ending = Transition(trajectory.span, trajectory.total_tokens, "end", 0, 0, 0)
    marks = [each for each in trajectory.transitions if each.kind in (*ADVANCES, "replan")]
    return [
        {
            "replan_at": start.at,
            "replan_tokens": start.cumulative_tokens,
            "outcome": end.kind,
            "outcome_at": end.at,
            "outcome_tokens": end.cumulative_tokens,
            "tokens_to_outcome": None
            if end.cumulative_tokens is None
            else end.cumulative_tokens - (start.cumulative_tokens or 0),
            "wall_to_outcome": end.at - start.at,
        }
        for start, end in zip(marks, [*marks[1:], ending], strict=False)
        if start.kind == "replan"
    ]
