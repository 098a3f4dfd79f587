"""The report of progress, for people."""

from collections.abc import Iterator
from typing import Any

from stillgreen.hosts.registry import HOSTS
from stillgreen.reports import gaps
from stillgreen.reports.advances import SessionProgress
from stillgreen.reports.gaps import Gap
from stillgreen.reports.progress import by_source
from stillgreen.util.format import amount, duration, plural, short_id

_BAR_WIDTH = 36
_SHOWN_GAPS = 20
_SHOWN_STALLS = 5
_SHOWN_LOOPS = 20
_TITLES = {
    gaps.PLAN: "By the plan",
    gaps.OBSERVED: "By what was observed: a check turned green, fewer tests failed, or a commit",
}
#: The quantiles of the final stall that the table has room for.
_STALL_QUANTILES = ("p50", "max")


def progress_lines(sessions: list[SessionProgress]) -> list[str]:
    """Return a chart for one session, or a table for several."""
    if not sessions:
        return ["No session or run has been seen here. Name a transcript or a folder."]
    lines = _session_lines(sessions[0]) if len(sessions) == 1 else _overview_lines(sessions)
    return [*lines, *_waste_lines(sessions)]


def _session_lines(session: SessionProgress) -> Iterator[str]:
    whole = session.trajectories[session.best_source]
    yield f"{session.host} {session.id}: {amount(whole.total_tokens)} tokens in {duration(whole.span)}"
    for source in session.trajectories:
        yield ""
        yield from _source_lines(session, source)


def _source_lines(session: SessionProgress, source: str) -> Iterator[str]:
    trajectory = session.trajectories[source]
    schema = gaps.SOURCES[source]
    title = _TITLES.get(source, f"Source: {source}")
    yield f"{title} ({schema.fidelity}, schema {schema.version})"

    between, tail = gaps.gaps_and_tail(source, trajectory)
    if source in session.advances:
        names = [f"{move.event}  {move.text}" for move in session.advances[source]]
    else:
        names = [transition.kind for transition in gaps.advances(source, trajectory)]
    names.append("since the last advance" if between else "with no advance")
    yield from _chart([*between, tail], names)

    summary = gaps.summarise(source, trajectory)
    if between:
        count = plural(len(between), "advance")
        yield f"  {count}. Tokens between: {_spread(summary)}; final stall {amount(tail.tokens)}"
    if source != gaps.OBSERVED:
        yield f"  Revisions: {summary['content_revisions']} of content, {summary['plan_revisions']} of the plan"


def _spread(summary: dict[str, Any]) -> str:
    text = ", ".join(f"{name} {amount(summary[f'{name}_tokens_between_progress'])}" for name in gaps.QUANTILES)
    if ratio := summary["max_to_p50_ratio"]:
        text += f" ({ratio:.1f}× the median)"
    return text


def _chart(spent: list[Gap], names: list[str]) -> Iterator[str]:
    """Draw a bar for the tokens in each gap, or for the time if they are not known. The last gap is the tail."""
    sizes = [gap.seconds if gap.tokens is None else gap.tokens for gap in spent]
    scale = max(sizes) or 1
    tail = len(spent) - 1
    largest = sorted(range(len(spent)), key=lambda at: -sizes[at])[:_SHOWN_GAPS]
    shown = sorted({*largest, tail})
    for at in shown:
        block = "░" if at == tail else "█"
        length = round(_BAR_WIDTH * max(sizes[at], 0) / scale)
        bar = block * length or "▏"
        yield f"{_gap_columns(spent[at])}{bar:{_BAR_WIDTH}}  {names[at][:70]}"
    if hidden := len(spent) - len(shown):
        yield f"  and {plural(hidden, 'smaller gap')}"


def _gap_columns(gap: Gap) -> str:
    return f"  {amount(gap.tokens):>7} {duration(gap.seconds):>8}  "


def _overview_lines(sessions: list[SessionProgress]) -> Iterator[str]:
    yield f"{'':32}{'':19}{'Tokens between advances':>27}{'Final stall':>18}"
    yield f"{'Source':32}{'Sessions':>9}{'Advances':>10}{_cells([*gaps.QUANTILES, *_STALL_QUANTILES])}"
    for group in by_source(sessions):
        figures = [amount(group[f"{name}_tokens_between_progress"]) for name in gaps.QUANTILES]
        figures += [amount(group[f"{name}_tokens_after_last_progress"]) for name in _STALL_QUANTILES]
        title = f"{group['progress_source']} (schema {group['schema_version']})"
        yield f"{title:32}{group['sessions']:9,}{group['progress_events']:10,}{_cells(figures)}"
    for source in gaps.SOURCES:
        stalls = [stall for session in sessions for stall in _stalls(session, source)]
        if stalls:
            yield ""
            yield f"Largest stalls ({source})"
            yield from (line for _, line in sorted(stalls, reverse=True)[:_SHOWN_STALLS])


def _cells(texts: list[str]) -> str:
    return "".join(f"{text:>9}" for text in texts)


def _stalls(session: SessionProgress, source: str) -> Iterator[tuple[float, str]]:
    """Yield the tokens and the line of each gap in which any were spent."""
    if source not in session.trajectories:
        return
    between, tail = gaps.gaps_and_tail(source, session.trajectories[source])
    if source in session.advances:
        ends = [f"until {move.event}, {move.text[:50]}" for move in session.advances[source]]
    else:
        ends = ["until an advance"] * len(between)
    for gap, end in zip([*between, tail], [*ends, "to the end"], strict=True):
        if gap.tokens:
            yield gap.tokens, f"{_gap_columns(gap)}{_id_column(session)}{end}"


def _id_column(session: SessionProgress) -> str:
    name = short_id(session.id) if session.host in HOSTS else session.id
    return f"{name:8}  "


def _waste_lines(sessions: list[SessionProgress]) -> Iterator[str]:
    loops = [(session, loop) for session in sessions for loop in session.loops]
    if loops:
        yield ""
        yield "Loops: the same call, with the same result, on the same files"
    for session, loop in loops[:_SHOWN_LOOPS]:
        yield f"  {_id_column(session)}{loop.event}  {loop.times} times: {loop.call[:90]}"
    if reruns := sum(session.reruns or 0 for session in sessions):
        took = duration(sum(session.rerun_seconds or 0 for session in sessions))
        yield ""
        yield f"{plural(reruns, 'check')} ran again while still current, which took {took}."
