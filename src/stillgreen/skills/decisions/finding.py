"""Finds the JSON object in a model's reply, which may have thinking, a fence or sentences around it."""

import json
import re
from collections.abc import Collection
from typing import Any

from stillgreen.core.state_patch import parse_json
from stillgreen.errors import ValidationError

_THINKING_START = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]")
_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]")
_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder()


def object_in(reply: str, keys: Collection[str], what: str) -> Any:
    """Return the one object in a reply that has any of `keys`. Raises ValidationError, naming `what`.

    Nothing is taken from the thinking, or from within an object that is broken, since neither is the model's answer.
    """
    answer = _without_thinking(reply, what)
    texts = _objects_in(answer)
    if not texts:
        return parse_json(answer, what)
    objects = [parse_json(text, what) for text in texts]
    meant = [each for each in objects if not each.keys().isdisjoint(keys)] or objects
    if any(each != meant[0] for each in meant):
        raise ValidationError(f"{what} must be one JSON object, and the reply has {len(meant)}.")
    return meant[0]


def _without_thinking(reply: str, what: str) -> str:
    text = reply.lstrip("\ufeff").strip()
    if _is_json(text):  # its strings may well mention the tags
        return text
    # Some chat templates open the thinking themselves, so that the reply has only its end.
    if end := _THINKING_END.search(text):
        return text[end.end() :]
    if _THINKING_START.match(text):
        raise ValidationError(f"{what} is missing: the reply's thinking never ends.")
    return text


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _objects_in(text: str) -> list[str]:
    """List the outermost objects in a text. A broken one takes the rest of the text, and so fails to parse."""
    if _is_json(text):
        return []
    objects = []
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            _, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = len(text)
        objects.append(text[start.start() : position])
    return objects
