"""Tells from the text of some edits what became of one test: whether it was kept, edited, skipped or removed.

It needs no grammar. A test's *definition* is a line that declares its name, with the marks above that line and the
indented body below it. Where that cannot be found, there is no answer.
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache

from msgspec import Struct

from stillgreen.core.checks.path_kinds import is_runner_config
from stillgreen.core.edits import Edit
from stillgreen.core.named_tests import SourceFate, own_name

#: So many of a body's words must be the same for two definitions to be one test under two names.
_LIKENESS = 0.6
_REMEMBERED_EDITS = 40
_MAX_MARK_LINES = 8
_MAX_COMPARED_WORDS = 400
_MAX_COMPARED_DEFINITIONS = 50

_DECLARER = r"\b(?:def|func|fn|fun|function|void|Task)\s+(?:\([^()]*\)\s*)?"
_TITLED = r"\b(?:x?it|x?test|specify|Run)\b[\w.]*[( ]\s*['\"`]"
_ANY_DEFINITION = re.compile(rf"{_DECLARER}(\w+)|{_TITLED}(.*)")
_SKIP_MARK = re.compile(
    r"[.@](?:[Ss]kip\w*|xfail|expectedFailure|todo|failing|fails|fixme|Disabled|Ignore)\b|\bSkipTest\b|#\[ignore"
    r"|\bx(?:it|test)\b|\bmarkTest(?:Skipped|Incomplete)\b|^\s*(?:skip|pending)\b|\b(?:skip|todo|Skip) ?[:=]",
    re.MULTILINE,
)
_SKIPS_WHOLE_FILE = re.compile(r"^pytestmark\b.*\b(?:skip|xfail)|^pytest\.skip\(|^//go:build", re.MULTILINE)
#: These may switch a test off from outside its definition.
_SKIPS_OTHERS = re.compile(r"\.only\b|\b(?:xdescribe|fdescribe|fit|__test__|class)\b")
_COMMENT_STARTS = ("#", "//", "/*", "*", "--")
_WORD = re.compile(r"\w+")


class FileEdit(Struct, frozen=True):
    """One edit, with its file from the project's root."""

    name: str
    edit: Edit


class _Definition(Struct, frozen=True):
    marks: str
    line: str
    body: str

    @property
    def skip_marks(self) -> int:
        return len(_SKIP_MARK.findall(f"{self.marks}\n{self.line}\n{self.body}"))


def fate_of(test: str, file: str, edits: list[FileEdit]) -> SourceFate | None:
    """Say what some edits, oldest first, did to a test. `file` is the end of its file's path, or "" if not known."""
    name = own_name(test)
    declared = _declared_name(name)
    if any(_comes_to_name(each, declared, file) for each in edits):
        return "deselected"
    own = [each.edit for each in edits if f"/{each.name}".endswith(f"/{file}") or not file]
    holders = [edit for edit in own if _definitions(edit.before or "", declared)]
    if not holders:
        return None
    old = _definitions(holders[0].before or "", declared)
    new = _definitions(_latest_text(own, holders[0], declared), declared)
    if len(new) < len(old):
        return _fate_of_missing(old[0], declared, [each.edit for each in edits])
    if sum(each.skip_marks for each in new) > sum(each.skip_marks for each in old):
        return "skipped"
    if any(_gains(edit, _SKIPS_WHOLE_FILE) for edit in holders):
        return "skipped"
    # One case of a table can go, and a whole suite be switched off, while the definition stays.
    is_switched_nearby = any(_gains(edit, _SKIP_MARK) or _alters(edit, _SKIPS_OTHERS) for edit in own)
    if declared != name or is_switched_nearby or not all(edit.is_whole for edit in holders):
        return None
    return "kept" if new == old else "edited"


def _declared_name(name: str) -> str:
    """Take off what only the runner adds: the parameters of a case, or the name of a subtest."""
    function = re.split(r"[\[/]", name, maxsplit=1)[0]
    return function if function.isidentifier() else name


def _comes_to_name(each: FileEdit, declared: str, file: str) -> bool:
    """Say whether a runner's settings have come to name a test or its file, as they do to leave it out."""
    if not is_runner_config(each.name):
        return False
    names = [declared, file.rpartition("/")[2]] if file else [declared]
    return any(each.edit.after.count(name) > (each.edit.before or "").count(name) for name in names)


def _latest_text(edits: list[Edit], earliest: Edit, declared: str) -> str:
    """Return the result of the last edit that had to do with a test."""
    later = edits[edits.index(earliest) :]
    return next(edit.after for edit in reversed(later) if declared in (edit.before or "") + edit.after)


def _fate_of_missing(old: _Definition, declared: str, edits: list[Edit]) -> SourceFate:
    """Look for a test that is gone from its place: in another file, or under another name."""
    for edit in edits:
        if len(_definitions(edit.after, declared)) > len(_definitions(edit.before or "", declared)):
            return "renamed"
    old_words = _WORD.findall(old.body)[:_MAX_COMPARED_WORDS]
    for edit in edits:
        for new in _new_definitions(edit)[:_MAX_COMPARED_DEFINITIONS]:
            new_words = _WORD.findall(new.body)[:_MAX_COMPARED_WORDS]
            if SequenceMatcher(None, old_words, new_words, autojunk=False).ratio() < _LIKENESS:
                continue
            if new.skip_marks > old.skip_marks:
                return "skipped"
            return "renamed" if _is_still_collected(declared, new) else "renamed_away"
    return "deleted"


def _is_still_collected(old_name: str, new: _Definition) -> bool:
    """Runners that find tests by name look for one that begins with "test"."""
    found = _ANY_DEFINITION.search(new.line)
    new_name = found[1] if found else None
    return not (new_name and old_name.lower().startswith("test")) or new_name.startswith(old_name[:4])


def _definitions(text: str, name: str) -> list[_Definition]:
    if name not in text:
        return []
    quoted = re.escape(name)
    pattern = re.compile(rf"{_DECLARER}{quoted}\b|{_TITLED}{quoted}['\"`]")
    lines = text.split("\n")
    return [_definition_at(lines, at) for at, line in enumerate(lines) if name in line and _declares(pattern, line)]


def _new_definitions(edit: Edit) -> list[_Definition]:
    old_lines = set((edit.before or "").split("\n"))
    lines = edit.after.split("\n")
    places = [at for at, line in enumerate(lines) if line not in old_lines and _declares(_ANY_DEFINITION, line)]
    return [_definition_at(lines, at) for at in places]


def _declares(pattern: re.Pattern[str], line: str) -> bool:
    return not line.lstrip().startswith(_COMMENT_STARTS) and pattern.search(line[:300]) is not None


def _definition_at(lines: list[str], at: int) -> _Definition:
    indent = _indent_of(lines[at])
    start = at
    while start > max(0, at - _MAX_MARK_LINES) and _may_be_mark(lines[start - 1], indent):
        start -= 1
    end = at + 1
    while end < len(lines) and (not lines[end].strip() or _indent_of(lines[end]) > indent):
        end += 1
    return _Definition("\n".join(lines[start:at]), lines[at], "\n".join(lines[at + 1 : end]).rstrip())


def _may_be_mark(line: str, indent: int) -> bool:
    return _indent_of(line) == indent and line.lstrip().startswith(("@", "#[", "["))


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _gains(edit: Edit, pattern: re.Pattern[str]) -> bool:
    removed, added = _differing_lines(edit.before or "", edit.after)
    return _count(pattern, added) > _count(pattern, removed)


def _alters(edit: Edit, pattern: re.Pattern[str]) -> bool:
    """Say whether an edit adds, removes or changes a line in which the pattern is found."""
    return any(_count(pattern, lines) for lines in _differing_lines(edit.before or "", edit.after))


# These two are asked about the same edits for every failing test.


@lru_cache(_REMEMBERED_EDITS)
def _differing_lines(before: str, after: str) -> tuple[str, str]:
    """Return the lines that an edit removes, and those that it adds."""
    old = Counter(before.split("\n"))
    new = Counter(after.split("\n"))
    return "\n".join((old - new).elements()), "\n".join((new - old).elements())


@lru_cache(4 * _REMEMBERED_EDITS)
def _count(pattern: re.Pattern[str], text: str) -> int:
    return len(pattern.findall(text))
