"""Whether a failure that nothing has cleared speaks against a statement.

It does unless the statement leaves it out. A failure that is left out becomes a note, and the passes then decide.
"""

from stillgreen.core.checks.blockers import is_open
from stillgreen.core.checks.clearing import SET_UP_CATEGORIES
from stillgreen.core.checks.proof import is_whole
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.checks.scope import is_as_strict
from stillgreen.core.claims.changes import changes_since, is_of_this_turn, is_out_of_date, still_passes
from stillgreen.core.claims.findings import Finding, describe
from stillgreen.core.claims.meaning import Meaning, names_no_part
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import ordinal
from stillgreen.core.state import State


def open_failures(state: State, checks: list[Check]) -> list[Check]:
    """Pick the failed runs that no later pass has cleared."""
    return [check for check in checks if is_open(state, check)]


def judge_by_failures(state: State, statement: Statement, meaning: Meaning) -> Finding | None:
    """Return what the failures among a statement's runs make of it, or None if it leaves them all out."""
    passes = [check for check in meaning.checks if check.run.verdict == "passed"]
    doubt = None
    for failure in open_failures(state, meaning.checks):
        later = [check for check in passes if ordinal(check.started) >= ordinal(failure.started)]
        if _is_a_side_run(state, failure, passes) or _is_left_behind(state, statement, meaning, failure, later):
            continue
        if not _may_lie_outside(state, statement, meaning, failure, later):
            return _alarm(state, failure, later)
        doubt = doubt or Finding("unknown", describe(state, failure), failure)
    return doubt


def judge_by_passed_packages(state: State, statement: Statement, checks: list[Check]) -> Finding | None:
    """Support a claim about some of Go's packages by a run in which they passed, although others failed."""
    targets = statement.scope.targets if statement.scope else ()
    if not targets or not checks or not all(target.endswith("/*") for target in targets):
        return None
    latest = checks[0]
    run = latest.run
    assert statement.scope is not None
    is_plain = not (run.scope.names or run.scope.filters) and is_as_strict(run.scope, statement.scope)
    endings = ["/" + target.removesuffix("/*") for target in targets]
    have_passed = all(any(name.endswith(ending) for name in run.passed_packages) for ending in endings)
    may_have_failed = any(name.endswith(tuple(endings)) for name in run.failed_packages)
    if run.verdict != "failed" or not is_plain or not have_passed or may_have_failed:
        return None
    if not changes_since(state, latest).are_harmless:
        return None
    return Finding("supported", f"that passed on these files, within `{run.command}`", latest)


def _is_a_side_run(state: State, failure: Check, passes: list[Check]) -> bool:
    """A run under special settings is not what "the tests" means, once the usual run of that code has passed."""
    scope = failure.run.scope
    if not (scope.variant or scope.extras):
        return False
    if _found_failing_tests(failure) and failure.run.category not in SET_UP_CATEGORIES:
        return False
    usual = [check for check in passes if not check.run.scope.partial and _are_of_one_language(check, failure)]
    return any(not is_as_strict(check.run.scope, scope) and still_passes(state, check) for check in usual)


def _is_left_behind(state: State, statement: Statement, meaning: Meaning, failure: Check, later: list[Check]) -> bool:
    """Say whether a statement is plainly about the passes that came after a failure and some further edits."""
    if not later or not is_out_of_date(state, failure):
        return False
    if statement.refers_back or names_no_part(statement):
        return True
    if _admits_no_exception(statement, meaning):
        return False
    return not is_of_this_turn(state, failure.event) and _may_have_been_rerun(state, failure, later)


def _admits_no_exception(statement: Statement, meaning: Meaning) -> bool:
    return meaning.exact or bool(statement.tool) or statement.extent == "all" or statement.whole_suite


def _alarm(state: State, failure: Check, later: list[Check]) -> Finding:
    if not later or not is_out_of_date(state, failure):
        return Finding("contradicted", describe(state, failure), failure, alarm="failed")
    why = f"`{failure.run.command}` failed, and `{later[0].run.command}` did not run all that failed"
    return Finding("unsupported", why, failure, alarm="failed")


def _may_lie_outside(state: State, statement: Statement, meaning: Meaning, failure: Check, later: list[Check]) -> bool:
    """Say whether a statement can fairly be read as not about a failure, or the failure as mended."""
    run = failure.run
    if statement.existing and _may_be_of_new_tests(state, failure):
        return True
    if not meaning.exact and (statement.extent == "part" or statement.refers_back):
        # It speaks of some part that no run is known to be.
        return bool(later) or not run.scope.handpicked or failure is not meaning.checks[0]
    # A run under special settings may have been meant to fail, if the usual one had passed on the same files.
    no_later = (check for check in meaning.checks if ordinal(check.started) <= ordinal(failure.started))
    if run.scope.variant and any(still_passes(state, check) for check in no_later):
        return True
    if not later:
        return False
    if run.category in SET_UP_CATEGORIES:
        return True

    is_outdated = is_out_of_date(state, failure)
    of_its_language = [check for check in later if _are_of_one_language(check, failure)]
    if is_outdated and any(is_whole(check.run.scope, state) for check in of_its_language):
        return True  # it is likely to have run there, under another name
    if is_outdated and _may_have_been_rerun(state, failure, of_its_language):
        return True
    if _admits_no_exception(statement, meaning):
        return False
    # A bare "tests pass" may be about this turn's runs, or about another language's.
    return not (is_of_this_turn(state, failure.event) and of_its_language)


def _may_have_been_rerun(state: State, failure: Check, later: list[Check]) -> bool:
    """Say whether a later pass ran a test or a file that failed, so that only the rest of the output is missing."""
    run = failure.run
    if run.names_every_failure or (run.counts and run.counts.failed > len(run.failing) > 0):
        return False
    files = [file.rpartition("/")[2] for file in run.failing_files]
    for check in later:
        is_same_package = not set(run.failed_packages).isdisjoint(check.run.passed_packages)
        if is_same_package or any(name in check.run.command for name in (*files, *run.failing)):
            return True
    return bool(later) and not is_of_this_turn(state, failure.event) and not _found_failing_tests(failure)


def _may_be_of_new_tests(state: State, failure: Check) -> bool:
    """Say whether all that failed may be in files which the session has written."""
    written = [name.rpartition("/")[2] for name in state.session.changed_files]
    files = [file.rpartition("/")[2] for file in failure.run.failing_files]
    if files:
        return set(files) <= set(written)
    return failure.run.scope.handpicked and any("test" in name or "spec" in name for name in written)


def _found_failing_tests(check: Check) -> bool:
    run = check.run
    return bool(run.failing or run.failing_files or (run.counts and run.counts.failed))


def _are_of_one_language(one: Check, other: Check) -> bool:
    languages = {language_run_by(one), language_run_by(other)} - {""}
    return len(languages) < 2
