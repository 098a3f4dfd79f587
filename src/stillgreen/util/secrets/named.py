"""Finds the values that are given to the names of secrets: in a shell, a header, a query, a config file or code."""

import re
from collections.abc import Iterator

from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.secrets import Span
from stillgreen.util.secrets.names import FRAGMENTS, Hint, hint_of
from stillgreen.util.secrets.patterns import is_placeholder
from stillgreen.util.secrets.shapes import (
    ALNUM,
    as_ascii,
    is_random_mix,
    is_wordy,
    longest_word,
    mixes_letters_and_digits,
    table_of,
)

_NAME_SHAPE = table_of({b"x": ALNUM + b"-_."})
_LONGEST_NAME = 100
_SHORTEST_PASSWORD = 6
_SHORTEST_TOKEN = 16
#: A value is judged by so much of it.
_JUDGED_CHARS = 200

_LINK_STARTS = tuple("?=: \t\"'\\>\r\n")
_LINK = lazy_pattern(
    r"""(?x)
    (?P<paired> \\?["']? (?: \ {1,20}|,\ ?|,?\r?\n\ {0,40} ) \\?["']? [Vv]alue \\?["']? (?: = | :\ ? ) )
    | (?P<tight> =(?![=>\s]) | \ <<<\ ? )
    | (?P<loose> (?: :\ \w{1,12} (?=\ =) )? \\?["']? \]? [ \t]{0,40} (?: := | => | \?= | =(?!=) | :(?!:) ) [ \t]{0,40} )
    | (?P<element> >(?=[^<\n]{1,500}</) )
    | (?P<argument> ["'],\ ?(?=["']) )
    | (?P<spaced> \ (?: is:?\ )? )
    """
)
_VALUE = lazy_pattern(
    r"""\\"((?:[^"\\\n]|\\[^"])++)\\"|"((?:[^"\\\n]|\\.)++)"|'([^'\n]++)'|`([^`\s]++)`"""
    r"""|["']?((?:[^\s"'`&;,<\\]|,(?=[^\s"'=,]{1,100}+(?![=,])))++)"""
)
_BARE = 5
_CODE = lazy_pattern(r"[*!(\[{]|[A-Za-z_][\w.?:!]*[(\[]|[A-Za-z_]\w*(?:\??\.[A-Za-z_]+)+[)\]}!]*$")
_DIGEST = lazy_pattern(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_SWITCHES = frozenset("true false yes no on off none null nil undefined".split())
_TYPES = frozenset("str string text bytes int bool boolean number any required optional write read inherit".split())
#: After one of these, a name and its value are parted only by a space.
_SETTERS = tuple(f"{word} " for word in "ENV ARG set setx setenv config --global --local -x -gx -Ux".split())


def find_named(text: str, data: bytes, lowered: str) -> Iterator[Span]:
    """Yield the values of the names of secrets. `data` is the text in ASCII, and `lowered` that in lower case."""
    shape = data.translate(_NAME_SHAPE) + b" "
    names = [name for fragment in FRAGMENTS if fragment in lowered for name in _names_with(fragment, lowered, shape)]
    done = 0
    for start, end in sorted(names):
        hint = hint_of(data[start:end]) if start >= done else None
        if hint is None or (hint != "password" and _is_in_prose(text, start, end)):
            continue
        link = _LINK.match(text, end)
        value = link and _VALUE.match(text, link.end())
        if not (link and value):
            continue
        group = value.lastindex or 0
        first, last = value.span(group)
        if _is_secret(hint, _Setting(text, start, link, value)):
            done = last
            yield first, _end_of_value(text, start, first, last) if group == _BARE else last
        elif last - first > _JUDGED_CHARS:
            done = last - _LONGEST_NAME  # or every name within a long value would read it all again


def _names_with(fragment: str, lowered: str, shape: bytes) -> Iterator[Span]:
    """Yield the names that have a fragment, but for those that no value can follow, as in a path or a test's id."""
    at = lowered.find(fragment)
    while at >= 0:
        end = shape.find(b" ", at)
        if lowered.startswith(_LINK_STARTS, end) and not lowered.startswith("::", end):
            earliest = max(0, end - _LONGEST_NAME)
            yield max(earliest, shape.rfind(b" ", earliest, end) + 1), end
        at = lowered.find(fragment, end)


def _is_in_prose(text: str, start: int, end: int) -> bool:
    """Say whether only a short word follows a name, as in "the token expired". No pattern need be compiled then."""
    if text[start] in "-_" or text[end] != " " or text.endswith(_SETTERS, 0, start):
        return False
    following = text[end + 1 : end + 1 + _SHORTEST_TOKEN].split(maxsplit=1)
    return bool(following) and following[0].isalnum() and following[0] != "is" and len(following[0]) < _SHORTEST_TOKEN


class _Setting:
    """A name, what links it to a value, and that value."""

    def __init__(self, text: str, start: int, link: re.Match[str], value: re.Match[str]) -> None:
        self.name = text[start : link.start()]
        self.link = link[0]
        self.style = link.lastgroup
        first, last = value.span(value.lastindex or 0)
        self.value = text[first : min(last, first + _JUDGED_CHARS)]
        self.is_quoted = value.lastindex != _BARE
        self.ends_line = text[last : last + 1] in ("", "\n", "\r")
        #: As in `"token=" + token`, where what looks like an opening quote closes a string.
        self.is_cut_off = self.is_quoted and self.style == "tight" and text.endswith(text[first - 1], 0, start)
        self.is_option = self.name.startswith("-")
        self.follows_setter = text.endswith(_SETTERS, 0, start) or self.name == "_authToken"
        self.is_in_call = text.endswith(("(", ", "), 0, start) or text.startswith((", ", ",\n"), last)


def _is_secret(hint: Hint, setting: _Setting) -> bool:
    value = setting.value
    if is_placeholder(value) or value.lower() in _SWITCHES or setting.is_cut_off:
        return False
    if setting.name == "PASS" and setting.style != "tight":  # a runner's word, which a test's name follows
        return False
    if hint == "maybe":
        may_be_digest = setting.style == "loose" and _DIGEST.search(value)
        is_given = setting.style != "spaced" or setting.is_option
        return is_given and not may_be_digest and _looks_like_token(value)
    if hint != "likely" and _is_plainly_set(hint, setting):
        is_small_number = value.isdigit() and len(value) < _SHORTEST_PASSWORD
        return hint == "password" or not is_small_number
    if not setting.is_quoted and _CODE.match(value):
        return False
    if setting.style == "spaced" and value.startswith("-"):
        return False
    if setting.style in ("spaced", "argument") and hint != "password" and not setting.is_option:
        return _looks_like_token(value)
    return _looks_like_password(value) or (setting.style != "spaced" and _is_no_identifier(value))


def _is_plainly_set(hint: Hint, setting: _Setting) -> bool:
    """Say whether the syntax alone shows that the value is a literal, and is that name's."""
    value = setting.value
    if setting.style == "spaced":
        is_sql = setting.name == "PASSWORD" and setting.is_quoted
        if setting.is_option:
            takes_value = not setting.name.startswith(("--no-", "--with-", "--ask-", "--use-", "--show-"))
            return takes_value and not value.startswith(("-", "|", ">")) and value not in _TYPES
        is_set = setting.follows_setter and not setting.name.isalpha() and len(value) >= _SHORTEST_PASSWORD
        return is_sql or is_set
    if setting.style == "argument":
        return setting.is_option and not value.startswith("-")
    if setting.style in ("paired", "element") or setting.is_quoted:
        return True
    if setting.style == "tight":
        is_code = _CODE.match(value) or (setting.is_in_call and value.rstrip(")").isidentifier())
        return setting.is_option or setting.name.isupper() or not is_code
    # As in YAML or an INI file, where a password needs no quotes.
    is_literal = setting.ends_line and not _CODE.match(value) and value.lower() not in _TYPES
    is_a_test = setting.name.lower().startswith("test") and ":" in setting.link
    is_own_name = setting.name.lower().endswith(value.lower())
    return hint == "password" and is_literal and not (is_a_test or is_own_name)


def _looks_like_password(value: str) -> bool:
    if len(value) < _SHORTEST_PASSWORD or " " in value or _is_place(value):
        return False
    data = as_ascii(value)
    return mixes_letters_and_digits(data) or _looks_like_token(value)


def _is_no_identifier(value: str) -> bool:
    """Say whether letters are too many for one word, or are joined as code would not join them."""
    is_one_word = value.isalpha() and value[1:].islower() and len(value) >= _SHORTEST_TOKEN
    return is_one_word or (value.count("-") > 1 and value.replace("-", "").isalpha())


def _looks_like_token(value: str) -> bool:
    if len(value) < _SHORTEST_TOKEN or " " in value or _is_place(value):
        return False
    data = as_ascii(value)
    longest = longest_word(data)
    if (
        len(longest) >= _SHORTEST_TOKEN
        and mixes_letters_and_digits(longest)
        and (longest.islower() or longest.isupper())
    ):
        return True
    return is_random_mix(data) or (len(longest) >= 12 and mixes_letters_and_digits(longest) and not is_wordy(data))


def _is_place(value: str) -> bool:
    """Say whether a value is a path, a URL, or a line's number as grep prints it."""
    has_line_number = ":" in value and value.partition(":")[0].isdigit()
    if has_line_number or value.startswith(("./", "../", "~/")) or "://" in value:
        return True
    return "/" in value and is_wordy(as_ascii(value))


def _end_of_value(text: str, name_start: int, first: int, last: int) -> int:
    """End a bare value where the part of a path, or the parameter of a test, that it is in ends."""
    opener = text[max(0, name_start - 1) : name_start]
    closer = {"/": "/", "[": "]", "(": ")"}.get(opener)
    found = text.find(closer, first + 1, last) if closer else -1
    return found if found >= 0 else last
