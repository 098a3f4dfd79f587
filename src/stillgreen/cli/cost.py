"""`stillgreen cost`, which is also `replay --cost`."""

import math
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import replace

from stillgreen.cli.common import PATH, config_option, json_option, print_json, warn
from stillgreen.config import Config
from stillgreen.context.pricing import BATCHED_EVERY
from stillgreen.core.settings import Pruning
from stillgreen.reports.cost import DEFAULT_PREFIX, CostReport, price
from stillgreen.util.format import plural

_NAMES = {
    "none": "no pruning",
    "sliding": "sliding masking",
    "batched": f"masking every {BATCHED_EVERY} requests",
    "stillgreen": "stillgreen's policy",
}


@click.command(short_help="Price sessions' input under four ways of pruning it.")
@click.argument("sessions", type=PATH)
@click.option("--cache-read", type=click.FloatRange(0, 1, min_open=True), help="Price of a cached token. Default: 0.1.")
@click.option("--cache-write", type=click.FloatRange(1, 10), help="Price of caching one. Default: as recorded.")
@click.option("--prefix", type=click.IntRange(0, 10**7), help="Tokens of system prompt and tools. Default: 15000.")
@config_option
@json_option
def cost(sessions: str, config: str | None, as_json: bool, **prices: Any) -> None:
    """Price the input of SESSIONS, which is a transcript, a folder of them or an exported events.jsonl."""
    given = {name: value for name, value in prices.items() if value is not None}
    show_cost(sessions, given, config, as_json)


def show_cost(path: str, prices: dict[str, Any], config_file: str | None, as_json: bool) -> None:
    """Price the sessions at `path`. `prices` has any of `cache_read`, `cache_write` and `prefix`."""
    config = Config(config_file)
    prefix = prices.pop("prefix", DEFAULT_PREFIX)
    rules = replace(config.settings().pruning, **prices)
    if math.isnan(rules.cache_read) or math.isnan(rules.cache_write):
        raise click.UsageError("A price must be a number.")
    as_recorded = "cache_write" not in prices and rules.cache_write == Pruning().cache_write
    report = price(path, rules, prefix, config, as_recorded=as_recorded)
    warn(*report.problems)
    if as_json:
        print_json(report)
    else:
        writes = f"{report.assumptions['cache_write']:g}"
        if as_recorded:
            writes += f", the mean of what each session records ({rules.cache_write:g} if it records nothing)"
        click.echo("\n".join([*_table_lines(report), "", *_assumption_lines(rules, writes, prefix)]))


def _table_lines(report: CostReport) -> Iterator[str]:
    sessions = plural(len(report.sessions), "session")
    yield f"{sessions}, {plural(report.requests, 'request')}, {plural(report.edits, 'edit')}"
    yield ""
    yield f"{'':27}{'Cost':>13}{'Ratio':>7}{'Input tokens':>15}{'Prunes':>8}{'Re-reads':>10}"
    for row in report.policies:
        ratio = "n/a" if row.ratio is None else f"{row.ratio:.3f}"
        yield f"{_NAMES[row.policy]:27}{row.cost:13,}{ratio:>7}{row.tokens:15,}{row.prunes:8,}{row.rereads:10,}"


def _assumption_lines(rules: Pruning, writes: str, prefix: int) -> list[str]:
    prices = f"cache reads at {rules.cache_read:g} and writes at {writes}"
    return [
        f"Cost is in uncached input tokens, with {prices}.",
        f"It is an estimate: four bytes a token, a fixed prefix of {prefix:,}, and a cache that never expires.",
        f"The last {rules.keep_results} results always stay. "
        "An edit of a file whose read was pruned is charged as a re-read.",
        "The effect on task success is not measured.",
    ]
