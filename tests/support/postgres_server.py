"""A real PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid

import psycopg

from support.needs import need


class PostgresServer:
    def __enter__(self):
        initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
        need(initdb, "run .ci/install-servers to get PostgreSQL")
        self.programs, self.folder = os.path.dirname(initdb), tempfile.mkdtemp()
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.call("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def call(self, program, *arguments):
        command = [f"{self.programs}/{program}", f"--pgdata={self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def control(self, verb):
        """It is stopped as by a crash, so that it must recover."""
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.call("pg_ctl", verb, "--wait", "--mode=immediate", f"--log={self.folder}/log", "-o", options)

    def new_database(self):
        address, name = f"postgresql://tests@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"
