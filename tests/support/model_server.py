"""A loopback endpoint in OpenAI's and Anthropic's forms. Its replies are scripted."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    """Gives its `replies` in order, and the last of them from then on.

    A reply is a decision, a text, a status with its body and perhaps headers, or a function of the context that gives
    one of those.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = []
        self.requests = []
        #: Those that requests came from, one for each connection.
        self.ports = set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def next_reply(self, request):
        """Return the reply to a request, calling it if it is a function."""
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if callable(reply):
            return reply(json.loads(request["messages"][-1]["content"]))
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request | {"path": self.path, "headers": dict(self.headers)})
        self.server.ports.add(self.client_address[1])
        reply = self.server.next_reply(request)
        status, body, *more = reply if isinstance(reply, tuple) else (200, answer(self.path, reply))
        headers = more[0] if more else {"retry-after": "0"}
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def answer(path, reply):
    """Wrap a reply in the form of the API that `path` belongs to."""
    text = reply if isinstance(reply, str) else json.dumps(reply)
    if path == "/v1/messages":
        usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 7}
        return json.dumps({"content": [{"type": "thinking"}, {"type": "text", "text": text}], "usage": usage})
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens": 7}
    return json.dumps({"choices": [{"message": {"content": text}}], "usage": usage})
