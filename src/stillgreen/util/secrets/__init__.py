"""Finds secrets in text: by their form, by the name that they are given, and by their position in a command.

`util/redact.py` replaces what is found. Three things hold for every rule here:

1. Ordinary text meets no regular expression. A rule first looks for a literal, or at the shape of the text.
2. Time is linear. A search goes on from where the one before it ended, or else looks only a bounded way around.
3. A rule yields spans of the text as it was given, so no rule sees what another has done.
"""

#: Where a secret starts, and where it ends.
Span = tuple[int, int]

#: What stands in a secret's place. No rule takes it for a secret.
REDACTED = "[redacted]"
