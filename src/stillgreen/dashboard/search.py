"""Finds sessions by what they were asked."""

from collections.abc import Iterable

from stillgreen.dashboard.cards import Card

MAX_WORDS = 12
_CHARS_BEFORE = 40
_EXCERPT_CHARS = 200


class Searcher:
    """Searches cards. With `text` off their prompts are not searched, since the answers would give them away."""

    def __init__(self, *, text: bool) -> None:
        self._text = text
        #: By key, the card that was last searched with all its text in lower case.
        self._lowered: dict[str, tuple[Card, str]] = {}

    def search(self, cards: Iterable[Card], query: str) -> dict[str, str]:
        """Map the key of each session that has every word of `query`, in any case, to a prompt that shows it.

        A word may also be in the session's id or folder. The prompt is "" where the goal shows the match, or no prompt
        does.
        """
        words = query.lower().split()[:MAX_WORDS]
        lowered = {card.key: (card, self._text_of(card)) for card in cards}
        self._lowered = lowered
        found = {}
        for card, text in lowered.values():
            if all(word in text for word in words):
                unseen = [word for word in words if word not in card.goal.lower()]
                found[card.key] = _excerpt(card.prompts, unseen) if self._text else ""
        return found

    def _text_of(self, card: Card) -> str:
        known, text = self._lowered.get(card.key, (None, ""))
        if known is card:
            return text
        said = (card.goal, *card.prompts) if self._text else ()
        return "\n".join((card.id, card.project, *said)).lower()


def _excerpt(prompts: tuple[str, ...], words: list[str]) -> str:
    for word in words:
        for prompt in prompts:
            at = prompt.lower().find(word)
            if at >= 0:
                start = max(0, at - _CHARS_BEFORE)
                return ("…" if start else "") + prompt[start : start + _EXCERPT_CHARS]
    return ""
