"""Turns a sentence into the tokens that the grammar reads.

Words are in lower case and in their plain form. A piece of inline code is one token, with its backquotes and in its own
case, and the name of a test is made such a token even where it was written bare.
"""

import re

from stillgreen.core.claims.english.remarks import tells_of_trouble
from stillgreen.core.claims.english.rewrites import in_plain_words
from stillgreen.core.claims.english.words import CONJUNCTIONS, GROUP_NOUNS, LINKS, SUBJECTS, SUCCESS
from stillgreen.core.claims.statement import is_test_name
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: Inline code, a number such as "1,200" or "41/42", a word, or one mark of punctuation.
_TOKEN = lazy_pattern(r"`\d+`|\d+(?:,\d{3})*(?:/\d+)?(?![\w.-]*\w)|[^\W_]+(?:[-'.:_]+[^\W_]+)*|[^\w\s`]")
_CODE = lazy_pattern(r"(`[^`]+`)")
_NAME = lazy_pattern(r"\w[\w./:-]*\w")
_TEST_NAME_HINTS = ("test_", "_test", ".test.", ".spec.", "_spec.")
_CAMEL_TEST_NAME = lazy_pattern("Test[A-Z]")


def tokens_of(sentence: str) -> list[str]:
    """Return the tokens of a sentence."""
    if contains_any(sentence, _TEST_NAME_HINTS) or _CAMEL_TEST_NAME.search(sentence):
        sentence = _with_test_names_quoted(sentence)
    # Each piece of code is put aside under its number, so that no rewrite reaches into it.
    pieces = _CODE.split(sentence)
    code = pieces[1::2]
    pieces[::2] = [prose.replace("`", "") for prose in pieces[::2]]
    pieces[1::2] = [f"`{number}`" for number in range(len(code))]
    tokens = _TOKEN.findall(in_plain_words("".join(pieces)))
    return [code[int(token[1:-1])] if token[0] == "`" else token for token in tokens]


def _with_test_names_quoted(sentence: str) -> str:
    pieces = _CODE.split(sentence)
    pieces[::2] = [_NAME.sub(_quoted_if_test_name, prose) for prose in pieces[::2]]
    return "".join(pieces)


def _quoted_if_test_name(name: re.Match[str]) -> str:
    return f"`{name[0]}`" if is_test_name(name[0]) else name[0]


def without_asides(tokens: list[str]) -> list[str]:
    """Take out the brackets that part a subject from its verb: "the suite (87 tests) passed".

    Where the bracket says what its noun stands for, as in "the hooks (tests, lint) passed", it takes the noun's place.
    """
    kept: list[str] = []
    opened = None
    for at, token in enumerate(tokens):
        kept.append(token)
        if token == "(":
            opened = len(kept) - 1
        elif token == ")" and opened:
            kept = _with_aside_resolved(kept[:opened], kept[opened + 1 : -1], token_after(tokens, at))
            opened = None
    return kept


def _with_aside_resolved(before: list[str], aside: list[str], following: str) -> list[str]:
    is_before_verb = following in SUCCESS or (following in LINKS and following.isalpha())
    is_in_list = following in CONJUNCTIONS and SUCCESS.isdisjoint([before[-1], *aside])
    if not (is_before_verb or is_in_list) or tells_of_trouble(" ".join(aside)):
        return [*before, "(", *aside, ")"]
    if is_before_verb and before[-1] in GROUP_NOUNS and not SUBJECTS.keys().isdisjoint(aside):
        return [*before, ":", *aside]
    return before


def token_after(tokens: list[str], at: int) -> str:
    """Return the next token, or a full stop at the end."""
    return tokens[at + 1] if at + 1 < len(tokens) else "."
