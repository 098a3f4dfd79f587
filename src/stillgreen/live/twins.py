"""Tells the second copy of a payload, which a host sends when it has our hooks in two of its settings files.

The two commands may be the same to the letter, so a hook cannot know that it is the second. A payload is a *twin* if
the same one came a moment ago, and the host is set up more than once. Of payloads about tools, any recent one counts,
since calls overlap. Of the others, only that agent's latest does, since a user may well say the same thing again.
"""

import os

from msgspec import Struct, json

from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import HOOK_TIMEOUT_SECONDS, HookEvent
from stillgreen.hosts.places import settings_files
from stillgreen.hosts.registry import HOSTS
from stillgreen.util.files import read_text
from stillgreen.util.recent import remember
from stillgreen.worktree.fingerprints import digest_of_content

#: A host may run the second hook only when the first has ended.
_WINDOW_NS = HOOK_TIMEOUT_SECONDS * 10**9
_KEPT_PAYLOADS = 32
_KEPT_TWINS = 16
_DIGEST_CHARS = 16
_MAX_SETTINGS_BYTES = 4 << 20


class TwinMemory(Struct):
    """What one sync leaves for the next."""

    #: The digest and the time of recent payloads, under the digest again or else the agent.
    recent: dict[str, tuple[str, int]] = {}
    #: The inbox files that were found to be twins. Their hooks give no answer, since the others do.
    dropped: list[str] = []


class Twins:
    """Looks at the payloads of one sync, in order."""

    def __init__(self, root: str, memory: TwinMemory) -> None:
        self._root = root
        self._memory = memory
        self._is_doubled: dict[str, bool] = {}

    def is_twin(self, name: str, event: HookEvent, payload: Json, time_ns: int) -> bool:
        """Say whether the payload in the inbox file `name` repeats another, and remember it."""
        if HOSTS[event.host].extension:  # of two copies of an extension, only one does the work
            return False
        digest = digest_of_content(json.encode(payload, order="sorted"), executable=False)[:_DIGEST_CHARS]
        key = digest if event.phase in ("before_tool", "after_tool") else f"{event.session} {event.agent}"
        earlier_digest, earlier_ns = self._memory.recent.get(key, ("", 0))
        is_repeat = earlier_digest == digest and abs(time_ns - earlier_ns) < _WINDOW_NS
        if is_repeat and self._is_set_up_twice(event.host):
            self._memory.dropped = [*self._memory.dropped, name][-_KEPT_TWINS:]
            return True
        remember(self._memory.recent, key, (digest, time_ns), _KEPT_PAYLOADS)
        return False

    def _is_set_up_twice(self, host: str) -> bool:
        if host not in self._is_doubled:
            files = settings_files(HOSTS[host], self._root)
            self._is_doubled[host] = sum(_has_our_hooks(host, path) for path in files) > 1
        return self._is_doubled[host]


def _has_our_hooks(host: str, path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        return HOSTS[host].installer().command(read_text(path, _MAX_SETTINGS_BYTES)) is not None
    except (OSError, ValueError):
        return False
