"""ReflexState's settings: where its files are, what it calls each key, and its environment variables.

`config` reads these beside our own, so this module lies below it and imports nothing else of ours.
"""

import os
import re
from typing import Any

_Table = dict[str, Any]

_FILE_NAME = "reflex-state.json"
PROJECT_FILE = os.path.join(".pi", _FILE_NAME)

#: The settings that a variable stands for when it has a certain value.
SWITCHES: dict[tuple[str, str], _Table] = {
    ("REFLEX_STATE_DISABLE", "1"): {"enabled": False},
    ("REFLEX_STATE_DISABLE_JEV", "1"): {"jev": {"enabled": False}},
    ("REFLEX_STATE_PROJECTION", "1"): {"projection": {"enabled": True}},
    ("REFLEX_STATE_PROJECTION", "0"): {"projection": {"enabled": False}},
}

#: Keys that differ from ours by more than camel case.
_OUR_KEYS = {
    "verificationCommands": "checks",
    "maxWorkingSetEvents": "working_set",
    "maxProjectedBlockers": "brief_blockers",
    "maxActiveBlockers": "brief_blockers",
    "maxRecentUserPrompts": "recent_prompts",
    "maxStateBlockChars": "brief_chars",
    "maxPromptChars": "prompt_chars",
    "maxExcerptHeadChars": "excerpt_head_chars",
    "maxExcerptTailChars": "excerpt_tail_chars",
}
#: ReflexState allows a brief of any positive size. We take the nearest that our own setting allows.
_SHORTEST_BRIEF = 400
_LONGEST_BRIEF = 6000


def user_file() -> str:
    """Return the path of the user's own settings, which are in the folder of the host that ReflexState extends."""
    folder = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    return os.path.join(folder, _FILE_NAME)


def in_our_words(table: _Table, place: str, warnings: list[str]) -> _Table:
    """Return `table` with ReflexState's keys renamed to ours. Keys that are already ours stay as they are."""
    renamed = {}
    for key, value in table.items():
        if key == "maxActiveBlockers":
            warnings.append(f"{place}: `maxActiveBlockers` is an old name for `maxProjectedBlockers`.")
        if key == "maxStateBlockChars" and isinstance(value, int) and value > 0:
            value = min(max(value, _SHORTEST_BRIEF), _LONGEST_BRIEF)
        if isinstance(value, dict):
            value = in_our_words(value, place, warnings)
        renamed[_OUR_KEYS.get(key) or _snake_case(key)] = value
    return renamed


def _snake_case(key: str) -> str:
    return re.sub("(?<=[a-z])([A-Z])", r"_\1", key).lower()
