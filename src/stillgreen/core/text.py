"""Making observed text safe to keep and to show: bounded, without secrets or terminal escapes."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

REDACTED = "[redacted]"
#: About what providers charge for a screenshot, whatever its size in bytes.
IMAGE_TOKENS = 1500
_CUT = "\n[truncated]\n"
# Enough for any token or key block that an excerpt's edge might cut through.
_SECRET_REACH = 4000

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_ISO_TIME = r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d(?:\.\d+)?)(?:([+-])(\d\d):?(\d\d))?"

_SECRET_NAME = (
    r"(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?|(?<=\w_)(?:key|pass|pwd))"
)
_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"'&;,]+)"""
# Each row: lower-case text that must be present, and a pattern whose first group is kept.
_SECRETS = (
    (("private key",), r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*KEY-----|\Z)"),
    (("sk-", "sk_", "rk_"), r"()\b(?:sk-|[sr]k_(?:live|test)_)(?:[\w-]{16,}|(?=[\w-]*\d)[\w-]{8,})"),
    (("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"), r"()\b(?:gh[posur]|github_pat)_\w{20,}"),
    (("xox", "glpat-", "npm_", "hf_"), r"()\b(?:(?:xox[a-z]|glpat)-[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,})"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,})"),
    (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    (("://",), r"(://[^\s/:@]*:)[^\s/@]+(?=@)"),
    (
        ("curl ", "mysql"),
        r"""(\bcurl [^\n]{0,300}?(?:-u|--user) ["']?[^\s:]+:"""
        r"""|\bmysql\w* [^\n]{0,300}?(?<= )-p)(?!\[redacted\])[^\s"']+""",
    ),
    (("bearer ", "authorization"), r"(?i)(\bbearer |\bauthorization: *(?:basic|token) )[\w.~+/=-]{8,}"),
    (
        ("secret", "token", "passw", "_pass", "_pwd", "key", "credential"),
        rf"""(?i)({_SECRET_NAME}(?:_key)?(?:["']? ?=(?!=) ?|["']: ?|: (?=\S*\d\S{{5}}|\S{{5,}}\d))"""
        rf"|--{_SECRET_NAME} (?!-))(?!\[redacted\]|\$){_VALUE}",
    ),
)
_ALL_HINTS = tuple(hint for hints, _ in _SECRETS for hint in hints)
_compiled = cache(re.compile)


def redact(text: str) -> str:
    """Replace what looks like a credential. Redacting twice changes nothing more."""
    if not may_hold_secret(text):
        return text
    lowered = text.lower()
    for hints, pattern in _SECRETS:
        if contains_any(lowered, hints):
            text = _compiled(pattern).sub(rf"\1{REDACTED}", text)
    return text


def may_hold_secret(text: str) -> bool:
    return contains_any(text.lower(), _ALL_HINTS)


def redact_json(value: Any) -> Any:
    """Also the text under a key such as `password`."""
    if isinstance(value, dict):
        hidden = {key for key, item in value.items() if isinstance(item, str) and redact(f"{key}=x") != f"{key}=x"}
        return {redact(key): REDACTED if key in hidden else redact_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def excerpt(text: str, head: int, tail: int = 0) -> str:
    """The redacted start and end of `text`. Secrets go before the cut, which could split one."""
    if len(text) > head + tail + 2 * _SECRET_REACH:
        text = text[: head + _SECRET_REACH] + _CUT + (text[-tail - _SECRET_REACH :] if tail else "")
    text = redact(strip_escapes(text))
    if len(text) <= head + tail + len(_CUT):
        return text
    return text[:head] + (_CUT + text[-tail:] if tail else "…")


def contains_any(text: str, hints: Iterable[str]) -> bool:
    """Many times faster than one regular expression for all of them."""
    return any(map(text.__contains__, hints))


def strip_escapes(text: str) -> str:
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """One line that cannot move the cursor, recolour the terminal or reorder itself."""
    return " ".join(_CONTROLS.sub(" ", strip_escapes(text)).split())


def unicode(text: str) -> str:
    """A file name or an argument may hold bytes that JSON cannot."""
    return text.encode(errors="replace").decode()


def estimate_tokens(text: str) -> int:
    """Four bytes a token. No tokeniser is at hand, and each model has its own."""
    return (len(text if text.isascii() else text.encode(errors="replace")) + 3) // 4


def seconds_of(timestamp: str) -> float | None:
    """Since the epoch, for a time in ISO form. The core may not import a module that can read the clock."""
    found = _compiled(_ISO_TIME).match(timestamp)
    if not found:
        return None
    year, month, day, hour, minute = map(int, found.groups()[:5])
    year -= month <= 2
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5 + day - 719469
    zone = (int(found[8]) * 60 + int(found[9])) * int(f"{found[7]}1") if found[7] else 0
    return float(((days * 24 + hour) * 60 + minute - zone) * 60) + float(found[6])


def amount(count: float | None) -> str:
    if count is None:
        return "n/a"
    return f"{count / 1e6:,.2f}M" if count >= 999_950 else f"{count / 1e3:.1f}k" if count >= 1000 else f"{count:.0f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: list[str], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def short_id(session: str) -> str:
    """Version 7 UUIDs begin with the time, so it is their ends that differ."""
    if len(session) <= 14:
        return session
    return session[-8:] if session[14:15] == "7" or session.startswith("agent-") else session[:8]
