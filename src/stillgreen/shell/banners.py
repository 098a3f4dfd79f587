"""The commands that a task runner shows as it starts them, which are a look inside the task."""

import re

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.settings import Patterns
from stillgreen.shell.plan import Plan, plan

_MAX_BANNERS = 30
# bun and yarn print `$ cmd`, mise `[task] $ cmd`, and npm `> package@1.0 task` and then `> cmd`.
_BANNER = re.compile(r"\n(?:> (?:@[\w.-]+/)?([\w.-]+)@\S+ .*\n)?(?:\[[\w:.-]+\] )?[$>] (.{1,300})")


class Banner(Struct):
    plan: Plan
    #: The workspace that it ran in, if npm named another package than the one that it began with.
    package: str
    #: What was printed from here to the next banner.
    section: str

    def placed(self, scope: Scope) -> Scope:
        """A workspace's folder is not printed, so it is left to be matched by name."""
        return replace(scope, directory=f"{scope.directory}/*/{self.package}") if self.package else scope


def read_banners(text: str, directory: str, patterns: Patterns) -> list[Banner]:
    if "$ " not in text and "> " not in text:
        return []
    text = "\n" + text
    found = list(_BANNER.finditer(text))[:_MAX_BANNERS]
    ends = [*(banner.start() + 1 for banner in found[1:]), len(text)]
    plans = {command: plan(command, directory, patterns) for command in {banner[2] for banner in found}}
    return [
        Banner(plans[banner[2]], banner[1] if banner[1] and banner[1] != found[0][1] else "", text[banner.end() : end])
        for banner, end in zip(found, ends, strict=False)
    ]


def included_scopes(banners: list[Banner]) -> tuple[Scope, ...]:
    """The checks inside a task."""
    scopes = (banner.placed(step.checks[0].scope) for banner in banners for step in banner.plan.checks)
    return tuple(dict.fromkeys(scopes))


def shows_fixing(banners: list[Banner]) -> bool:
    return any(change.how == "fixed" for banner in banners for change in banner.plan.changes)
