"""A loopback server with Jev's route. Its answers are scripted; the SDK that calls it is the real one."""

import json
import time
from contextlib import suppress

from support.loopback import LoopbackServer

#: The label that is picked for each question of choice.
PICKS = {"failure_category": "network", "is_check": "test", "phase_shadow": "testing"}
TRICKLE_SECONDS_A_BYTE = 0.05


def answers(questions, chance=0.95, confidence=0.9):
    """Return a well-formed answer to each question: `chance` for a yes or no, and the label in `PICKS` for a choice."""

    def answer(name, question):
        if question["type"] == "noul":
            return {"type": "noul", "noul": chance}
        chances = {label: 0.9 if label == PICKS[name] else 0.01 for label in question["criteria"]}
        return {"type": "choice", "choice": PICKS[name], "confidence": confidence, "probabilities": chances}

    return {name: answer(name, question) for name, question in questions.items()}


class AdvisorServer(LoopbackServer):
    """Records each request, and answers it as `behave` says."""

    def __init__(self):
        self.bodies = []
        self.keys = []
        #: Is given the questions, and returns the answers, an HTTP status, "trickle" or "hang up".
        self.behave = answers
        self.usage = {"input_tokens": 700, "output_tokens": 3}
        super().__init__()

    @property
    def asked(self):
        """The names of each request's questions, without their event ids and without the one that is always asked."""
        return [
            [name.partition("_E")[0] for name in body["questions"] if name != "phase_shadow"] for body in self.bodies
        ]

    def respond(self, handler, body):
        """Answer one request."""
        assert handler.path == "/v1/systemone"
        key = handler.headers["authorization"]
        self.bodies.append(body)
        self.keys.append(key)
        behaviour = self.behave(body["questions"])
        if behaviour == "hang up":
            return
        status = behaviour if isinstance(behaviour, int) else 200
        given = behaviour if isinstance(behaviour, dict) else answers(body["questions"])
        # The error repeats the key, so that a test can see that the key is not passed on.
        reply = {"error": f"{key} is bad", "model": "jev-1", "answers": given, "usage": self.usage}
        data = json.dumps(reply).encode()
        with suppress(OSError):  # the caller may have given up
            handler.send_response(status)
            handler.send_header("content-length", str(len(data)))
            handler.end_headers()
            if behaviour == "trickle":
                trickle(data, handler.wfile)
            else:
                handler.wfile.write(data)


def trickle(data, stream):
    """Write a byte at a time, so that no single read times out but the whole reply does."""
    for byte in data:
        stream.write(bytes([byte]))
        time.sleep(TRICKLE_SECONDS_A_BYTE)
