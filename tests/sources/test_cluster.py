"""A real Dask cluster on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from support.sessions import RECORDINGS
from support.tethered import Tethered


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "2"]] * 2):
            command = [sys.executable, "-m", "dask", *role, *common]
            stack.enter_context(Tethered(command, cwd=folder, stderr=subprocess.DEVNULL))
        announced = folder / "s.json"
        for _ in range(600):
            if announced.exists() and announced.read_text().endswith("}"):
                break
            time.sleep(0.1)
        yield json.loads(announced.read_text())["address"]


@pytest.mark.parametrize("command", ["audit", "progress", "ledger"])
def test_a_cluster_gives_what_one_process_does(scheduler, command):
    def output(*options):
        arguments = [sys.executable, "-m", "stillgreen", command, "hosts", "--json", *options]
        return subprocess.run(arguments, cwd=RECORDINGS.parent, capture_output=True, check=True).stdout

    alone = output("--jobs", "1")
    assert len(alone) > 10_000
    assert output("--scheduler", scheduler) == alone
