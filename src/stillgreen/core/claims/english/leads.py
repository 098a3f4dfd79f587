"""Reads the words that lead into a list of verifications: "Verified with", "These passed", "Validation".

A lead is made of known words and no others. That is what rejects "To verify", "Suggested tests" and "Not checked".
"""

from stillgreen.core.claims.english.remarks import tells_of_trouble
from stillgreen.core.claims.english.words import word_set
from stillgreen.core.claims.statement import Lead
from stillgreen.util.patterns import lazy_pattern

_VERDICTS = word_set("pass passes passed passing green clean succeeded successful successfully")
_DEEDS = word_set("verified validated checked tested confirmed re-verified revalidated")
_TITLES = word_set("verification validation tests testing checks")
#: After a title, these say that it was carried out: "Tests run".
_CARRIED_OUT = word_set("run ran rerun executed performed done completed")
#: These may stand with a bare title.
_TITLE_FILLERS = word_set("local final focused targeted automated and results")
#: These may stand with a verdict or a deed.
_FILLERS = _TITLE_FILLERS | word_set(
    "i i've we me also the this these those that it them change changes fix commands following all both everything "
    "with via using by running locally again now still is are was were have has been what how of"
)
#: What adds nothing to a lead: a bracket, or "before committing".
_ASIDE = lazy_pattern(r"\([^()]*\)|\b(?:before|after) (?:the )?(?:commit|push|rebas|merg|fix|change)\w*")
#: The one lead that may hold any words: "I validated the parser change with".
_VERIFIED_SOMETHING = lazy_pattern(
    r"(?:i |we )?(?:also )?(?:re-?)?(?:verified|validated|tested|checked) (?:the|this|that|both) [^,;:]+ "
    r"(?:with|using|via|by running) ?:?"
)
_WORD = lazy_pattern(r"[\w'-]+|[`❌⏳⚠]")
MAX_LEAD_CHARS = 80


def read_lead(text: str) -> Lead | None:
    """Return what sort of lead a text is, or None if it is none."""
    if len(text) > MAX_LEAD_CHARS:
        return None
    lowered = text.lower().replace("’", "'")
    if "(" in lowered and _WORD.findall(lowered.partition("(")[2])[:1] not in (["all"], ["local"], ["locally"]):
        return None  # the bracket may say "optional" or "not run"
    if "before" in lowered and not ("commit" in lowered or "push" in lowered):
        return None
    if _VERIFIED_SOMETHING.fullmatch(lowered):
        return None if tells_of_trouble(lowered) else "deed"
    words = _WORD.findall(_ASIDE.sub("", lowered))
    if not words or words[0] in ("run", "rerun", "pass"):  # an instruction
        return None
    telling = set(words) - _FILLERS
    if not telling <= _VERDICTS | _DEEDS | _TITLES | _CARRIED_OUT:
        return None
    if telling & _VERDICTS:
        return "verdict"
    if telling & _DEEDS or (telling & _TITLES and telling & _CARRIED_OUT):
        return "deed"
    is_bare_title = set(words) <= _TITLES | _TITLE_FILLERS and "before" not in lowered
    return "title" if telling and is_bare_title else None
