"""Fifteen real runners, each unpiped and behind nine filters, with and without their true exit statuses."""

import re
import tomllib

import pytest
from support.matrix import DATA, LIMITS, SCENARIOS, faults, replayed

KINDS = tomllib.loads(LIMITS.read_text())


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_only_wrong_answers_are_the_listed_ones(name):
    tables = {(kind, way): table for kind, ways in KINDS.items() for way, table in ways.items()}
    assert faults(SCENARIOS[name]) == {key: table[name] for key, table in tables.items() if name in table}


def test_the_docs_explain_exactly_the_kinds_that_are_listed():
    page = (DATA.parent.parent / "docs" / "judge.md").read_text()
    section = page.partition("## What cannot be known")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `([\w-]+)` \|", section)) == set(KINDS)


def test_a_run_that_checked_nothing_is_not_run_unless_its_runner_hides_that():
    empty = {name: scenario for name, scenario in SCENARIOS.items() if scenario["truth"] == "not_run"}
    runs = {name: replayed(scenario, "", witnessed=False) for name, scenario in empty.items()}
    taken_to_have_run = {name for name, run in runs.items() if run and run.ran}
    assert taken_to_have_run == empty.keys() & KINDS["unreported"]["without-witness"].keys()


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name.endswith(":failing")])
def test_every_runner_names_its_failing_test(name):
    run = replayed(SCENARIOS[name], "", witnessed=True)
    assert len(run.failing) == 1
    assert run.names_every_failure
