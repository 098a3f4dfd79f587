"""An installed skill keeps the restrictions of its source."""

import json
from pathlib import Path

import pytest
import yaml
from support.counting import SCHEMA

FRONT = """\
name: deploy
description: Deploys.
disable-model-invocation: true
allowed-tools: Bash(git push:*), Read
disallowed-tools:
  - WebFetch
paths: ["ops/**"]
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{type: command, command: ./guard.sh}]
"""
TWINS = [Path(folder) / "skills" / "deploy-state" for folder in (".claude", ".agents")]


def write_source(front, body="Deploy it.", folder="deploy"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "SKILL.md").write_text(f"---\n{front}---\n{body}\n")


def front_of(twin):
    return yaml.safe_load((twin / "SKILL.md").read_text().split("---\n")[1])


def policy_of(twin):
    return yaml.safe_load((twin / "agents" / "openai.yaml").read_text())["policy"]


def propose(run, *cited, status=0):
    source_hash = json.loads(run("skill", "generate", ".", "--prepare").stdout)["source_hash"]
    steps = [{"id": "go", "description": "Go.", "sources": list(cited)}]
    proposal = {"instructions": "Go.", "state_schema": SCHEMA, "initial_state": {"n": 0}, "steps": steps}
    options = ("--proposal", "-", "--source-hash", source_hash, "--name", "deploy-state", "--install")
    return run("skill", "generate", ".", *options, stdin=json.dumps(proposal), status=status)


@pytest.mark.parametrize("odd_line", ["", "argument-hint: [place] [version]\n"])
def test_every_field_is_kept_even_beside_one_that_is_not_yaml(run, odd_line):
    write_source(FRONT + odd_line)
    run("skill", "generate", "deploy", "--install")
    for twin in TWINS:
        kept = front_of(twin)
        assert kept.pop("argument-hint", "") == odd_line.partition(": ")[2].strip()
        assert kept == yaml.safe_load(FRONT) | {"name": "deploy-state"}
        assert policy_of(twin) == {"allow_implicit_invocation": False}


def test_a_policy_beside_the_source_is_kept_and_lifted_with_it(run):
    write_source("name: deploy\n")
    policy = Path("deploy/agents/openai.yaml")
    policy.parent.mkdir()
    policy.write_text("policy:\n  allow_implicit_invocation: false\n")
    run("skill", "generate", "deploy", "--install")
    assert front_of(TWINS[0])["disable-model-invocation"] is True
    policy.unlink()
    run("skill", "generate", "deploy", "--install")
    assert "disable-model-invocation" not in front_of(TWINS[0])
    assert policy_of(TWINS[1]) == {"allow_implicit_invocation": True}


def test_a_proposal_cannot_shed_them_by_citing_another_file(run):
    write_source(FRONT)
    Path("deploy/notes.md").write_text("Push it.")
    propose(run, "deploy/notes.md")
    assert front_of(TWINS[0])["disable-model-invocation"] is True


def test_sources_that_disagree_are_not_installed_as_one(run):
    write_source(FRONT)
    write_source("name: other\n", folder="other")
    assert "differ in their front matter" in propose(run, "deploy/SKILL.md", "other/SKILL.md", status=2).stderr
    assert not TWINS[0].exists()


def test_a_long_description_is_cut_to_the_formats_limit(run):
    write_source(f"name: deploy\ndescription: {'word ' * 400}\n")
    run("skill", "generate", "deploy", "--install")
    assert len(front_of(TWINS[0])["description"]) == 1024


def test_the_goal_stands_for_the_arguments(run):
    body = "Deploy $ARGUMENTS to $ARGUMENTS[1] with ${CLAUDE_SKILL_DIR}/go.sh, as $0."
    write_source("name: deploy\nargument-hint: what where\n", body)
    run("skill", "generate", "deploy", "--install")
    instructions = run("run", "open", "deploy-state", "--goal", "app prod", "--json").json["instructions"]
    assert instructions.startswith("Deploy <the goal> to <word 2 of the goal> with deploy/go.sh, as $0.")
    assert "they are the words of the goal" in instructions
