"""Takes secrets out of observed text, and bounds what is kept of it. `util/secrets/` finds them.

A secret becomes `[redacted]`. Two files, tests or checks may differ in nothing but a secret, and must not become one,
so the mark may be followed by a *tag*, a few digits of the secret's digest: `[redacted]~5f0c9a1e`. A tag would confirm
a guess, so only these get one: a secret that is too random to be guessed, and one that is part of a name.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from stillgreen.util.secrets import REDACTED, Span
from stillgreen.util.secrets.commands import find_in_commands, programs_in
from stillgreen.util.secrets.named import find_named
from stillgreen.util.secrets.names import FRAGMENTS
from stillgreen.util.secrets.patterns import CHOSEN_ROWS, HINTS, RANDOM_ROWS, find_by_rows, find_in_urls
from stillgreen.util.secrets.shapes import as_ascii
from stillgreen.util.secrets.tokens import find_tokens
from stillgreen.util.text import contains_any, strip_escapes

__all__ = [
    "REDACTED",
    "TAGGED",
    "excerpt",
    "may_hold_secret",
    "redact",
    "redact_json",
    "redact_name",
    "redact_names",
    "redact_path",
]

#: How a mark that has a tag begins.
TAGGED = REDACTED + "~"
_CUT = "\n[truncated]\n"
# Enough for any token or key block that an excerpt's edge might cut through.
_SECRET_REACH = 4000
_TAG_DIGITS = 8
#: A shorter word is no secret on its own.
_SHORTEST_TOKEN = 16
#: Taking a secret out can bring another into view, as when it parted a name from its value.
_MOST_PASSES = 4
#: Short texts, such as commands and paths, come again and again.
_LONGEST_REMEMBERED = 300


def redact(text: str) -> str:
    """Replace what looks like a credential. Redacting twice changes nothing more."""
    if len(text) < _SHORTEST_TOKEN and text.replace(".", "_").isidentifier():
        return text
    return _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _redacted(text)


def redact_name(name: str) -> str:
    """Redact the name of a test or a file, so that names which differed still do."""
    return name if redact(name) == name else _redacted(name, tags_all=True)


def redact_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Redact several names. One search of them all shows whether there is any need to."""
    together = "\n".join(names)
    return names if redact(together) == together else tuple(map(redact_name, names))


@lru_cache(4096)
def redact_path(path: str, root: str = "") -> str:
    """Redact each part of a path that lies below `root`, or all of them if it is elsewhere. It stays a path."""
    kept = root if path == root or path.startswith(root + "/") else ""
    return kept + "/".join(map(redact_name, path[len(kept) :].split("/")))


def may_hold_secret(encoded: str) -> bool:
    """Say, cheaply, whether redaction could change any string in a JSON text."""
    text = encoded.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ")
    data = as_ascii(text)
    lowered = text.lower()
    if contains_any(lowered, HINTS) or contains_any(lowered, FRAGMENTS):
        return True
    return bool(programs_in(data) or find_tokens(data))


def _redacted(text: str, *, tags_all: bool = False) -> str:
    for _ in range(_MOST_PASSES):
        tagged, plain = _find(text)
        if not (tagged or plain):
            break
        text = _replaced(text, tagged + plain, []) if tags_all else _replaced(text, tagged, plain)
    return text


_remembered = lru_cache(4096)(_redacted)


def _find(text: str) -> tuple[list[Span], list[Span]]:
    """Return the secrets that get a tag, and those that get none."""
    data = as_ascii(text)
    lowered = data.lower().decode()
    tagged = find_tokens(data)
    plain: list[Span] = []
    if programs := programs_in(data):
        plain += find_in_commands(text, data, programs)
    if contains_any(lowered, HINTS):
        tagged += find_by_rows(RANDOM_ROWS, text, lowered)
        plain += find_by_rows(CHOSEN_ROWS, text, lowered)
        plain += find_in_urls(text)
    if contains_any(lowered, FRAGMENTS):
        plain += find_named(text, data, lowered)
    return tagged, plain


def _replaced(text: str, tagged: list[Span], plain: list[Span]) -> str:
    starts_of_plain = {start for start, _ in plain}
    pieces = []
    done = 0
    for start, end in _joined([*tagged, *plain]):
        mark = REDACTED if start in starts_of_plain else TAGGED + _tag_of(text[start:end])
        pieces += [text[done:start], mark]
        done = end
    return "".join([*pieces, text[done:]])


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Make one span of those that overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _tag_of(secret: str) -> str:
    from hashlib import sha256

    return sha256(secret.encode(errors="replace")).hexdigest()[:_TAG_DIGITS]


def redact_json(value: Any) -> Any:
    """Redact every string in a JSON value, and the whole of one that is under a key such as `password`."""
    if isinstance(value, dict):
        return {redact(key): _redact_field(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _redact_field(key: str, item: Any) -> Any:
    assignment = f"{key}=x"
    if isinstance(item, str) and redact(assignment) != assignment:
        return REDACTED
    return redact_json(item)


def excerpt(text: str, head: int, tail: int = 0) -> str:
    """Return the first `head` and last `tail` characters of `text`, redacted.

    Secrets go before the cut, which could split one.
    """
    if len(text) > head + tail + 2 * _SECRET_REACH:
        # A wider cut comes first, so that a huge text is not searched whole.
        wide_tail = text[-tail - _SECRET_REACH :] if tail else ""
        text = text[: head + _SECRET_REACH] + _CUT + wide_tail
    text = redact(strip_escapes(text))
    if len(text) <= head + tail + len(_CUT):
        return text
    if not tail:
        return text[:head] + "…"
    return text[:head] + _CUT + text[-tail:]
