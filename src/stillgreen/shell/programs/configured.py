"""Recognises the commands that a user's own patterns declare to be checks.

This is the one place in the shell judge whose answer can depend on the clock. A user's pattern might never finish, so
it is matched under a time limit, and once it has run out of time it is not tried again in this process. That can only
lose a check: the command is then read as if the pattern had not been given. A pattern that plainly runs away never
gets here, since the configuration refuses it.
"""

from functools import lru_cache

from msgspec.structs import replace

from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.settings import Patterns
from stillgreen.shell.programs.specs import Recognised
from stillgreen.shell.programs.task_calls import INTERPRETERS, recognise_task
from stillgreen.shell.programs.task_names import TaskName
from stillgreen.shell.programs.task_runners import SCRIPT
from stillgreen.shell.programs.wrappers import program
from stillgreen.util.safe_regex import SafePattern

_MAX_MATCHED_CHARS = 2000


def recognise_configured(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    """Recognise a call as a task of the kind whose pattern it matches. Return None if it matches none."""
    if not (patterns.test or patterns.lint or patterns.typecheck or patterns.build):
        return None
    command = " ".join(words)[:_MAX_MATCHED_CHARS]
    # A match must begin in the program's own name, or `cat verify.sh` would be a run of it.
    name_words = 2 if program(words[0]) in INTERPRETERS else 1
    name_end = len(" ".join(words[:name_words]))
    for kind, pattern in _safe_patterns(patterns):
        span = pattern.span_in(command)
        if span is None:
            continue
        start, end = span
        if start < name_end:
            matched_words = command[:end].rstrip().count(" ") + 1
            tool = " ".join(words[:matched_words]).removeprefix("./")
            runner = replace(SCRIPT, family=tool)
            return recognise_task(runner, TaskName(kind), words[matched_words:], directory, label=tool)
    return None


@lru_cache(16)
def _safe_patterns(patterns: Patterns) -> list[tuple[Kind, SafePattern]]:
    """Return the same objects for the same settings, since each remembers whether it has run out of time."""
    return [(kind, SafePattern(pattern)) for kind in KINDS for pattern in getattr(patterns, kind)]
