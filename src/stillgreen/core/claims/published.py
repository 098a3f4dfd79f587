"""Makes a commit message or a pull request's body read as a closing message does.

Such a text differs in three ways: its lines may be wrapped, its subject may have a prefix such as `test:`, and it
describes a change, so that "so the tests pass" gives a purpose and reports no run.
"""

from stillgreen.core.events import ClaimPlace
from stillgreen.util.patterns import lazy_pattern

#: The type of a conventional commit, which is no subject: "build: clean and sort the flags".
_TYPE_PREFIX = lazy_pattern(r"^[a-z]+(?:\([^)\n]*\))?!?: (?!all )")
#: A line of prose that is at least this long, and goes on in the next, was wrapped.
_MIN_WRAPPED_CHARS = 45
_STARTS_BLOCK = lazy_pattern(r"\s*(?:$|[-*+•|>#]|\d+[.)] |```|[A-Z][\w-]*: )")
_PURPOSE = lazy_pattern(r"(?i)\b(?:so|in order (?:that|for)|such that) (?!far\b)[^.;\n]*")
#: A template's instructions to the author.
_COMMENT = lazy_pattern(r"(?s)<!--.*?(?:-->|\Z)")


def as_message(text: str, place: ClaimPlace) -> str:
    """Return the text with each paragraph on one line, and without the parts that only describe the change."""
    text = text.strip()
    if "\n" not in text:
        text = text.replace("\\n", "\n")  # typed within quotes that do not expand it
    if place == "commit":
        text = _TYPE_PREFIX.sub("", text)
    if "<!--" in text:
        text = _COMMENT.sub("", text)
    return _PURPOSE.sub("", _unwrapped(text))


def _unwrapped(text: str) -> str:
    lines: list[str] = []
    is_in_code = False
    may_go_on = False
    for line in text.split("\n"):
        if may_go_on and not _STARTS_BLOCK.match(line):
            lines[-1] += " " + line.strip()
        else:
            lines.append(line)
        if line.lstrip().startswith("```"):
            is_in_code = not is_in_code
        may_go_on = len(line) >= _MIN_WRAPPED_CHARS and not is_in_code and not line.endswith(":")
    return "\n".join(lines)
