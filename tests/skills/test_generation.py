"""Making skills from documents and proposals, and keeping them tied to their sources."""

import json
from pathlib import Path

import pytest
from support.counting import SCHEMA, put

from stillgreen.skills.generation.document import read_document

RELEASE = """---
name: Release Notes
description: Use when: a *release* & its notes are due
---
# Releasing
## Tips
1. Be brief.
2. Be kind.
## Process
### Step 1: Collect changes
Read the log.
```
1. sample output
2. more of it
```
### Step 2: Write them up
## Options
1. Long
2. Short
"""


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    (tmp_path / "app" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "app")
    Path("SKILL.md").write_text(RELEASE)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (RELEASE, ["collect-changes", "write-them-up"]),
        ("# A\nDo these in order:\n1. **Plan** it\n2. Do it\n\n```\nx\n```\n\n3. Plan", ["plan", "do-it", "plan-3"]),
        ("## How to ask\n**1. Look:**\n\ntext\n\n**2. Leap:**", ["look", "leap"]),
        ("## 手順\n1. 読む\n2. 書く", ["step-1", "step-2"]),
        ("## Available themes\n1. Ocean\n2. Forest", []),
        ("## Example workflow\n1. One\n2. Two", []),
        ("## Editing\n### Step 1: Unpack\n### Step 2: Pack\n## Creating", []),
    ],
)
def test_only_a_procedure_gives_steps(text, steps):
    assert [step["id"] for step in read_document(text).steps] == steps


@pytest.mark.parametrize(
    "front",
    [
        "description: >\n  Two\n  lines",
        "description: 'Two lines'\nx: &a [1]\ny: *a",
        "description: Two\n  lines\nbad: *: [",
    ],
)
def test_front_matter_as_people_write_it(front):
    """A description is read from folded text, beside anchors, and from front matter that is not valid YAML."""
    assert read_document(f"---\n{front}\n---\nBody").description == "Two lines"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_generate_install_and_drive_by_hand(run, encoding):
    """A document in any usual encoding gives a skill that an agent can drive, and a change to it shows as drift."""
    Path("SKILL.md").write_text(RELEASE, encoding, newline="\r\n")
    made = run("skill", "generate", "--install", "--json").json
    assert made["name"] == "release-notes-state"
    assert made["steps"][0]["description"] == "Collect changes: Read the log. …"
    wrapper = Path(".claude/skills/release-notes-state/SKILL.md").read_text()
    assert read_document(wrapper).description == "Use when: a *release* & its notes are due"
    Path("SKILL.md").write_text(RELEASE)
    run("skill", "validate")

    opened = run("run", "open", "release-notes-state", "--run", "r", "--goal", "Version 2", "--json").json
    assert "Be brief." in opened["instructions"]
    assert "response_rules" not in opened
    assert "set /steps/collect-changes to done" in run("run", "update", "r", "--done", status=1).stderr
    run("run", "update", "r", json.dumps([{"op": "delete", "path": "/steps/collect-changes"}]), status=2)
    operation = run("run", "reserve", "r", '{"name": "post", "arguments": {}}', "--json").json["pending_operation"]
    run("run", "result", operation, "succeeded", "--observation", "posted")
    assert json.loads(run("run", "update", "r", "--revision", 0, "--json", status=2).stderr)["error"] == "conflict"

    Path("SKILL.md").write_text(RELEASE + "More.")
    assert "SKILL.md changed" in run("skill", "validate", "release-notes-state", status=1).stdout
    assert "Generate it again" in run("run", "open", "release-notes-state", status=2).stderr
    assert run("run", "handoff", "r", "--to", "you", "--json").json["drift"] == ["SKILL.md"]
    patch = json.dumps([put("/steps/collect-changes", "done"), put("/steps/write-them-up", "skipped")])
    assert "completed" in run("run", "update", "r", "-", "--done", "--owner", "you", stdin=patch).stdout


def test_an_edited_bundle_or_wrapper_is_noticed(run):
    made = run("skill", "generate", "--install", "--json").json
    for path in map(Path, made["files"]):
        path.write_text(path.read_text().replace("release", "deploy", 2))
    assert "has been edited" in run("skill", "validate", status=1).stdout
    assert "you have edited it" in run("skill", "generate", "--install", status=2).stderr


def proposal(**changes):
    steps = [{"id": "read", "description": "Read it.", "sources": ["SKILL.md"]}]
    return {
        "name": "notes",
        "instructions": "Write.",
        "state_schema": SCHEMA,
        "initial_state": {"n": 0},
        "steps": steps,
    } | changes


def test_prepare_and_propose(run):
    """Only safe, redacted files are prepared, and a proposal must fit them as they still are."""
    files = {
        "a.py": 'API_KEY = "Zx9Zx9"\nraise SystemExit\ndef build(): ...',
        ".gitignore": "gen*\n",
        "gen.py": "",
        "secrets.json": "{}",
        "big.md": "x" * 200_000,
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Path("link.md").symlink_to("SKILL.md")
    prepared = run("skill", "generate", "--prepare", "--json").json
    assert [(file["path"], file.get("symbols")) for file in prepared["files"]] == [
        ("SKILL.md", None),
        ("a.py", ["build"]),
    ]
    assert "Zx9" not in json.dumps(prepared)
    assert list(prepared["skipped"]) == ["big.md"]

    def propose(given, status):
        return run(
            "skill",
            "generate",
            "--proposal",
            "-",
            "--source-hash",
            prepared["source_hash"],
            stdin=json.dumps(given),
            status=status,
        ).output

    assert "structure only" in propose(proposal(), 0)
    assert "not among the prepared" in propose(proposal(steps=[{"id": "a", "description": "b", "sources": ["c"]}]), 2)
    assert "initial state does not fit" in propose(proposal(initial_state={}), 2)
    Path("a.py").write_text("")
    assert "Prepare it again" in propose(proposal(), 2)
    run("skill", "validate", "notes")


def test_by_endpoint_with_a_repair(run, endpoint):
    """A model's proposal that does not hold is sent back with the reason."""
    endpoint.replies = [proposal(name="Bad Name"), f"```\n{json.dumps(proposal())}\n```"]
    assert run("skill", "generate", *endpoint.options, "--json").json["name"] == "notes"
    assert "at /name" in endpoint.requests[1]["messages"][1]["content"]


def test_ignore_rules_can_name_folders_and_take_files_back(run):
    Path(".stillgreenignore").write_text("drafts/\n*.md\n!SKILL.md\n")
    Path("drafts").mkdir()
    for name in ("drafts/a.py", "notes.md"):
        Path(name).write_text("text")
    prepared = run("skill", "generate", "--prepare", "--json").json
    assert [file["path"] for file in prepared["files"]] == ["SKILL.md"]


def test_a_source_in_a_legacy_encoding_is_refused_with_the_way_out(run):
    Path("SKILL.md").write_text("Caf\xe9", "cp1252")
    assert "Save it as UTF-8" in run("skill", "generate", status=2).stderr


def test_no_step_of_a_long_procedure_is_dropped_in_silence(run):
    def write(count):
        Path("SKILL.md").write_text("# Steps\n" + "".join(f"{n}. Do part {n}.\n" for n in range(1, count + 1)))

    write(201)
    assert "has 201 steps, and a skill may have 200" in run("skill", "generate", "SKILL.md", status=2).stderr
    write(200)
    run("skill", "generate", "SKILL.md", "--name", "long")
    assert "do-part-200" in run("run", "open", "long", "--json").json["state"]["steps"]
