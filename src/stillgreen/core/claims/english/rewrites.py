"""Rewrites wordings that the grammar does not read, such as "no type errors", into plain ones that it does."""

from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: These verbs tell what a program does, so "returns no type errors" is no verdict.
_NOT_BEHAVIOUR = r"(?<!returns )(?<!expects )(?<!asserts )(?<!raises )(?<!emits )(?<!produces )(?<!ensures )"
_NONE = rf"\b(?=no |0 |zero ){_NOT_BEHAVIOUR}\w+ (?:more |remaining )?"
_NONE_HINTS = ("no ", "0 ", "zero ")
_IT = r"(?:code|project|package|app|everything|it)"
#: What is said to build. An index or a query may be built too, and that is no check.
_BUILDABLE = (
    r"((?:^|[^\w\s] ?|\b(?:and|code|project|packages?|app|everything|it|all|both|modules?|crates?|binary|workspace|site"
    r"|frontend|backend|library|solution|targets?|branch|changes?|extension|plugin|service|server|cli) )"
    r"(?:(?:now|still|also|was|is) )*)"
)
_COUNTED = r"\b(\d[\d,]* (?:[\w-]+ ){0,2}(?:tests|specs))"
#: In each row: texts of which one must be present, a pattern, and its plain form. The rows are applied in order.
_REWRITES = tuple(
    (hints, lazy_pattern(pattern), plain)
    for hints, pattern, plain in (
        ((" of ",), r"\b(\d+) (?:out )?of (?:the )?(\d+)\b", r"\1/\2"),
        (("'s ",), r"\b(everything|build|lint|suite|typecheck)'s (?=(?:all |still |now )?(?:green|clean|passing))",
         r"\1 is "),
        (("ready ",), r"\bready (?:to|for) merge\b", "ready"),
        (("end to end",), r"\bend to end\b", "end-to-end"),
        (("exit",), r"\bexit(?:s|ed)? (?:with )?(?:code |status )?(?:0|zero)\b", "succeeded"),
        (("nothing",), r"\b(?:finds|found|reports|reported|flags|flagged) nothing\b(?! to)", "clean"),
        (("linted",), _IT + r" (?:is|was|has been) (?:now )?(?:formatted and )?linted\b(?=$|[.,;!]| and)",
         "lint passes"),
        (("compile",), r"\b(?:types|typescript) (?:now |still |all )?compiles?\b(?=$|[.,;!]| and| clean| with| fine)",
         "typecheck passes"),
        (("typescript",), r"\btypescript(?=: | is clean| passes)", "typecheck"),
        (("type",), _IT + r" (?:now |still )?type-?checks", "typecheck passes"),
        (("type",), r"\btype[ -]check(?:s|ing|er)?\b", "typecheck"),
        (("build", "compil"), _NONE + r"(?:build|compil\w+) (?:errors?|failures?)", ", build clean"),
        (("lint or ", "type or ", "build or ", "test or "),
         _NONE + r"(lint|type|build|test) or (lint|type|build|test) (?:errors|issues|failures)",
         r", no \1 errors, no \2 errors"),
        (("type",), _NONE + r"(?:type|typescript) (?:errors?|issues?)", ", typecheck clean"),
        (("failing",), r"(?:there are )?no (?:more )?failing tests", "all tests pass"),
        (("failing",), r"previously[ -]failing", "formerly-failing"),
        (("fail",), _COUNTED + r"(?:, \d+ assertions)?(?:,| and| with) (?:0|no|zero) fail(?:ures|ed|ing)\b",
         r"\1 pass"),
        (_NONE_HINTS, _NONE + r"(\w+) (?:errors?|issues?|warnings?|failures?)\b", r", \1 clean"),
        (_NONE_HINTS, _NONE + r"(?:errors|issues|problems|findings|offenses|violations|failures|warnings)\b", "clean"),
        (("builds ", "built ", "compiles ", "compiled "),
         _BUILDABLE + r"(?:builds|compiles|built|compiled) (?=success|clean|fine|ok\b|without|and pass)",
         r"\1, build passes "),
        (("builds", "compiles"), _IT + r" (?:now |still )?(?:compiles|builds)(?=$|[.,;!])", "build passes"),
        (("build works", "fully built"), r"\bbuild works|^successfully built the \w+", "build passes"),
        (("without",), r"\bwithout (?:any )?(?:errors|issues|failures|warnings)", "cleanly"),
        (("passe",), r"(?<=\w )pass(?:es|ed) ((?:all |the |full |\d+ )*(?:tests|test suite|lint\w*|typecheck))\b",
         r", \1 pass"),
        (("all ", "each ", "every one"),
         _COUNTED + r"(?: total)?(?:,| —| -| and) (?:all|all of them|every one|each|each one) (?=pass|green)",
         r", all \1 "),
        ((" and pass",), r"\btests (?:are )?(?:added|updated|written|fixed) and (?=pass)", "tests "),
        (("and so ", "as is ", "as are ", "as do"),
         r"\b(?:and so|as) (?:is|are|do|does) ((?:the )?\w+)(?=$|[.,;!])", r"; \1 passes"),
        (("successfully r",), r"^\W*(?:i )?successfully (?:re-?)?ran ([^,;.]+?)(?=$|[.,;!]| and)", r"\1 passed"),
        (("which pass",), r"(\bran `\d+`),? which (?=pass)", r"\1 "),
        (("-free",), r"\b(?:warning|error)-free\b", "clean"),
        (("tests i ", "tests that i "), r"\btests (?:that )?i (?:added|wrote)\b", "new tests"),
        (("tests that ",), r"\btests that (?:failed|were failing)(?: before| earlier)?", "formerly-failing tests"),
        (("tests related", "tests covering"), r"\btests (?:related to|covering)\b", "tests for"),
        (("including",), r"(tests), including [^,]+,", r"\1"),
        (("ran ",), r"\b(?:re-?)?ran (.{1,60}?)(?:,? and|[;:,—]| -) "
                    r"(?:they|it|everything|all|both)(?: all)?(?: (\d+))? (?=pass|are |is )", r", \1 all \2 "),
        (("passed",), r"^\W*(?:results?: )?(\d+) passed\b(?=[.,]| in |$)", r"\1 tests passed"),
        (("passing",), r"^\W*(\d+/\d+) passing", r"\1 tests passing"),
    )
)  # fmt: skip


def in_plain_words(sentence: str) -> str:
    """Return a sentence in lower case, with each known wording in its plain form."""
    text = sentence.lower().replace("’", "'")
    for hints, pattern, plain in _REWRITES:
        if contains_any(text, hints):
            text = pattern.sub(plain, text)
    return text
