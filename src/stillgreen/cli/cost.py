"""`stillgreen replay --cost`."""

import math
from typing import Any

import click
from msgspec.structs import replace

from stillgreen.cli.common import print_json, warn
from stillgreen.config import Config
from stillgreen.context.pricing import BATCHED_EVERY
from stillgreen.reports.cost import DEFAULT_PREFIX, price
from stillgreen.util.format import plural

_NAMES = {
    "none": "no pruning",
    "sliding": "sliding masking",
    "batched": f"masking every {BATCHED_EVERY} requests",
    "stillgreen": "stillgreen's policy",
}


def show_cost(path: str, prices: dict[str, Any], config_file: str | None, as_json: bool) -> None:
    config, prefix = Config(config_file), prices.pop("prefix", DEFAULT_PREFIX)
    rules = replace(config.settings().pruning, **prices)
    if math.isnan(rules.cache_read + rules.cache_write):
        raise click.UsageError("A price must be a number.")
    report = price(path, rules, prefix, config)
    warn(*report.problems)
    if as_json:
        print_json(report)
        return
    counts = (plural(len(report.sessions), "session"), plural(report.requests, "request"), plural(report.edits, "edit"))
    click.echo(
        f"{', '.join(counts)}\n\n{'':27}{'Cost':>13}{'Ratio':>7}{'Input tokens':>15}{'Prunes':>8}{'Re-reads':>10}"
    )
    for row in report.policies:
        click.echo(
            f"{_NAMES[row.policy]:27}{row.cost:13,}{row.ratio:7.3f}{row.tokens:15,}{row.prunes:8,}{row.rereads:10,}"
        )
    click.echo(
        f"\nCost is in uncached input tokens, with cache reads at {rules.cache_read:g} "
        f"and writes at {rules.cache_write:g}.\n"
        f"It is an estimate: four bytes a token, a fixed prefix of {prefix:,}, and a cache that never expires.\n"
        f"The last {rules.keep_results} results always stay. An edit of a file whose read was pruned is charged as a "
        "re-read.\nThe effect on task success is not measured."
    )
