"""Runs that a host's own agent drives, through the command line or MCP. Replies to writes are kept short."""

import os
import secrets
from contextlib import suppress
from typing import Any

from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.skills.definition import Skill
from stillgreen.skills.generation.bundles import changed_sources, load_skill, read_bundle
from stillgreen.skills.schemas import as_json
from stillgreen.skills.store import Store


def default_owner() -> str:
    """The host whose agent runs this command, so that it is the same owner as through MCP."""
    hosts = (name for name in sorted(HOSTS, reverse=True) if os.environ.get(HOSTS[name].session_variable))
    return os.environ.get("STILLGREEN_OWNER") or next(hosts, "user")


def open_run(
    store: Store, chosen: Skill | str, owner: str, run_id: str | None = None, goal: str = "", observation: Any = None
) -> str:
    skill = load_skill(chosen, store.project) if isinstance(chosen, str) else chosen
    run_id = run_id or f"{skill.name}-{secrets.token_hex(3)}"
    has_field = goal and isinstance(skill.initial_state.get("goal"), str)
    state = skill.initial_state | {"goal": goal} if has_field else None
    store._create(
        run_id, skill, owner, {"goal": goal} if goal and not has_field and observation is None else observation, state
    )
    return run_id


def context_of(store: Store, run_id: str, *, whole: bool = True) -> Json:
    """Without `whole`, what never changes is left out."""
    run, shown = store._log.get(run_id), store.get(run_id)
    fixed = {
        key: run.skill[key] for key in ("instructions", "steps", "checks", "state_schema") if whole and key in run.skill
    }
    context = (
        acknowledge(shown)
        | {"skill": run.skill["name"]}
        | fixed
        | {key: shown[key] for key in ("state", "observation")}
    )
    context |= {"pending_action": run.pending.action} if run.pending else {}
    with suppress(InputError):  # a skill that was made in Python has no bundle
        bundle = read_bundle(store.project, run.skill["name"])
        if drift := changed_sources(store.project, bundle) or (["its definition"] if bundle.skill != run.skill else []):
            context["drift"] = drift
    return dict(as_json(context))


def acknowledge(run: Json) -> Json:
    keys = ("run_id", "status", "owner", "revision", "pending_operation", "reason")
    return {key: run[key] for key in keys if run.get(key) is not None}
