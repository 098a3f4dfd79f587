"""Takes secrets out of observed text, and bounds what is kept of it."""

import re
from functools import cache
from typing import Any

from stillgreen.util.text import contains_any, strip_escapes

REDACTED = "[redacted]"
_CUT = "\n[truncated]\n"
# Enough for any token or key block that an excerpt's edge might cut through.
_SECRET_REACH = 4000

_SECRET_NAME = (
    r"(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?|(?<=\w_)(?:key|pass|pwd))"
)
_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"'&;,]+)"""
# Each row: lower-case text that must be present, and a pattern whose first group is kept.
_SECRETS = (
    # A private key, even one whose end was cut off.
    (("private key",), r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*KEY-----|\Z)"),
    # Tokens that their issuers mark with a prefix.
    (("sk-", "sk_", "rk_"), r"()\b(?:sk-|[sr]k_(?:live|test)_)(?:[\w-]{16,}|(?=[\w-]*\d)[\w-]{8,})"),
    (("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"), r"()\b(?:gh[posur]|github_pat)_\w{20,}"),
    (("xox", "glpat-", "npm_", "hf_"), r"()\b(?:(?:xox[a-z]|glpat)-[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,})"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,})"),
    # A JSON Web Token.
    (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    # A password in a URL, or in the options of curl or mysql.
    (("://",), r"(://[^\s/:@]*:)[^\s/@]+(?=@)"),
    (
        ("curl ", "mysql"),
        r"""(\bcurl [^\n]{0,300}?(?:-u|--user) ["']?[^\s:]+:"""
        r"""|\bmysql\w* [^\n]{0,300}?(?<= )-p)(?!\[redacted\])[^\s"']+""",
    ),
    # An HTTP header.
    (("bearer ", "authorization"), r"(?i)(\bbearer |\bauthorization: *(?:basic|token) )[\w.~+/=-]{8,}"),
    # The value of a variable, field or option whose name says that it is a secret.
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
    """Say, cheaply, whether `redact` could change `text`."""
    return contains_any(text.lower(), _ALL_HINTS)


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
