"""`stillgreen skill` and `stillgreen mcp`."""

import asyncio
import os
import socket
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, nullcontext
from typing import Any

import click

from stillgreen.cli.common import PATH, json_option, print_json, read_text
from stillgreen.cli.stores import owner_option, read_json, show, store_option, with_store
from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, NotFoundError
from stillgreen.skills import native
from stillgreen.skills.definition import Skill
from stillgreen.skills.generation import bundles
from stillgreen.skills.store import Store
from stillgreen.util.locations import project_root
from stillgreen.util.paths import relative


def _endpoint_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option(
            "--api-key-env",
            default="STILLGREEN_API_KEY",
            metavar="NAME",
            show_default=True,
            help="The variable with the key.",
        ),
        click.option("--api", type=click.Choice(["openai", "anthropic"]), default="openai", show_default=True),
        click.option("--model"),
        click.option("--base-url", metavar="URL", help="The model's endpoint."),
    ):
        command = option(command)
    return command


def _model(base_url: str | None, model: str | None, api: str, api_key_env: str) -> Any:
    from stillgreen.skills.models import AnthropicModel, OpenAIModel

    if not (base_url and model):
        raise click.UsageError("A model needs both --base-url and --model.")
    return (OpenAIModel if api == "openai" else AnthropicModel)(base_url, model, os.environ.get(api_key_env))


@click.group()
def skill() -> None:
    """Generate, check and run skills on bounded state."""


@skill.command()
@click.argument("source", type=PATH, default=".")
@click.option("--name", help="Default: the source's, and -state.")
@click.option("--profile", type=click.Choice(["python-tests"]), help="A built-in procedure in place of a document's.")
@click.option("--prepare", is_flag=True, help="Print the files and the schema from which to write a proposal.")
@click.option("--proposal", type=PATH, metavar="FILE", help="Such a proposal; - for stdin.")
@click.option("--source-hash", help="The one that --prepare gave, if the proposal lacks it.")
@click.option("--install", is_flag=True, help="Also write the SKILL.md by which hosts find it.")
@_endpoint_options
@json_option
def generate(
    source: str,
    name: str | None,
    profile: str | None,
    prepare: bool,
    proposal: str | None,
    source_hash: str | None,
    install: bool,
    as_json: bool,
    **endpoint: Any,
) -> None:
    """Make a skill from SOURCE, a SKILL.md or a folder. With --base-url, the files are sent to that model."""
    from stillgreen.install.edits import carry_out
    from stillgreen.skills.generation import generate as ways
    from stillgreen.skills.generation.wrappers import plan_wrappers

    root, by_model = project_root("."), endpoint["base_url"] or endpoint["model"]
    if sum(map(bool, (profile, prepare, proposal, by_model))) > 1:
        raise click.UsageError("Choose one of --profile, --prepare, --proposal and --base-url.")
    if prepare:
        print_json(ways.prepare(source, root))
        return
    if by_model:
        with _model(**endpoint) as model:
            bundle = ways.by_model(source, root, model, name)
    elif proposal:
        bundle = ways.from_proposal(source, root, read_text(proposal), source_hash, name)
    else:
        bundle = (ways.for_python_tests if profile else ways.from_document)(source, root, name)
    edits = plan_wrappers(root, bundle) if install else []
    written = [bundles.save_bundle(root, bundle), *(edit.path for edit in edits)]
    carry_out(edits, installing=True)
    show(_described(bundle) | {"files": [relative(path, root) for path in written]}, as_json, _bundle_lines)


def _described(bundle: bundles.Bundle) -> Json:
    facts = {key: bundle.skill.get(key, []) for key in ("name", "steps", "checks")}
    return facts | {
        "description": bundle.description,
        "method": bundle.method,
        "sources": list(bundle.sources),
        "digest": bundle.digest,
    }


def _bundle_lines(found: Json) -> list[str]:
    lines = [f"{found['name']}: {found['description'][:200]}".rstrip(": ")]
    lines += [f"  {step['id']}: {step['description'][:100]}" for step in found["steps"]]
    lines += [f"It cannot finish until `{check}` is passed and current." for check in found["checks"]]
    if found["method"] == "proposal":
        lines.append("It has been checked for its structure only. Read it before you rely on it.")
    return lines + [f"Wrote {path}" for path in found.get("files", ())]


@skill.command()
@click.argument("names", nargs=-1)
@json_option
def validate(names: tuple[str, ...], as_json: bool) -> None:
    """Exit 1 if a skill, or what it was made from, has changed. With no NAMES, all are checked."""
    root, results = project_root("."), []
    for name in names or bundles.bundle_names(root):
        try:
            bundles.load_skill(name, root)
            results.append({"name": name, "problem": None})
        except NotFoundError:
            raise
        except InputError as error:
            results.append({"name": name, "problem": str(error)})
    valid = not any(result["problem"] for result in results)
    lines = [f"{result['name']}: {result['problem'] or 'valid'}" for result in results]
    show({"valid": valid, "skills": results}, as_json, lambda _: lines or ["This project has no skill."])
    sys.exit(0 if valid else 1)


@skill.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List this project's skills, with their steps."""
    root = project_root(".")
    found = [_described(bundles.read_bundle(root, name)) for name in bundles.bundle_names(root)]
    show(
        {"skills": found},
        as_json,
        lambda _: [line for each in found for line in _bundle_lines(each)] or ["This project has no skill."],
    )


@skill.command("run")
@click.argument("name")
@click.option("--run", "run_id", help="The run to start or resume. Default: a new one.")
@click.option("--goal", default="")
@click.option("--observation", metavar="TEXT|JSON", help="The opening one, or the answer to the run's question.")
@click.option(
    "--tools",
    "modules",
    multiple=True,
    type=PATH,
    metavar="MODULE|FILE.py",
    help="Its TOOLS, or its annotated functions.",
)
@click.option("--server", "servers", multiple=True, metavar="COMMAND|URL", help="An MCP server whose tools to use.")
@click.option("--max-steps", type=int, default=30, show_default=True)
@click.option("--max-tokens", type=int)
@click.option(
    "--keep-observations",
    "observations",
    type=int,
    default=1,
    show_default=True,
    help="How many of the latest the model sees.",
)
@click.option("--worker", is_flag=True, help="Claim this skill's queued runs, until none is left.")
@_endpoint_options
@owner_option
@with_store(creates=True)
def run_command(store: Store, name: str, modules: tuple[str, ...], servers: tuple[str, ...], **options: Any) -> Json:
    """Run the skill NAME against a model. NAME may also be a Python file that has a SKILL and its tools."""
    from stillgreen.skills import toolboxes
    from stillgreen.skills.runtime import SkillRuntime

    own = toolboxes.load_module(name) if name.endswith(".py") else {}
    if own and not isinstance(own.get("SKILL"), Skill):
        raise InputError(f"{name} has no Skill named SKILL.")
    tools = [
        *own.get("TOOLS", ()),
        *(tool for each in modules for tool in toolboxes.module_tools(each)),
    ]
    if not own and bundles.read_bundle(store.project, name).method == "python-tests":
        tools.append(toolboxes.pytest_tool(store.project))
    limits = {key: options[key] for key in ("max_steps", "max_tokens")}

    async def drive() -> Json:
        async with AsyncExitStack() as stack:
            model = stack.enter_context(_model(*(options[key] for key in ("base_url", "model", "api", "api_key_env"))))
            for server in servers:
                tools.extend(await stack.enter_async_context(toolboxes.mcp_tools(server)))
            runtime = SkillRuntime(store, model, tools, observations=options["observations"])
            if options["worker"]:
                skills = [own["SKILL"].name if own else name]
                return {
                    "runs": await runtime.work(f"{socket.gethostname()[:60]}:{os.getpid()}", skills=skills, **limits)
                }
            ended = await runtime.run(_begin(store, own.get("SKILL") or name, options), options["owner"], **limits)
            return native.acknowledge(ended) | {"state": ended["state"]}

    result = asyncio.run(drive())
    if {*result.get("runs", [result.get("status")])} - {"completed", "lost", "postponed"}:
        click.get_current_context().call_on_close(lambda: sys.exit(1))
    return result


@skill.command()
@click.option("--events", type=click.IntRange(1, 10_000), default=20, show_default=True)
@_endpoint_options
@with_store(creates=True)
def demo(store: Store, events: int, **endpoint: Any) -> Json:
    """Run a warehouse for some events: with a scripted policy, or with the model at --base-url."""
    from stillgreen.skills import warehouse
    from stillgreen.skills.runtime import SkillRuntime

    world, is_scripted = warehouse.Warehouse(events), not (endpoint["base_url"] or endpoint["model"])
    with nullcontext(warehouse.scripted_policy) if is_scripted else _model(**endpoint) as model:
        run_id = native.open_run(store, warehouse.SKILL, "demo", observation=world.event)
        ended = asyncio.run(SkillRuntime(store, model, world.tools).run(run_id, "demo", max_steps=events + 10))
    score = {"policy": "scripted"} if is_scripted else {"right": f"{world.right} of {events}"}
    return native.acknowledge(ended) | score | {"state": ended["state"]}


def _begin(store: Store, chosen: Skill | str, options: Json) -> str:
    run_id, seen = options["run_id"], read_json(options["observation"], "The observation", or_text=True)
    try:
        known = store.get(run_id) if run_id else None
    except NotFoundError:
        known = None
    if known is None:
        run_id = native.open_run(store, chosen, options["owner"], run_id, options["goal"], seen)
        click.echo(f"Started {run_id}. To resume it, add --run {run_id}.", err=True)
    elif known["status"] == "waiting" and seen is not None:
        store.update(run_id, options["owner"], known["revision"], [], seen)
    return str(run_id)


@click.command()
@click.option(
    "--all-tools", "everything", is_flag=True, help="Also offer the tools for runs, artifacts and generation."
)
@click.option(
    "--project",
    default=".",
    type=click.Path(exists=True, file_okay=False),
    help="Default: the one that holds this folder.",
)
@click.option("--owner", help="Default: the client's name.")
@store_option
def mcp(everything: bool, project: str, owner: str | None, store: str | None) -> None:
    """Serve the state, recall and tasks to an MCP client, on stdin and stdout."""
    from stillgreen.mcp.server import serve

    serve(project_root(project), store, owner, everything=everything)
