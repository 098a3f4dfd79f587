"""A PostgreSQL store behind a real PgBouncer in transaction mode, where all clients share one connection."""

import asyncio
import os
import shutil
import socket
import time

import psycopg
import pytest
from support import counting
from support.needs import need
from support.postgres_server import START_SECONDS
from support.tethered import Tethered

from stillgreen import SkillRuntime, open_store

SETTINGS = """\
[databases]
* = host=127.0.0.1 port={server_port} user=tests
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""
OURS = ("search_path", "lock_timeout", "idle_in_transaction_session_timeout")


@pytest.fixture
def pooled(postgres):
    """The URL of a new database, through the pooler."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "run .ci/install-servers to get PgBouncer")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = postgres.folder / "pgbouncer.ini"
    settings.write_text(SETTINGS.format(server_port=postgres.port, port=port))
    url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
    with Tethered([program, "--quiet", settings], user=postgres.user):
        deadline = time.monotonic() + START_SECONDS
        while not is_open(url):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        yield url


def is_open(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


def settings_at(url):
    with psycopg.connect(url) as connection:
        return [connection.execute(f"SHOW {name}").fetchone() for name in OURS]


def test_clients_share_a_pooled_connection_and_leave_nothing_on_it(pooled, tmp_path):
    before = settings_at(pooled)
    tool = counting.ticker(tmp_path / "effects")
    with open_store(pooled) as one, open_store(pooled) as two:
        for number, store in enumerate([one, two] * 3):
            store.create(f"run {number}", counting.SKILL, "me")
            ended = asyncio.run(SkillRuntime(store, counting.model, [tool]).run(f"run {number}", "me"))
            assert ended["status"] == "completed"
        assert settings_at(pooled) == before
