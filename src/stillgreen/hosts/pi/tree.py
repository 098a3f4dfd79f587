"""A Pi session is a tree of entries, of which one branch is the conversation."""

from itertools import chain

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.errors import InputError
from stillgreen.hosts.base import Recording
from stillgreen.util.jsonl import read_rows


class _Link(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None


class Branch(Struct):
    #: None for format 1, which has no ids and so no branches.
    leaf: str | None
    entries: set[str]

    def holds(self, entry: str | None) -> bool:
        return entry is None or self.leaf is None or entry in self.entries


_LINK = Decoder(_Link)


def active_branch(recording: Recording) -> Branch:
    path = recording.transcript.path
    parents: dict[str, str | None] = {}
    last = None
    for link in chain.from_iterable(read_rows(path, _LINK, (), Recording(recording.transcript))):
        if link.id and link.type != "session":
            # A parent on a torn line is missing. The entry before is the likeliest stand-in.
            known = link.parent_id is None or link.parent_id in parents
            parents.setdefault(link.id, link.parent_id if known else last)
            last = link.id
    leaf = recording.leaf or last
    if recording.leaf and leaf not in parents:
        raise InputError(
            f"{path} has no entry {recording.leaf!r}. Give the `id` of one of its lines, or leave out --leaf."
        )
    entries: set[str] = set()
    at = leaf
    while at is not None:
        entries.add(at)
        at = parents[at]
    return Branch(leaf, entries)
