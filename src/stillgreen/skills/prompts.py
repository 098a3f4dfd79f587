"""Puts together the model's input for each step of one run.

The tools and injections are chosen once, and the part that never changes comes first, so that a provider's prompt
cache lasts for the whole run.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import json

from stillgreen.core.events import Offer
from stillgreen.core.skill_runs import SkillRun
from stillgreen.core.state_patch import Json
from stillgreen.skills import protocol
from stillgreen.skills.definition import Skill, Tool, require_within
from stillgreen.skills.schemas import as_json

#: An estimate, since each model has its own tokeniser.
BYTES_PER_TOKEN = 4
#: A text, or a function of the state that gives one where it applies.
Injection = str | Callable[[Json], str | None]
#: Says, given the kind and name of a tool or an injection and a run's uid, whether that run is offered it.
Gate = Callable[[str, str, str], bool]


class Prompt(NamedTuple):
    """The model's input for one step."""

    #: One JSON object.
    encoded: bytes
    #: The tools and injections in it.
    offers: tuple[Offer, ...]


class Prompter:
    """Makes the prompts of one run, from the tools and injections that `gate` lets through."""

    def __init__(
        self,
        run: SkillRun,
        skill: Skill,
        *,
        tools: list[Tool],
        injections: dict[str, Injection],
        gate: Gate | None,
        observations: int,
    ) -> None:
        self.skill = skill
        self.tools = _offered_tools(run, tools, gate)
        self._injections = {
            name: injection
            for name, injection in injections.items()
            if gate is None or gate("injection", name, run.uid)
        }
        self._observations = observations
        self._fixed = json.encode(protocol.fixed_part(skill, self.tools))
        self._tool_offers = tuple(
            Offer("tool", tool.name, len(json.encode(tool.specification())) // BYTES_PER_TOKEN) for tool in self.tools
        )

    def prompt(self, run: SkillRun, *, notice: str, feedback: str) -> Prompt:
        """Return the input for the run's next step. Raises BudgetExceeded if it is over the skill's limit."""
        texts = self._injected_texts(run.state)
        changing = protocol.changing_part(run, self._observations, injections=texts, notice=notice, feedback=feedback)
        # The two objects are joined as bytes, which spares encoding the fixed one at every step.
        encoded = self._fixed.removesuffix(b"}") + b"," + json.encode(changing).removeprefix(b"{")
        require_within(self.skill.limits, "context_bytes", len(encoded), "The model's input")
        offers = [Offer("injection", name, len(text.encode()) // BYTES_PER_TOKEN) for name, text in texts.items()]
        return Prompt(encoded, (*self._tool_offers, *offers))

    def _injected_texts(self, state: Json) -> dict[str, str]:
        texts = {}
        for name, injection in self._injections.items():
            text = injection if isinstance(injection, str) else injection(as_json(state))
            if text:
                texts[name] = text
        return texts


def _offered_tools(run: SkillRun, tools: list[Tool], gate: Gate | None) -> list[Tool]:
    if gate is None:
        return tools
    if run.offers:  # a run that is resumed keeps the tools that it had
        offered = {offer.id for offer in run.offers}
        return [tool for tool in tools if tool.name in offered]
    return [tool for tool in tools if gate("tool", tool.name, run.uid)]
