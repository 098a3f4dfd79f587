"""Tells when a run that builds nothing, such as `dotnet test --no-build`, has these files all the same."""

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope, covers
from stillgreen.shell.programs.specs import CheckSpec

#: With one of these, a run takes whatever was built before.
_NOT_REBUILT = frozenset({"--no-build", "--skip-build", "--no-rebuild", "--no-compile"})


def after_build(check: CheckSpec, just_passed: list[CheckSpec]) -> CheckSpec:
    """Return a check as it is when it runs only if the checks right before it have passed."""
    scope = check.scope
    if _NOT_REBUILT.isdisjoint(scope.filters) or not any(_builds(each.scope, scope) for each in just_passed):
        return check
    filters = tuple(each for each in scope.filters if each not in _NOT_REBUILT)
    return replace(check, scope=replace(scope, filters=filters))


def _builds(build: Scope, wanted: Scope) -> bool:
    return build.language == wanted.language and covers(build, replace(wanted, kind="build", tool=build.tool))
