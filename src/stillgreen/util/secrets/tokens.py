"""Finds tokens by their form: an issuer's prefix, or else a long run of random characters.

The prefixes are facts that gitleaks and detect-secrets have collected, with some from the issuers' own docs.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from stillgreen.util.secrets import Span
from stillgreen.util.secrets.shapes import (
    ALNUM,
    ONLY_ALNUM,
    camel_parts,
    is_random_mix,
    is_wordy,
    longest_word,
    mixes_letters_and_digits,
    runs,
    table_keeping,
    table_of,
)
from stillgreen.util.text import contains_any

_URL_SAFE = table_keeping(ALNUM + b"-_=")
_DOTTED = table_keeping(ALNUM + b"-_.~=")
_BASE64 = table_keeping(ALNUM + b"-_+/=")

#: The prefixes, by the characters that may follow them.
_PREFIXES = {
    _URL_SAFE: b"""
        ABIA ACCA AGE-SECRET-KEY- AIza AKCp AKIA AQVN ASIA CCIPAT_ CLOJARS_ EAAA EAAC EAAM EZAK EZTK FLWSECK- FLWSECK_
        GOCSPX- GR1348941 HRKU- LTAI NRAK- NRII- NRJS- PMAK- access-development- access-production- access-sandbox-
        api_org_ bkua_ dapi dckr_oat_ dckr_pat_ dnkey- doo_v1_ dop_v1_ dor_v1_ duffel_live_ duffel_test_ figd_ fio-u-
        fo1_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glagent- glcbt- gldt- glffct- glft- glimt- gloas- glptt- glsa_
        glsoat- gsk_ hf_ ico- lin_api_ lin_oauth_ lsv2_ napi_ nfp_ npg_ npm_ ntn_ nvapi- p8e- pcsk_ phx_ pnu_ pplx-
        pul- pypi- r8_ rdme_ rk_live_ rk_prod_ rk_test_ rnd_ rubygems_ s-s4t2af- s-s4t2ud- sb_secret_ sbp_ sgp_
        sha256~ shippo_live_ shippo_test_ shpat_ shpca_ shppa_ shpss_ sk- sk_ sm_aat_ sm_pat_ sm_sat_ sntryu_ sq0atp-
        sq0csp- sqa_ sqp_ squ_ tk-us- tskey- tvly- waka_ xai- xapp- xkeysib- xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr-
        xoxs- xsmtpsib-
    """,
    _DOTTED: b"""
        SG. dp.ct. dp.pt. dp.sa. dp.st. dt0c01. glpat- glrt- hvb. hvr. hvs. pscale_oauth_ pscale_pw_ pscale_tkn_ tfp_
        v1.0- xoxe. ya29. ATATT ATBB ATCTT
    """,
    _BASE64: b"bedrock-api-key- fm1a_ fm1r_ fm2_ glc_ ops_eyJ sntrys_ whsec_ xoxd- ABSK eyJrIjoi",
}
#: Tokens whose mark is too common to go by alone. Each row: that mark, the least length of its longest word, a pattern.
_EXACT_FORMS = (
    (b"key-", 32, rb"(?<![\w-])key-[0-9a-f]{32}\b"),
    (b"live_", 35, rb"(?<![\w-])live_[0-9a-f]{35}\b"),
    (b"-us", 32, rb"\b[0-9a-f]{32}(?=-us\d\d?\b)"),
    (b"SK", 34, rb"\bSK[0-9a-f]{32}\b"),
    (b"API-", 26, rb"\bAPI-[A-Z0-9]{26}\b"),
    (b"A3T", 20, rb"\bA3T[A-Z0-9]{17}\b"),
    (b"A3-", 6, rb"\bA3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}\b"),
    (b"at.", 24, rb"\b[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}\b"),
    (b"pat", 64, rb"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}\b"),
    (b"s.", 24, rb"(?<![\w.])s\.[A-Za-z0-9]{24}\b"),
    (b"Q~", 6, rb"[\w.~-]{3}\dQ~[\w.~-]{31,34}"),
    (b"1//0", 6, rb"\b1//0[\w-]{40,}"),
)
_RARE_MARKS = ("A3-", "Q~", "1//0")
_SHORTEST_TAIL = 16
#: With no prefix to go by. The ids of tool calls and of API objects are shorter.
_SHORTEST_RANDOM = 32
#: A longer run of random characters is encoded data.
_LONGEST_RANDOM = 600
#: A bundler's names have random parts too, but short ones.
_SHORTEST_UNBROKEN = 12
_LONGEST_EXTENSION = 6
#: Random characters that begin with one of these, or follow one, are a digest, an id or something public.
_PUBLIC_STARTS = tuple(b"sha1- sha256- sha384- sha512- toolu_ srvtoolu_ call_ msg_ req_ resp_ chatcmpl- AAAA".split())
_PUBLIC_LABELS = tuple(
    b"h1 md5 sha1 sha256 sha384 sha512 base64 hash digest sum checksum integrity etag fingerprint id cursor".split()
)
_LABEL_REACH = 24

_RUN_SHAPE = table_of({b"x": ALNUM + b"-_.~+/="})
_ESCAPED_BREAKS = (b"\\n", b"\\t")
_SHORTEST_RUN = b"x" * 19
_WORD_SHAPE = table_of({b"x": ALNUM + b"-_"})
_BASE64_SHAPE = table_of({b"x": ALNUM + b"+/"})
_ALNUM_SHAPE = table_of({b"x": ALNUM})


def _index_prefixes() -> tuple[dict[bytes, list[tuple[bytes, bytes]]], set[bytes], tuple[bytes, ...]]:
    """Return the rows by their first two characters, the first word of each that has words, and the other prefixes."""
    rows: dict[bytes, list[tuple[bytes, bytes]]] = {}
    first_words = set()
    unbroken = []
    for alphabet, prefixes in _PREFIXES.items():
        for prefix in prefixes.split():
            rows.setdefault(prefix[:2], []).append((prefix, alphabet))
            if prefix.isalnum():
                unbroken.append(prefix)
            else:
                first_words.add(prefix.translate(ONLY_ALNUM).partition(b" ")[0])
    return rows, first_words, tuple(unbroken)


_ROWS, _FIRST_WORDS, _UNBROKEN = _index_prefixes()


def find_tokens(data: bytes) -> list[Span]:
    """List the tokens in a text."""
    found = []
    for start, end in runs(data.translate(_RUN_SHAPE), _SHORTEST_RUN):
        if data[start - 1 : start + 1] in _ESCAPED_BREAKS and (after_break := _placed(data, start + 1, end)):
            found += after_break  # in JSON, that letter ends the line before
        else:
            found += _placed(data, start, end)
    return found


def _placed(data: bytes, start: int, end: int) -> list[Span]:
    """List the tokens in one run, by their place in the whole text."""
    run = data[start:end]
    prefixed, random = _remembered(run) if len(run) <= _LONGEST_RANDOM else _tokens_in(run)
    if not (prefixed or random):
        return []
    if random and _has_public_label(data, start):
        random = ()
    return [(start + first, start + last) for first, last in (*prefixed, *random)]


def _tokens_in(run: bytes) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Return the tokens in one run that have a prefix, and those that are only random."""
    words = run.translate(ONLY_ALNUM).split()
    longest = max(words, key=len, default=b"")
    has_long_word = len(longest) >= _SHORTEST_UNBROKEN
    may_have_prefix = not _FIRST_WORDS.isdisjoint(words)
    if not may_have_prefix and (has_long_word or not run.islower()):
        may_have_prefix = any(word.startswith(_UNBROKEN) for word in words)
    prefixed = tuple(_with_prefix(run)) if may_have_prefix else ()
    if has_long_word or contains_any(run.decode(), _RARE_MARKS):
        prefixed += tuple(_of_exact_form(run, len(longest)))
    if len(run) < _SHORTEST_RANDOM or not has_long_word or run.islower() or run.startswith(_PUBLIC_STARTS):
        return prefixed, ()
    random = _random_in(run, has_prefixed=bool(prefixed))
    return prefixed, tuple(span for span in random if not _has_public_label(run, span[0]))


_remembered = lru_cache(4096)(_tokens_in)  # the same paths and names come again and again


def _with_prefix(run: bytes) -> Iterator[Span]:
    shapes = {alphabet: run.translate(alphabet) + b" " for alphabet in _PREFIXES}
    done = 0
    for start, _ in runs(run.translate(_ALNUM_SHAPE), b"x"):
        for prefix, alphabet in _ROWS.get(run[start : start + 2], ()) if start >= done else ():
            if not run.startswith(prefix, start):
                continue
            tail_start = start + len(prefix)
            if _is_tail(prefix, shapes[alphabet][tail_start : tail_start + 100].partition(b" ")[0]):
                done = _before_extension(run, shapes[alphabet].find(b" ", tail_start))
                yield start, done
                break


def _of_exact_form(run: bytes, longest: int) -> Iterator[Span]:
    for mark, needed, pattern in _EXACT_FORMS:
        if longest >= needed and run.find(mark) >= 0:
            for match in re.finditer(pattern, run):
                is_method = mark == b"s." and is_wordy(match[0])  # as in `s.handleUploadPackRequest2`
                if not is_method:
                    yield match.span()


def _is_tail(prefix: bytes, tail: bytes) -> bool:
    """Say whether a token follows a prefix, and not more words, as in `npm_config_user_agent`."""
    if len(tail) < _SHORTEST_TAIL:
        return False
    name, equals, _ = tail.partition(b"=")
    if equals and (name.islower() or name.isupper()) and is_wordy(name):  # as in `npm_config_cache=/tmp/a1B2`
        return False
    words = tail.translate(ONLY_ALNUM).split()
    if prefix.isalnum() and tail.isupper():
        return len(words[0]) >= _SHORTEST_TAIL  # unlike `ASIA_PACIFIC_SOUTH_EAST`
    longest = max(words, key=len, default=b"")
    if len(longest) >= _SHORTEST_RANDOM:
        return True
    if len(longest) >= _SHORTEST_TAIL and (len(camel_parts(longest)) == 1 or mixes_letters_and_digits(longest)):
        return True
    is_of_one_case = tail.islower() or tail.isupper()
    return (mixes_letters_and_digits(tail) and not is_of_one_case) or not is_wordy(tail)


def _before_extension(run: bytes, end: int) -> int:
    """Leave a sentence its full stop, and a file its extension, which says what kind of file it is."""
    dot = run.rfind(b".", max(0, end - _LONGEST_EXTENSION), end)
    ending = run[dot + 1 : end]
    return dot if dot >= 0 and (not ending or (ending.isalpha() and ending.islower())) else end


def _random_in(run: bytes, *, has_prefixed: bool) -> list[Span]:
    """Find random characters within one part of a path; or, in standard base64, across its slashes."""
    words = list(_random_runs(run, _WORD_SHAPE))
    if words and b"." in run:
        words = [_with_dotted_neighbours(run, span) for span in words]
    is_path = (words or has_prefixed) and b"+" not in run
    across = [span for span in _random_runs(run, _BASE64_SHAPE) if not is_path or _has_no_word(run[span[0] : span[1]])]
    return words + across


def _random_runs(run: bytes, shape: bytes) -> Iterator[Span]:
    for start, end in runs(run.translate(shape), b"x" * _SHORTEST_RANDOM):
        stretch = run[start:end]
        if len(stretch) > _LONGEST_RANDOM or stretch.startswith(_PUBLIC_STARTS):
            continue
        if len(longest_word(stretch)) >= _SHORTEST_UNBROKEN and is_random_mix(stretch):
            yield start, end


def _has_no_word(stretch: bytes) -> bool:
    """Say whether no part between slashes could be the name of a folder."""
    return not any(len(part) > 2 and part.isalpha() and part[1:].islower() for part in stretch.split(b"/"))


def _with_dotted_neighbours(run: bytes, span: Span) -> Span:
    """Take in the other parts of a token such as `ID.TIME.SIGNATURE`, as far as they are no words."""
    start, end = span
    before = run[max(0, start - _LONGEST_RANDOM) : start].translate(_DOTTED).rpartition(b" ")[2]
    for part in reversed(before.split(b".")[:-1]):
        if _is_plain(part):
            break
        start -= len(part) + 1
    after = run[end : end + _LONGEST_RANDOM].translate(_DOTTED).partition(b" ")[0]
    for part in after.split(b".")[1:]:
        if _is_plain(part):
            break
        end += len(part) + 1
    return start, end


def _is_plain(part: bytes) -> bool:
    return len(part) < _LONGEST_EXTENSION or (len(part) < _SHORTEST_TAIL and part.isalpha() and part.islower())


def _has_public_label(data: bytes, start: int) -> bool:
    if data.endswith(b"/d/", 0, start):  # a shared document's id
        return True
    label = data[max(0, start - _LABEL_REACH) : start].rstrip(b"\\\"':=, ")
    parts = camel_parts(label)
    last_word = label.translate(ONLY_ALNUM).rpartition(b" ")[2]
    return last_word.lower() in _PUBLIC_LABELS or (bool(parts) and parts[-1].lower() in _PUBLIC_LABELS)
