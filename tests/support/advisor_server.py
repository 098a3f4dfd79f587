"""A loopback server with Jev's route. Its answers are scripted; the SDK that calls it is the real one."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PICKS = {"failure_category": "network", "is_check": "test", "phase_shadow": "testing"}


def answers(questions, chance=0.95, confidence=0.9):
    def one(name, question):
        if question["type"] == "noul":
            return {"type": "noul", "noul": chance}
        chances = {label: 0.9 if label == PICKS[name] else 0.01 for label in question["criteria"]}
        return {"type": "choice", "choice": PICKS[name], "confidence": confidence, "probabilities": chances}

    return {name: one(name, question) for name, question in questions.items()}


class AdvisorServer(ThreadingHTTPServer):
    """`behave` is given the questions, and returns the answers, an HTTP status, "trickle" or "hang up"."""

    daemon_threads = True

    def __init__(self):
        self.bodies, self.keys, self.behave, self.usage = [], [], answers, {"input_tokens": 700, "output_tokens": 3}

        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                assert handler.path == "/v1/systemone"
                body = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
                self.bodies.append(body)
                self.keys.append(handler.headers["authorization"])
                chosen = self.behave(body["questions"])
                if chosen == "hang up":
                    return
                given = chosen if isinstance(chosen, dict) else answers(body["questions"])
                reply = {"error": f"{self.keys[-1]} is bad", "model": "jev-1", "answers": given, "usage": self.usage}
                data = json.dumps(reply).encode()
                with suppress(OSError):
                    handler.send_response(chosen if isinstance(chosen, int) else 200)
                    handler.send_header("content-length", str(len(data)))
                    handler.end_headers()
                    for piece in [data[at : at + 1] for at in range(len(data))] if chosen == "trickle" else [data]:
                        handler.wfile.write(piece)
                        time.sleep(0.05 * (chosen == "trickle"))

            def log_message(handler, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def asked(self):
        return [
            [name.partition("_E")[0] for name in body["questions"] if name != "phase_shadow"] for body in self.bodies
        ]
