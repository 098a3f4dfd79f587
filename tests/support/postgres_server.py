"""A real PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from support.needs import need
from support.tethered import Tethered

START_SECONDS = 60

#: A test has a temporary folder of its own, which the server's user may not enter.
SHARED_TEMPORARY_FOLDER = os.environ.get("TMPDIR", "/tmp")


class PostgresServer:
    """A new cluster in a temporary folder, which is served for the length of a `with` block."""

    def __enter__(self):
        initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
        need(initdb, "run .ci/install-servers to get PostgreSQL")
        self.programs = Path(initdb).parent
        self.folder = Path(tempfile.mkdtemp(prefix="stillgreen-postgres-", dir=SHARED_TEMPORARY_FOLDER))
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale"]
        command = [initdb, "--pgdata=data", *options]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"postgresql://tests@127.0.0.1:{self.port}"
        self._start()
        return self

    def __exit__(self, *_):
        self.process.end()
        shutil.rmtree(self.folder)

    def restart(self):
        """Stop it as a crash would, so that it must recover, and start it again."""
        self.process.end()
        self._start()

    def new_database(self):
        """Make an empty database, and return its URL."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.address}/{name}"

    def _start(self):
        deadline = time.monotonic() + START_SECONDS
        self._launch()
        while not self._is_ready():
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)
            if self.process.poll() is not None:  # an outgoing connection may have had the port for a moment
                self.process.end()
                self._launch()

    def _launch(self):
        command = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]
        with (self.folder / "log").open("a") as log:
            # QUIT stops it with no checkpoint. Unlike KILL, it also ends the backends, which leave the group.
            self.process = Tethered(command, signal="QUIT", user=self.user, cwd=self.folder, stdout=log, stderr=log)

    def _is_ready(self):
        # Through the socket in our own folder, so that no other server can be taken for it.
        command = [self.programs / "pg_isready", "--quiet", f"--host={self.folder}", f"--port={self.port}"]
        return subprocess.run(command).returncode == 0
