"""The cards of one watched worktree. A session's card is made again only if it can have changed."""

from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from stillgreen.core.events import UserPrompt
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.state import State
from stillgreen.dashboard.cards import Card, card_of, card_of_earlier, named
from stillgreen.live.journaled_state import JournaledState
from stillgreen.reports.session import report_state
from stillgreen.store import records
from stillgreen.util.redact import redact
from stillgreen.util.times import seconds_of

MAX_SESSIONS = 1000
PROMPT_KINDS = ("user_prompt",)
#: A session that has been silent for longer is not in a loop or stalled, but left.
_ACTIVE_SECONDS = 24 * 3600


class _Made(NamedTuple):
    #: The session's record in the journal, when its card was made.
    stored: bytes | None
    card: Card


class WorktreeCards:
    """Makes the cards of the project at `root`, and remembers what its sessions were asked."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._made: dict[str, _Made] = {}
        self._prompts: dict[str, tuple[str, ...]] = {}
        #: The number of the latest event that has been searched for prompts.
        self.read_through = 0

    def take_prompts(self, bodies: list[bytes], last: int) -> None:
        """Take in the stored prompts that follow `read_through`, up to the event numbered `last`."""
        for body in bodies:
            prompt = json.decode(body, type=UserPrompt)
            text = redact(prompt.text)  # an older release may have stored it
            self._prompts[prompt.session] = (*self._prompts.get(prompt.session, ()), text)
        self.read_through = last

    def of_worktree(self, state: State) -> Card:
        """Make the card of the worktree itself. Its names are those of the checks that are run from a shell."""
        card = named(card_of(state, report_state(state)), "shell", "checks", self._root)
        return replace(card, extent="worktree")

    def of_sessions(self, journaled: JournaledState, now: float) -> list[Card]:
        """Make a card for each session. The latest leads, and stands as the worktree does now."""
        self._made = {key: self._earlier(journaled, key) for key in journaled.sessions()[:MAX_SESSIONS]}
        cards = [made.card for made in self._made.values()]
        # A session that is merely closed becomes the one that acted last, so the order of the journal will not do.
        cards.sort(key=lambda card: card.active, reverse=True)
        if cards:
            view = journaled.seen_by(cards[0].session)
            cards[0] = self._named(card_of(view, report_state(view)), cards[0].session)
        return [_without_old_stalls(card, now) for card in cards]

    def _earlier(self, journaled: JournaledState, key: str) -> _Made:
        """Return a session's card as `sessions` has it. Only its alarms can be settled by what others do."""
        # The part of the session that acted last is in the checkpoint, and its own record may be old.
        is_in_checkpoint = key == journaled.state.session_key
        stored = None if is_in_checkpoint else journaled.journal.get(records.SESSION + key)
        made = self._made.get(key)
        if made and stored and made.stored == stored and not made.card.concerns:
            return made
        return _Made(stored, self._named(card_of_earlier(journaled.seen_by(key)), key))

    def _named(self, card: Card, key: str) -> Card:
        host, session_id = split_session_key(key)
        return replace(named(card, host, session_id, self._root), session=key, prompts=self._prompts.get(key, ()))


def _without_old_stalls(card: Card, now: float) -> Card:
    if not card.concerns or (seconds_of(card.active) or 0) >= now - _ACTIVE_SECONDS:
        return card
    return replace(card, concerns=[concern for concern in card.concerns if concern.kind != "stalled"])
