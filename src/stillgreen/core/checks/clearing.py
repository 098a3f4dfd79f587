"""Says whether a pass clears a failure. It does only if it ran what failed, however either was spelt.

A task counts both as itself and as the runners that it was seen to start. A pass clears a failure at once if it covers
it, and otherwise part by part, as `failed_parts` tells.
"""

from msgspec.structs import replace

from stillgreen.core.checks.failed_parts import Part, parts_of, runs_part, selects_part
from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.checks.scope import Scope, covers, covers_targets, holds, is_as_strict
from stillgreen.core.events import CheckRun, ordinal
from stillgreen.util.paths import inside

#: A failure of one of these categories is about the set-up, and not about the files.
SET_UP_CATEGORIES = ("environment", "dependency", "permissions", "network")

# These toolchains compile whatever they test or build.
_COMPILERS = ("go build", "go test -c", "cargo build", "cargo check")
_MEASURES_COVERAGE = ("--coverage", "--cover")


def clears(check: Check, blocker: Blocker) -> bool:
    """Say whether a run passed all that is left of a failure."""
    if not _is_later_pass(check, blocker):
        return False
    run = check.run
    failure = blocker.run
    if _is_same_command(run, failure):
        return True
    for passed, failed in _pairs(run, blocker):
        if covers(passed, failed) or _did_the_failed_work(passed, failed, failure):
            return True
    seen_to_pass = {*blocker.passed_parts, *parts_passed(check, blocker)}
    ways_to_split = ([part.key for part in parts_of(failure)], failure.scope.targets)
    return any(keys and seen_to_pass.issuperset(keys) for keys in ways_to_split)


def parts_passed(check: Check, blocker: Blocker) -> list[str]:
    """Return the keys of the parts of a failure that a run passed, and those of its targets that it covers."""
    if not _is_later_pass(check, blocker):
        return []
    pairs = _pairs(check.run, blocker)
    parts = [part.key for part in parts_of(blocker.run) if any(runs_part(check.run, *pair, part) for pair in pairs)]
    failed = blocker.run.scope
    passes = [passed for passed, against in pairs if against is failed]
    return parts + [target for target in failed.targets if any(_covers_target(each, failed, target) for each in passes)]


def would_run(run: CheckRun, failure: CheckRun, part: Part | None) -> bool:
    """Say whether a run, earlier or later, was asked for all of a failed run, or else for one `part` of it."""
    pairs = _pairs(run, Blocker(failure, event="", category="unknown", opened="", started=""))
    if _is_same_command(run, failure) or any(covers(*pair) for pair in pairs):
        return True
    return part is not None and any(selects_part(run, *pair, part) for pair in pairs)


def sole_runner(run: CheckRun) -> Scope | None:
    """Return the one check that a task was seen to run, if there was just one."""
    return run.includes[0] if len(run.includes) == 1 else None


def _covers_target(passed: Scope, failed: Scope, target: str) -> bool:
    """Say whether a pass covers one target of a failed run. `**/*.md` takes in `docs/a.md` and `docs/*.md`."""
    endings = tuple(each.removeprefix("**/*") for each in passed.targets if each.startswith("**/*."))
    if passed.directory == failed.directory and target.endswith(endings):
        passed = replace(passed, targets=())
    return covers(passed, replace(failed, targets=(target,)))


def _is_later_pass(check: Check, blocker: Blocker) -> bool:
    """A pass that began before the failing run did says nothing about a fix."""
    run = check.run
    if run.verdict != "passed" or run.checkout != blocker.run.checkout:
        return False
    return ordinal(check.started) >= ordinal(blocker.started)


def _pairs(run: CheckRun, blocker: Blocker) -> list[tuple[Scope, Scope]]:
    """Pair each way to describe a pass with each way to describe a failure."""
    failure = blocker.run
    own = replace(run.scope, language=run.language) if run.language else run.scope
    passes = [own, *(_placed(_within(inner, own), failure.scope.directory) for inner in run.includes)]
    pairs = [(_as_it_bears_on(passed, failure), failure.scope) for passed in passes]
    if runner := blocker.runner or sole_runner(failure):
        pairs += [(passed, _within(runner, failure.scope)) for passed in passes]
    return pairs


def _within(runner: Scope, task: Scope) -> Scope:
    """Give a runner the variables and filters of its task, which the line that showed it does not have."""
    return replace(
        runner,
        names=runner.names or task.names,
        filters=tuple(dict.fromkeys(runner.filters + task.filters)),
        variant=tuple(sorted({*runner.variant, *task.variant})),
    )


def _as_it_bears_on(passed: Scope, failure: CheckRun) -> Scope:
    """Take out of a pass's scope the differences that cannot have hidden this failure."""
    failed = failure.scope
    if failed.kind == "test" and failure.failing:  # tests failed, and not a gate beside them
        measuring = tuple(each for each in failed.extras if each in _MEASURES_COVERAGE)
        passed = replace(passed, relaxed=(), extras=passed.extras + measuring)
    # The remedy for a missing service or package is another setting, after which the old command is never run again.
    if failure.category in SET_UP_CATEGORIES and _setting_names(failed) <= _setting_names(passed):
        passed = replace(passed, variant=failed.variant)
    return passed


def _setting_names(scope: Scope) -> set[str]:
    """Return a variant's options in full, and its variables by name: a wrong address may be put right."""
    return {each if each.startswith("-") else each.partition("=")[0] for each in scope.variant}


def _is_same_command(passed: CheckRun, failure: CheckRun) -> bool:
    """Say whether the very command that failed has passed. An earlier release may have read its options otherwise."""
    if passed.command != failure.command or failure.scope.variant:
        return False
    one, other = passed.scope, failure.scope
    is_same_check = (one.kind, one.tool, one.directory, one.suite) == (
        other.kind,
        other.tool,
        other.directory,
        other.suite,
    )
    # A filter that is not in the command was learnt from somewhere else, such as the runner's output.
    has_hidden_filter = any(each.partition("=")[0] not in passed.command for each in one.filters)
    return is_same_check and not has_hidden_filter and "$" not in one.key


def _placed(scope: Scope, directory: str) -> Scope:
    """Put a workspace package's run in `directory`, if that can be its folder.

    Its place is known only as `root/*/package`, and a package's name is often its folder's with a prefix.
    """
    root, wildcard, package = scope.directory.partition("/*/")
    folder = directory.rpartition("/")[2]
    if wildcard and inside(directory, root) and f"-{package}".endswith(f"-{folder}"):
        return replace(scope, directory=directory)
    return scope


def _did_the_failed_work(passed: Scope, failed: Scope, failure: CheckRun) -> bool:
    """Say whether a pass that is not wider on paper still did all the work that failed."""
    is_filtered = passed.names or passed.filters or passed.suite
    if is_filtered or not is_as_strict(passed, failed):
        return False
    if failed.kind in ("build", "typecheck") and passed.kind in ("test", "build"):
        same_toolchain = failed.tool in _COMPILERS and not passed.task and passed.language == failed.language
        return same_toolchain and covers_targets(passed, failed)
    # `pytest tests/` is the whole suite if that is where every failure was.
    same_runner = (passed.tool, passed.directory) == (failed.tool, failed.directory)
    if not same_runner or passed.partial or not failure.failing_files:
        return False
    return all(any(holds(target, file) for target in passed.targets) for file in failure.failing_files)
