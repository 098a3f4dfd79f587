"""A real llama.cpp server of the tests' own, on loopback, with the small model that .ci/install-model fetched."""

import os
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

from support.needs import need
from support.tethered import Tethered

INSTALL = Path(os.environ.get("STILLGREEN_MODEL") or Path(__file__).parents[2] / ".model")
START_SECONDS = 60


@contextmanager
def serving(log):
    """Serve the model for the length of the block, and give its base URL."""
    need((INSTALL / "installed").exists(), "run .ci/install-model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    command = [INSTALL / "llama" / "bin" / "llama-server", "--model", INSTALL / "model.gguf"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096", "--parallel", "1"]
    command += ["--threads", "1"]  # several wait for each other, which is far slower on a busy machine
    with log.open("w") as output, Tethered(command, stdout=output, stderr=output) as server:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready(address):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"{address}/v1"


def is_ready(address):
    try:
        return httpx2.get(f"{address}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False
