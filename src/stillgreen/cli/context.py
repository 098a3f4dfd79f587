"""`stillgreen context compile` and `stillgreen context status`."""

import sys
from collections.abc import Sequence

import click
from msgspec import to_builtins

from stillgreen.cli.common import json_option, print_json, warn
from stillgreen.cli.render.views import keep_spaces
from stillgreen.context.manifest import compile_project
from stillgreen.context.report import ContextStatus, Proof, boundary_meaning, context_status
from stillgreen.core.events import ContextSource
from stillgreen.util.format import plural
from stillgreen.util.locations import project_root
from stillgreen.util.paths import relative


@click.group()
def context() -> None:
    """Compile the initial context, and see whether it arrived."""


@context.command("compile", short_help="Show what the manifest gives a new session.")
@click.option("--text", is_flag=True, help="Print the compiled text, byte for byte.")
@json_option
def compile_command(text: bool, as_json: bool) -> None:
    """Compile this project's manifest, and show what each source costs."""
    made = compile_project(".")
    warn(*made.warnings)
    if as_json:
        print_json(to_builtins(made.context) | {"sources": made.sources, "warnings": made.warnings})
    elif text:
        sys.stdout.buffer.write(made.context.text.encode())
    else:
        click.echo("\n".join(map(keep_spaces, _sources(made.manifest.path, made.context.digest, made.sources))))


@context.command(short_help="Show whether a session's context arrived.")
@click.option("--session", metavar="ID", help="Default: the session that acted last.")
@click.option("--require", is_flag=True, help="Exit 1 unless it is certified, and no source has changed since.")
@json_option
def status(session: str | None, require: bool, as_json: bool) -> None:
    """Show what a session was given, whether that arrived whole, and what has changed on disk since."""
    report = context_status(".", session)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(status_lines(report)))
    sys.exit(1 if require and (report.state != "observed" or report.outdated) else 0)


def status_lines(report: ContextStatus) -> list[str]:
    if report.failure:
        return [keep_spaces(report.failure)] + (["Nothing is injected."] if not report.session else [])
    if not (report.manifest and report.digest):
        return ["There is no manifest. Add [[context]] tables to .stillgreen/config.toml."]
    lines = _sources(report.manifest, report.digest, report.sources)
    lines.append(f"session   {report.session or 'the latest was not given it; a new one will be'}")
    if report.session:
        lines.append(f"arrival   {_describe(report)}{f', at {report.observed_at}' if report.observed_at else ''}")
    if report.boundary:
        lines.append(f"boundary  {report.boundary}: {boundary_meaning(report)}")
    lines += [f"subagent  {agent}: {_describe(proof)}" for agent, proof in report.subagents.items()]
    if report.outdated:
        lines.append("outdated  the session keeps what it started with; a new one gets what is on disk now")
    return list(map(keep_spaces, lines + [f"warning   {warning}" for warning in report.warnings]))


def _sources(manifest: str, digest: str, sources: Sequence[ContextSource]) -> list[str]:
    lines = [f"manifest  {relative(manifest, project_root('.'))}", f"digest    {digest}"]
    for number, source in enumerate(sources):
        note = "  (changed on disk since)" if getattr(source, "changed", False) else ""
        lines.append(
            f"{'' if number else 'sources':10}{f'~{source.tokens:,}':>8} tokens  {source.kind:14}{source.path}{note}"
        )
    return [*lines, f"total     {f'~{sum(source.tokens for source in sources):,}':>8} tokens in every request"]


def _describe(proof: Proof) -> str:
    verdict = proof.certification.replace("_", " ")
    if proof.certification == "mismatch":
        verdict += f" (found {proof.observed_digest[:12]}…)" if proof.observed_digest else " (it is missing)"
    if not proof.order or (proof.parts == 1 and proof.order == (1,)):
        return verdict
    order = "in order" if proof.order == tuple(range(1, proof.parts + 1)) else f"as {', '.join(map(str, proof.order))}"
    return f"{verdict}; {plural(proof.parts, 'part')}, which arrived {order}"
