"""Tells what sort of thing a prompt is, from its words alone.

Only the user's own words count, and not what they pasted. Those are cut into clauses, and each clause is judged by
the verb that it opens with, once lead-ins such as "ok, can you" are passed over.
"""

from typing import Literal

from stillgreen.core.goal import is_continuation
from stillgreen.util.patterns import lazy_pattern

#: - `request` asks for a piece of work, and says what it is;
#: - `topic` brings a subject up without asking for work, as the report of a bug does;
#: - `question` does so by asking something;
#: - `aside` makes sense only beside the work in hand: a reaction, a few words, or a pasted log;
#: - `routine` says to go on, or asks for a step that any work has, such as a commit or a run of the tests.
PromptKind = Literal["request", "topic", "question", "aside", "routine"]
Bearing = Literal["keeps", "replaces", "replaces_at_an_edit"]

_READ_CHARS = 800
_GREETING_WORDS = 3
#: A remark with fewer words than this is too slight to say what any work is for.
_TOPIC_WORDS = 6
#: Chinese and Japanese have about this many characters to a word.
_CHARS_IN_A_WORD = 2

_LEAD_INS = frozenset(
    """
    actually ah ahead also alright and awesome but can cool could finally first go good great hey i i'd just kindly
    let's lets like maybe need next nice no now oh ok okay perfect please pls should so thanks then time to try us
    want we well will would yeah yep yes you
    """.split()
)
_WORK_VERBS = frozenset(
    """
    add address adjust allow analyse analyze audit build bump change clean convert create debug delete design disable
    document drop enable ensure extend extract find finish fix generate get handle hide implement improve integrate
    introduce investigate make migrate move optimise optimize plan port redesign reduce refactor remove rename replace
    research resolve restore revert review rewrite set simplify sort speed split support switch tackle update upgrade
    use work write
    """.split()
)
_ROUTINE_VERBS = frozenset(
    """
    amend checkout commit continue deploy git land merge open proceed publish pull push re-run rebase release reply
    rerun respond resume retry run ship squash stage stash submit tag
    """.split()
)
_QUESTION_WORDS = frozenset(
    """
    any are check confirm describe did do does double explain give has have how is list look read remind see show
    summarise summarize tell verify was were what what's when where which who why
    """.split()
)
#: A word before one of these is taken for a verb, as in "paginate the list", unless it is among `_NO_VERBS`.
_DETERMINERS = frozenset("a all an each every my our the these this those".split())
_NO_VERBS = _DETERMINERS | frozenset(
    """
    about after am as at because before btw by for from fyi got guess had here here's hmm i'm i've if in it it's keep
    love not of on once or put see since sorry that that's there there's think though until wait while with wow
    """.split()
)
#: These name no piece of work: they point back, or belong to the routine around any change.
_EMPTY_WORDS = _DETERMINERS | frozenset(
    """
    again any as both branch branches change changes checks ci comment comments commit commits conflict conflicts
    draft else error errors everything failing failures feedback first fix for formatting if in into issue issues it its
    lint linter linting main master me merge message new now of on one ones pass please pr prs pull remaining request
    rest review same so sure that them then there to too up warning warnings way with
    """.split()
)
_REACTION = lazy_pattern(
    r"^\W*(?:ah|also|and|but|btw|by the way|cool|eh+|fyi|good|great|hm+|lol|nice|no|nope|oh|ok|okay|or|so+|sorry"
    r"|thanks?|that|um+|wait|well|wow|yeah|yep|yes)\b|\b(?:still|again|btw|by the way|fyi)\b"
)
#: In a remark's opening words, these show that it is about what has just been said or done.
_POINTERS = frozenset("i i'm i've it it's that that's these they this those you your".split())
_DELIVERIES = frozenset("branch commit commits pr prs".split())
_PASTED_LINE = lazy_pattern(
    r"^(?:```|[>$❯➜+{]|\[[^\]]*\](?!\()|[-=_]{3}|\s+at \S|\s+File \"|E {2,}|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d"
    r"|Traceback |FAIL|PASS|ERROR|WARN|npm (?:ERR|error)|panic:|[\w.]*(?:[Ee]rror|Exception)(?:\[\w+\])?:"
    r"|\s*\S+\.\w+[:(]\d+)"
)
_CLAUSE_END = lazy_pattern(r"[.,;:!?]+(?:\s|$)|\n| -+ | (?:and|then) ")
_WORD = lazy_pattern(r"\w[\w'./-]*")
_SLASH_COMMAND = lazy_pattern(r"/([\w:.-]+)(?:\s+|$)")
_UNSPACED = lazy_pattern("[\u3040-\u30ff\u3400-\u9fff]")
_UNSPACED_ROUTINE = lazy_pattern("コミット|プッシュ|マージ|提交|推送|合并|commit|push")
_UNSPACED_ROUTINE_CHARS = 20


def kind_of_prompt(prompt: str) -> PromptKind:
    """Tell what sort of thing a prompt is."""
    if is_continuation(prompt):
        return "routine"
    prompt = prompt[:_READ_CHARS].strip()
    if command := _SLASH_COMMAND.match(prompt):
        has_arguments = command.end() < len(prompt)
        return "request" if has_arguments and command[1] not in _ROUTINE_VERBS else "routine"
    own_words, has_paste = _without_paste(prompt)
    own_words = own_words.lower().replace("’", "'")
    if _UNSPACED.search(own_words):
        return _kind_of_unspaced(own_words)
    kinds = {_kind_of_clause(clause) for clause in _CLAUSE_END.split(own_words)}
    if "request" in kinds:
        return "request"
    if "routine" in kinds:
        return "routine"
    words = _WORD.findall(own_words)
    if has_paste or _REACTION.search(own_words) or len(words) < _TOPIC_WORDS:
        return "aside"
    if words[0] in _QUESTION_WORDS or own_words.endswith("?"):
        return "question"
    return "topic" if _POINTERS.isdisjoint(words[:_TOPIC_WORDS]) else "aside"


def _without_paste(prompt: str) -> tuple[str, bool]:
    """Return the words before a pasted log or quotation, with a paragraph that follows it, and whether there is one."""
    lines = prompt.split("\n")
    pasted = [number for number, line in enumerate(lines) if _PASTED_LINE.match(line)]
    if not pasted:
        return prompt, False
    _, _, afterword = "\n".join(lines[pasted[-1] :]).partition("\n\n")
    return "\n".join([*lines[: pasted[0]], afterword]), True


def _kind_of_clause(clause: str) -> PromptKind | None:
    """Say whether a clause is a request or a routine step. Return None if it asks for nothing to be done."""
    words = _WORD.findall(clause)
    while words and words[0] in _LEAD_INS:
        del words[0]
    if not words:
        return None
    verb, *rest = words
    is_delivery = verb in ("create", "do", "make") and not _DELIVERIES.isdisjoint(rest[:2])
    if verb in _ROUTINE_VERBS or is_delivery or (verb == "review" and "again" in rest):
        return "routine"
    if verb in _QUESTION_WORDS or verb in _NO_VERBS or not rest:
        return None
    looks_like_order = rest[0] in _DETERMINERS and verb.isalpha() and not verb.endswith(("ed", "ing", "s"))
    if verb not in _WORK_VERBS and not looks_like_order:
        return None
    names_its_subject = any(word not in _EMPTY_WORDS and not word.isdigit() for word in rest)
    return "request" if names_its_subject else "routine"


def _kind_of_unspaced(text: str) -> PromptKind:
    """Judge Chinese or Japanese, in which we know no verbs, by its length and its ending."""
    if len(text) <= _UNSPACED_ROUTINE_CHARS and _UNSPACED_ROUTINE.search(text):
        return "routine"
    if not text.rstrip().endswith(("?", "？")):
        return "request"
    return "question" if len(text) >= _TOPIC_WORDS * _CHARS_IN_A_WORD else "aside"


def bearing_on_goal(prompt: str, goal: str) -> Bearing:
    """Say what a prompt does to the goal that a session has so far."""
    kind = kind_of_prompt(prompt)
    if kind == "routine":
        return "keeps"
    if kind == "request" or is_continuation(goal):
        return "replaces"
    if kind == "aside":
        return "keeps"
    # An opening prompt is the goal whatever it says, and may be a mere greeting.
    if len(goal.split()) <= _GREETING_WORDS and kind_of_prompt(goal) == "aside":
        return "replaces"
    if kind == "question" and kind_of_prompt(goal) == "request":
        return "keeps"
    return "replaces_at_an_edit"


def goal_among(prompts: list[str]) -> str:
    """Pick the goal from a conversation's prompts, where it is not known what each led to. "" if there are none."""
    goal = ""
    for prompt in prompts:
        if not goal or bearing_on_goal(prompt, goal) == "replaces":
            goal = prompt
    return goal
