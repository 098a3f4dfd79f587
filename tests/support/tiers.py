"""A pytest plugin that parts the tests into a quick tier and several slow ones.

A slow tier is a marker, and a test with no such marker is quick. Only the quick tier runs unless `--tier` names
others, and every run ends by saying what it left out. A test that is named by its id, or chosen with `-m`, runs
whatever its tier.
"""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from support import corpora, release

QUICK = "quick"
ALL = "all"
COMMAND = "python3 dev.py test"


@dataclass(frozen=True)
class Tier:
    """A kind of slow test."""

    summary: str
    #: A test that uses one of these fixtures is in the tier without being marked.
    fixtures: tuple[str, ...] = ()
    #: Returns why the tier cannot run here. It is for what no script can install, so it is no failure.
    obstacle: Callable[[], str | None] = lambda: None
    #: Whether the tier runs only when it is named, and so is not part of `all`.
    opt_in: bool = False


def missing_advisor_key():
    """Return why the hosted advisor cannot be called, if it cannot."""
    return None if os.environ.get("TYPESAFE_API_KEY") else "TYPESAFE_API_KEY is not set"


TIERS = {
    "hosts": Tier("the real agent programs, from .ci/install-hosts", fixtures=("start",)),
    "browser": Tier("the dashboard in Chromium, from .ci/install-servers", fixtures=("page",)),
    "postgres": Tier("a PostgreSQL server, from .ci/install-servers", fixtures=("postgres",)),
    "model": Tier("a small real model on llama.cpp, from .ci/install-model", fixtures=("llama",)),
    "mcp_servers": Tier("the reference MCP servers, from .ci/install-mcp-servers", fixtures=("reference_servers",)),
    "cluster": Tier("a Dask cluster on loopback", fixtures=("scheduler",)),
    "toolchains": Tier("real test runs with npm, pytest, Go and Cargo, the last two from .ci/install-servers"),
    "windows": Tier("PowerShell, and Windows CPython under Wine, from .ci/install-windows", fixtures=("pwsh", "wine")),
    "sessions": Tier("whole scripted sessions on scratch projects, with real git and pytest"),
    "stress": Tier("many processes, huge inputs and long searches"),
    "upgrade": Tier("an upgrade in place from the first release", fixtures=("released",), obstacle=release.obstacle),
    "corpus": Tier("sessions that other people published", fixtures=("corpus", "corpus_2"), obstacle=corpora.obstacle),
    "hosted_advisor": Tier("one paid call to the hosted advisor", obstacle=missing_advisor_key, opt_in=True),
}

CHOSEN = pytest.StashKey[set[str]]()
LEFT_OUT = pytest.StashKey[Counter]()


def pytest_addoption(parser):
    """Add `--tier` and `--no-skips`."""
    parser.addoption(
        "--tier",
        action="append",
        metavar="NAMES",
        help=f"The tiers to run, with commas between: {', '.join([QUICK, *TIERS, ALL])}. Default: {QUICK}.",
    )
    parser.addoption("--no-skips", action="store_true", help="Fail any test that would be skipped.")


def pytest_configure(config):
    """Declare the markers, and settle which tiers run."""
    for name, tier in TIERS.items():
        config.addinivalue_line("markers", f"{name}: {tier.summary}")
    config.stash[CHOSEN] = chosen_tiers(",".join(config.getoption("tier") or [QUICK]).split(","))
    config.stash[LEFT_OUT] = Counter()


def chosen_tiers(names):
    """Return the tiers that the names stand for. A tier that is named outright must be able to run."""
    chosen = set()
    for name in names:
        if name == ALL:
            chosen.add(QUICK)
            chosen.update(each for each, tier in TIERS.items() if not tier.opt_in and not tier.obstacle())
        elif name == QUICK:
            chosen.add(QUICK)
        elif name not in TIERS:
            raise pytest.UsageError(f"There is no tier {name!r}. Choose from {', '.join([QUICK, *TIERS, ALL])}.")
        elif obstacle := TIERS[name].obstacle():
            raise pytest.UsageError(f"The {name} tier cannot run: {obstacle}.")
        else:
            chosen.add(name)
    return chosen


def pytest_itemcollected(item):
    """Mark a test with the tiers of its fixtures."""
    # pytest lists a test's parameters among its fixtures, and one may well be called `start` or `page`.
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    fixtures = set(item.fixturenames).difference(parameters)
    for name, tier in TIERS.items():
        if fixtures.intersection(tier.fixtures):
            item.add_marker(name)


def tiers_of(item):
    """Return the names of a test's tiers."""
    return {marker.name for marker in item.iter_markers() if marker.name in TIERS} or {QUICK}


def is_named(item):
    """Say whether the command line gives this test's id."""
    named = {argument.partition("::")[2] for argument in item.config.args}
    return item.name in named or item.originalname in named


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Leave out the tests that are in none of the chosen tiers."""
    if config.getoption("markexpr"):
        return
    kept = []
    left_out = []
    for item in items:
        if tiers_of(item) & config.stash[CHOSEN] or is_named(item):
            kept.append(item)
        else:
            left_out.append(item)
            config.stash[LEFT_OUT].update(tiers_of(item))
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)
    if hasattr(config, "workeroutput"):
        config.workeroutput["left_out"] = dict(config.stash[LEFT_OUT])


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Learn from a worker of pytest-xdist what was left out, since the process that reports collects nothing."""
    if left_out := getattr(node, "workeroutput", {}).get("left_out"):
        node.config.stash[LEFT_OUT] = Counter(left_out)


def refuse_skip(report, config):
    """Under `--no-skips`, turn a skip into a failure."""
    if report.skipped and config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"--no-skips forbids this. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    """Apply `--no-skips` to a test."""
    return refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    """Apply `--no-skips` to a module that skips itself whole."""
    return refuse_skip((yield), collector.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    """End by saying which tiers were left out, and how to run them."""
    yield
    left_out = config.stash[LEFT_OUT]
    names = [name for name in TIERS if left_out[name]]
    if not names:
        return
    terminalreporter.section("tiers left out")
    for name in names:
        terminalreporter.line(f"{name:<15}{left_out[name]:>4}  {TIERS[name].summary}")
        if obstacle := TIERS[name].obstacle():
            terminalreporter.line(f"{'':<21}It cannot run here: {obstacle}.")
    opt_in = ", ".join(name for name, tier in TIERS.items() if tier.opt_in)
    runnable = [name for name in names if not TIERS[name].obstacle()]
    if runnable:
        terminalreporter.line(f"Run some with `{COMMAND} --tier {','.join(runnable[:2])}`.")
    terminalreporter.line(f"`{COMMAND} --tier {ALL}` runs every tier that can run here, except {opt_in}.")
