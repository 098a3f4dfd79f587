"""An initial context and its arrival, as plain text."""

from collections.abc import Sequence

from stillgreen.context.manifest import Compiled
from stillgreen.context.report import Arrival, ContextStatus, SourceStatus, boundary_meaning
from stillgreen.core.events import ContextSource
from stillgreen.util.format import plural
from stillgreen.util.locations import project_root
from stillgreen.util.paths import relative
from stillgreen.util.text import keep_spaces


def compiled_lines(compiled: Compiled) -> list[str]:
    """Render `context compile`."""
    lines = _source_lines(compiled.manifest.path, compiled.context.digest, compiled.sources)
    return list(map(keep_spaces, lines))


def status_lines(report: ContextStatus) -> list[str]:
    """Render `context status`."""
    if report.failure:
        lines = [keep_spaces(report.failure)]
        if not report.session:
            lines.append("Nothing is injected.")
        return lines
    if not (report.manifest and report.digest):
        return ["There is no manifest. Add [[context]] tables to .stillgreen/config.toml."]
    lines = _source_lines(report.manifest, report.digest, report.sources)
    lines.append(f"session   {report.session or 'the latest was not given it; a new one will be'}")
    if report.session:
        when = f", at {report.observed_at}" if report.observed_at else ""
        lines.append(f"arrival   {_describe(report)}{when}")
    if report.boundary:
        lines.append(f"boundary  {report.boundary}: {boundary_meaning(report)}")
    lines += [f"subagent  {agent}: {_describe(arrival)}" for agent, arrival in report.subagents.items()]
    if report.outdated:
        lines.append("outdated  the session keeps what it started with; a new one gets what is on disk now")
    lines += [f"warning   {warning}" for warning in report.warnings]
    return list(map(keep_spaces, lines))


def _source_lines(manifest: str, digest: str, sources: Sequence[ContextSource]) -> list[str]:
    lines = [f"manifest  {relative(manifest, project_root('.'))}", f"digest    {digest}"]
    for number, source in enumerate(sources):
        title = "" if number else "sources"
        has_changed = isinstance(source, SourceStatus) and source.changed
        note = "  (changed on disk since)" if has_changed else ""
        lines.append(f"{title:10}{_about(source.tokens)} tokens  {source.kind:14}{source.path}{note}")
    total = sum(source.tokens for source in sources)
    lines.append(f"total     {_about(total)} tokens in every request")
    return lines


def _about(tokens: int) -> str:
    return f"~{tokens:,}".rjust(8)


def _describe(arrival: Arrival) -> str:
    verdict = arrival.certification.replace("_", " ")
    if arrival.certification == "mismatch":
        verdict += f" (found {arrival.observed_digest[:12]}…)" if arrival.observed_digest else " (it is missing)"
    is_in_order = arrival.order == tuple(range(1, arrival.parts + 1))
    if not arrival.order or (is_in_order and arrival.parts == 1):
        return verdict
    order = "in order" if is_in_order else f"as {', '.join(map(str, arrival.order))}"
    return f"{verdict}; {plural(arrival.parts, 'part')}, which arrived {order}"
