"""Finds the secrets that have a syntax of their own, such as a private key, a URL's password or an HTTP header."""

import re
from collections.abc import Iterator
from functools import cache

from stillgreen.util.secrets import REDACTED, Span
from stillgreen.util.text import contains_any

#: A value in quotes, which may be escaped as in JSON, or else up to a space. Group `value` leaves the quotes out.
_QUOTED = r"""\\?(?P<quote>["'])(?P<value>(?:(?!\\?(?P=quote))[^\n]){1,500})"""
_ECHOED = r"""\b(?:echo(?: -n)?|printf(?: ["']%s(?:\\n)?["'])?) ["']?(?P<value>[^\n|"']{1,300}?)["']? ?\| ?"""

#: Each row: lower-case text of which some must be present, and a pattern whose group `value` is the secret.
Rows = tuple[tuple[tuple[str, ...], str], ...]

#: What these find was made by a machine, so it cannot be guessed from a digest of it.
RANDOM_ROWS: Rows = (
    # A private key, even one whose end was cut off.
    (
        ("private key",),
        r"(?s)(?P<value>----[- ]BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:END [A-Z0-9 ]{0,40}KEY(?: BLOCK)?[- ]----|\Z))",
    ),
    (("private-lines",), r"Private-Lines: \d+\r?\n(?P<value>[A-Za-z0-9+/=]++(?:\r?\n[A-Za-z0-9+/=]++(?!-))*+)"),
    # A JSON Web Token.
    (("eyj",), r"(?<![\w-])(?P<value>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"),
    # The address of a webhook is all that it takes to post to it.
    (
        ("hooks.", "webhook"),
        r"(?:hooks\.(?:slack|zapier)\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks|\.office\.com/webhook\w{0,2})"
        r"/(?P<value>[\w@/-]{20,})",
    ),
    (("webhook",), r"""(?i)webhook(?:_?ur[li])?["']? ?[=:] ?["']?https://[^\s/]{1,200}/(?P<value>[^\s"']{16,})"""),
    # Keys that `tokens` passes over, since they are short or are made of words.
    (
        ("sk-", "k_live_", "k_test_", "k_prod_", "xox"),
        r"\b(?P<value>(?:sk-|[sr]k_(?:live|test|prod)_|xox[a-z]-)(?:[\w-]{16,}|(?=[\w-]{0,15}\d)[\w-]{8,}))",
    ),
    # A bot of Telegram's.
    ((":aa",), r"\d{5}:(?P<value>AA[\w-]{30,})"),
)
#: What these find may be a password that a person chose.
CHOSEN_ROWS: Rows = (
    # HTTP headers.
    (("bearer ",), r"(?i)\bbearer (?=[a-z-]{0,19}[\d_.~+/=]\S|[a-z]{16})(?P<value>[\w.~+/=-]{8,})"),
    (("authorization",), r"""(?i)\bauthorization\\?["']?[:=] ?\\?["']?[a-z-]{3,12} (?P<value>[\w.~+/=:-]{8,})"""),
    (("cookie",), r"""(?i)\bcookie\\?["']?: ?\\?["']?(?P<value>[\w.-]{1,80}=[^\s"'][^\n"'\\]*)"""),
    # SQL and PowerShell.
    (("identified ",), rf"(?i)\bidentified (?:with \w{{1,40}} )?by {_QUOTED}"),
    (("securestring",), rf"(?i)\bConvertTo-SecureString (?:-\w{{1,12}} ){{0,3}}{_QUOTED}"),
    (("securestring",), r"""(?i)\bConvertTo-SecureString (?:-\w{1,12} ){0,3}(?P<value>[^\s"'(\\-]\S{0,500})"""),
    # A secret that is piped to a program which waits for one.
    (
        ("-stdin", "--with-token", "sudo -s", "chpasswd", "secret set", "secret put", "secret create", "-fd 0"),
        _ECHOED + r"(?=[^\n|]{0,200}?"
        r"(?:--(?:password|token)-stdin|--with-token|sudo -S|chpasswd|secret (?:set|put|create)|--passphrase-fd 0))",
    ),
)
#: A URL's password may have a `/` or an `@` in it. A port that is followed by a path is none.
_URL_PASSWORD = (
    r"""://(?:[^\s/:@\[]{0,200}:(?!\d+[/?])(?P<value>[^\s@"]{1,300}(?:@[^\s@/"',]{1,100})*)"""
    r"""|(?P<user>(?=[A-Za-z_-]{0,100}\d)[\w-]{20,200}):?)@[\w$\[{]"""
)
_URL_REACH = 500

HINTS = (*(hint for rows in (RANDOM_ROWS, CHOSEN_ROWS) for hints, _ in rows for hint in hints), "@")
_compiled = cache(re.compile)


def find_by_rows(rows: Rows, text: str, lowered: str) -> Iterator[Span]:
    """Yield what some rows find in a text."""
    for hints, pattern in rows:
        if contains_any(lowered, hints):
            for match in _compiled(pattern).finditer(text):
                if not is_placeholder(match["value"]):
                    yield match.span("value")


def find_in_urls(text: str) -> Iterator[Span]:
    """Yield the password of each URL, or the token that stands in the place of its user."""
    at = text.find("://") if "@" in text else -1
    while at >= 0:
        address = text[at : at + _URL_REACH].split(maxsplit=1)[0]
        if "@" in address and (match := _compiled(_URL_PASSWORD).match(text, at)):
            group = "value" if match["value"] else "user"
            if not is_placeholder(match[group]):
                yield match.span(group)
        at = text.find("://", at + 3)


def is_placeholder(value: str) -> bool:
    """Say whether a value only stands for a secret, as `$TOKEN`, `${{ secrets.X }}` and `<your key>` do."""
    if value.startswith((REDACTED, "${", "$(", "{{", "$env:")) or not value.strip("*. "):
        return True
    if value[0] + value[-1] in ("<>", "{}", "%%"):
        return True
    name = value[1:]
    return value[0] == "$" and name.isidentifier() and (name.isupper() or name.islower())
