"""Picks out the commit messages and pull requests that a command really made, and that claim something."""

from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.published import as_message
from stillgreen.core.events import CallResult, Publication
from stillgreen.core.settings import Patterns
from stillgreen.enrich.claims import quoted_checks
from stillgreen.shell.judging.outcome import ShellOutcome
from stillgreen.shell.publishing import PublishedText, published_texts
from stillgreen.shell.steps import Plan
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import excerpt

#: So much is kept of each end of a text.
_MAX_END_CHARS = 10_000
_ADDRESS_OF_PULL_REQUEST = lazy_pattern(r"/(?:pull|merge_requests)/\d+")


def publications_of(
    plan: Plan, outcome: ShellOutcome, result: CallResult, root: str, patterns: Patterns
) -> tuple[Publication, ...]:
    """Return those texts of a judged command in which the reducer will find a claim, redacted."""
    publications = []
    for published in published_texts(plan):
        if not _was_made(published, plan, result):
            continue
        text = as_message(excerpt(published.text, _MAX_END_CHARS, _MAX_END_CHARS), published.place)
        commands = quoted_checks(text, root, patterns)
        if not any(find_statements(text, commands)):
            continue
        later_steps = plan.steps[plan.steps.index(published.step) + 1 :]
        publication = Publication(
            place=published.place,
            text=text,
            commands=commands,
            effects_before=outcome.effects_until.get(published.step, 0),
            precedes_changes=any(step.changes for step in later_steps),
        )
        publications.append(publication)
    return tuple(publications)


def _was_made(published: PublishedText, plan: Plan, result: CallResult) -> bool:
    """Say whether the step is seen to have gone through. A commit that was refused or skipped claims nothing."""
    if published.place == "commit":
        return result.committed
    if _ADDRESS_OF_PULL_REQUEST.search(result.output):
        return "already exists" not in result.output
    is_last_word = published.step is plan.steps[-1] and "||" not in plan.command
    return is_last_word and result.exit_code == 0
