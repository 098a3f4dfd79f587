"""An agent in a project whose tests pass, with real pytest and real git."""

import pytest


@pytest.fixture
def worker(shop, agent):
    """An agent that has been asked for a change in `shop`."""
    agent.prompt("Round the tax to whole cents.")
    return agent


@pytest.fixture
def broken(worker):
    """The agent has seen the suite pass, has broken `test_tax`, and has seen it fail."""
    worker.run("pytest -q")
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("pytest -q")
    return worker


@pytest.fixture
def origins(run):
    """A function that returns each failing test's own name, with its origin, from `why`."""

    def current_origins():
        failures = run("why", "--json").json["failures"]
        return {failure["test"].rpartition("::")[2]: failure["origin"] for failure in failures}

    return current_origins
