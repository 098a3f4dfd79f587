"""Compares each session's tokens with ccusage's count, for OpenCode's exports, Gemini CLI and Copilot CLI.

    python benchmarks/token_totals.py CCUSAGE FOLDER...

Each session is put alone into a scratch home, where ccusage looks for it. It does not read OpenCode's exports, so their
messages are laid out as the files of OpenCode's old tree.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import stillgreen

COMMANDS = {"opencode": "opencode", "gemini-cli": "gemini", "copilot-cli": "copilot"}


def lay_out(session: stillgreen.SessionReport, home: Path) -> None:
    source = Path(session.path)
    if session.host == "opencode":
        folder = home / ".local" / "share" / "opencode" / "storage" / "message" / session.id
        folder.mkdir(parents=True)
        for message in json.loads(source.read_bytes())["messages"]:
            (folder / f"{message['info']['id']}.json").write_text(json.dumps(message["info"]))
        return
    if session.host == "gemini-cli":
        target = home / ".gemini" / "tmp" / "project" / "chats" / f"session{source.suffix}"
    else:
        target = home / ".copilot" / "session-state" / session.id / "events.jsonl"
    target.parent.mkdir(parents=True)
    shutil.copy(source, target)


def count_of_ccusage(program: str, session: stillgreen.SessionReport) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as home:
        lay_out(session, Path(home))
        command = [program, COMMANDS[session.host], "daily", "--json", "--offline"]
        printed = subprocess.check_output(command, env={"HOME": home, "PATH": os.environ["PATH"]})
    return json.loads(printed)["totals"] or {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccusage")
    parser.add_argument("folders", nargs="+")
    options = parser.parse_args()
    differing = 0
    for session in stillgreen.audit(*options.folders, cache=False).sessions:
        if session.host not in COMMANDS:
            continue
        totals = count_of_ccusage(options.ccusage, session)
        theirs = [totals.get(name) for name in ("inputTokens", "cacheReadTokens", "cacheCreationTokens", "totalTokens")]
        tokens = session.tokens
        ours = [tokens.input, tokens.cache_read, tokens.cache_write, tokens.total]
        differing += ours != theirs
        print(f"{session.host:12} {session.id[:12]}  ours {ours}  ccusage {theirs}")
    sys.exit(f"{differing} differ" if differing else 0)


if __name__ == "__main__":
    main()
