"""All that is known of each agent program. To add one, write its folder and add it to `HOSTS`."""

from stillgreen.hosts import claude_code, codex, pi
from stillgreen.hosts.base import Host

HOSTS: dict[str, Host] = {host.name: host for host in (codex.HOST, pi.HOST, claude_code.HOST)}
