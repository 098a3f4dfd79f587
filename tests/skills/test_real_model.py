"""Skills against a small real model on llama.cpp. It is not wise, so only validity and our guarantees are asserted."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import pytest
from support import llama_server
from support.counting import DONE

from stillgreen import AnthropicModel, OpenAIModel, ReplyCutOff, Skill, SkillRuntime, SQLiteStore, StepLimitExceeded

RUNS = 6
STEPS = 6
#: Longer than any decision that the skill's schema allows.
REPLY_TOKENS = 600


@dataclass
class Order:
    shipped: bool = False


SKILL = Skill("ship", "Ship the book, and then finish.", Order)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """The base URL of the model's server."""
    with llama_server.serving(tmp_path_factory.mktemp("llama") / "log") as url:
        yield url


def run_once(url, seed):
    """Run the skill, and return the run, its events and the ids that its tool was called with."""
    calls = []

    def ship(item: Literal["book", "pen"], operation_id: str) -> dict:
        """Send an item."""
        calls.append(operation_id)
        return DONE  # a model this small finishes only when it has just been shown how

    settings = {"temperature": 1, "seed": seed, "max_reply_tokens": REPLY_TOKENS}
    with SQLiteStore() as store, OpenAIModel(url, "local", **settings) as model:
        store.create("order", SKILL, "me")
        runtime = SkillRuntime(store, model, [ship], stall_after=None)
        with suppress(StepLimitExceeded, ReplyCutOff):  # a cut-off is on record as an invalid decision
            asyncio.run(runtime.run("order", "me", max_steps=STEPS))
        return store.get("order"), store.events("order"), calls


def test_runs_reach_their_end_on_valid_decisions(llama, caplog):
    kinds = Counter()
    ended_after_acting = 0
    for seed in range(RUNS):
        run, events, calls = run_once(llama, seed)
        kinds.update(event["kind"] for event in events)
        assert len(set(calls)) == len(calls) == sum(event["kind"] == "reserved" for event in events)
        assert run["pending_operation"] is None
        SKILL.check_state(run["state"])
        ended_after_acting += run["status"] == "completed" and bool(calls)
    valid = sum(kinds[kind] for kind in ("reserved", "updated", "completed", "asked", "abandoned"))
    print(f"{valid} valid decisions, {kinds['rejected']} invalid; {kinds['completed']} of {RUNS} runs completed")
    assert valid >= 0.95 * (valid + kinds["rejected"])
    assert ended_after_acting
    assert caplog.messages == []  # no falling back to a lesser format


@pytest.mark.parametrize("adapter", [OpenAIModel, AnthropicModel])
def test_a_reply_that_is_cut_off_costs_one_request_and_changes_nothing(llama, adapter):
    with SQLiteStore() as store, adapter(llama, "local", max_reply_tokens=2, temperature=0) as model:
        before = store.create("order", SKILL, "me")
        with pytest.raises(ReplyCutOff):
            asyncio.run(SkillRuntime(store, model).run("order", "me"))
        after = store.get("order")
        assert (after["status"], after["state"]) == (before["status"], before["state"])
        assert [event["kind"] for event in store.events("order")][1:] == ["rejected"]
