"""Records the bundled examples: real hosts take the steps of the demo's story, with a scripted model.

cd tests && ../.venv/bin/python -m support.examples
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from stillgreen.demo.story import make_project, read_story
from support.real_hosts import HOSTS, INSTALL, Shell
from support.real_hosts.codex import Patch
from support.sessions import EXAMPLES

#: The docs name this session, so it keeps its id.
CLAUDE_CODE_SESSION = "60fde4f5-620e-4d86-ad2b-fc1bdeb7a6e4"
TRANSCRIPTS = {
    "claude-code": ".claude/projects/*/*.jsonl",
    "codex": ".codex/sessions/**/*.jsonl",
    "pi": ".pi/**/sessions/**/*.jsonl",
}
#: A longer text that is not the story's is the vendor's prompt, which is not ours to publish.
LONGEST_KEPT = 120
CHARS_IN_A_TOKEN = 4


def host_for(name, home, project):
    """Return a real host whose model counts its tokens from the size of each request."""

    class Recorded(HOSTS[name]):
        def input_tokens(self, step):
            return len(json.dumps(self.model.requests[-1:])) // CHARS_IN_A_TOKEN

        def arguments(self, prompt, resume):
            usual = super().arguments(prompt, resume)
            if name != "claude-code":
                return usual
            return [*usual, "Edit"] + ([] if resume else ["--session-id", CLAUDE_CODE_SESSION])

    return Recorded(home, project)


def call_for(name, step, project):
    """Return a step of the story as a call of the host's own tool."""
    if step.run:
        return Shell(step.run)
    path = step.edit or step.read
    if name == "claude-code":
        file = {"file_path": str(project / path)}
        return ("Edit", file | {"old_string": step.old, "new_string": step.new}) if step.edit else ("Read", file)
    if name == "pi":
        edits = [{"oldText": step.old, "newText": step.new}]
        return ("edit", {"path": path, "edits": edits}) if step.edit else ("read", {"path": path})
    if step.read:
        return Shell(f"cat {path}")
    lines = [f"-{line}" for line in step.old.splitlines()] + [f"+{line}" for line in step.new.splitlines()]
    patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])
    return Patch(patch)


def is_conversation(row):
    """Say whether a row has a prompt, a reply, a call or a result."""
    inner = row.get("payload") or row.get("message") or {}
    if inner.get("role") in ("developer", "system") or "<environment_context>" in json.dumps(inner):
        return False
    return row["type"] in ("user", "assistant", "message", "event_msg", "response_item", "queue-operation")


def trimmed(value):
    """Return a row, or a part of one, without its long texts and the descriptions of tools."""
    if isinstance(value, dict):
        return {key: "[trimmed]" if key == "description" else trimmed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [trimmed(each) for each in value]
    if isinstance(value, str) and len(value) > LONGEST_KEPT:
        return "<environment_context>[trimmed]" if value.startswith("<environment_context>") else "[trimmed]"
    return value


def publish(transcript, name, home):
    """Copy a transcript into the examples, without the vendor's prompts or this machine's folders."""
    text = transcript.read_text()
    for folder, stand_in in ((INSTALL.resolve(), "/opt/hosts"), (INSTALL, "/opt/hosts"), (sys.prefix, "/usr")):
        text = text.replace(str(folder), stand_in)
    rows = map(json.loads, text.replace(str(home), "/home/dev").splitlines())
    kept = [row if is_conversation(row) else trimmed(row) for row in rows]
    (EXAMPLES / name).mkdir(parents=True)
    lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in kept]
    (EXAMPLES / name / transcript.name).write_text("".join(lines))


def main():
    """Replace the examples."""
    story = read_story()
    with TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = home / "shop"
        make_project(story, project)
        for session in story.sessions:
            name = session.recorded_with
            host = host_for(name, home, project)
            try:
                for number, turn in enumerate(session.turns):
                    calls = [call_for(name, step, project) for step in turn.steps]
                    host.run(turn.prompt, *calls, turn.reply, resume=number > 0)
            finally:
                host.close()
        shutil.rmtree(EXAMPLES)
        for name, pattern in TRANSCRIPTS.items():
            (transcript,) = home.glob(pattern)
            publish(transcript, name, home)


if __name__ == "__main__":
    main()
