"""An installed stillgreen whose files can be replaced, and sessions that call the hooks which it has set up.

Nothing here imports the product, and the payloads are written out in full. Two versions of the product are thereby
driven in exactly the same way, as a user and a host would drive them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
import venv
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support import sessions

TIMEOUT_SECONDS = 60
#: File times move in steps of a few milliseconds, and no real host acts twice within one.
FILE_TIME_STEP_SECONDS = 0.012


class Installation:
    """A virtual environment of its own, which borrows the dependencies of the one that runs the tests."""

    def __init__(self, folder, package):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin" / "python"
        (packages,) = folder.glob("lib/python*/site-packages")
        borrowed = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        (packages / "dependencies.pth").write_text("\n".join(borrowed))
        self.package = packages / "stillgreen"
        self.install(package)

    def install(self, package):
        """Put a package's files in the place of those that are there, as pip does."""
        if self.package.exists():
            shutil.rmtree(self.package)
        shutil.copytree(package, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        imported = self.evaluate("import stillgreen; print(stillgreen.__path__[0])")
        assert Path(imported.strip()) == self.package

    def evaluate(self, code, *arguments):
        """Run Python code in this environment, and return what it printed."""
        return execute([self.python, "-I", "-c", code, *arguments]).stdout

    def run(self, *arguments, status=0):
        """Run a stillgreen command, which must exit with `status`."""
        return execute([self.python, "-I", "-m", "stillgreen", *arguments], status=status)

    def report(self, *arguments):
        """Return what a stillgreen command prints with `--json`."""
        return json.loads(self.run(*arguments, "--json").stdout)


def execute(command, *, stdin="", status=0):
    """Run a program, which must exit with `status` unless that is None."""
    arguments = [str(argument) for argument in command]
    done = subprocess.run(arguments, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def shell(command):
    """Run a command as an agent's shell would, with this environment's pytest at hand."""
    env = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",  # or an edit within the same second could run as cached
    }
    time.sleep(FILE_TIME_STEP_SECONDS)
    done = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], capture_output=True, text=True, env=env)
    time.sleep(FILE_TIME_STEP_SECONDS)
    return done


class Session:
    """One session of a host. It writes a transcript, and runs the hook commands that it found when it began."""

    #: The file that `init` writes, from the project's root.
    settings_file: str
    writer: type
    shell_tool = "Bash"

    def __init__(self, project):
        self.project = project
        self.id = str(uuid.uuid4())
        self.settings = (project / self.settings_file).read_text()
        self.transcript = self.writer(project.parent / "transcripts" / f"{self.id}.jsonl", self.id, str(project))
        self.send("SessionStart", source="startup")

    def commands(self, event, tool):
        """Yield each command that the settings give for an event."""
        for group in json.loads(self.settings)["hooks"].get(event, []):
            if not tool or re.fullmatch(group.get("matcher") or ".*", tool):
                for handler in group["hooks"]:
                    yield ["/bin/sh", "-c", handler["command"]]

    def send(self, event, **fields):
        """Run the hooks of an event, and return all that they printed."""
        common = {"session_id": self.id, "cwd": str(self.project), "transcript_path": str(self.transcript.save())}
        payload = json.dumps({"hook_event_name": event} | common | fields) + "\n"
        finished = [execute(command, stdin=payload) for command in self.commands(event, fields.get("tool_name"))]
        assert finished, f"no hook is set up for {event}"
        assert "".join(done.stderr for done in finished) == ""
        return "".join(done.stdout for done in finished)

    def write(self):
        """Return the transcript's writer, with its clock set so that the next row has the present time."""
        self.transcript.clock = datetime.now(UTC) - timedelta(seconds=1)
        return self.transcript

    def prompt(self, text):
        """Send the user's prompt."""
        self.write().prompt(text)
        return self.send("UserPromptSubmit", prompt=text)

    def say(self, text):
        """End the turn with a closing message."""
        self.write().say(text)
        return self.send("Stop", last_assistant_message=text, outcome="completed")

    def run(self, command):
        """Make a shell call, from beginning to end."""
        self.finish(self.begin(command))

    def begin(self, command):
        """Announce a shell call, and return it for `finish`."""
        call_id = self.write().start(command)
        call = {"tool_name": self.shell_tool, "tool_use_id": call_id, "tool_input": {"command": command}}
        self.send("PreToolUse", **call)
        return call

    def finish(self, call):
        """Really run a call's command, and report how it ended."""
        done = shell(call["tool_input"]["command"])
        self.write().finish(call["tool_use_id"], done.stdout, done.returncode)
        self.send_result(call, done.stdout, done.returncode)

    def send_result(self, call, output, exit_code):
        """Run the hooks for the end of a shell call, with the payload that this host gives them."""
        raise NotImplementedError


class ClaudeCodeSession(Session):
    """A session of Claude Code, which has a separate hook for a call that failed."""

    settings_file = ".claude/settings.local.json"
    writer = sessions.WRITERS["claude-code"]

    def send_result(self, call, output, exit_code):
        if exit_code:
            self.send("PostToolUseFailure", **call, error=f"Exit code {exit_code}\n{output}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})


class CodexSession(Session):
    """A session of Codex, whose hooks carry no exit status."""

    settings_file = ".codex/hooks.json"
    writer = sessions.WRITERS["codex"]

    def send_result(self, call, output, exit_code):
        self.send("PostToolUse", **call, tool_response=output)


class PiSession(Session):
    """A session of Pi, in which we stand for the extension."""

    settings_file = ".pi/extensions/stillgreen.ts"
    writer = sessions.WRITERS["pi"]
    shell_tool = "bash"

    def commands(self, event, tool):
        """Yield the command of the extension's child process, which serves every event."""
        yield json.loads(re.search(r"const INSTALLED: string\[\] = (.*);", self.settings)[1])

    def send_result(self, call, output, exit_code):
        if exit_code:
            output += f"\n\nCommand exited with code {exit_code}"
        self.send("PostToolUse", **call, output=output, is_error=bool(exit_code))


SESSIONS = {"claude-code": ClaudeCodeSession, "codex": CodexSession, "pi": PiSession}
