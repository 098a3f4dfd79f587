"""Rewrites what a host would fill in when it starts a skill. A run has no arguments, but it has a goal."""

import re

from stillgreen.core.state_patch import Json

_ALL_ARGUMENTS = re.compile(r"\$ARGUMENTS\b|\$\{ARGUMENTS\}")
_ONE_ARGUMENT = re.compile(r"\$ARGUMENTS\[(\d{1,3})\]")
_SKILL_FOLDER = re.compile(r"\$\{[A-Z]+_SKILL_DIR\}")
_BY_NUMBER = re.compile(r"\$\d")
# These are explained and not replaced, since the same text may be a shell's variable or a price.
_NUMBERS_NOTE = "\n\nWhere $0, $1 and so on stand for this skill's arguments, they are the words of the goal, in order."
_NAMES_NOTE = "\n\nThe words of the goal are, in order: {names}."


def filled_in(body: str, front: Json, folder: str) -> str:
    """Return a SKILL.md's body, with the goal in place of its arguments and `folder` in place of its own."""
    body = _ONE_ARGUMENT.sub(lambda found: f"<word {int(found[1]) + 1} of the goal>", body)
    body = _ALL_ARGUMENTS.sub("<the goal>", body)
    body = with_folder(body, folder)
    if "argument-hint" in front and _BY_NUMBER.search(body):
        body += _NUMBERS_NOTE
    names = front.get("arguments")
    if isinstance(names, str):
        names = names.split()
    if names and isinstance(names, list) and all(isinstance(name, str) for name in names):
        body += _NAMES_NOTE.format(names=", ".join(f"${name}" for name in names))
    return body


def with_folder(text: str, folder: str) -> str:
    """Name the source's folder where a text asks for the skill's own, since that is where its files are."""
    return _SKILL_FOLDER.sub(lambda _: folder, text)
