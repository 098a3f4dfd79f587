"""Whether the passes on record bear a statement out.

The *anchor* is the latest pass of all that the statement speaks of. If only cosmetic changes followed it, the statement
is supported. Otherwise some files are left to account for: those that changed after the anchor, or with no anchor the
session's latest work. The statement then stands or falls by how near the narrower passes came to each of them.

Every list of checks here is newest first.
"""

from stillgreen.core.checks.coverage import describe_unreached, unreached_packages
from stillgreen.core.checks.path_kinds import language_of
from stillgreen.core.checks.proof import changes_in_its_language, is_whole, outdated_runners, proof_of_kind
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.checks.scope import covers_suite
from stillgreen.core.claims.changes import changes_since, is_of_this_turn, is_out_of_date, latest_work, still_passes
from stillgreen.core.claims.findings import Finding, describe
from stillgreen.core.claims.meaning import Meaning, has_options, names_no_part
from stillgreen.core.claims.nearness import COMPILED_LANGUAGES, Nearness, nearness
from stillgreen.core.claims.statement import Statement
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import inside, relative

#: These filters pick what a change bears on, or are the project's own settings. Any other sets something aside.
_PICKING_FILTERS = ("name=", "(some left out)")


def judge_by_passes(state: State, statement: Statement, meaning: Meaning, checks: list[Check]) -> Finding:
    """Return what the passes make of a statement. `checks` has those of every kind."""
    return _Passes(state, statement, meaning, checks).judge()


class _Passes:
    """The runs that one statement is about, of which there is at least one."""

    def __init__(self, state: State, statement: Statement, meaning: Meaning, checks: list[Check]) -> None:
        self._state = state
        self._statement = statement
        self._meaning = meaning
        self._all_checks = checks
        self._passes = [check for check in meaning.checks if check.run.verdict == "passed"]
        self._holding = [check for check in self._passes if still_passes(state, check)]

    def judge(self) -> Finding:
        state = self._state
        whole = [check for check in self._passes if self._covers_statement(check)]
        if holding := next((check for check in whole if check in self._holding), None):
            return (
                self._by_other_runner(holding)
                or self._by_packages(holding, latest_work(state))
                or self._supported(holding)
            )
        if undecided := self._undecided_run():
            return Finding("unknown", describe(state, undecided), undecided)
        if whole:
            return self._after_anchor(whole[0])
        if self._passes:
            return self._without_anchor()
        return Finding("unknown", describe(state, self._meaning.checks[0]), self._meaning.checks[0])

    def _covers_statement(self, check: Check) -> bool:
        return self._meaning.exact or is_whole(check.run.scope, self._state, any_suite=bool(self._statement.tool))

    def _undecided_run(self) -> Check | None:
        """Find a run that the statement may rest on, and whose verdict or freshness is not known."""
        for check in self._meaning.checks:
            if check in self._holding and not check.run.scope.handpicked:
                return None  # the statement rests on this later one
            may_be_meant = self._meaning.exact or not check.run.scope.handpicked or not self._holding
            is_decided = check.run.verdict == "failed" or check in self._holding or not check.run.ran
            if may_be_meant and not is_decided and not is_out_of_date(self._state, check):
                return check
        return None

    def _after_anchor(self, anchor: Check) -> Finding:
        """Judge a statement whose own run passed before changes that matter."""
        state = self._state
        since = changes_since(state, anchor)
        if since.is_abridged and since.matter and not self._holding:
            return self._stale(anchor)
        rechecks = [check for check in self._all_checks if self._can_recheck(check, anchor)]
        holding = [check for check in rechecks if still_passes(state, check)]
        if since.is_rewritten and not holding:
            return self._stale(anchor)
        is_about_anchor = self._meaning.exact or self._statement.whole_suite
        files = since.files
        if holding and not is_about_anchor and not is_of_this_turn(state, anchor.event):
            work = latest_work(state)
            files = [name for name in files if name in work] or files
        near = self._nearness_of(files, rechecks)
        is_unrelated = max(near, default=None) == Nearness.LATER and all(each.run.scope.partial for each in holding)
        if Nearness.EARLIER in near or is_unrelated:
            return self._stale(anchor)
        if unreached := self._by_packages(anchor, files):
            return unreached

        note = f"{state.staleness(anchor).explain()} after `{anchor.run.command}` passed"
        # A sentence that names the anchor's tests needs the changed packages to have passed whole.
        enough = Nearness.WHOLE if is_about_anchor and self._statement.kind == "test" else Nearness.RELATED
        are_all_named = not since.is_rewritten and not since.is_abridged
        if holding and are_all_named and min(near, default=Nearness.LATER) >= enough:
            return self._supported(holding[0], note)
        recheck = (holding or rechecks or [anchor])[0]
        return Finding("unknown", self._why_partial(recheck), recheck, notes=(note,))

    def _without_anchor(self) -> Finding:
        """Judge a statement of which only parts have ever passed."""
        state = self._state
        statement = self._statement
        if not self._holding:
            latest = self._passes[0]
            if is_out_of_date(state, latest):
                return self._after_anchor(latest)
            return Finding("unknown", describe(state, latest), latest)

        latest = self._holding[0]
        if statement.kind and proof_of_kind(state, statement.kind).is_green and not statement.tool:
            return self._supported(latest)  # the packages add up to the whole
        work = [name for name in latest_work(state) if self._is_checked_by(latest, name)]
        if unreached := self._by_packages(latest, work):
            return unreached
        usual = [check for check in self._passes if statement.tool or check.run.scope.suite != "format"]
        near = self._nearness_of(work, usual)
        if usual and self._plainly_means(latest, near):
            return self._supported(latest, f"only a part was run: `{latest.run.command}`")

        says_all = (statement.extent == "all" or statement.whole_suite) and not statement.count
        is_unrelated = bool(near) and max(near) < Nearness.RELATED
        if says_all and is_unrelated and all(check.run.scope.handpicked for check in self._holding):
            return Finding("unsupported", self._why_partial(latest), latest, alarm="not_run")
        return Finding("unknown", self._why_partial(latest), latest)

    def _plainly_means(self, latest: Check, near: list[Nearness]) -> bool:
        """Say whether a reader would take the statement to be about the narrow runs that were made."""
        statement = self._statement
        if statement.whole_suite or statement.tests:
            return False
        if statement.extent == "part":
            return names_no_part(statement)
        if not inside(latest.run.scope.directory, self._state.root):
            return False
        if not near:
            return statement.extent != "all" or not latest.run.scope.handpicked
        if statement.extent == "all" or statement.kind != "test":
            return min(near) >= Nearness.RELATED
        return min(near) >= Nearness.LATER and max(near) >= Nearness.RELATED

    def _is_checked_by(self, check: Check, name: str) -> bool:
        """Say whether a file is source that a run of this kind and language could look at."""
        language = language_run_by(check)
        return language_of(name) == language if language and self._statement.kind != "test" else bool(language_of(name))

    def _can_recheck(self, check: Check, anchor: Check) -> bool:
        """Say whether a pass does, for the files that it looks at, the same work as the anchor."""
        scope = check.run.scope
        wanted = anchor.run.scope
        if check is anchor or check.run.verdict != "passed" or check.run.checkout != anchor.run.checkout:
            return False
        if not set(wanted.variant) <= set(scope.variant) or not has_options(check, self._statement):
            return False
        if scope.kind != wanted.kind:
            compiles = scope.kind in ("test", "build") and language_run_by(check) in COMPILED_LANGUAGES
            return compiles and wanted.kind in ("build", "typecheck")
        if scope.kind != "test" and self._statement.tool and scope.tool != wanted.tool:
            return check in self._meaning.checks
        if self._meaning.exact and any(each.startswith("-tags") for each in set(wanted.extras) - set(scope.extras)):
            return False
        return covers_suite(scope, wanted) or (scope.suite == "unit" and not wanted.suite)

    def _nearness_of(self, names: list[str], checks: list[Check]) -> list[Nearness]:
        """For each file, say how near to it the nearest of some passes came."""
        state = self._state
        nearest = dict.fromkeys(names, Nearness.EARLIER)
        for check in checks:
            since = changes_since(state, check)
            if since.is_abridged:
                break  # it may have run before any of them changed, and so may every earlier check
            if since.is_rewritten:
                continue
            for name in nearest.keys() - since.files:
                nearest[name] = max(nearest[name], nearness(state, check, name))
        return list(nearest.values())

    def _by_packages(self, check: Check, names: list[str]) -> Finding | None:
        """Keep one package's pass from vouching for another, in a statement that singles out neither."""
        statement = self._statement
        if self._meaning.exact or statement.tool or statement.extent == "part" or statement.kind is None:
            return None
        state = self._state
        # Only a green run is known to reach a package, so one that holds but for a comment leaves that open.
        if not all(map(state.is_green, self._holding)):
            return None
        folders = unreached_packages(state, statement.kind, names)
        if not folders:
            return None
        why = describe_unreached(folders, statement.kind)
        if check in self._holding:
            return Finding("unsupported", why, alarm="not_run")
        return Finding("stale", f"{why} since `{check.run.command}` passed", check, alarm="changed")

    def _by_other_runner(self, whole: Check) -> Finding | None:
        """Keep one runner's pass from supporting a statement that speaks of another, outdated runner too."""
        if self._meaning.exact or self._statement.tool or self._statement.extent == "part":
            return None
        state = self._state
        others = [
            check
            for check in outdated_runners(state, self._meaning.checks)
            if check.run.checkout == whole.run.checkout and is_out_of_date(state, check)
        ]
        checked_languages = {language_run_by(check) for check in self._holding}
        for other in others:
            # It is worth an alarm only if this session changed code that nothing of its kind has looked at since.
            is_own_work = any(name in state.session.changed_files for name in changes_in_its_language(state, other))
            if is_own_work and checked_languages.isdisjoint(("", language_run_by(other))):
                return self._stale(other)
        if not others:
            return None
        return Finding("unknown", f"{describe(state, whole)}; {describe(state, others[0])}", whole)

    def _supported(self, check: Check, *notes: str) -> Finding:
        if self._says_more_than(check):
            return Finding("unknown", self._why_partial(check), check, notes=notes)
        since = changes_since(self._state, check)
        why = f"`{check.run.command}` passed on {'this code' if since.notes else 'these files'}"
        return Finding("supported", why, check, notes=(*notes, *since.notes))

    def _says_more_than(self, check: Check) -> bool:
        """Say whether a statement is of everything, while its run was told to leave some tests or rules out."""
        statement = self._statement
        is_of_everything = statement.extent == "all" or (statement.kind != "test" and statement.extent != "part")
        if self._meaning.exact or not is_of_everything or any(map(self._covers_statement, self._holding)):
            return False
        # A linter that saw the staged files saw the change, while a test of it may be in any file.
        picking = _PICKING_FILTERS if statement.kind == "test" else (*_PICKING_FILTERS, "staged")
        return not all(each.startswith(picking) for each in check.run.scope.filters)

    def _stale(self, check: Check) -> Finding:
        since = changes_since(self._state, check)
        files = [since.files[0], "many other files"] if since.is_abridged and since.files else since.files
        cause = f"`{check.rewritten.text}` changed files" if check.rewritten else ""
        what = f"{listing(files)} changed" if files else cause
        return Finding("stale", f"{what} after `{check.run.command}` passed", check, alarm="changed")

    def _why_partial(self, check: Check) -> str:
        run = check.run
        if not still_passes(self._state, check):
            return describe(self._state, check)
        if run.scope.partial:
            return f"only `{run.command}` passed on these files, which is a partial run"
        folder = relative(run.scope.directory, self._state.root)
        return f"`{run.command}` passed in {folder}, which is not all of the work"
