"""The SKILL.md by which a host's own agent finds a generated skill and keeps its state."""

from msgspec import json

from stillgreen.hosts.mcp_clients import CLIENTS
from stillgreen.install.connections import owned_file
from stillgreen.install.edits import Edit
from stillgreen.skills.generation.bundles import Bundle

_BODY = """\
Follow this skill with its state kept by stillgreen, so that the work survives compaction and can be handed on.

1. `stillgreen run open {name} --goal "..."` starts a run, and prints its id, the instructions, the steps and the state.
   To carry on with one, use `stillgreen run list` and `stillgreen run context ID`.
2. After each step, record it and all that you will need later:
   `stillgreen run update ID '[{{"op": "set", "path": "/steps/{step}", "value": "done"}}]'`
3. Before an action that must not happen twice, use `stillgreen run reserve`, and afterwards `stillgreen run result`.
4. Finish with `stillgreen run update ID --done`. It is refused while a step or a required check is outstanding.
{sources}"""


def plan_wrappers(root: str, bundle: Bundle) -> list[Edit]:
    name = bundle.skill["name"]
    description = json.encode(bundle.description or f"Use to follow the procedure {name}.").decode()
    sources = (
        f"\nFiles that the instructions name lie beside {', '.join(list(bundle.sources)[:3])}.\n"
        if bundle.sources
        else ""
    )
    body = _BODY.format(name=name, step=bundle.skill["steps"][0]["id"], sources=sources)
    folders = {client.skills: client.name for client in reversed(CLIENTS.values()) if client.skills}
    text = f"---\nname: {name}\ndescription: {description}\n---\n{body}"
    return [owned_file(host, f"{root}/{folder}/{name}/SKILL.md", text) for folder, host in folders.items()]
