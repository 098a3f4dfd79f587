"""The data of each page, put together from the catalog's feeds."""

from typing import Any

from msgspec.structs import replace

from stillgreen.dashboard import pages
from stillgreen.dashboard.cards import Card
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.failures import diff_for
from stillgreen.dashboard.feeds.runs import RunsFeed
from stillgreen.dashboard.feeds.worktree import WorktreeFeed
from stillgreen.dashboard.projects import distinct_names, project_names
from stillgreen.dashboard.search import Searcher
from stillgreen.errors import NotFoundError
from stillgreen.hosts.registry import titles
from stillgreen.reports import branch
from stillgreen.reports.branch_text import report_markdown
from stillgreen.util.text import replace_surrogates

_OPENING_CHARS = 120
_SESSIONS_ON_A_PROJECT_S_PAGE = 6


class PageData:
    """Answers the page's questions. With the catalog's `text` off, no answer has any of a conversation."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._text = catalog.text
        self._searcher = Searcher(text=catalog.text)

    def overview(self) -> dict[str, Any]:
        """Return the data of the pages that list sessions and runs."""
        worktrees = self._catalog.worktrees()
        labels = distinct_names(worktree.root for worktree in worktrees)
        return {
            "live": self._catalog.is_live,
            "hosts": titles("or"),
            "sessions": [self._shown(card) for _, card in self._catalog.sessions()],
            "runs": [self._shown(card) for card in self._catalog.runs()],
            "projects": {replace_surrogates(each.root): _describe(each, labels[each.root]) for each in worktrees},
            "names": self._names(),
            "problems": self._catalog.problems(),
        }

    def search(self, query: str) -> dict[str, str]:
        """Return the keys of the sessions that match, each with a prompt that shows why."""
        return self._searcher.search((card for _, card in self._catalog.sessions()), query)

    def session(self, key: str, wanted: pages.Wanted) -> dict[str, Any]:
        """Return the page of a session, a run or a worktree."""
        with self._catalog.opened(key) as (feed, card):
            timeline = feed.timeline(card)
            page = pages.session_page(timeline, timeline.view(card.session, card.extent), wanted, text=self._text)
            page |= feed.page_extras(card)
        if isinstance(feed, WorktreeFeed):
            page |= self._worktree_extras(feed, card)
        self._catalog.note_viewing((feed.worktree_of(card.id) or feed) if isinstance(feed, RunsFeed) else feed)
        if not self._text:
            page["tasks"] = [task | {"goal": ""} for task in page.get("tasks", ())]
        return page | {"card": self._shown(card), "name": self._names().get(card.project)}

    def evidence(self, key: str, event: str) -> list[Any]:
        """Return one event of a page, after the call that it answers."""
        with self._catalog.opened(key) as (feed, card):
            return pages.evidence_of(feed.timeline(card), event, text=self._text)

    def diff(self, key: str, at: int | None, failure: str) -> dict[str, Any]:
        """Return what changed between the last pass of a test and its failure, as of the event numbered `at`."""
        with self._catalog.opened(key) as (feed, card):
            timeline = feed.timeline(card)
            view = timeline.view(card.session, card.extent)
            return diff_for(timeline.as_of(pages.event_shown(view, at), view.session), failure)

    def report(self, key: str) -> dict[str, Any]:
        """Return what `report` says in a worktree. Raises InputError, as that does."""
        worktree = next((each for each in self._catalog.worktrees() if each.card_with(key)), None)
        if worktree is None:
            raise NotFoundError("No such project is watched here.")
        report = branch.report(worktree.root)
        if not self._text:
            alarms = [replace(alarm, claim=replace(alarm.claim, text="…")) for alarm in report.alarms]
            report = replace(report, alarms=alarms)
        return {
            "markdown": report_markdown(report),
            "tested_as_committed": report.tested_as_committed,
            "unchecked": report.unchecked,
        }

    def _worktree_extras(self, worktree: WorktreeFeed, card: Card) -> dict[str, Any]:
        extras: dict[str, Any] = {"worktree": worktree.key}
        if card.extent != "own":  # tasks are known only as they stand now
            extras["tasks"] = [
                task
                for store in self._catalog.stores()
                for name, task in store.tasks.items()
                if store.worktree_of(name) is worktree
            ]
        if card.extent == "worktree":
            sessions = [each for each in worktree.cards if each.session]
            extras["sessions"] = [self._shown(each) for each in sessions[:_SESSIONS_ON_A_PROJECT_S_PAGE]]
            extras["session_count"] = len(sessions)
        return extras

    def _names(self) -> dict[str, str]:
        return project_names(frozenset(card.project for _, card in self._catalog.sessions()))

    def _shown(self, card: Card) -> Card:
        if not self._text:
            return replace(card, prompts=(), goal="")
        opening = card.prompts[0][:_OPENING_CHARS] if card.prompts else ""
        return replace(card, prompts=(), opening="" if card.goal.startswith(opening) else opening)


def _describe(worktree: WorktreeFeed, label: str) -> dict[str, Any]:
    card = worktree.card
    return {
        "key": worktree.key,
        "label": replace_surrogates(label),
        "scanned": worktree.scanned_at,
        "checks": card.checks if card else {},
    }
