"""A request for this machine does not go through a proxy."""

import pytest
from support.loopback import LoopbackServer

from stillgreen.advisor.jev import JevAdvisor
from stillgreen.core.settings import Jev
from stillgreen.util.addresses import is_loopback


class Proxy(LoopbackServer):
    """Counts the requests that reach it, and answers none."""

    requests = 0

    def respond(self, handler, body):
        self.requests += 1


def test_a_local_advisor_is_asked_directly(jev, monkeypatch):
    proxy = Proxy()
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    advisor = JevAdvisor(Jev(base_url=jev.url, timeout_ms=20_000))
    try:
        advisor.ask("It failed.", {"is_blocker": {"type": "noul", "instructions": "Is it blocked?"}})
    finally:
        advisor.close()
        proxy.close()
    assert (len(jev.bodies), proxy.requests) == (1, 0)


@pytest.mark.parametrize("host", ["127.0.0.1:8", "127.9.9.9", "LocalHost", "a.localhost", "[::1]", "[::ffff:7f00:1]"])
def test_loopback_addresses(host):
    assert is_loopback(f"http://{host}/v1")


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com", "10.0.0.1", "[", ""])
def test_other_addresses(host):
    assert not is_loopback(f"http://{host}/v1")
