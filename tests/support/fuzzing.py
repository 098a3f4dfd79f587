"""A target for each parser. Each turns bytes into a damaged copy of a real input, and raises on a fault.

cd tests && python -m support.fuzzing TARGET -max_total_time=300      # needs atheris
"""

import copy
import json
import os
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["stillgreen"]) if __name__ == "__main__" else nullcontext():
    import msgspec

    from stillgreen import InputError, apply_patch, hook, judge
    from stillgreen.answers import respond  # noqa: F401
    from stillgreen.compat.reasonix import read_trajectory
    from stillgreen.compat.yokodori.observations import Refusal, validated
    from stillgreen.compat.yokodori.streams import Stream
    from stillgreen.config import Config
    from stillgreen.context.manifest import compile_project
    from stillgreen.core import claims  # noqa: F401  (loaded here to be instrumented)
    from stillgreen.core.settings import Settings
    from stillgreen.core.state_patch import parse_json
    from stillgreen.dashboard import pages
    from stillgreen.dashboard.app import parse_body
    from stillgreen.hosts.discover import open_recording
    from stillgreen.ledger import tallies
    from stillgreen.reports import gaps, progress
    from stillgreen.reports.session_fold import fold_session
    from stillgreen.reports.status import status
    from stillgreen.store.faults import recent_faults
    from support.following import Follower
    from support.fuzzing_files import FILE_TARGETS
    from support.powershell import SCRIPTS, judged
    from support.sessions import DATA, RECORDINGS

ODD = [None, True, 0, -1, 1.5, 2**53, 2**64, 1e308, float("nan"), "", " ", "\0", "\ud83d", "../..", "/", "~", "é" * 700]
ODD += [[], {}, [None], [[]], [{}], {"": {}}, {"type": "text"}, "9999-99-99T99:99:99Z", "0001-01-01T00:00:00+23:00"]
SHELL = [
    *"|&;<>(){}$`'\"\\\n#*=",
    "&&",
    "||",
    "$(",
    "<<E\n",
    "2>&1",
    " pytest ",
    " cd ",
    " bash -c ",
    "$?",
    " if ",
    " -",
]
POWERSHELL = [*"@,[].%:é\0", "@'\n", "\n'@", "<#", "::", "--%", "$env:", "$LASTEXITCODE", " exit ", " cmd /c "]


class Choices:
    """Makes every choice from the fuzzer's bytes, so that an input always does the same."""

    def __init__(self, data):
        self._data = iter(data)

    def below(self, count):
        """Choose a number from 0 up to `count`."""
        number = next(self._data, 0)
        if count > 256:
            number += 256 * next(self._data, 0)
        return number % count

    def among(self, options):
        """Choose one of `options`."""
        return options[self.below(len(options))]

    def text(self):
        """Make a short text."""
        return bytes(next(self._data, 32) for _ in range(self.below(16))).decode(errors="replace")

    def spliced(self, text, pieces=()):
        """Replace a few characters of `text` by one of `pieces`, or by any text."""
        at = self.below(len(text) + 1)
        piece = self.among(pieces) if pieces and self.below(3) else self.text()
        return text[:at] + piece + text[at + self.below(4) :]

    def damaged(self, value):
        """Return a copy in which a few parts are odd, missing, doubled, or taken from elsewhere in it."""
        box = [copy.deepcopy(value)]
        places = list(_places(box))
        for _ in range(1 + self.below(6)):
            holder, key, old = self.among(places)
            harm = self.among(("drop", "double", "splice", "borrow", "odd", "odd"))
            with suppress(LookupError):  # an earlier harm may have removed the place
                if harm == "drop" and holder is not box:
                    del holder[key]
                elif harm == "double" and isinstance(holder, list):
                    holder.insert(self.below(len(holder) + 1), copy.deepcopy(old))
                elif harm == "splice" and isinstance(old, str):
                    holder[key] = self.spliced(old)
                elif harm == "borrow":
                    holder[key] = copy.deepcopy(self.among(places)[2])
                else:
                    holder[key] = copy.deepcopy(self.among(ODD))
        return box[0]

    def saved(self, text):
        """Encode `text`. One time in eight, a stretch of it is replaced by a single byte."""
        data = text.encode(errors="surrogatepass")
        at = self.below(len(data) + 1)
        if self.below(8) < 7:
            return data
        return data[:at] + bytes([self.below(256)]) + data[at + self.below(99) :]


def _places(holder):
    entries = holder.items() if isinstance(holder, dict) else enumerate(holder)
    for key, value in entries:
        yield holder, key, value
        if isinstance(value, dict | list):
            yield from _places(value)


def _rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _transcripts(host):
    """Make the target that follows a damaged transcript of `host`, and then gives it to each report."""
    seeds = list(filter(None, map(_rows, sorted((RECORDINGS / host).rglob("*.jsonl")))))

    def target(choose, folder):
        rows = choose.among(seeds)
        start = choose.below(len(rows))
        rows = choose.damaged(rows[:3] + rows[max(3, start) : start + 14])
        path = folder / "session.jsonl"
        path.unlink(missing_ok=True)
        data = choose.saved("".join(json.dumps(row) + "\n" for row in rows) if type(rows) is list else "")
        follower = Follower(host, path)
        for half in (data[: len(data) // 2], data[len(data) // 2 :]):
            msgspec.json.encode(follower.append(half))
        with suppress(InputError):
            for read in (fold_session, progress.of_recording, tallies.of_recording):
                msgspec.json.encode(read(open_recording(str(path)), Settings()))
            timeline = pages.timeline_of(open_recording(str(path)), Settings())
            msgspec.json.encode(
                pages.session_page(timeline, timeline.view(), pages.Wanted(choose.below(30)), text=True)
            )

    return target


PAYLOADS = _rows(DATA / "hook_payloads.jsonl")
CALLS = _rows(DATA / "runners.jsonl")


def hooks(choose, folder):
    """Send two damaged payloads to the hook, which must log no fault."""
    (folder / ".git").mkdir(exist_ok=True)
    for seed in (choose.among(PAYLOADS), choose.among(PAYLOADS)):
        payload = choose.damaged({key: value for key, value in seed["payload"].items() if key != "cwd"})
        try:
            payload = hook.read_payload(seed["host"], choose.saved(json.dumps(payload)))
        except ValueError:
            continue
        msgspec.json.encode(hook.handle(seed["host"], payload | {"cwd": str(folder)}))
    msgspec.json.encode(status(str(folder)))
    assert recent_faults() == []


def shell(choose, folder):
    """Judge a damaged command and its output."""
    call = choose.among(CALLS)
    command = call["command"]
    output = call["output"]
    for _ in range(choose.below(6)):
        command = choose.spliced(command, SHELL)
    for _ in range(choose.below(3)):
        output = choose.spliced(output, ["\n", "9" * 5000, "²", " passed", "\x1b[", choose.among(CALLS)["output"]])
    msgspec.json.encode(judge(command, output, choose.among([call["exit_code"], None, 0, 1, -9, 2**70])))


def powershell(choose, folder):
    """Judge a damaged script of PowerShell, or the same text as a line of cmd."""
    script = choose.among(SCRIPTS)
    for _ in range(choose.below(8)):
        script = choose.spliced(script, [*SHELL, *POWERSHELL, choose.among(SCRIPTS)])
    language = choose.among(["powershell", "powershell_exit_code", "cmd"])
    msgspec.json.encode(judged(script, choose.among(CALLS)["output"], choose.among([None, 0, 1]), language).effects)


def patches(choose, folder):
    """Apply a damaged patch, which must leave the state that it was given alone."""
    state = {"a": {"b/c": [1, {"d": None}]}, "n": 1}
    paths = {"set": "/a/b~1c/1/d", "append": "/a/b~1c"}
    patch = [*({"op": op, "path": path, "value": [2]} for op, path in paths.items()), {"op": "delete", "path": "/n"}]
    before = copy.deepcopy(state)
    with suppress(InputError):
        text = choose.saved(json.dumps(choose.damaged(patch))).decode(errors="surrogateescape")
        result = apply_patch(state, parse_json(text, "It"))
        assert json.loads(msgspec.json.encode(result)) == result
    assert state == before


def manifests(choose, folder):
    """Read a damaged manifest and config. Our config is read as JSON too, so one table serves for both."""
    entries = [{"path": name, "kind": "policy", "rank": rank, "gated": False} for rank, name in enumerate("ab")]
    settings = {"checks": {"test": ["v(a|b)+"]}, "inputs": [{"only": ["a/**"]}], "limits": {"working_set": 3}}
    for name in "ab":
        (folder / name).write_bytes(choose.saved("Some text.\n"))
    for name, table in ((".yokodori/instruct.json", {"version": 1}), (".stillgreen/config.toml", settings)):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(choose.saved(json.dumps(choose.damaged(table | {"context": entries}))))
        Config().settings(str(folder))
        with suppress(InputError):
            msgspec.json.encode(compile_project(str(folder)).as_event())
        (folder / name).unlink()


def events(choose, folder):
    """Post damaged events among good ones to a dashboard's stream, which must keep its order."""
    stream = Stream("s", text=True)
    said = {"role": "user", "text": "Hello", "truncated": True, "originalBytes": 9}
    seen = {"requestSequence": 1, "boundary": "b", "complete": True, "certification": "MATCH", "omittedFields": ["a"]}
    kinds = [("stream.opened", {}), ("message.observed", said), ("context.observed", seen), ("stream.closed", {})]
    for number, (kind, payload) in enumerate(kinds, 1):
        event = {"version": 1, "eventId": str(number), "streamId": "s", "sequence": number, "source": {"adapter": "a"}}
        event |= {"observedAt": "2026-03-01T12:00:00Z", "kind": kind, "payload": payload}
        for sent in (choose.saved(json.dumps(choose.damaged(event))), json.dumps(event).encode()):
            with suppress(Refusal):
                stream.accept(validated(parse_body(sent)))
    sequences = [event["sequence"] for event in json.loads(msgspec.json.encode(stream.in_full()))["events"]]
    assert sequences == list(range(1, stream.sequence + 1))


def exports(choose, folder):
    """Summarise a damaged export of a trajectory."""
    seed = json.loads((DATA / "progress" / choose.among(["semantic_replans.json", "proxy_signoffs.json"])).read_bytes())
    (folder / "x.json").write_bytes(choose.saved(json.dumps(choose.damaged(seed))))
    with suppress(InputError):
        trajectory = read_trajectory(str(folder / "x.json"))
        json.dumps([gaps.summarise("todo_progress", trajectory), gaps.replan_episodes(trajectory)], allow_nan=False)


TARGETS = {host: _transcripts(host) for host in ("claude-code", "codex", "pi", "gemini-cli", "copilot-cli")}
TARGETS |= {target.__name__: target for target in (hooks, shell, powershell, patches, manifests, events, exports)}
TARGETS |= {target.__name__: target for target in FILE_TARGETS}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, STILLGREEN_HOME=f"{scratch}/data")
        project = Path(scratch, "project")
        project.mkdir()
        chosen = TARGETS[sys.argv.pop(1)]
        atheris.Setup([*sys.argv, "-len_control=0", "-max_len=160"], lambda data: chosen(Choices(data), project))
        atheris.Fuzz()
