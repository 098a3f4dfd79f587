"""Writes the SKILL.md by which a host's own agent finds a generated skill and keeps its state."""

from msgspec import json

from stillgreen.hosts.registry import CLIENTS
from stillgreen.install.edits import Edit, carry_out
from stillgreen.install.guidance import owned_file
from stillgreen.skills.generation.bundles import Bundle, save_bundle

_NAMED_SOURCES = 3
_BODY = """\
Follow this skill with its state kept by stillgreen, so that the work survives compaction and can be handed on.

1. `stillgreen run open {name} --goal "..."` starts a run, and prints its id, the instructions, the steps and the state.
   To carry on with one, use `stillgreen run list` and `stillgreen run context ID`.
2. After each step, record it and all that you will need later:
   `stillgreen run update ID '[{{"op": "set", "path": "/steps/{step}", "value": "done"}}]'`
3. Before an action that must not happen twice, use `stillgreen run reserve`, and afterwards `stillgreen run result`.
4. Finish with `stillgreen run update ID --done`. It is refused while a step or a required check is outstanding.
{sources}"""


def save_skill(root: str, bundle: Bundle, *, install: bool) -> list[str]:
    """Save a generated skill, and with `install` its wrappers too. Return the paths of those files.

    The wrappers are planned first, so that one which the user has edited stops all of it.
    """
    edits = _plan_wrappers(root, bundle) if install else []
    bundle_path = save_bundle(root, bundle)
    carry_out(edits, installing=True)
    return [bundle_path, *(edit.path for edit in edits)]


def _plan_wrappers(root: str, bundle: Bundle) -> list[Edit]:
    name = bundle.skill["name"]
    text = _wrapper_text(bundle)
    # Where clients share a folder of skills, its wrapper is put down to the first of them.
    folders = {client.skills_folder: client.name for client in reversed(CLIENTS.values()) if client.skills_folder}
    return [owned_file(client, f"{root}/{folder}/{name}/SKILL.md", text) for folder, client in folders.items()]


def _wrapper_text(bundle: Bundle) -> str:
    name = bundle.skill["name"]
    # A string in JSON is also one in YAML, whatever characters it has.
    description = json.encode(bundle.description or f"Use to follow the procedure {name}.").decode()
    sources = ""
    if bundle.sources:
        sources = f"\nFiles that the instructions name lie beside {', '.join(list(bundle.sources)[:_NAMED_SOURCES])}.\n"
    body = _BODY.format(name=name, step=bundle.skill["steps"][0]["id"], sources=sources)
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"
