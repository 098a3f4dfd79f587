"""Runs that a host's own agent drives, through the command line or MCP. Replies to writes are kept short."""

import os
import secrets
from typing import Any

from stillgreen.core.skill_runs import SkillRun
from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError
from stillgreen.hosts.registry import HOSTS
from stillgreen.skills.definition import Skill
from stillgreen.skills.generation.bundles import changed_sources, load_skill, read_bundle
from stillgreen.skills.schemas import as_json
from stillgreen.skills.service import checked_name
from stillgreen.skills.store import Store, run_view

#: How an agent may say that an operation ended.
OUTCOMES = ("succeeded", "failed", "unknown")
_ACKNOWLEDGED = ("run_id", "status", "owner", "revision", "pending_operation", "reason")
_NEVER_CHANGING = ("instructions", "steps", "checks", "state_schema")


def default_owner() -> str:
    """Name the host whose agent runs this command, so that it is the same owner as through MCP; or else the user."""
    if chosen := os.environ.get("STILLGREEN_OWNER"):
        return chosen
    for name in sorted(HOSTS, reverse=True):
        if os.environ.get(HOSTS[name].session_variable):
            return name
    return "user"


def open_run(
    store: Store, skill: Skill | str, owner: str, run_id: str | None = None, goal: str = "", observation: Any = None
) -> str:
    """Start a run of a skill, or of the project's skill of that name, and return its id.

    The goal goes into the state if that has a field for it. Otherwise it stands in for a missing observation.
    """
    if isinstance(skill, str):
        skill = load_skill(skill, store.project)
    run_id = run_id or f"{skill.name}-{secrets.token_hex(3)}"
    state = None
    if goal and isinstance(skill.initial_state.get("goal"), str):
        state = skill.initial_state | {"goal": goal}
    elif goal and observation is None:
        observation = {"goal": goal}
    store.service.create(run_id, skill, owner, observation, state)
    return run_id


def context_of(store: Store, run_id: str, *, whole: bool = True) -> Json:
    """Return what an agent needs to carry on with a run. Without `whole`, what never changes is left out."""
    run = store.service.log.get(checked_name(run_id))
    view = run_view(run)
    context = acknowledge(view)
    context["skill"] = run.skill["name"]
    if whole:
        context |= {key: run.skill[key] for key in _NEVER_CHANGING if key in run.skill}
    context["state"] = view["state"]
    context["observation"] = view["observation"]
    if run.pending:
        context["pending_action"] = run.pending.action
    if drift := _drift(run, store.project):
        context["drift"] = drift
    return dict(as_json(context))


def report_outcome(
    store: Store, operation: str, owner: str, outcome: str, observation: Any, *, reconcile: bool
) -> Json:
    """Record one of OUTCOMES for an operation. For "unknown", the observation is the reason."""
    if outcome == "unknown":
        return acknowledge(store.mark_unknown(operation, owner, str(observation or "no reason was given")))
    return acknowledge(store.record_result(operation, owner, outcome == "succeeded", observation, reconcile=reconcile))


def acknowledge(run: Json) -> Json:
    """Cut a run, as a Store returns it, down to what its writer needs for the next write."""
    return {key: run[key] for key in _ACKNOWLEDGED if run.get(key) is not None}


def _drift(run: SkillRun, root: str) -> list[str]:
    """Name what has changed in the project's skill since the run was started from it."""
    try:
        bundle = read_bundle(root, run.skill["name"])
    except InputError:  # a skill that was made in Python has no bundle
        return []
    if changed := changed_sources(root, bundle):
        return changed
    return [] if bundle.skill == run.skill else ["its definition"]
