"""Adds and removes items in a JSON file as text, so that its comments, layout and line ends stay as they are.

The text is parsed into nodes that know their place in it. Each edit cuts or inserts at those places and touches nothing
else, so the nodes are out of date after it and the next edit parses again.
"""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from msgspec import Struct

_SPACE_AND_COMMENTS = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*+"|[-+.\w]+')
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")
_CLOSERS = {"{": "}", "[": "]"}


class Node(Struct, kw_only=True):
    """A value, and where it stands in the text."""

    #: Where it begins, its key included, and where it ends.
    start: int
    end: int
    value: Any
    #: None for the top level and for an item of a list.
    key: str | None = None
    #: Just inside its opening bracket.
    inside: int = 0
    children: "list[Node]" = []

    def child(self, key: str) -> "Node | None":
        """Return the member called `key`. Of several, the last one counts."""
        return next((child for child in reversed(self.children) if child.key == key), None)


def parse(text: str) -> Node:
    """Parse JSON in which comments and trailing commas are allowed. Raises ValueError."""
    try:
        node = _parse_value(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    end = _skip(text, node.end)
    if end != len(text):
        raise _syntax_error(text, end)
    return node


def or_empty_object(text: str) -> str:
    """Return the text of a file, or an empty object in place of a blank one."""
    return text if text.strip() else "{}\n"


def append(text: str, path: tuple[str, ...], item: object) -> str:
    """Add `item` to the list at `path`, making what is missing of the path. Raises ValueError."""
    node = parse(text)
    for depth, key in enumerate(path):
        if not isinstance(node.value, dict):
            raise ValueError(f"{'.'.join(path[:depth]) or 'its top level'} is not an object")
        child = node.child(key)
        if child is None:
            missing: object = [item]
            for outer in reversed(path[depth + 1 :]):
                missing = {outer: missing}
            return _insert(text, node, missing, depth=depth + 1, key=key)
        node = child
    if not isinstance(node.value, list):
        raise ValueError(f"{'.'.join(path)} is not a list")
    return _insert(text, node, item, depth=len(path) + 1)


def add_member(text: str, path: tuple[str, str], value: object) -> str:
    """Add a key, which must not be there, to the object under a top-level key. Raises ValueError."""
    outer, key = path
    top = parse(text)
    if holder := top.child(outer):
        return _insert(text, holder, value, depth=2, key=key)
    return _insert(text, top, {key: value}, depth=1, key=outer)


def remove_member(text: str, outer: str, key: str) -> str:
    """Take a key out of the object under a top-level key, and that object too if it held nothing else."""
    top = parse(text)
    holder = top.child(outer)
    member = holder.child(key) if holder else None
    if not (holder and member):
        return text
    if len(holder.children) > 1:
        return _without(text, holder, member)
    return _without(text, top, holder)


def set_top_member(text: str, key: str, value: object) -> str:
    """Give a top-level key a value in place of any that it has; None takes the key out. Raises ValueError."""
    top = parse(text)
    if not isinstance(top.value, dict):
        raise ValueError("its top level is not an object")
    if member := top.child(key):
        text = _without(text, top, member)
    return text if value is None else _insert(text, parse(text), value, depth=1, key=key)


def remove(text: str, is_unwanted: Callable[[Any], bool], labels: Collection[str] = ()) -> str:
    """Take out each list item that `is_unwanted`, and each list or object that held nothing else.

    An object also counts as holding nothing else if its other keys are all among `labels`.
    """
    while found := _find_removable(parse(text), is_unwanted, labels):
        text = _without(text, *found)
    return text


def _find_removable(
    node: Node, is_unwanted: Callable[[Any], bool], labels: Collection[str]
) -> tuple[Node, Node] | None:
    """Return the parent of the first node that must go, and that node."""
    for child in node.children:
        if child.key is None and is_unwanted(child.value):
            return node, child
        if found := _find_removable(child, is_unwanted, labels):
            parent, doomed = found
            is_emptied = parent is child and all(other is doomed or other.key in labels for other in child.children)
            return (node, child) if is_emptied else found
    return None


def _without(text: str, parent: Node, node: Node) -> str:
    """Cut `node` out of `parent`, with one comma. Comments beside it stay."""
    if len(parent.children) == 1:
        head = text[: node.start]
        tail = text[node.end :].lstrip(",")
        has_only_space_before = head[parent.inside :].isspace()
        return head.rstrip() + tail.lstrip() if has_only_space_before else head + tail
    place = parent.children.index(node)
    if place == 0:
        comma = _skip(text, node.end)
        return text[: node.start] + text[comma + 1 :].lstrip()
    comma = _skip(text, parent.children[place - 1].end)
    between = text[comma + 1 : node.start]
    comments = between if between.strip() else ""
    return text[:comma] + comments + text[node.end :]


def _insert(text: str, parent: Node, value: object, *, depth: int, key: str | None = None) -> str:
    """Add `value` at the end of `parent`, indented as the file is."""
    newline = "\r\n" if "\r\n" in text else "\n"
    first_indent = _FIRST_INDENT.search(text)
    indent = first_indent[1] if first_indent else "  "
    line_start = newline + indent * depth
    label = "" if key is None else f"{json.dumps(key)}: "
    added = line_start + label + json.dumps(value, indent=indent).replace("\n", line_start)
    if parent.children:
        at = parent.children[-1].end
        return f"{text[:at]},{added}{text[at:]}"
    if "\n" not in text[parent.inside : parent.end]:  # the closing bracket needs a line of its own
        added += newline + indent * (depth - 1)
    return text[: parent.inside] + added + text[parent.inside :]


def _skip(text: str, at: int) -> int:
    found = _SPACE_AND_COMMENTS.match(text, at)
    return found.end() if found else at


def _syntax_error(text: str, at: int) -> ValueError:
    line = text.count("\n", 0, at) + 1
    return ValueError(f"it is not valid JSON at line {line}")


def _parse_value(text: str, start: int) -> Node:
    closer = _CLOSERS.get(text[start : start + 1])
    if closer is None:
        return _parse_scalar(text, start)
    is_object = closer == "}"
    children = []
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        child = _parse_member(text, at) if is_object else _parse_value(text, at)
        children.append(child)
        at = _skip(text, child.end)
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise _syntax_error(text, at)
    value = {child.key: child.value for child in children} if is_object else [child.value for child in children]
    return Node(start=start, end=at + 1, value=value, inside=start + 1, children=children)


def _parse_member(text: str, start: int) -> Node:
    key = _parse_value(text, start)
    colon = _skip(text, key.end)
    if not (text.startswith(":", colon) and isinstance(key.value, str)):
        raise _syntax_error(text, colon)
    member = _parse_value(text, _skip(text, colon + 1))
    member.key = key.value
    member.start = start
    return member


def _parse_scalar(text: str, start: int) -> Node:
    scalar = _SCALAR.match(text, start)
    if scalar is None:
        raise _syntax_error(text, start)
    try:
        return Node(start=start, end=scalar.end(), value=json.loads(scalar[0]))
    except ValueError:
        raise _syntax_error(text, start) from None
