"""The dashboard as its own process, and Chromium to look at it."""

import os
import shutil
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import httpx2

from support.tethered import Tethered

HOSTILE = "<img src=x onerror=window.hit=1><script>window.hit=1</script>"


class Dashboard:
    """A running `stillgreen dashboard`, with a client that has its token."""

    def __init__(self, *arguments):
        self.command = [sys.executable, "-m", "stillgreen", "dashboard", *map(str, arguments)]
        self.start()

    def start(self):
        """Start it, or start it again, and wait for the URL that it prints."""
        self.process = Tethered(self.command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self._wait_for_exit()
        parts = urlsplit(self.url)
        self.origin = f"http://{parts.netloc}"
        self.port = parts.port
        (self.token,) = parse_qs(parts.query)["token"]
        headers = {"authorization": f"Bearer {self.token}"}
        self.client = httpx2.Client(base_url=self.origin, headers=headers, trust_env=False, timeout=30)

    def stop(self):
        """Ask it to stop, and return what it wrote to its standard error. It may be called again."""
        if self.process.stdout.closed:
            return ""
        self.client.close()
        self.process.terminate()
        return self._wait_for_exit()

    def _wait_for_exit(self):
        with self.process:
            _, errors = self.process.communicate(timeout=20)
        return errors

    def get(self, path):
        """Return the JSON that a route answers with."""
        reply = self.client.get(path)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def link(self, name):
        """Return the URL of the page of the session or run whose id has `name` in it."""
        overview = self.get("/_page/overview")
        key = next(card["key"] for card in overview["sessions"] + overview["runs"] if name in card["id"])
        return f"{self.url}#/session/{key}"


def region(page, name):
    """Return the panel of a page that has this title."""
    return page.get_by_role("region", name=name, exact=True)


def chromium():
    """Return the path of Chromium or Chrome, or None."""
    return os.environ.get("STILLGREEN_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
