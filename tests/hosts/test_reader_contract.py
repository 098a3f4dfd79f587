"""What every host's reader promises, held against each recording of that host in `data/hosts` and the examples."""

from pathlib import Path

import pytest
from msgspec import json
from support.following import Follower, token_totals
from support.sessions import EXAMPLES, RECORDINGS

from stillgreen.core.events import CallResult, Compaction, ToolCall, Usage
from stillgreen.hosts import recordings
from stillgreen.hosts.discover import discover
from stillgreen.hosts.json_lines import ReaderSetup
from stillgreen.hosts.reading import Findings, ReadOptions, Recording
from stillgreen.hosts.registry import HOSTS
from stillgreen.util.jsonl import read_rows

SESSIONS = discover([str(RECORDINGS), str(EXAMPLES)]).recordings
TRANSCRIPTS = [transcript for recording in SESSIONS for transcript in recording.transcripts]
#: Each transcript of a host that keeps JSON Lines, with the recording that it is part of.
LINE_FILES = [
    (recording, transcript)
    for recording in SESSIONS
    for transcript in recording.transcripts
    if hasattr(recordings.sessions_of(transcript.host), "line_format")
]
OPTIONS = {"plain": ReadOptions(), "sizes and offers": ReadOptions(sizes=True, offers=True)}
MAX_POSITION_CHARS = 4000


def name_of(transcript):
    return f"{transcript.host}-{Path(transcript.path).stem[-24:]}"


each_file = pytest.mark.parametrize(
    ("recording", "transcript"), LINE_FILES, ids=[name_of(transcript) for _, transcript in LINE_FILES]
)


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_has_recordings_to_be_held_to(host):
    assert any(transcript.host == host for transcript in TRANSCRIPTS)


@pytest.mark.parametrize("recording", SESSIONS, ids=lambda recording: name_of(recording.transcript))
def test_a_recording_is_read_without_damage_and_the_same_each_time(recording):
    first = recordings.read(recording)
    events = list(first.events)
    assert first.findings.problems == []
    assert first.findings.skipped_lines == 0
    assert list(recordings.read(recording).events) == events


def test_each_transcript_has_a_size_and_an_address_of_its_own():
    assert all(recordings.stamp_of(recording).size > 0 for recording in SESSIONS)
    assert len({recordings.address_of(transcript) for transcript in TRANSCRIPTS}) == len(TRANSCRIPTS)


def fed(recording, transcript, options, divide):
    """Feed a file's rows in the parts that `divide` makes, each to a new reader whose state came through JSON."""
    line_format = recordings.sessions_of(transcript.host).line_format()
    setup = ReaderSetup(recording=recording, transcript=transcript, options=options, findings=Findings())
    blocks = read_rows(transcript.path, line_format.rows, line_format.known_types, setup.findings)
    rows = [row for block in blocks for row in block]
    state = line_format.state_type()
    events = []
    for part in divide(rows):
        events += line_format.reader(setup, state).feed(part)
        state = json.decode(json.encode(state), type=line_format.state_type)
    return events + line_format.reader(setup, state).finish()


@each_file
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_reader_can_be_stored_and_resumed_at_every_row(recording, transcript, options):
    whole = fed(recording, transcript, options, lambda rows: [rows])
    assert fed(recording, transcript, options, lambda rows: [[row] for row in rows]) == whole
    if not recording.subagents:
        assert list(recordings.read(recording, options).events) == whole


@each_file
def test_events_belong_to_whoever_is_given_them(recording, transcript):
    """The enricher blanks commands in place while the reader is still at work, and that must change nothing."""
    line_format = recordings.sessions_of(transcript.host).line_format()
    setup = ReaderSetup(recording=recording, transcript=transcript, options=ReadOptions(), findings=Findings())
    reader = line_format.reader(setup, line_format.state_type())
    given = []
    for block in read_rows(transcript.path, line_format.rows, line_format.known_types, setup.findings):
        for row in block:
            for event in reader.feed([row]):
                given.append(json.encode(event))
                if isinstance(event, ToolCall):
                    event.command = ""
    given += map(json.encode, reader.finish())
    assert given == [json.encode(event) for event in fed(recording, transcript, ReadOptions(), lambda rows: [rows])]


@each_file
def test_a_growing_file_gives_the_same_wherever_a_line_is_cut(recording, transcript, tmp_path):
    """A sync may come after a line's first byte, in its middle, before its newline, or after that."""
    data = Path(transcript.path).read_bytes()
    at_once = Follower(transcript.host, tmp_path / "whole.jsonl").append(data)
    piecemeal = Follower(transcript.host, tmp_path / "pieces.jsonl")
    events = []
    for line in data.splitlines(keepends=True):
        middle = len(line) // 2
        for piece in (line[:1], line[1:middle], line[middle:-1], line[-1:]):
            events += piecemeal.append(piece)
            assert len(piecemeal.position) < MAX_POSITION_CHARS
    assert events == at_once
    assert all(isinstance(event, Usage | ToolCall | CallResult | Compaction) for event in events)


@each_file
def test_live_tracking_and_an_audit_count_the_same_tokens(recording, transcript, tmp_path):
    live = Follower(transcript.host, tmp_path / "live.jsonl").append(Path(transcript.path).read_bytes())
    # Live, a subagent's rows are counted from its own file alone, in the hosts that give it one.
    shares_its_file = transcript.host == "copilot-cli"
    own = [event for event in recordings.read(Recording(transcript)).events if shares_its_file or not event.agent]
    assert token_totals(live) == token_totals(own)
