"""Finds sessions by what they were asked."""

from collections.abc import Iterable

from stillgreen.dashboard.cards import Card

MAX_WORDS = 12
_CHARS_BEFORE = 40
_EXCERPT_CHARS = 200


def search(cards: Iterable[Card], query: str, *, text: bool) -> dict[str, str]:
    """Map the key of each session that has every word of `query`, in any case, to a prompt that shows it.

    A word may also be in the session's id or folder. The prompt is "" where the goal shows the match, or no prompt
    does. With `text` off, prompts are not searched, since the answers would give them away.
    """
    words = query.lower().split()[:MAX_WORDS]
    found = {}
    for card in cards:
        prompts = (card.goal, *card.prompts) if text else ()
        everything = "\n".join((card.id, card.project, *prompts)).lower()
        if all(word in everything for word in words):
            unseen = [word for word in words if word not in card.goal.lower()]
            found[card.key] = _excerpt(prompts, unseen)
    return found


def _excerpt(prompts: tuple[str, ...], words: list[str]) -> str:
    for word in words:
        for prompt in prompts:
            at = prompt.lower().find(word)
            if at >= 0:
                start = max(0, at - _CHARS_BEFORE)
                return ("…" if start else "") + prompt[start : start + _EXCERPT_CHARS]
    return ""
