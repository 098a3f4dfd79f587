"""Says from its name whether a tool of an MCP server may write, since a hook is told nothing else of it."""

import re

_PREFIX = "mcp__"
#: Our own tools write to our store, and not to the checkout.
_OWN_SERVER = "stillgreen"
_READING_VERBS = frozenset("get list read search find fetch query view show describe status diff log".split())
#: As in `find_and_replace` and `get_or_create`.
_JOINING_WORDS = frozenset(("and", "or", "then", "replace"))
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


def is_writing_mcp_tool(name: str) -> bool:
    """Say whether a tool is an MCP server's, and is not named as one that only reads."""
    if not name.startswith(_PREFIX):
        return False
    server, _, tool = name.removeprefix(_PREFIX).partition("__")
    if server == _OWN_SERVER:
        return False
    words = _words(tool)
    if words and words[0] in _words(server):  # as in the git server's `git_status`
        words = words[1:]
    only_reads = bool(words) and words[0] in _READING_VERBS and _JOINING_WORDS.isdisjoint(words)
    return not only_reads


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
