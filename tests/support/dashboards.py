"""The dashboard as its own process, and Chromium to look at it."""

import os
import shutil
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import httpx2


class Dashboard:
    def __init__(self, *arguments):
        self.arguments = [sys.executable, "-m", "stillgreen", "dashboard", *map(str, arguments)]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()
        parts = urlsplit(self.url)
        self.origin, self.port, (self.token,) = f"http://{parts.netloc}", parts.port, parse_qs(parts.query)["token"]
        headers = {"authorization": f"Bearer {self.token}"}
        self.client = httpx2.Client(base_url=self.origin, headers=headers, trust_env=False, timeout=30)

    def stop(self):
        """Returns what it wrote to its standard error."""
        self.client.close()
        self.process.terminate()
        return self.process.communicate(timeout=20)[1] if not self.process.stdout.closed else ""

    def get(self, path):
        reply = self.client.get(path)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def link(self, name):
        """To the page of the session or run whose id has `name` in it."""
        overview = self.get("/_page/overview")
        key = next(card["key"] for card in overview["sessions"] + overview["runs"] if name in card["id"])
        return f"{self.url}#/session/{key}"


def chromium():
    return os.environ.get("STILLGREEN_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
