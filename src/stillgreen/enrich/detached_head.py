"""Follows whether a recorded session's HEAD is detached, since only then does git say if a switch moved it."""

from msgspec.structs import replace

from stillgreen.core.events import CallResult, Change
from stillgreen.shell.judging.git_output import shows_detached_head, shows_switch_in_place

_SWITCHES = ("git switch", "git checkout")


class DetachedHead:
    """Knows the folder in which git last showed a detached HEAD, until any switch is made."""

    def __init__(self) -> None:
        self._folder = ""

    def note_result(self, result: CallResult, folder: str) -> None:
        """Take in the result of a command that ran git. A switch that seems to have moved nothing becomes a doubt."""
        changes = [effect for effect in result.effects if isinstance(effect, Change)]
        switches = [change for change in changes if change.by.startswith(_SWITCHES)]
        if len(switches) == 1 and switches[0].path == self._folder and shows_switch_in_place(result.output):
            (switch,) = switches
            doubt = replace(switch, how="possible")  # a filter may have cut off the line that names the commit
            result.effects = tuple(doubt if effect is switch else effect for effect in result.effects)
        if switches or "Switched to " in result.output:
            self._folder = ""
        if shows_detached_head(result.output.rpartition("Switched to ")[2]):
            self._folder = folder
