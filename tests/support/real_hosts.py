"""Runs the real host programs offline. Only the model is scripted; it answers on loopback."""

import json
import os
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

#: A folder with `bin/node` and `node_modules/.bin/{claude,codex,pi}`, as `.ci/install-hosts` makes it.
INSTALL = Path(os.environ.get("STILLGREEN_HOSTS") or Path(__file__).parents[2] / ".hosts")
SUMMARY = "<summary>Some work was done.</summary>"


class Model(ThreadingHTTPServer):
    """A step is a closing message, or a `Shell` or `Write` call. A function among them is called on the way."""

    def __init__(self, host):
        self.steps, self.subagent_steps, self.requests, self.subagent_requests = [], [], [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                request = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
                if host.is_summary_request(request, handler.headers):
                    step = SUMMARY
                elif "x-openai-subagent" in handler.headers:
                    self.subagent_requests.append(request)
                    step = self.subagent_steps.pop(0)
                else:
                    self.requests.append(request)
                    while self.steps and callable(self.steps[0]):
                        self.steps.pop(0)()
                    step = self.steps.pop(0) if self.steps else "Nothing more."
                handler.send_response(200)
                handler.send_header("content-type", "text/event-stream")
                handler.end_headers()
                handler.wfile.write(host.stream(step, uuid.uuid4().hex[:12]).encode())

            def log_message(handler, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Shell:
    def __init__(self, command, fills_context=False):
        self.command, self.fills_context = command, fills_context


class Write:
    fills_context = False

    def __init__(self, path, content):
        self.path, self.content = path, content


class Mcp:
    def __init__(self, name, **arguments):
        self.name, self.arguments = name, arguments


class Host:
    def __init__(self, home, project):
        self.home, self.project = home, project
        self.model = Model(self)
        self.url = f"http://127.0.0.1:{self.model.server_port}"
        folders = (INSTALL / "bin", INSTALL / "node_modules" / ".bin", Path(sys.executable).parent, "/usr/bin", "/bin")
        self.env = {"HOME": str(home), "PATH": os.pathsep.join(map(str, folders)), "SHELL": "/bin/bash"}
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"  # or an edit within the same second could run as cached
        self.configure()

    def close(self):
        self.model.shutdown()
        self.model.server_close()

    def run(self, prompt, *steps, resume=False):
        """Returns the requests that the model received, each as text."""
        self.model.steps[:], self.model.requests[:] = steps, []
        self.done = self.execute(self.arguments(prompt, resume))
        assert self.done.returncode == 0, self.done
        assert self.model.steps == [], self.done
        return [json.dumps(request, ensure_ascii=False) for request in self.model.requests]

    def execute(self, arguments):
        options = {"capture_output": True, "text": True, "timeout": 90, "stdin": subprocess.DEVNULL}
        return subprocess.run(arguments, cwd=self.project, env=self.env, **options)


def events(*rows):
    return "".join(f"event: {row['type']}\ndata: {json.dumps(row)}\n\n" for row in rows)


class ClaudeCode(Host):
    def configure(self):
        self.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": self.url, "CLAUDE_CODE_TMPDIR": str(self.home)}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        self.env |= {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}

    def arguments(self, prompt, resume):
        output = ["--output-format", "stream-json", "--verbose"]
        return [
            "claude",
            "-p",
            prompt,
            *["--continue"] * resume,
            *output,
            "--allowedTools",
            "Bash,Read,Write,Agent,mcp__stillgreen",
        ]

    def fork_arguments(self, prompt):
        return [*self.arguments(prompt, resume=True), "--fork-session"]

    def is_summary_request(self, request, headers):
        last = json.dumps(request["messages"][-1])
        return ("<summary>" in last and "task-notification" not in last and "Some work" not in last) or not request.get(
            "tools"
        )

    def stream(self, step, name):
        if isinstance(step, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        else:
            tool, given = step if isinstance(step, tuple) else self.tool(step)
            block = {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 990_000 if getattr(step, "fills_context", False) else 100, "output_tokens": 1}
        message = {
            "id": f"msg_{name}",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [],
            "usage": usage,
        }
        reason = "end_turn" if isinstance(step, str) else "tool_use"
        return events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        )

    def tool(self, step):
        if isinstance(step, Mcp):
            return f"mcp__stillgreen__{step.name}", step.arguments
        if isinstance(step, Shell):
            return "Bash", {"command": step.command}
        return "Write", {"file_path": str(self.project / step.path), "content": step.content}


class Codex(Host):
    def configure(self):
        self.env["KEY"] = "dummy"
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            allow_login_shell = false
            sandbox_mode = "danger-full-access"
            analytics.enabled = false
            feedback.enabled = false
            projects."{self.project}".trust_level = "trusted"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.url}/v1"
            env_key = "KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0
        """)
        self.flags = ["--dangerously-bypass-hook-trust"]

    def arguments(self, prompt, resume):
        return ["codex", "exec", *self.flags, *["resume", "--last"] * resume, prompt]

    def fork_arguments(self, prompt):
        return ["codex", "exec", *self.flags, "fork", next(self.home.glob(".codex/**/rollout-*")).stem[-36:], prompt]

    def is_summary_request(self, request, headers):
        return '"request_kind":"compaction"' in headers.get("x-codex-turn-metadata", "")

    def stream(self, step, name):
        if isinstance(step, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
        elif isinstance(step, tuple):
            item = {"type": "function_call", "call_id": f"call_{name}", "namespace": "collaboration", "name": step[0]}
            item["arguments"] = json.dumps(step[1])
        else:
            item = {"type": "custom_tool_call", "call_id": f"call_{name}", "name": "exec", "input": self.script(step)}
        tokens = 990_000 if getattr(step, "fills_context", False) else 100
        response = {
            "id": f"resp_{name}",
            "usage": {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5},
        }
        return events(
            {"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": response}
        )

    def script(self, step):
        if isinstance(step, Mcp):
            return f"text(await tools.mcp__stillgreen__{step.name}({json.dumps(step.arguments)}))"
        if isinstance(step, Write):
            lines = "".join(f"+{line}\n" for line in step.content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {step.path}\n{lines}*** End Patch"
            return f"text(await tools.apply_patch({json.dumps(patch)}))"
        arguments = step if isinstance(step, dict) else {"cmd": step.command}
        return f"text(await tools.exec_command({json.dumps(arguments)}))"


class Pi(Host):
    def configure(self):
        self.env["PI_OFFLINE"] = "1"
        folder = self.home / ".pi" / "agent"
        folder.mkdir(parents=True)
        provider = {"api": "openai-completions", "apiKey": "dummy", "baseUrl": f"{self.url}/v1"}
        provider["models"] = [{"id": "m", "contextWindow": 128_000}]
        (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        (folder / "settings.json").write_text('{"retry": {"enabled": false}, "compaction": {"keepRecentTokens": 20}}')
        (folder / "trust.json").write_text(json.dumps({str(self.project): True}))

    def arguments(self, prompt, resume):
        return ["pi", "--model", "scripted/m", *["-c"] * resume, "-p", prompt]

    def fork_arguments(self, prompt):
        return [*self.arguments(prompt, resume=False), "--fork", str(next(self.home.glob(".pi/**/*.jsonl")))]

    @contextmanager
    def rpc(self):
        """Yields a function that sends a command, and returns the rows up to one of the kind `until`."""
        command = ["timeout", "60", "pi", "--model", "scripted/m", "--mode", "rpc"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.project, env=self.env, **pipes) as pi:

            def ask(until, **command):
                pi.stdin.write(json.dumps({"type": "prompt"} | command) + "\n")
                pi.stdin.flush()
                rows = []
                while not rows or until not in (rows[-1]["type"], rows[-1].get("method"), rows[-1].get("command")):
                    rows.append(json.loads(pi.stdout.readline()))
                return rows

            yield ask

    def is_summary_request(self, request, headers):
        return not request.get("tools")

    def stream(self, step, name):
        if isinstance(step, str):
            delta, reason = {"content": step}, "stop"
        else:
            tool = ("bash", {"command": step.command}) if isinstance(step, Shell) else step
            tool = ("write", vars(step)) if isinstance(step, Write) else tool
            tool = (f"mcp__stillgreen__{step.name}", step.arguments) if isinstance(step, Mcp) else tool
            function = {"name": tool[0], "arguments": json.dumps(tool[1])}
            delta, reason = (
                {"tool_calls": [{"index": 0, "id": f"call_{name}", "type": "function", "function": function}]},
                "tool_calls",
            )
        usage = {"prompt_tokens": 120_000 if getattr(step, "fills_context", False) else 100, "completion_tokens": 5}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage}
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


HOSTS = {"claude-code": ClaudeCode, "codex": Codex, "pi": Pi}
