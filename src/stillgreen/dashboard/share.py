"""One session as a single file, drawn by the dashboard's own scripts."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from msgspec import json, to_builtins
from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.dashboard import assets, pages, rows
from stillgreen.dashboard.cards import card_of, named
from stillgreen.dashboard.timeline import Timeline
from stillgreen.hosts.reading import Recording
from stillgreen.reports.session import report_state
from stillgreen.util.json_diff import diff

MAX_EVENTS = 100_000


def recording_as_html(recording: Recording, config: Config, *, text: bool) -> str:
    """Return the page of a recording. With `text` off, nothing of the conversation is in it."""
    own = recording.transcript
    timeline = pages.timeline_of(recording, config.settings(own.root), MAX_EVENTS)
    view = timeline.view()
    card = named(card_of(timeline.state, report_state(timeline.state)), own.host, own.id, "")
    page = pages.session_page(timeline, view, pages.Wanted(), text=text)
    data = {
        "page": page | {"card": replace(card, key="shared", goal="")},
        "patches": list(_patches(timeline, text=text)),
        "rows": list(rows.activity_before(timeline, view, timeline.last, text=text)),
        "messages": list(rows.messages_before(timeline, view, timeline.last)) if text else None,
        "events": [to_builtins(rows.shown(event, text=text)) for event in timeline.events],
        "calls": {result: call.id for result, call in timeline.calls.items()},
        "shown": {"rows": pages.SHOWN_ROWS, "messages": pages.SHOWN_MESSAGES},
    }
    return _document(data)


def _patches(timeline: Timeline, *, text: bool) -> Iterator[object]:
    """Yield, for each event, the JSON Patch from the moment before it to the moment after."""
    before: dict[str, Any] = {}
    for _, state in timeline.states():
        after = json.decode(json.encode(pages.moment_of(state, text=text)))
        yield diff(before, after)
        before = after


def _document(data: dict[str, Any]) -> str:
    style = assets.read("dashboard.css")
    script = assets.script(served=False)
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; base-uri 'none'"
    encoded = json.encode(data).decode().replace("<", "\\u003c")  # so that nothing in it can close its element
    return assets.document(
        f'<meta http-equiv="Content-Security-Policy" content="{policy}"><style>{style}</style>',
        f'<script type="application/json" id="data">{encoded}</script><script>{script}</script>',
    )


def _hash(source: str) -> str:
    """Name an inline style or script as a Content Security Policy does."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
