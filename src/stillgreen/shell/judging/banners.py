"""The commands that a task runner shows as it starts them, which are a look inside the task."""

import re
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.settings import Patterns
from stillgreen.shell.planner import plan
from stillgreen.shell.steps import Plan

_MAX_BANNERS = 30
# bun and yarn print `$ cmd`, mise `[task] $ cmd`, and npm `> package@1.0 task` and then `> cmd`.
_BANNER = re.compile(
    r"\n(?:> (?:@[\w.-]+/)?(?P<package>[\w.-]+)@\S+ .*\n)?(?:\[[\w:.-]+\] )?[$>] (?P<command>.{1,300})"
)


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


def shows_fixing(banners: list[Banner]) -> bool:
    """Say whether a task was seen to run a formatter or a fixer."""
    return any(change.how == "fixed" for banner in banners for change in banner.plan.changes)
