"""Pruning for a program that keeps its own message list."""

import re
from collections.abc import Container, Iterable, Iterator
from hashlib import sha256
from typing import Any

from msgspec import ValidationError, convert

from stillgreen.context import messages as forms
from stillgreen.context import pruning
from stillgreen.context.messages import Json, Result
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.core.events import CallResult, Event, event_id
from stillgreen.core.settings import Pruning, Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError
from stillgreen.sources.fold import Fold

#: A tool that states an exit status does so within this many characters of either end of its output.
_STATUS_REACH = 200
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
        """Return what to send in place of the whole history `messages`, which is not altered."""
        messages = forms.listed(messages)
        items, results = _outline(messages)
        if batch := self._next_batch(messages, items):
            self._stubs |= batch
            self._outputs |= {name: results[name].output for name in batch}
            self._last_batch = pruning.count_replies(items)
        pruned = [(result, self._stubs[name]) for name, result in results.items() if name in self._stubs]
        stand_ins = {id(result.holder): result.replaced_by(stub) for result, stub in pruned}
        return [_with_stand_ins(message, stand_ins) for message in messages]

    def recall(self, id: str) -> Any:
        """Return the output that a stub stands for, as it was given. Offer it to the model as a tool named `recall`."""
        if id not in self._outputs:
            raise InputError(f"No pruned output has the id {id!r}. Use the one in its stub.")
        return self._outputs[id]

    def _next_batch(self, messages: list[Json], items: list[Item]) -> dict[str, str]:
        requests = pruning.requests_since(items, self._last_batch)
        if not pruning.could_pay(items, self._stubs, requests, self._rules):
            return {}
        return pruning.choose(items, self._stubs, _standing(messages), requests, self._rules)


def _outline(messages: list[Json]) -> tuple[list[Item], dict[str, Result]]:
    """Return the outline of a conversation, and its results by the id under which each can be recalled."""
    items: list[Item] = []
    results: dict[str, Result] = {}
    for message in messages:
        own_tokens = forms.tokens_of(message)
        for result in forms.results_in(message):
            name = _unused_id(result.call, results)
            results[name] = result
            tokens = forms.tokens_of(result.output)
            items.append(Item("tool", tokens, call=result.call, id=name))
            own_tokens -= tokens
        if not forms.is_reply(message):
            items.append(Item("user", own_tokens))
        elif items and items[-1].role == "assistant":  # one reply may come as several messages
            items[-1].tokens += own_tokens
        else:
            items.append(Item("assistant", own_tokens))
    return items, results


def _unused_id(call: str, used: Container[str]) -> str:
    """Derive a result's id from its call's. Some providers use a call's id again."""
    name = call
    while True:
        name = sha256(name.encode(errors="replace")).hexdigest()[:8]
        if name not in used:
            return name


def _standing(messages: list[Json]) -> pruning.Standing:
    settings = Settings()
    outputs = Outputs()
    fold = Fold(State(), settings.limits)
    enricher = Enricher(fold.state.root, settings, keep_text=True)
    for number, event in enumerate(_events(messages), 1):
        event.id = event_id(number)
        fold.take(enricher.enrich(event))
        outputs.take(event)
    return outputs.standing(fold.state)


def _events(messages: list[Json]) -> Iterator[Event]:
    for message in messages:
        yield from forms.calls_in(message, ".")
        for result in forms.results_in(message):
            text = forms.text_of(result.output)
            exit_code = _exit_code(text, result.failed)
            yield CallResult(result.call, is_error=bool(result.failed), exit_code=exit_code, output=text)


def _exit_code(output: str, failed: bool | None) -> int | None:
    stated = _EXIT_STATUS.search(output[:_STATUS_REACH]) or _EXIT_STATUS.search(output[-_STATUS_REACH:])
    if stated:
        return int(stated[1])
    return None if failed is None else int(failed)


def _with_stand_ins(message: Json, stand_ins: dict[int, Json]) -> Json:
    """Swap a message, or its blocks, for their stand-ins, which are keyed by the identity of what they replace."""
    if any(id(block) in stand_ins for block in forms.blocks_of(message.get("content"))):
        return {**message, "content": [stand_ins.get(id(block), block) for block in message["content"]]}
    return stand_ins.get(id(message), message)
