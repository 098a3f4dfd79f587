"""Tasks, MCP and `audit` draw on the same history as `why`."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from stillgreen import Tasks, UnmetError, open_store

pytestmark = pytest.mark.sessions

FAILED = "E   assert 600 == 4\nFAILED tests/test_a.py::test_tax - assert 600 == 4\n1 failed, 2 passed in 0.1s"


def test_a_step_is_not_met_by_skipping_its_test_unless_the_summary_says_so(worker):
    with open_store() as store:
        tasks = Tasks(store, "user")
        tasks.start("Raise the tax", [{"text": "Raise it", "check": "test"}])
        worker.edit("money.py", "* 2 // 100", "* 3")
        worker.run("pytest -q")
        worker.edit("test_money.py", "def test_tax", "@pytest.mark.skip\ndef test_tax")
        worker.run("pytest -q")
        with pytest.raises(UnmetError, match="test_tax failed, and was then skipped"):
            tasks.checkpoint("Raised it.")
        tasks.checkpoint("Raised it. I skipped test_tax, since the rate is not settled.")


def test_why_comes_through_mcp(broken):
    async def ask():
        env = {key: os.environ[key] for key in ("STILLGREEN_HOME", "HOME")}
        server = StdioServerParameters(command=sys.executable, args=["-m", "stillgreen", "mcp"], env=env)
        async with Client(server) as client:
            return (await client.call_tool("why", {"diff": True})).content[0].text

    answer = asyncio.run(ask())
    assert "New: last passed in `pytest -q`" in answer
    assert "+    return cents * 3" in answer


def test_a_transcript_shows_a_regression(session):
    report = session.shell("pytest", "3 passed in 0.1s").edit("money.py").shell("pytest", FAILED, 1).audit()
    (failure,) = report.failures
    assert (failure.origin, failure.changed, failure.message) == ("new", ["money.py"], "assert 600 == 4")
