import json
import socket
import stat
from contextlib import ExitStack

import httpx2
import pytest
from support.sessions import EXAMPLES, ClaudeCode

from stillgreen.compat.yokodori.observations import Refusal, validated
from stillgreen.compat.yokodori.streams import Stream, Streams

DIGEST = "a" * 64


def event(sequence=1, kind="stream.opened", payload=None, stream="s", **more):
    envelope = {"version": 1, "eventId": f"e{sequence}", "streamId": stream, "sequence": sequence, "kind": kind}
    return (
        envelope | {"observedAt": "2026-03-01T12:00:00Z", "source": {"adapter": "a"}, "payload": payload or {}} | more
    )


def said(sequence, text="Hello", **more):
    return event(sequence, "message.observed", {"role": "user", "text": text, "truncated": False} | more)


def outcome(reply):
    return reply.status_code, reply.json().get("error") or reply.json().get("duplicate")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (event(2, "git.observed", {"root": "/a", "dirty": "clean", "head": "0" * 40}), None),
        (event(2, "context.compiled", {"digest": DIGEST, "sourceCount": 2, "rendererVersion": "1"}), None),
        (event(2, "context.injected", {"state": "injected", "boundary": "b"}, completeness="partial"), None),
        (said(2, "é" * 4096, truncated=True, originalBytes=9000), None),
        ([], "UNSUPPORTED_VERSION"),
        (event(version=2), "UNSUPPORTED_VERSION"),
        (event(version=True), "UNSUPPORTED_VERSION"),
        (event(0), "INVALID_EVENT"),
        (event(extra=1), "INVALID_EVENT"),
        (event(eventId="a\n"), "INVALID_EVENT"),
        (event(eventId="a" * 513), "INVALID_EVENT"),
        (event(observedAt="2026-03-01"), "INVALID_EVENT"),
        (event(observedAt="2026-03-01T12"), "INVALID_EVENT"),
        (event(observedAt="2026-13-01T12:00:00Z"), "INVALID_EVENT"),
        (event(source={"adapter": "a", "harness": None}), "INVALID_EVENT"),
        (event(kind="other"), "INVALID_PAYLOAD"),
        (event(kind="stream.closed", payload={"a": 1}), "INVALID_PAYLOAD"),
        (event(2, "git.observed", {"root": "/a", "dirty": "clean", "head": "0" * 41}), "INVALID_PAYLOAD"),
        (said(2, role="system"), "INVALID_PAYLOAD"),
        (said(2, "é" * 4097), "INVALID_PAYLOAD"),
        (said(2, truncated=True, originalBytes=5), "INVALID_PAYLOAD"),
        (said(2, originalBytes=6), "INVALID_PAYLOAD"),
    ],
)
def test_what_a_valid_event_is(body, code):
    """An observation is accepted only in Yokodori's exact shape, and refused with its code."""
    if code is None:
        assert validated(body) == body
    else:
        with pytest.raises(Refusal, match=code):
            validated(body)


def test_order_retries_and_errors(dashboard):
    """A stream takes events in order, knows a retry from a conflict, and names each refusal."""
    client = dashboard().client
    path = "/api/v1/streams/s/events"
    assert outcome(client.post(path, content="{")) == (404, "STREAM_NOT_FOUND")
    for body in ({"streamId": "a b"}, {"streamId": "s", "more": 1}, {"streamId": "stillgreen-x"}, []):
        assert outcome(client.post("/api/v1/streams", json=body)) == (400, "INVALID_STREAM")
    assert [client.post("/api/v1/streams", json={"streamId": "s"}).status_code for _ in range(2)] == [201, 200]
    as_json = {"content-type": "application/json; charset=utf-8"}
    assert outcome(client.post(path, content="{}")) == (400, "INVALID_CONTENT_TYPE")
    assert outcome(client.post(path, content=" " * 65537, headers=as_json)) == (400, "BODY_TOO_LARGE")
    for broken in (b"{", b'"\xff"', b"[" * 60000):
        assert outcome(client.post(path, content=broken, headers=as_json)) == (400, "INVALID_JSON")
    for body, expected in [
        (event(stream="other"), (409, "STREAM_MISMATCH")),
        (event(2), (409, "SEQUENCE_CONFLICT")),
        (said(1), (409, "OPEN_REQUIRED")),
        (event(), (201, False)),
        (dict(reversed(event(version=1.0).items())), (200, True)),
        (event(completeness="complete"), (409, "EVENT_ID_CONFLICT")),
        (said(2, "API_KEY=hunter2hunter2"), (201, False)),
        (event(3, "stream.closed"), (201, False)),
        (said(2, "API_KEY=hunter2hunter2"), (200, True)),
        (said(4), (409, "STREAM_CLOSED")),
    ]:
        assert outcome(client.post(path, json=body)) == expected, body
    whole = client.get("/api/v1/streams/s").json()
    assert whole["sequence"] == 3
    assert whole["closed"] is True
    assert whole["messages"][0]["text"] == "API_KEY=[redacted]"
    assert client.get("/api/v1/snapshot").json() == {"streams": [whole]}
    assert client.get("/api/v1/events").json() == whole.pop("events")
    assert client.get("/api/v1/streams").json() == [{key: whole[key] for key in whole if key != "messages"}]
    for reply in (client.get("/nothing"), client.delete("/api/v1/streams"), client.get("/api/v1/streams/")):
        assert outcome(reply) == (404, "NOT_FOUND")
        assert reply.headers["cache-control"] == "no-store"


def test_a_character_split_between_chunks(dashboard):
    """A body is decoded whole, however it was cut on the way."""
    client = dashboard().client
    client.post("/api/v1/streams", json={"streamId": "s"})
    for body in (event(), said(2, "日本語")):
        pieces = (bytes([byte]) for byte in json.dumps(body, ensure_ascii=False).encode())
        client.post("/api/v1/streams/s/events", content=pieces, headers={"content-type": "application/json"})
    assert client.get("/api/v1/streams/s").json()["messages"][0]["text"] == "日本語"


@pytest.mark.parametrize(("size", "kept"), [(10, 64), (8000, 16)])
def test_retention(size, kept):
    """A stream keeps its latest messages within a count and a size, and accounts for the rest."""
    stream = Stream("s", text=True)
    for body in (event(), *(said(n, "x" * size, truncated=True, originalBytes=9000) for n in range(2, 102))):
        stream.accept(body)
    whole = stream.in_full()
    assert whole["messageHistory"] == {
        "retainedCount": kept,
        "retainedBytes": kept * size,
        "evictedCount": 100 - kept,
        "evictedBytes": (100 - kept) * 9000,
        "truncatedCount": 100,
        "incomplete": True,
    }
    assert len(whole["events"]) == min(64, kept + 1)
    assert whole["latest"]["stream.opened"] == event()
    with pytest.raises(Refusal, match="SEQUENCE_CONFLICT"):
        stream.accept(said(2))


def test_closed_streams_go_before_live_ones():
    streams = Streams(text=True)
    for name in map(str, range(32)):
        streams.create({"streamId": name})
        streams.accept(name, event(stream=name))
    streams.accept("20", event(2, "stream.closed", stream="20"))
    streams.accept("0", event(2, stream="0"))
    for name in "ab":
        streams.create({"streamId": name})
    assert {*map(str, range(32))} - streams.by_name.keys() == {"20", "1"}


def test_the_guard(dashboard):
    """Only a request with the token, for a loopback name and from our own origin, is answered."""
    served = dashboard()
    with httpx2.Client(base_url=served.origin, trust_env=False) as stranger:
        assert stranger.get("/health").json() == {"status": "ok"}
        for path in ("/", "/dashboard.js", "/api/v1/live", "/api/v1/snapshot", "/_page/overview", "/x", "/?token=é"):
            assert outcome(stranger.get(path)) == (401, "UNAUTHORIZED")
        assert outcome(stranger.post("/api/v1/streams", json={"streamId": "s"})) == (401, "UNAUTHORIZED")
        assert "default-src 'none'" in stranger.get(served.url).headers["content-security-policy"]
    for headers, code in [
        ({"host": f"rebound.example:{served.port}"}, "FORBIDDEN_HOST"),
        ({"host": "127.0.0.1.example"}, "FORBIDDEN_HOST"),
        ({"origin": "http://127.0.0.1:1"}, "FORBIDDEN_ORIGIN"),
        ({"origin": "null"}, "FORBIDDEN_ORIGIN"),
    ]:
        assert outcome(served.client.get("/api/v1/streams", headers=headers)) == (403, code)


def test_tokenless_clients_may_post_but_not_read(dashboard):
    with httpx2.Client(base_url=dashboard("--allow-tokenless-posts").origin, trust_env=False) as stranger:
        assert stranger.post("/api/v1/streams", json={"streamId": "s"}).status_code == 201
        assert stranger.post("/api/v1/streams", json={}, headers={"origin": "https://a.example"}).status_code == 403
        assert stranger.get("/api/v1/streams").status_code == 401


@pytest.mark.stress
def test_the_descriptor(dashboard, home, run):
    """The descriptor is private, belongs to the first dashboard that runs, and goes with it."""
    path = home / ".cache" / "yokodori" / "endpoint.json"
    one = dashboard()
    assert json.loads(path.read_text()) == {"url": one.origin, "token": one.token}
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    one.get("/health")
    assert "Another dashboard has" in dashboard().stop()
    assert json.loads(path.read_text())["url"] == one.origin
    with pytest.raises(AssertionError, match="cannot be used: Address already in use"):
        dashboard("--port", one.port)
    one.process.kill()
    one.stop()
    again = dashboard()  # the descriptor of one that was killed is free, and the address is the same
    assert again.url == one.url
    assert again.stop() == ""
    assert again.process.returncode == 0
    assert (path.exists()) is False


@pytest.mark.stress
def test_updates_and_the_limit_on_clients(dashboard):
    """Clients are told of a change, one too many is refused, and a place is freed when one leaves."""
    served = dashboard()
    with ExitStack() as stack:
        request = f"GET /api/v1/live?token={served.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        for _ in range(31):
            idle = stack.enter_context(socket.create_connection(("127.0.0.1", served.port), 10))
            idle.sendall(request)
            assert idle.recv(12) == b"HTTP/1.1 200"
        lines = stack.enter_context(served.client.stream("GET", "/api/v1/live")).iter_lines()
        assert outcome(served.client.get("/api/v1/live")) == (503, "TOO_MANY_CLIENTS")
        served.client.post("/api/v1/streams", json={"streamId": "s"})
        assert [next(lines) for _ in range(4)] == [": connected", "", "event: update", "data: {}"]
    assert any(
        served.client.send(served.client.build_request("GET", "/api/v1/live"), stream=True).is_success
        for _ in range(50)
    )


def test_our_sessions_are_valid_streams(dashboard):
    streams = dashboard(EXAMPLES).get("/api/v1/snapshot")["streams"]
    assert len(streams) == 3
    for stream in streams:
        copy = Stream(stream["streamId"], text=True)
        assert all(copy.accept(validated(each)) for each in stream["events"])
        assert {each["role"] for each in stream["messages"]} == {"user", "assistant"}


@pytest.mark.parametrize("switched_off", [False, True])
def test_what_is_never_served(dashboard, run, tmp_path, switched_off):
    """System prompts, thinking and secrets are never served, and nor is the conversation if it is off."""
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Mend SAID-1.").passes().edit("a.py")
    session.rows.append({"type": "attachment", "attachment": {"type": "prompt_snapshot", "systemPrompt": ["HIDDEN"]}})
    session.reply({"type": "thinking", "thinking": "HIDDEN"}).say(
        "All tests pass for SAID-2, with token=HIDDEN-12345678."
    )
    flags = ["--no-conversation"] * switched_off
    served = dashboard(session.save(), *flags)
    page = "/_page/sessions/" + served.link(session.id).rpartition("/")[2]
    paths = ["/api/v1/snapshot", "/_page/overview", "/_page/ledger", page, f"{page}?at=2"]
    paths += [f"{page}/E{number:04}" for number in range(1, served.get(page)["last"] + 1)]
    run("audit", session.path, "--html", "s.html", *flags)
    for text in (json.dumps([served.get(path) for path in paths]), (tmp_path / "s.html").read_text()):
        assert "HIDDEN" not in text
        assert ("SAID-1" in text) is not switched_off
        assert ("SAID-2" in text) is not switched_off


def test_bad_requests_for_a_page(run):
    """A missing path, or several sessions for one file, is refused with the cause."""
    assert "does not exist" in run("dashboard", "nowhere", status=2).stderr
    assert "3 match" in run("audit", "--examples", "--html", "a.html", status=2).stderr
