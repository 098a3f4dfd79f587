"""Adds and removes items in a JSON file as text, so that its comments, layout and line ends stay as they are."""

import json
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

_SKIPPED = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*+"|[-+.\w]+')
_INDENT = re.compile(r"\n([ \t]+)\S")


class Node(Struct):
    #: Where it begins, its key included, and where it ends.
    start: int
    end: int
    value: Any
    key: str | None = None
    #: Just inside its opening bracket.
    inside: int = 0
    children: "list[Node]" = []

    def child(self, key: str) -> "Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)


def parse(text: str) -> Node:
    """Comments and trailing commas are allowed. Raises ValueError."""
    try:
        node = _value(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if _skip(text, node.end) != len(text):
        raise _error(text, _skip(text, node.end))
    return node


def append(text: str, path: tuple[str, ...], item: object) -> str:
    """Add `item` to the list at `path`, making what is missing of the path. Raises ValueError."""
    node = parse(text)
    for depth, key in enumerate(path):
        if not isinstance(node.value, dict):
            raise ValueError(f"{'.'.join(path[:depth]) or 'its top level'} is not an object")
        if (child := node.child(key)) is None:
            nested: object = [item]
            for outer in reversed(path[depth + 1 :]):
                nested = {outer: nested}
            return _insert(text, node, depth + 1, f"{json.dumps(key)}: ", nested)
        node = child
    if not isinstance(node.value, list):
        raise ValueError(f"{'.'.join(path)} is not a list")
    return _insert(text, node, len(path) + 1, "", item)


def add_member(text: str, path: tuple[str, str], value: object) -> str:
    """Add a key, which must not be there, to the object under a top-level key. Raises ValueError."""
    top, (outer, key) = parse(text), path
    if holder := top.child(outer):
        return _insert(text, holder, 2, f"{json.dumps(key)}: ", value)
    return _insert(text, top, 1, f"{json.dumps(outer)}: ", {key: value})


def remove_member(text: str, outer: str, key: str) -> str:
    """Also the object that held it, if it held nothing else."""
    top = parse(text)
    holder = top.child(outer)
    if not (holder and (member := holder.child(key))):
        return text
    return _without(text, holder, member) if len(holder.children) > 1 else _without(text, top, holder)


def remove(text: str, is_ours: Callable[[Any], bool]) -> str:
    """Take out each list item that `is_ours`, and each list or object that held nothing else."""
    while found := _find(parse(text), is_ours):
        text = _without(text, *found)
    return text


def _without(text: str, parent: Node, node: Node) -> str:
    if len(parent.children) == 1:
        head, tail = text[: node.start], text[node.end :].lstrip(",")
        return head.rstrip() + tail.lstrip() if head[parent.inside :].isspace() else head + tail
    if at := parent.children.index(node):
        comma = _skip(text, parent.children[at - 1].end)
        between = text[comma + 1 : node.start]
        return text[:comma] + (between if between.strip() else "") + text[node.end :]
    return text[: node.start] + text[_skip(text, node.end) + 1 :].lstrip()


def _find(node: Node, is_ours: Callable[[Any], bool]) -> tuple[Node, Node] | None:
    for child in node.children:
        if child.key is None and is_ours(child.value):
            return node, child
        if found := _find(child, is_ours):
            parent, _ = found
            emptied = parent is child and all(key == "matcher" for key in _other_keys(child, found[1]))
            return (node, child) if emptied else found
    return None


def _other_keys(parent: Node, gone: Node) -> list[str | None]:
    return [child.key for child in parent.children if child is not gone]


def _insert(text: str, parent: Node, depth: int, prefix: str, value: object) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = indented[1] if (indented := _INDENT.search(text)) else "  "
    lead = newline + unit * depth
    added = lead + prefix + json.dumps(value, indent=unit).replace("\n", lead)
    if parent.children:
        at = parent.children[-1].end
        return f"{text[:at]},{added}{text[at:]}"
    closing = "" if "\n" in text[parent.inside : parent.end] else newline + unit * (depth - 1)
    return text[: parent.inside] + added + closing + text[parent.inside :]


def _skip(text: str, at: int) -> int:
    found = _SKIPPED.match(text, at)
    return found.end() if found else at


def _error(text: str, at: int) -> ValueError:
    return ValueError(f"it is not valid JSON at line {text.count(chr(10), 0, at) + 1}")


def _value(text: str, start: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        try:
            scalar = _SCALAR.match(text, start)
            return Node(start, scalar.end(), json.loads(scalar[0]))  # type: ignore[union-attr,index]
        except (AttributeError, ValueError):
            raise _error(text, start) from None
    children, at = [], _skip(text, start + 1)
    while text[at : at + 1] != closer:
        child = _value(text, at)
        if closer == "}":
            colon = _skip(text, child.end)
            if text[colon : colon + 1] != ":" or not isinstance(child.value, str):
                raise _error(text, colon)
            key, child = child.value, _value(text, _skip(text, colon + 1))
            child.key, child.start = key, at
        children.append(child)
        at = _skip(text, child.end)
        if text[at : at + 1] == ",":
            at = _skip(text, at + 1)
        elif text[at : at + 1] != closer:
            raise _error(text, at)
    value = {child.key: child.value for child in children} if closer == "}" else [child.value for child in children]
    return Node(start, at + 1, value, inside=start + 1, children=children)
