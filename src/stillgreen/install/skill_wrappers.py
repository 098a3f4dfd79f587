"""Writes the SKILL.md by which a host's own agent finds a generated skill and keeps its state."""

import os
import sys

import yaml
from msgspec import json

from stillgreen.core.state_patch import Json
from stillgreen.errors import ValidationError
from stillgreen.hosts.registry import CLIENTS
from stillgreen.install.edits import Edit, carry_out
from stillgreen.install.guidance import owned_file
from stillgreen.skills.generation.bundles import Bundle, save_bundle
from stillgreen.skills.generation.conditions import POLICY_FILE, conditions_of, grants, is_manual

_NAMED_SOURCES = 3
#: The Agent Skills format allows no more, and some hosts leave out a skill that has.
_DESCRIPTION_CHARS = 1024
_BODY = """\
Follow this skill with its state kept by stillgreen, so that the work survives compaction and can be handed on.
{manual}
1. `stillgreen run open {name} --goal "..."` starts a run, and prints its id, the instructions, the steps and the state.
   If this skill was given arguments, they are the goal, word for word.
   To carry on with one, use `stillgreen run list` and `stillgreen run context ID`.
2. After each step, record it and all that you will need later:
   `stillgreen run update ID '[{{"op": "set", "path": "/steps/{step}", "value": "done"}}]'`
3. Before an action that must not happen twice, use `stillgreen run reserve`, and afterwards `stillgreen run result`.
4. Finish with `stillgreen run update ID --done`. It is refused while a step or a required check is outstanding.
{sources}"""
_MANUAL_NOTE = "Use it only if the user has asked for it by name.\n"
#: It ends with the start of a comment, which the mark that the file is ours completes.
_POLICY = "policy:\n  allow_implicit_invocation: {allowed}\n# "


def save_skill(root: str, bundle: Bundle, *, install: bool, may_grant: bool = True) -> list[str]:
    """Save a generated skill, and with `install` its wrappers too. Return the paths of those files.

    The wrappers are planned first, so that one which the user has edited stops all of it. Without `may_grant`, as when
    an agent asks, no wrapper is written that would give the agent powers.
    """
    edits = []
    if install:
        conditions = conditions_of(bundle, root)
        if grants(conditions) and not may_grant:
            raise ValidationError(
                f"Its source has {' and '.join(grants(conditions))}, so only the user may install it, "
                "with `stillgreen skill generate SOURCE --install`. It can be saved without being installed."
            )
        edits = _plan_wrappers(root, bundle, conditions)
    bundle_path = save_bundle(root, bundle)
    carry_out(edits, installing=True)
    return [bundle_path, *(edit.path for edit in edits)]


def _plan_wrappers(root: str, bundle: Bundle, conditions: Json) -> list[Edit]:
    text = _wrapper_text(bundle, conditions)
    policy = _POLICY.format(allowed="false" if is_manual(conditions) else "true")
    # Where clients share a folder of skills, its wrapper is put down to the first of them.
    folders = {client.skills_folder: client.name for client in reversed(CLIENTS.values()) if client.skills_folder}
    edits = []
    for skills_folder, client in folders.items():
        folder = f"{root}/{skills_folder}/{bundle.skill['name']}"
        edits.append(owned_file(client, f"{folder}/SKILL.md", text))
        if is_manual(conditions) or os.path.exists(f"{folder}/{POLICY_FILE}"):
            edits.append(owned_file(client, f"{folder}/{POLICY_FILE}", policy))
    return edits


def _wrapper_text(bundle: Bundle, conditions: Json) -> str:
    name = bundle.skill["name"]
    description = bundle.description or f"Use to follow the procedure {name}."
    if len(description) > _DESCRIPTION_CHARS:
        description = description[: _DESCRIPTION_CHARS - 1] + "…"
    # A string in JSON is also one in YAML, whatever characters it has.
    front = f"name: {name}\ndescription: {json.encode(description).decode()}\n"
    if conditions:
        front += yaml.safe_dump(conditions, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    sources = ""
    if bundle.sources:
        sources = f"\nFiles that the instructions name lie beside {', '.join(list(bundle.sources)[:_NAMED_SOURCES])}.\n"
    manual = _MANUAL_NOTE if is_manual(conditions) else ""
    body = _BODY.format(name=name, step=bundle.skill["steps"][0]["id"], manual=manual, sources=sources)
    return f"---\n{front}---\n{body}"
