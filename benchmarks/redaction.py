"""Measures redaction: what it catches, what it takes from real sessions, and how fast it is.

With folders of sessions, it also redacts their prompts, commands, outputs, paths and tests' names.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from stillgreen.core.events import AgentEnd, CallResult, CheckRun, Event, ToolCall, UserPrompt
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.hosts.discover import open_recording
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.util.redact import REDACTED, redact

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.secret_kinds import HOSTILE_UNITS, KINDS, Kind

EXAMPLES = 100
#: A kind counts as caught if no more than this many of its examples leak.
MOST_LEAKS = 1
READABLE = {
    "hashes": re.compile(r"\b(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,64}\b|\bsha\d+-[\w+/]{20,}"),
    "counts": re.compile(r"\b\d+ (?:passed|failed|skipped|tests?|errors?|warnings?)\b"),
    "test names": re.compile(r"\b(?:test_\w+|Test[A-Z]\w+)"),
}


def score(label: str, kinds: list[Kind]) -> None:
    """Print how many kinds are caught, and name those that leaked at all."""
    leaks = Counter[str]()
    for kind in kinds:
        examples = map(kind.example, range(EXAMPLES))
        leaks[kind.name] = sum(example.leaks_into(redact(example.text)) for example in examples)
    caught = sum(count <= MOST_LEAKS for count in leaks.values())
    print(f"{label}: {caught} of {len(kinds)} kinds; {leaks.total()} of {len(kinds) * EXAMPLES:,} examples leak")
    print(f"  leaks: {dict(+leaks)}")


def texts_of(folder: Path) -> dict[str, list[str]]:
    """Return the texts of a folder's sessions as their hosts recorded them, by what they are."""
    texts: dict[str, list[str]] = {"prose": [], "commands": [], "outputs": [], "paths": [], "failing tests": []}

    def collect(events: Iterator[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, UserPrompt | AgentEnd):
                texts["prose"].append(event.text)
            elif isinstance(event, ToolCall):
                texts["commands"] += filter(None, [event.command])
                texts["paths"] += event.paths
            elif isinstance(event, CallResult) and event.output:
                texts["outputs"].append(event.output)
            yield event

    for path in sorted(folder.rglob("*.json*")):
        try:
            events = list(TranscriptSource(open_recording(str(path)), Settings(), before_enriching=collect).events())
        except InputError:  # it is no session
            continue
        effects = [effect for event in events if isinstance(event, CallResult) for effect in event.effects]
        texts["failing tests"] += [test for run in effects if isinstance(run, CheckRun) for test in run.failing]
    return texts


def measure_sessions(folder: Path) -> None:
    """Print how much of real sessions is redacted, and at what cost."""
    print(folder)
    everything = texts_of(folder)
    failing = everything.pop("failing tests")
    print(f"  failing tests: {sum(REDACTED in test for test in failing)} of {len(failing):,} have a mark")
    before = Counter[str]()
    after = Counter[str]()
    for name, all_texts in everything.items():
        texts = list(dict.fromkeys(all_texts))
        began = time.process_time()
        redacted = list(map(redact, texts))
        seconds = time.process_time() - began
        changed = sum(old != new for old, new in zip(texts, redacted, strict=True))
        cost = f"{seconds / len(texts) * 1e6:.1f} µs each, {sum(map(len, texts)) / seconds / 1e6:.0f} MB/s"
        print(f"  {name}: {changed} of {len(texts):,} distinct ones changed; {cost}")
        for what, pattern in READABLE.items():
            before[what] += sum(len(pattern.findall(text)) for text in texts)
            after[what] += sum(len(pattern.findall(re.sub(r"\]~\w{8}", "]", text))) for text in redacted)
    for what in READABLE:
        print(f"  {what}: {before[what] - after[what]} of {before[what]:,} lost")


def seconds_for(work: Callable[[str], str], text: str) -> float:
    """Return the processor time of one call."""
    began = time.process_time()
    work(text)
    return time.process_time() - began


def measure_hostile_texts() -> None:
    """Print the slowest of the texts that repeat the start of a secret, at 100 kB and at 1 MB."""
    rows = []
    for unit in HOSTILE_UNITS:
        small, large = (seconds_for(redact, unit * (size // len(unit))) for size in (10**5, 10**6))
        rows.append((large, small, unit))
    print(f"hostile texts, the slowest of {len(rows)}:")
    for large, small, unit in sorted(rows, reverse=True)[:5]:
        print(f"  {unit!r}: {small:.3f} s at 100 kB, {large:.2f} s at 1 MB")


def main() -> None:
    """Run the measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="folders of sessions")
    options = parser.parse_args()
    score("tuned on", [kind for kind in KINDS if not kind.was_held_back])
    score("held back", [kind for kind in KINDS if kind.was_held_back])
    for folder in options.folders:
        measure_sessions(folder)
    measure_hostile_texts()


if __name__ == "__main__":
    main()
