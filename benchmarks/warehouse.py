"""The warehouse task with bounded state against full history.

With an endpoint, it counts valid decisions, right actions, tokens and seconds. With none, the policy is scripted, which
shows the size and the cache's price of the input, and says nothing of accuracy.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from stillgreen import AnthropicModel, OpenAIModel, Skill, SkillRuntime, SQLiteStore
from stillgreen.errors import BudgetExceeded, ModelError, ReplyStopped, ValidationError
from stillgreen.skills.decisions.forms import Context
from stillgreen.skills.warehouse import SKILL, Warehouse, scripted_policy

# The price of a token that is read from the cache, and of one that is written to it, against a plain one.
READ = 0.1
WRITE = 1.25
CHARS_PER_TOKEN = 4
#: An event with no action after this many steps is forfeited.
STEPS_PER_EVENT = 2
OWNER = "benchmark"
#: The same procedure, with nothing to keep. Its model is shown every earlier turn.
STATELESS = Skill(
    "warehouse",
    SKILL.instructions.replace("Keep `inventory` true, deleting a shelf that is emptied. ", ""),
    {"type": "object", "properties": {}, "additionalProperties": False},
    {},
)


def with_history(context: dict[str, Any], history: list[Any]) -> dict[str, Any]:
    """Return an input that has all earlier turns in place of the state."""
    shown = {key: context[key] for key in ("instructions", "tools", "response_contract")}
    shown["response_rules"] = "Reply with one JSON object: action, patch (always empty), done."
    shown["earlier_observations"] = history
    return shown | {key: context[key] for key in ("observation", "validation_feedback") if key in context}


class Shift:
    """One model's shift, an event at a time. A bad decision is counted, and at worst costs its event."""

    def __init__(self, model: Callable[[Any], Any], events: int, *, keeps_history: bool) -> None:
        self.world = Warehouse(events)
        self.counts: Counter[str] = Counter()
        self.seconds = 0.0
        self.last_input = 0
        self._model = model
        self._keeps_history = keeps_history
        self._history: list[Any] = []
        self._skill = STATELESS if keeps_history else SKILL
        self._store = SQLiteStore()
        self._runtime = SkillRuntime(
            self._store, self._ask, self.world.tools, max_retries=1, model_timeout=3600, stall_after=None
        )
        self._run_ids: list[str] = []
        self._start_run(self._skill.initial_state, self.world.event)

    def answer_event(self) -> None:
        """Step until the current event has had its action, or forfeit it."""
        answered = self.world.answered
        for _ in range(STEPS_PER_EVENT):
            try:
                status = asyncio.run(self._runtime.step(self._run_ids[-1], OWNER))["status"]
            except (ValidationError, BudgetExceeded, ReplyStopped):  # each is on the run's record
                break
            if self.world.answered > answered:
                return
            if status != "ready":  # it has finished too soon, asked or given up
                break
        self.counts["forfeited"] += 1
        self._start_run(self._store.get(self._run_ids[-1])["state"], self.world.forfeit())

    def summary(self) -> str:
        """Describe the shift so far."""
        events = [event for run_id in self._run_ids for event in self._store.events(run_id, limit=10**6)]
        valid = self.counts["decisions"] - sum(event["kind"] == "rejected" for event in events)
        return (
            f"{valid} of {self.counts['decisions']} decisions valid, "
            f"{self.world.right} of {self.world.answered} actions right, {self.counts['forfeited']} forfeited; "
            f"input {self.counts['input']:,} tokens ({self.counts['cached']:,} cached, "
            f"{self.last_input:,} in the last), output {self.counts['output']:,}; {self.seconds:,.0f} s"
        )

    def _start_run(self, state: dict[str, Any], observation: str) -> None:
        self._run_ids.append(f"shift-{len(self._run_ids)}")
        self._store.service.create(self._run_ids[-1], self._skill, OWNER, observation, state)

    def _ask(self, context: Context) -> Any:
        if self._keeps_history:
            shown = with_history(context, self._history)
            context = Context(shown, exact_schema=context.exact_schema, flat_schema=context.flat_schema)
        started = time.monotonic()
        try:
            reply = self._model(context)
        except ReplyStopped as stop:
            self._count(stop.usage, started)
            raise
        self._count(reply.usage, started)
        self._history.append([context["observation"], action_in(reply.decision)])
        print(f"  {context['observation']} -> {' '.join(reply.decision.split())}", file=sys.stderr)
        return reply

    def _count(self, usage: Any, started: float) -> None:
        self.seconds += time.monotonic() - started
        self.counts["decisions"] += 1
        if usage:
            self.last_input = usage.input + usage.cache_read + usage.cache_write
            self.counts.update(input=self.last_input, cached=usage.cache_read, output=usage.output)


def action_in(reply: str) -> Any:
    """Return a reply's action, or the whole reply if it has none."""
    try:
        return json.loads(reply)["action"] or reply
    except (ValueError, LookupError, TypeError):
        return reply


def compare_on_model(model: Callable[[Any], Any], events: int, minutes: float) -> None:
    """Run both shifts turn about, so that they meet the same load and have had as many events when the time is up."""
    shifts = {"state": Shift(model, events, keeps_history=False), "history": Shift(model, events, keeps_history=True)}
    deadline = time.monotonic() + minutes * 60
    for _ in range(events):
        for name, shift in shifts.items():
            shift.answer_event()
            print(f"{name}: {shift.summary()}", file=sys.stderr)
        if time.monotonic() > deadline:
            break
    for name, shift in shifts.items():
        print(f"{name}: {shift.summary()}")


class Measured:
    """The scripted policy, which measures each input that a model would have had."""

    def __init__(self, keeps_history: bool) -> None:
        self.keeps_history = keeps_history
        self.tokens: list[float] = []
        self.costs: list[float] = []
        self.history: list[Any] = []
        self.last = ""

    def __call__(self, context: dict[str, Any]) -> Any:
        shown = with_history(context, self.history) if self.keeps_history else context
        text = json.dumps(shown, separators=(",", ":"))
        cached = first_difference(text, self.last)
        self.tokens.append(len(text) / CHARS_PER_TOKEN)
        self.costs.append((cached * READ + (len(text) - cached) * WRITE) / CHARS_PER_TOKEN)
        decision = scripted_policy(context)
        self.history.append([context["observation"], decision["action"]])
        self.last = text
        return decision


def first_difference(text: str, other: str) -> int:
    """Return where two texts first differ, which is how much of one a cache of the other covers; or 0."""
    for index, (char, other_char) in enumerate(zip(text, other, strict=False)):
        if char != other_char:
            return index
    return 0


def compare_sizes(events: int) -> None:
    """Run one scripted shift on the state and one on the history, and print the size and price of their inputs."""
    marks = [step for step in (10, 50, 100, 200) if step <= events]
    for name, keeps_history in (("state", False), ("history", True)):
        world = Warehouse(events)
        measured = Measured(keeps_history)
        with SQLiteStore() as store:
            store.create("shift", SKILL, OWNER, world.event)
            asyncio.run(SkillRuntime(store, measured, world.tools).run("shift", OWNER, max_steps=events + 10))
        print(name)
        for label, series in (("tokens", measured.tokens), ("priced", measured.costs)):
            steps = "  ".join(f"step {step}: {series[step - 1]:,.0f}" for step in marks if step <= len(series))
            print(f"  {label}  {steps}  total: {sum(series):,.0f}")


def main() -> None:
    """Compare the two on the model that the command line names, or else on the scripted policy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200)
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--api", choices=["openai", "anthropic"], default="openai")
    parser.add_argument("--minutes", type=float, default=60, help="after which no further event is begun")
    parser.add_argument("--temperature", type=float)
    parser.add_argument("--max-reply-tokens", type=int)
    options = parser.parse_args()
    if not options.base_url:
        compare_sizes(options.events)
        return
    adapter = OpenAIModel if options.api == "openai" else AnthropicModel
    settings = {"timeout": 3600, "max_reply_tokens": options.max_reply_tokens}
    if options.temperature is not None:
        settings["temperature"] = options.temperature
    with adapter(options.base_url, options.model, os.environ.get("STILLGREEN_API_KEY"), **settings) as model:
        try:
            compare_on_model(model, options.events, options.minutes)
        except ModelError as error:  # the server's fault, and no decision of the model's
            sys.exit(str(error))


if __name__ == "__main__":
    main()
