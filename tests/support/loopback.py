"""The part that scripted HTTP servers share."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

#: How often a server looks whether it should stop. Each test that has one waits this long at its end.
POLL_SECONDS = 0.02


class LoopbackServer(ThreadingHTTPServer):
    """Serves JSON posts on a free port of 127.0.0.1, from a thread, until it is closed."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def respond(self, handler, body):
        """Answer one post, whose body has been decoded, through its handler."""
        raise NotImplementedError

    def close(self):
        """Stop serving, and free the port."""
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    """Passes each post to its server."""

    def do_POST(self):
        """Decode the body, and let the server answer."""
        length = int(self.headers["content-length"])
        self.server.respond(self, json.loads(self.rfile.read(length)))

    def log_message(self, *_):
        """Log nothing."""
