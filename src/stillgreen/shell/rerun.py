"""Writes a check's command as people are shown it, which is also what they are told to run again.

So it must run as it stands, and be the same check: it has the variables that matter in front, and no variable that
only the command around it could fill in.
"""

import re
import shlex

from stillgreen.core.checks.scope import Scope
from stillgreen.shell.programs.variables import holds_secret, is_needed_to_repeat
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact

_MAX_SHOWN_CHARS = 400
_NEEDS_QUOTES = lazy_pattern(r"[\s|&;<>()'\"]")


def shown_command(
    words: list[str], variables: dict[str, str], scopes: list[Scope], *, loops: dict[str, list[str]], unknown: set[str]
) -> str:
    """Return the call of some checks, redacted.

    `loops` has the words of each `for` around it whose variable was not filled in. `unknown` names the variables
    whose values cannot be had again.
    """
    settings = [
        _setting(name, value)
        for name, value in variables.items()
        if any(is_needed_to_repeat(name, value, scope) for scope in scopes)
    ]
    targets = scopes[0].targets
    for variable, values in loops.items():
        words = _with_every_value(words, variable, values, targets)
    if unknown:
        words = _without_unknown_words(words, unknown, targets)
    command = " ".join([*settings, *map(_quoted, words)])
    for variable, values in reversed(loops.items()):
        if _mentions(command, variable):
            command = f"for {variable} in {' '.join(map(_quoted, values))}; do {command}; done"
    return redact(command)[:_MAX_SHOWN_CHARS]


def _mentions(text: str, variable: str) -> bool:
    return "$" in text and _reference_to(variable).search(text) is not None


def _reference_to(variable: str) -> re.Pattern[str]:
    name = re.escape(variable)
    return re.compile(rf"\${name}\b|\$\{{{name}\}}")


def _is_target(word: str, targets: tuple[str, ...]) -> bool:
    path = word.removeprefix("./").rstrip("/.")
    return any(path in target for target in targets if not target.startswith("-"))


def _with_every_value(words: list[str], variable: str, values: list[str], targets: tuple[str, ...]) -> list[str]:
    """Put all of a loop's words in the place of its variable, if that names only targets. One call takes them all."""
    if not all(_is_target(word, targets) for word in words if _mentions(word, variable)):
        return words
    filled = []
    for word in words:
        pieces = _reference_to(variable).split(word)
        filled += [value.join(pieces) for value in values] if len(pieces) > 1 else [word]
    return filled


def _without_unknown_words(words: list[str], variables: set[str], targets: tuple[str, ...]) -> list[str]:
    """Leave out the words that refer to `variables`, each with the option whose value it is. What is left is wider."""
    kept: list[str] = []
    for word in words:
        if not any(_mentions(word, variable) for variable in variables):
            kept.append(word)
            continue
        follows_option = bool(kept) and kept[-1].startswith("-") and "=" not in kept[-1]
        if follows_option and not _is_target(word, targets) and not word.startswith("-"):
            kept.pop()
    return kept


def _setting(name: str, value: str) -> str:
    """Return a variable as it is put in front of a call. A secret is left for the reader's own shell to fill in."""
    return f"{name}=${name}" if holds_secret(name, value) else f"{name}={_quoted(value)}"


def _quoted(word: str) -> str:
    """Return a word as it would be typed. It has fewer quotes than `shlex.quote` would give it."""
    if word and not _NEEDS_QUOTES.search(word):
        return word
    if "$(" in word and '"' not in word:  # single quotes would keep the substitution from running
        return word if word.startswith("$(") and word.endswith(")") else f'"{word}"'
    return shlex.quote(word)
