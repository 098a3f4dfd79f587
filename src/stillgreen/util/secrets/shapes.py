"""Tells random characters from words, without a regular expression.

The functions take ASCII bytes, whose `translate` and `find` cost about a nanosecond a character.
"""

from collections.abc import Iterator

LOWER = b"abcdefghijklmnopqrstuvwxyz"
UPPER = LOWER.upper()
DIGITS = b"0123456789"
ALNUM = LOWER + UPPER + DIGITS


def table_of(classes: dict[bytes, bytes]) -> bytes:
    """Make a table for `bytes.translate` that turns each class of characters into its mark, and the rest to spaces."""
    table = bytearray(b" " * 256)
    for mark, members in classes.items():
        for member in members:
            table[member] = mark[0]
    return bytes(table)


def table_keeping(members: bytes) -> bytes:
    """Make a table for `bytes.translate` that turns all other characters into spaces."""
    table = bytearray(b" " * 256)
    for member in members:
        table[member] = member
    return bytes(table)


ONLY_ALNUM = table_keeping(ALNUM)
_CLASSES = table_of({b"a": LOWER, b"A": UPPER, b"0": DIGITS})
_SOUNDS = table_of({b"c": LOWER + UPPER, b"v": b"aeiouyAEIOUY"})
#: Of random letters and digits, about a tenth happen to lie in something like a word; of a name, nearly all do.
_MOST_IN_WORDS = 0.5


def as_ascii(text: str) -> bytes:
    """Return a byte for each character, so that positions are those of `text`."""
    return text.encode("ascii", "replace")


def runs(shape: bytes, shortest: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch between spaces that begins with `shortest`."""
    start = shape.find(shortest)
    while start >= 0:
        end = shape.find(b" ", start)
        if end < 0:
            end = len(shape)
        yield start, end
        start = shape.find(shortest, end)


def camel_parts(word: bytes) -> list[bytes]:
    """Split letters and digits into the words that a programmer would see: `getHTTPCode2` has four."""
    classes = word.translate(_CLASSES)
    marked = classes.replace(b"Aa", b"|Aa").replace(b"aA", b"a|A")
    for letter in (b"a", b"A"):
        marked = marked.replace(letter + b"0", letter + b"|0").replace(b"0" + letter, b"0|" + letter)
    parts = []
    at = 0
    for stretch in marked.replace(b" ", b"| |").split(b"|"):
        if stretch.strip():
            parts.append(word[at : at + len(stretch)])
        at += len(stretch)
    return parts


def is_wordy(run: bytes) -> bool:
    """Say whether most of a run's letters and digits are in words that could be spoken."""
    parts = camel_parts(run)
    in_words = sum(len(part) for part in parts if _is_word(part))
    return in_words >= _MOST_IN_WORDS * sum(map(len, parts))


def longest_word(run: bytes) -> bytes:
    """Return the longest stretch of letters and digits."""
    return max(run.translate(ONLY_ALNUM).split(), key=len, default=b"")


def is_random_mix(run: bytes) -> bool:
    """Say whether a run has small letters and capitals as chance would deal them. A hash in hexadecimal does not."""
    classes = run.translate(_CLASSES)
    fewest = len(run) // 8
    if classes.count(b"A") < fewest or classes.count(b"a") < fewest:
        return False
    turns = classes.count(b"aA") + classes.count(b"0A") + classes.count(b"A0")
    return turns >= max(2, len(run) // 12) and not is_wordy(run)


def mixes_letters_and_digits(run: bytes) -> bool:
    """Say whether a run has both."""
    classes = run.translate(_CLASSES)
    return b"0" in classes and (b"a" in classes or b"A" in classes)


def _is_word(part: bytes) -> bool:
    sounds = part.translate(_SOUNDS)
    shortest = 4 if part.isupper() else 3
    if len(part) < shortest or sounds.find(b"v") < 0 or sounds.find(b"c") < 0:
        return False
    return sounds.find(b"ccccc" if len(part) > 7 else b"cccc") < 0  # "transcript" has four in a row
