"""Pruning for a program that keeps its own message list."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from msgspec import ValidationError, convert

from stillgreen.context import messages as forms
from stillgreen.context import pruning
from stillgreen.context.messages import Json
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.core.events import CallResult, Event, event_id
from stillgreen.core.reducer import apply
from stillgreen.core.settings import Pruning, Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError

_EXIT_STATUS = re.compile(r"(?i)\bexit(?:ed with)?[ _](?:code|status)\"?:? (-?\d{1,3})\b")


class Pruner:
    """Replaces old tool outputs with stubs, in batches that pay under a prompt cache. Use one for each conversation.

    Messages are dicts in Anthropic's, OpenAI's or Pi's form. The prices are those of a token read from the cache
    and written to it, where an uncached token costs 1.
    """

    def __init__(self, *, keep_results: int = 10, cache_read: float = 0.1, cache_write: float = 1.25) -> None:
        try:
            given = {"keep_results": keep_results, "cache_read": cache_read, "cache_write": cache_write}
            self._rules = convert(given, Pruning)
        except ValidationError as error:
            raise InputError(f"Pruner: {error}.") from None
        self._stubs: dict[str, str] = {}
        self._outputs: dict[str, Any] = {}
        self._last_batch = 0

    def prune(self, messages: Iterable[Json]) -> list[Json]:
        """What to send in place of the whole history `messages`, which is not altered."""
        messages = forms.listed(messages)
        items, holders = _outline(messages)
        requests = pruning.requests_since(items, self._last_batch)
        if pruning.choose(items, self._stubs, pruning.Standing(), requests, self._rules) and (
            batch := pruning.choose(items, self._stubs, _standing(messages), requests, self._rules)
        ):
            self._stubs |= batch
            self._outputs |= {name: holders[name][0].get(holders[name][1]) for name in batch}
            self._last_batch = pruning.count_replies(items)
        stand_ins = {
            id(holder): {
                **holder,
                key: [{"type": "text", "text": text}] if holder.get("role") == "toolResult" else text,
            }
            for name, (holder, key) in holders.items()
            if (text := self._stubs.get(name))
        }
        return [_with(message, stand_ins) for message in messages]

    def recall(self, id: str) -> Any:
        """The output that a stub stands for, as it was given. Offer it to the model as a tool named `recall`."""
        if id not in self._outputs:
            raise InputError(f"No pruned output has the id {id!r}. Use the one in its stub.")
        return self._outputs[id]


def _results(message: Json) -> Iterator[tuple[Json, str, str]]:
    for holder in (message, *forms.blocks_of(message.get("content"))):
        if found := forms.result_of(holder):
            yield holder, *found


def _outline(messages: list[Json]) -> tuple[list[Item], dict[str, tuple[Json, str]]]:
    items: list[Item] = []
    holders: dict[str, tuple[Json, str]] = {}
    for message in messages:
        tokens = forms.tokens_of(message)
        for holder, call, key in _results(message):
            name = call
            while (name := sha256(name.encode(errors="replace")).hexdigest()[:8]) in holders:
                continue  # some providers use a call's id again
            holders[name] = (holder, key)
            items.append(Item("tool", forms.tokens_of(holder.get(key)), call, name))
            tokens -= items[-1].tokens
        if forms.is_reply(message) and items and items[-1].role == "assistant":
            items[-1].tokens += tokens
        else:
            items.append(Item("assistant" if forms.is_reply(message) else "user", tokens))
    return items, holders


def _standing(messages: list[Json]) -> pruning.Standing:
    settings, state, outputs = Settings(), State(), Outputs()
    observer = Enricher(state.root, settings, keep_text=True)
    for number, event in enumerate(_events(messages), 1):
        event.id = event_id(number)
        apply(state, observer.enrich(event), settings.limits)
        outputs.take(event)
    return outputs.standing(state)


def _events(messages: list[Json]) -> Iterator[Event]:
    for message in messages:
        yield from forms.calls_in(message, ".")
        for holder, call, key in _results(message):
            text, failed = forms.text_of(holder.get(key)), holder.get("is_error", holder.get("isError"))
            stated = _EXIT_STATUS.search(text[:200]) or _EXIT_STATUS.search(text[-200:])
            exit_code = int(stated[1]) if stated else None if failed is None else int(bool(failed))
            yield CallResult(call, is_error=bool(failed), exit_code=exit_code, output=text)


def _with(message: Json, stand_ins: dict[int, dict[str, Any]]) -> Json:
    if any(id(block) in stand_ins for block in forms.blocks_of(message.get("content"))):
        return {**message, "content": [stand_ins.get(id(block), block) for block in message["content"]]}
    return stand_ins.get(id(message), message)
