"""`stillgreen skill`. The runtime, the models and the generators are slow to import, so each is loaded on use."""

import sys
from typing import Any

import click

from stillgreen.cli.common import PATH, json_option, print_json, read_text
from stillgreen.cli.endpoints import endpoint_options, names_model, open_model, take_endpoint
from stillgreen.cli.stores import owner_option, read_observation, show, with_store
from stillgreen.core.state_patch import Json
from stillgreen.skills.generation import bundles
from stillgreen.skills.store import Store
from stillgreen.util.locations import project_root
from stillgreen.util.paths import relative

_NO_SKILL = "This project has no skill."
_DESCRIPTION_CHARS = 200
_STEP_CHARS = 100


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
@endpoint_options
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
    from stillgreen.install.skill_wrappers import save_skill
    from stillgreen.skills.generation import generate as generators

    ways = [profile, prepare, proposal, names_model(endpoint)]
    if sum(map(bool, ways)) > 1:
        raise click.UsageError("Choose one of --profile, --prepare, --proposal and --base-url.")
    root = project_root(".")
    if prepare:
        print_json(generators.prepare(source, root))
        return
    if names_model(endpoint):
        with open_model(endpoint) as model:
            bundle = generators.by_model(source, root, model, name)
    elif proposal:
        bundle = generators.from_proposal(source, root, read_text(proposal), source_hash, name)
    elif profile:
        bundle = generators.for_python_tests(source, root, name)
    else:
        bundle = generators.from_document(source, root, name)
    files = [relative(path, root) for path in save_skill(root, bundle, install=install)]
    show(_described(bundle) | {"files": files}, as_json, _bundle_lines)


def _described(bundle: bundles.Bundle) -> Json:
    return {
        "name": bundle.skill.get("name", ""),
        "steps": bundle.skill.get("steps", []),
        "checks": bundle.skill.get("checks", []),
        "description": bundle.description,
        "method": bundle.method,
        "sources": list(bundle.sources),
        "digest": bundle.digest,
    }


def _bundle_lines(described: Json) -> list[str]:
    lines = [f"{described['name']}: {described['description'][:_DESCRIPTION_CHARS]}".rstrip(": ")]
    lines += [f"  {step['id']}: {step['description'][:_STEP_CHARS]}" for step in described["steps"]]
    lines += [f"It cannot finish until `{check}` is passed and current." for check in described["checks"]]
    if described["method"] == "proposal":
        lines.append("It has been checked for its structure only. Read it before you rely on it.")
    lines += [f"Wrote {path}" for path in described.get("files", ())]
    return lines


@skill.command()
@click.argument("names", nargs=-1)
@json_option
def validate(names: tuple[str, ...], as_json: bool) -> None:
    """Exit 1 if a skill, or what it was made from, has changed. With no NAMES, all are checked."""
    root = project_root(".")
    chosen = names or bundles.bundle_names(root)
    results = [{"name": name, "problem": bundles.problem_with(root, name)} for name in chosen]
    is_valid = not any(result["problem"] for result in results)
    lines = [f"{result['name']}: {result['problem'] or 'valid'}" for result in results]
    show({"valid": is_valid, "skills": results}, as_json, lambda _: lines or [_NO_SKILL])
    sys.exit(0 if is_valid else 1)


@skill.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List this project's skills, with their steps."""
    root = project_root(".")
    skills = [_described(bundles.read_bundle(root, name)) for name in bundles.bundle_names(root)]
    lines = [line for described in skills for line in _bundle_lines(described)]
    show({"skills": skills}, as_json, lambda _: lines or [_NO_SKILL])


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
@click.option(
    "--server-env", "variables", multiple=True, metavar="NAME", help="A variable to pass on to the servers' commands."
)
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
@endpoint_options
@owner_option
@with_store(creates=True)
def run_command(
    store: Store,
    name: str,
    run_id: str | None,
    goal: str,
    observation: str | None,
    worker: bool,
    owner: str,
    **options: Any,
) -> Json:
    """Run the skill NAME against a model. NAME may also be a Python file that has a SKILL and its tools."""
    from stillgreen.skills.driver import Driver, needs_attention

    endpoint = take_endpoint(options)
    driver = Driver(store, name, **options)
    result: Json
    with open_model(endpoint) as client:
        if worker:
            result = {"runs": driver.work(client)}
            outcomes = list(result["runs"])
        else:
            observed = read_observation(observation)
            result = driver.run(client, owner, run_id=run_id, goal=goal, observation=observed, on_start=_say_started)
            outcomes = [result["status"]]
    if any(map(needs_attention, outcomes)):
        click.get_current_context().call_on_close(lambda: sys.exit(1))  # once the result has been printed
    return result


def _say_started(run_id: str) -> None:
    click.echo(f"Started {run_id}. To resume it, add --run {run_id}.", err=True)


@skill.command(short_help="Run a demonstration skill: a warehouse.")
@click.option("--events", type=click.IntRange(1, 10_000), default=20, show_default=True)
@endpoint_options
@with_store(creates=True)
def demo(store: Store, events: int, **endpoint: Any) -> Json:
    """Run a warehouse for some events: with a scripted policy, or with the model at --base-url."""
    from stillgreen.skills.driver import run_demo

    if not names_model(endpoint):
        return run_demo(store, events, None)
    with open_model(endpoint) as model:
        return run_demo(store, events, model)
