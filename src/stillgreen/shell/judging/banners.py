"""The commands that a task runner shows as it starts them, which are a look inside the task."""

import re
from functools import lru_cache
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.settings import Patterns
from stillgreen.shell.entry_points import as_whole
from stillgreen.shell.planner import plan
from stillgreen.shell.programs.runner_calls import RUNNER_PROGRAMS
from stillgreen.shell.programs.wrappers import program
from stillgreen.shell.steps import Plan
from stillgreen.util.patterns import lazy_pattern

_MAX_BANNERS = 30
#: make and just print each command bare. A line is tried as one only if it begins with a runner or one of these.
_LAUNCHERS = frozenset("python uv poetry npx bundle coverage".split())
# bun and yarn print `$ cmd`, mise `[task] $ cmd`, and npm `> package@1.0 task` and then `> cmd`.
_BANNER = lazy_pattern(
    r"\n(?:> (?:@[\w.-]+/)?(?P<package>[\w.-]+)@\S+ .*\n)?(?:\[[\w:.-]+\] )?[$>] (?P<command>.{1,300})"
)
_ECHOED = lazy_pattern(r"^[a-z./][\w./-]*(?: [^\n]{1,300})?$", re.MULTILINE)


class Banner(Struct):
    """One command that a task was seen to start."""

    plan: Plan
    #: The workspace that it ran in, if npm named another package than the one that it began with.
    package: str | None
    #: What was printed from here to the next banner.
    section: str

    def placed(self, scope: Scope) -> Scope:
        """Move a scope into the banner's workspace. Its folder is not printed, so it is left to be matched by name."""
        return replace(scope, directory=f"{scope.directory}/*/{self.package}") if self.package else scope


@lru_cache(1)  # a task asks twice
def read_banners(text: str, directory: str, patterns: Patterns) -> list[Banner]:
    """Return the first banners in an output, each with the plan of its command."""
    if "$ " not in text and "> " not in text:
        return []
    text = "\n" + text
    matches = list(_BANNER.finditer(text))[:_MAX_BANNERS]
    banners = []
    for match, following in zip_longest(matches, matches[1:]):
        is_elsewhere = match["package"] != matches[0]["package"]
        section_end = following.start() + 1 if following else len(text)
        banner = Banner(
            plan=plan(match["command"], directory, patterns),
            package=match["package"] if is_elsewhere else None,
            section=text[match.end() : section_end],
        )
        banners.append(banner)
    return banners


def included_scopes(banners: list[Banner]) -> tuple[Scope, ...]:
    """Return the checks that a task was seen to run."""
    scopes = (banner.placed(step.checks[0].scope) for banner in banners for step in banner.plan.checks)
    return tuple(dict.fromkeys(scopes))


def echoed_scopes(text: str, directory: str, patterns: Patterns) -> tuple[Scope, ...]:
    """Return the checks whose commands stand on lines of their own, as make echoes them."""
    commands = [line for line in _ECHOED.findall(text) if _starts_a_runner(line)][:_MAX_BANNERS]
    steps = (step for command in commands for step in plan(command, directory, patterns).checks)
    return tuple(dict.fromkeys(step.checks[0].scope for step in steps))


def _starts_a_runner(line: str) -> bool:
    name = program(line.partition(" ")[0])
    return name in RUNNER_PROGRAMS or name in _LAUNCHERS


def as_banners_show(task: Scope, seen: tuple[Scope, ...]) -> Scope:
    """Return a task's scope, widened or narrowed to that of the runners that it was seen to start."""
    runners = [scope for scope in seen if scope.kind == task.kind and not scope.task]
    if not runners or any(scope.task and scope.kind == task.kind for scope in seen[-1:]):
        return task
    if any(not scope.partial and scope.directory == task.directory for scope in runners):
        # The arguments were added to a whole run, as in `go test ./... ./app`.
        return replace(task, targets=tuple(target for target in task.targets if target.startswith("-")))
    is_narrowed = all(scope.partial and as_whole(scope) is None for scope in runners)
    if is_narrowed and task.kind == "test" and len(runners) == 1 and not task.partial:
        (runner,) = runners
        return replace(task, targets=runner.targets, names=runner.names, filters=runner.filters)
    return task


def shows_only_formatting(banners: list[Banner]) -> bool:
    """Say whether a task was seen to run a formatter, and nothing else that writes."""
    changes = [change for banner in banners for change in banner.plan.changes]
    return bool(changes) and all(change.by_formatter for change in changes)


def shows_fixing(banners: list[Banner]) -> bool:
    """Say whether a task was seen to run a formatter or a fixer."""
    return any(change.how == "fixed" for banner in banners for change in banner.plan.changes)
