"""A loopback endpoint in OpenAI's and Anthropic's forms. Its replies are scripted."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    """A reply is a decision, a text, a status with its body, or a function of the context that gives one."""

    daemon_threads = True

    def __init__(self):
        self.replies, self.requests, self.ports = [], [], set()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(handler):
                request = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
                self.requests.append(request | {"path": handler.path, "headers": dict(handler.headers)})
                self.ports.add(handler.client_address[1])
                reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
                reply = reply(json.loads(request["messages"][-1]["content"])) if callable(reply) else reply
                status, body = reply if isinstance(reply, tuple) else (200, answer(handler.path, reply))
                handler.send_response(status)
                handler.send_header("content-length", str(len(body)))
                handler.send_header("retry-after", "0")
                handler.end_headers()
                handler.wfile.write(body.encode())

            def log_message(handler, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


def answer(path, reply):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    if path == "/v1/messages":
        usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 7}
        return json.dumps({"content": [{"type": "thinking"}, {"type": "text", "text": text}], "usage": usage})
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens": 7}
    return json.dumps({"choices": [{"message": {"content": text}}], "usage": usage})
