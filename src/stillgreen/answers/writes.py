"""Answers the hook that holds a write back until the lease is had."""

from stillgreen.config import Config
from stillgreen.hosts.fields import Json
from stillgreen.hosts.registry import HOSTS
from stillgreen.lease.write_lease import acquire


def answer_write(host: str, root: str, payload: Json) -> Json:
    """Wait for the write lease if the call in `payload` needs it, and return the reply."""
    hooks = HOSTS[host].hooks()
    event = hooks.decode(payload)
    return hooks.encode(acquire(root, event, Config().settings(root)), event)
