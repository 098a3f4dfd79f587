"""Claims that have their word of success, if any, in front: "Verified with `pytest` and `ruff check`".

The list is cut into parts at its commas. A part is a claim if it is a check, with no more than a label before it and a
harmless remark after it.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.core.claims.english.leads import read_lead
from stillgreen.core.claims.english.phrases import read_phrase
from stillgreen.core.claims.english.remarks import is_harmless, tells_of_trouble
from stillgreen.core.claims.english.words import NEUTRAL, SUBJECTS, TICKS, WHOLE, word_set
from stillgreen.core.claims.statement import Commands, Lead, Statement

_SEPARATORS = word_set(", ; and plus then + ·")
#: A lead in a sentence ends with one of these. After a verdict it needs none: "Passed the linters".
_LEAD_ENDS = word_set(": — – with via using by")
_VERBS_OF_PASSING = word_set("passes passed")
_MAX_LEAD_TOKENS = 8
#: What may stand before a listed command: "Lint: `ruff check`", "re-ran the full `npm test`".
_LABELS = (
    NEUTRAL
    | WHOLE
    | TICKS
    | set(SUBJECTS)
    | word_set(": — – - ran reran re-ran running also i focused targeted unit integration backend frontend format")
)
#: A part's noun phrase ends at one of these.
_REMARK_STARTS = word_set("( : — – - . ! in from for on under with after across locally again") | TICKS


def split_at_lead(tokens: list[str]) -> tuple[Lead, list[str]] | None:
    """Return the lead with which a sentence begins and the tokens after it, or None if it has none."""
    ends = [at for at, token in enumerate(tokens[:_MAX_LEAD_TOKENS]) if token in _LEAD_ENDS | _VERBS_OF_PASSING]
    for end in reversed(ends):
        lead = read_lead(" ".join(tokens[: end + 1]))
        # "All tests passed with `pytest`" is read with its subject, and "passed" leads only where it has none.
        has_subject = tokens[end] not in (":", "—", "–") and not SUBJECTS.keys().isdisjoint(tokens[:end])
        if lead and not has_subject:
            return lead, tokens[end + 1 :]
    return None


def listed_statements(tokens: list[str], lead: Lead, commands: Commands) -> Iterator[Statement]:
    """Yield the checks that are listed in `tokens`."""
    found: list[Statement] = []
    for part in _parts(tokens):
        names_a_command = any(token[0] == "`" and commands.statements(token) for token in part)
        if not names_a_command and tells_of_trouble(" ".join(part)):
            found.clear()  # as in ", which fails": it may be said of any part before it
            break
        if names_a_command:
            found += _listed_command(part, commands)
        elif lead != "title":  # under "Tests", a noun is as often a test that was written
            found += _listed_noun(part, commands)
    for statement in found:
        yield replace(statement, listed=lead != "verdict")


def _parts(tokens: list[str]) -> list[list[str]]:
    """Cut a list at its separators, but not within brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if token in _SEPARATORS and depth <= 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def _listed_command(part: list[str], commands: Commands) -> list[Statement]:
    at = next(at for at, token in enumerate(part) if token[0] == "`" and commands.statements(token))
    if _LABELS.issuperset(part[:at]) and is_harmless(part[at + 1 :]):
        return commands.statements(part[at])
    return []


def _listed_noun(part: list[str], commands: Commands) -> list[Statement]:
    words = part[1:] if part[0] in TICKS else part
    if words[:1] == ["run"]:
        return []  # an instruction
    end = next((at for at, token in enumerate(words) if token in _REMARK_STARTS), len(words))
    if end == 0 or not is_harmless(words[end:]):
        return []
    phrase = read_phrase(words, end - 1, commands)
    if phrase is None or phrase.before >= 0 or phrase.is_object:
        return []
    return phrase.statements
