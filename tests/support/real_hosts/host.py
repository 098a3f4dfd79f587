"""What the drivers of all hosts share: the scripted model, and running the program."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from support.loopback import LoopbackServer
from support.real_hosts.steps import Shell
from support.tethered import Tethered

#: A folder with `bin/node` and the hosts' programs, as `.ci/install-hosts` makes it.
INSTALL = Path(os.environ.get("STILLGREEN_HOSTS") or Path(__file__).parents[3] / ".hosts")
TIMEOUT_SECONDS = 90


class Model(LoopbackServer):
    """Answers each request of a host with the next of its steps, and keeps the requests."""

    def __init__(self, host):
        self.host = host
        self.steps = []
        self.requests = []
        # Only Codex marks a subagent's requests. In the other hosts, a subagent takes the next of `steps`.
        self.subagent_steps = []
        self.subagent_requests = []
        super().__init__()

    def respond(self, handler, body):
        """Stream the next step, in the host's own form."""
        aside = self.host.answer_aside(handler.path)
        reply = aside or self.host.stream(self._next_step(body, handler.headers), uuid.uuid4().hex[:12])
        handler.send_response(200)
        handler.send_header("content-type", "application/json" if aside else "text/event-stream")
        handler.end_headers()
        handler.wfile.write(reply.encode())

    def _next_step(self, request, headers):
        if self.host.is_summary_request(request, headers):
            return self.host.summary
        if "x-openai-subagent" in headers:
            self.subagent_requests.append(request)
            return self.subagent_steps.pop(0)
        if self.steps and not self.host.is_ready_for(self.steps[0], request):
            return Shell("sleep 1")
        self.requests.append(request)
        while self.steps and callable(self.steps[0]):
            interlude = self.steps.pop(0)
            interlude()
        return self.steps.pop(0) if self.steps else "Nothing more."


class Host:
    """A real host program, with a home and a model of its own."""

    #: A count of input tokens at which the host compacts.
    full_context_tokens = 990_000
    #: What its model answers when it is asked for a summary.
    summary = "<summary>Some work was done.</summary>"
    #: No hook runs between its compaction and the next request, so the brief comes with the result of a later call.
    briefs_late = False
    #: It lists a project's hooks for the user, in the first session that meets them.
    announces_new_hooks = False
    #: The steps of the scenario suite that it cannot do, each with the reason as `docs/hosts.md` gives it.
    cannot: ClassVar[dict[str, str]] = {}

    def __init__(self, home, project):
        self.home = home
        self.project = project
        self.model = Model(self)
        folders = (INSTALL / "bin", INSTALL / "node_modules" / ".bin", Path(sys.executable).parent, "/usr/bin", "/bin")
        self.env = {
            "HOME": str(home),
            "PATH": os.pathsep.join(map(str, folders)),
            "SHELL": "/bin/bash",
            "TMPDIR": str(home),
            "PYTHONDONTWRITEBYTECODE": "1",  # or an edit within the same second could run as cached
        }
        #: The latest process that was started, and how the latest `run` ended.
        self.process = None
        self.done = None
        self._processes = ExitStack()
        self.configure()

    def close(self):
        """End whatever the host has left running, and then its model.

        That is not done as each run ends, so that a test can see whether the product leaves a process behind.
        """
        self._processes.close()
        self.model.close()

    def run(self, prompt, *steps, resume=False):
        """Give the host a prompt and the model its steps. Return the requests that the model received, as text."""
        self.model.steps[:] = steps
        self.model.requests.clear()
        self.done = self.execute(self.arguments(prompt, resume))
        assert self.done.returncode == 0, self.done
        assert self.model.steps == [], self.done
        return [json.dumps(request, ensure_ascii=False) for request in self.model.requests]

    def execute(self, arguments):
        """Run a command of the host's to its end. If it takes too long, its whole process group is ended."""
        process = self.spawn(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.end()
            raise
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def spawn(self, arguments, **streams):
        """Start a command of the host's in a session of its own, which is ended by `close` at the latest."""
        self.process = Tethered(arguments, cwd=self.project, env=self.env, text=True, **streams)
        return self._processes.enter_context(self.process)

    def processes_of_ours(self):
        """Return the ids of stillgreen's processes that have this host's home, and so were started by it."""
        home = f"HOME={self.home}".encode()

        def is_ours(process):
            try:
                words = (process / "cmdline").read_bytes().split(b"\0")
                variables = (process / "environ").read_bytes().split(b"\0")
            except OSError:
                return False
            return home in variables and any(word == b"stillgreen" or b"from stillgreen." in word for word in words)

        return [int(process.name) for process in Path("/proc").glob("[0-9]*") if is_ours(process)]

    def input_tokens(self, step):
        """Return how many input tokens the reply with this step claims."""
        return self.full_context_tokens if isinstance(step, Shell) and step.fills_context else 100

    def is_ready_for(self, step, request):
        """Say whether the host can take a step yet. If not, the model passes the time, and that uses up no step."""
        return True

    def answer_aside(self, path):
        """Return the JSON for a request that is not streamed, and uses up no step; or "" for any other."""
        return ""

    def configure(self):
        """Point the host at the scripted model, and turn off all that would reach the network."""
        raise NotImplementedError

    def arguments(self, prompt, resume):
        """Return the command that runs one prompt, in a new session or in the latest."""
        raise NotImplementedError

    def fork_arguments(self, prompt):
        """Return the command that runs one prompt in a fork of the only session."""
        raise NotImplementedError

    def is_summary_request(self, request, headers):
        """Say whether the host wants a summary of the conversation, which uses up no step."""
        raise NotImplementedError

    def stream(self, step, reply_id):
        """Return a step as the body of a streamed reply."""
        raise NotImplementedError


def server_sent_events(*rows):
    """Return the rows as a stream of events, each named for its type."""
    return "".join(f"event: {row['type']}\ndata: {json.dumps(row)}\n\n" for row in rows)
