"""Follows a transcript as it grows, as live tracking does."""

from stillgreen.core.events import Usage
from stillgreen.hosts.reading import BEGINNING, Transcript
from stillgreen.hosts.recordings import sessions_of


class Follower:
    """Writes a host's transcript piece by piece, and asks that host what is new after each piece."""

    def __init__(self, host, path):
        self.position = BEGINNING
        self._path = path
        self._transcript = Transcript(str(path), host, "followed")

    def append(self, data):
        """Add bytes to the file, and return the events that they give."""
        with self._path.open("ab") as file:
            file.write(data)
        events, self.position = sessions_of(self._transcript.host).follow(self._transcript, self.position)
        return events


def token_totals(events):
    """Add up the input, cache read, cache write and output tokens in some events."""
    usage = [event for event in events if isinstance(event, Usage)]
    return [sum(getattr(event, name) for event in usage) for name in ("input", "cache_read", "cache_write", "output")]
