"""A Pi session is a tree of entries, of which one branch is the conversation."""

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.errors import InputError
from stillgreen.hosts.reading import Findings
from stillgreen.util.jsonl import read_rows


class _Link(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None


class Branch(Struct, frozen=True):
    """The entries from the root of the tree to a leaf."""

    #: None for format 1, which has no ids and so no branches.
    leaf: str | None
    entries: frozenset[str]

    def holds(self, entry: str | None) -> bool:
        """Say whether the entry with this id is on the branch. One with no id is on every branch."""
        return entry is None or self.leaf is None or entry in self.entries


EVERY_ENTRY = Branch(None, frozenset())


def active_branch(path: str, leaf: str | None = None) -> Branch:
    """Return the branch that ends at `leaf`, or else at the last entry. Raises InputError if there is no `leaf`."""
    parents, last = _read_tree(path)
    if leaf and leaf not in parents:
        raise InputError(f"{path} has no entry {leaf!r}. Give the `id` of one of its lines, or leave out --leaf.")
    leaf = leaf or last
    entries = []
    entry = leaf
    while entry is not None:
        entries.append(entry)
        entry = parents[entry]
    return Branch(leaf, frozenset(entries))


def _read_tree(path: str) -> tuple[dict[str, str | None], str | None]:
    """Return each entry's parent, and the last entry. A parent always comes earlier, so there is no circle."""
    parents: dict[str, str | None] = {}
    last = None
    for links in read_rows(path, Decoder(_Link), (), Findings()):  # damage is noted when the entries are read
        for link in links:
            if link.id and link.type != "session":
                # A parent on a torn line is missing. The entry before is the likeliest stand-in.
                is_parent_known = link.parent_id is None or link.parent_id in parents
                parents.setdefault(link.id, link.parent_id if is_parent_known else last)
                last = link.id
    return parents, last
