"""The other checkouts that a session was seen to make. A transcript has no disk on which to look for them."""

from msgspec.structs import replace

from stillgreen.core.events import CallResult, Change, CheckRun
from stillgreen.util.paths import inside


def mark_other_checkouts(result: CallResult, made: dict[str, bool], root: str) -> None:
    """Mark a result's runs and changes that lie in one of `made`, which says of each whether it is a linked worktree.

    A clone inside the project may be part of it, as vendored code is, so a change there still counts for the project.
    """
    effects: list[CheckRun | Change] = []
    for effect in result.effects:
        if isinstance(effect, CheckRun):
            if checkout := _holder(effect.scope.directory, made):
                effect.input_set = replace(effect.inputs(root), checkout=checkout)
            effects.append(effect)
        else:
            is_in_worktree = made.get(_holder(effect.path, made), False)
            effects.append(replace(effect, elsewhere=True) if is_in_worktree else effect)
    result.effects = tuple(effects)


def _holder(path: str, made: dict[str, bool]) -> str:
    return max((checkout for checkout in made if inside(path, checkout)), key=len, default="")
