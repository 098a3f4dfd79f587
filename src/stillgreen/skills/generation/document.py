"""Reads a SKILL.md: its front matter, and the steps of its procedure if it has one.

A procedure is a run of numbered headings, or an ordered list, that stands at the top of the document or under a heading
such as "Workflow". Of several, the one nearest the top is taken. It is better to find no steps than wrong ones, since a
run cannot finish until every step is marked.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from stillgreen.core.state_patch import Json
from stillgreen.errors import BudgetExceeded
from stillgreen.skills.generation.placeholders import filled_in

MAX_STEPS = 200
_TITLE_CHARS = 120
_DESCRIPTION_CHARS = 400
_ID_WORDS = 4
_ID_CHARS = 48
#: The level of a bold paragraph that serves as a heading, which is below that of any real one.
_BOLD_LEVEL = 7
_MAX_FRONT_CHARS = 20_000
_FRONT = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_FIELD = re.compile(r"(?m)^([\w-]+): *(.*(?:\n[ \t]+.*)*)")
#: A field with all of its lines, up to the next field.
_WHOLE_FIELD = re.compile(r"(?m)^([\w-]+) *:(.*(?:\n(?![\w-]+ *:).*)*)")
_NUMBERED = re.compile(r"(?i)\W*(?:(?:step|phase|stage) (\d{1,3})\b|(\d{1,3})[.)]\s)[\s:.*—–-]*")
_PROCEDURE = re.compile(
    r"(?i)\b(?:steps|process|procedure|workflow|checklist|instructions|phases|stages|loop|quick ?start)\b|^how to\b"
    r"|^the pattern$|手順|步骤"
)
# A title that names no one job.
_GENERAL = re.compile(r"(?i)\W*(?:(?:the|core|common|main|basic|overall|usage) )*\w+\W*|how to .*|quick start")
_FEW_SECTIONS = 6
# What stands under these is a menu, advice or a sample, however it is numbered.
_ASIDE = re.compile(r"(?i)\b(?:when|examples?|tips?|options?|mistakes?|pitfalls?|available|notes?|flags|output|faq)\b")
_INTRODUCES_STEPS = re.compile(r"(?i)\b(?:steps?|in (?:this )?order|process|workflow|procedure)\b")
_BOLD_ITEM = re.compile(r"\s*\d+[.)]\s+\*\*(.+?)\*\*")
_CODE_BLOCK = re.compile(r"(?ms)^\s*```.*?^\s*```")
_MARKUP = re.compile(r"\*\*|(?m:^#+ )")


class Document(Struct):
    """What a SKILL.md holds. Each step has an `id` and a `description`."""

    name: str
    description: str
    body: str
    steps: list[Json]


class _Span(NamedTuple):
    """The lines from `start` up to `end`."""

    start: int
    end: int


class _OrderedList(NamedTuple):
    #: The paragraph that introduces it.
    lead: str
    items: list[_Span]


class _Section(Struct, kw_only=True):
    #: 0 for the whole document.
    level: int
    title: str
    start: int
    end: int
    parent: "_Section | None"
    #: Its own, and not those of its subsections.
    lists: list[_OrderedList] = []


class _Procedure(NamedTuple):
    #: Of the section that it stands in.
    level: int
    steps: list[_Span]


def is_skill_file(path: str) -> bool:
    """Say whether a file has the name by which hosts know a skill."""
    return os.path.basename(path).lower() == "skill.md"


def read_document(text: str, folder: str = ".") -> Document:
    """Read the text of a SKILL.md, whose lines end in line feeds, and which lies in `folder`."""
    fields = front_fields(text)
    front: dict[str, str] = {}
    if found := _FRONT.match(text[:_MAX_FRONT_CHARS]):
        front = _front_matter(found[1] or "")
        text = text[found.end() :]
    body = filled_in(text.strip(), fields, folder)
    steps = _steps_in(body.replace("\xa0", " "))  # as a word processor writes the space after a number
    return Document(name=front.get("name", ""), description=front.get("description", ""), body=body, steps=steps)


def front_fields(text: str) -> Json:
    """Return every field of a SKILL.md's front matter, with its type. A value that is not YAML is taken as text."""
    found = _FRONT.match(text)
    front = found[1] if found and found[1] else ""
    if whole := _yaml_table(front):
        return whole
    fields: Json = {}
    for field in _WHOLE_FIELD.finditer(front):
        fields |= _yaml_table(field[0]) or {field[1]: _one_line(field[2])}
    return fields


def _yaml_table(text: str) -> Json:
    try:
        table = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}


def _front_matter(text: str) -> dict[str, str]:
    """Read the fields that hold text. Hosts accept much that is not YAML, such as a colon in a description."""
    with suppress(yaml.YAMLError, RecursionError):
        table = yaml.load(text, yaml.BaseLoader)
        if isinstance(table, dict):
            return {key: _one_line(value) for key, value in table.items() if isinstance(value, str)}
    return {key: _one_line(value.lstrip(">|-")).strip("\"'") for key, value in _FRONT_FIELD.findall(text)}


def _steps_in(body: str) -> list[Json]:
    lines = body.split("\n")
    procedures = list(_procedures(_sections(body, len(lines))))
    if not procedures:
        return []
    topmost = min(procedures, key=lambda procedure: (procedure.level, procedure.steps[0].start))
    if len(topmost.steps) > MAX_STEPS:
        raise BudgetExceeded(
            f"The procedure has {len(topmost.steps):,} steps, and a skill may have {MAX_STEPS}. Split it into several."
        )
    steps: dict[str, Json] = {}
    for number, span in enumerate(topmost.steps, 1):
        title, description = _read_step(lines[span.start], lines[span.start + 1 : span.end])
        title = title or f"Step {number}"
        step_id = "-".join(re.findall("[a-z0-9]+", title.lower())[:_ID_WORDS])[:_ID_CHARS] or f"step-{number}"
        if step_id in steps:
            step_id = f"{step_id}-{number}"
        steps[step_id] = {"id": step_id, "description": description or title}
    return list(steps.values())


def _sections(body: str, line_count: int) -> list[_Section]:
    """Return the document and then each of its sections, in order."""
    sections = [_Section(level=0, title="", start=0, end=line_count, parent=None)]
    lead = ""
    for token, following in pairwise(MarkdownIt().parse(body)):
        section = sections[-1]
        is_outermost = token.level == 0
        heading_level = _heading_level(token, following)
        if is_outermost and heading_level and token.map:
            start = token.map[0]
            parent = _close_sections(section, heading_level, start)
            title = following.content.partition("\n")[0]
            sections.append(_Section(level=heading_level, title=title, start=start, end=line_count, parent=parent))
            lead = ""
        elif is_outermost and token.type == "paragraph_open":
            lead = following.content
        elif is_outermost and token.type == "ordered_list_open":
            # A list that starts at another number carries on the one before it, after a block of code.
            if token.attrs.get("start", 1) == 1 or not section.lists:
                section.lists.append(_OrderedList(lead, []))
        elif token.level == 1 and token.type == "list_item_open" and token.info and token.map:  # `info` is its number
            section.lists[-1].items.append(_Span(*token.map))
    return sections


def _heading_level(token: Token, following: Token) -> int:
    """Return the level of the heading that a token opens, or 0. A paragraph that opens with a bold number is one."""
    if token.type == "heading_open":
        return int(token.tag.removeprefix("h"))
    is_bold_paragraph = token.type == "paragraph_open" and following.content.startswith("**")
    return _BOLD_LEVEL if is_bold_paragraph and _NUMBERED.match(following.content) else 0


def _close_sections(section: _Section, level: int, line: int) -> _Section:
    """End at `line` the sections that a heading of `level` ends, and return the one that it belongs to."""
    while section.level >= level and section.parent:
        section.end = line
        section = section.parent
    return section


def _procedures(sections: list[_Section]) -> Iterator[_Procedure]:
    """Yield each run of steps that may be the whole document's."""
    is_short_document = sum(section.level == 2 for section in sections) <= _FEW_SECTIONS
    for section in sections:
        is_top = section.level <= 1 and not _ASIDE.search(section.title)
        is_about_procedure = _PROCEDURE.search(section.title) and not _is_within_aside_or_step(section)
        if not (is_top or is_about_procedure):
            continue
        level = max(section.level, 1)
        numbered = [child for child in sections if child.parent is section and _NUMBERED.match(child.title)]
        if len(numbered) > 1:
            yield _Procedure(level, [_Span(child.start, child.end) for child in numbered])

        if is_top:
            lists = [each for each in section.lists if _reads_as_steps(each, is_alone=len(section.lists) == 1)]
        else:
            # In a long document, a heading such as "Editing workflow" is about one job among several.
            speaks_for_all = is_short_document or _GENERAL.fullmatch(section.title)
            lists = section.lists if section.level <= 2 and speaks_for_all else []
        for ordered in lists:
            if len(ordered.items) > 1:
                yield _Procedure(level, ordered.items)


def _reads_as_steps(ordered: _OrderedList, *, is_alone: bool) -> bool:
    """Say whether a list is a procedure, when there is no heading that says so."""
    if _INTRODUCES_STEPS.search(ordered.lead):
        return True
    return is_alone and not _ASIDE.search(ordered.lead)


def _is_within_aside_or_step(section: _Section | None) -> bool:
    while section and section.level > 1:
        if _ASIDE.search(section.title) or _NUMBERED.match(section.title):
            return True
        section = section.parent
    return False


def _read_step(first_line: str, other_lines: list[str]) -> tuple[str, str]:
    """Return a step's title and its description, without its number, its markup or its blocks of code."""
    opening = first_line
    if _NUMBERED.match(first_line):
        opening = _NUMBERED.sub("", first_line.lstrip("# ").replace("**", ""), count=1)
    opening = opening.strip(" :#")
    bold = _BOLD_ITEM.match(first_line)
    title = bold[1].strip(" :#") if bold else opening

    rest = _CODE_BLOCK.sub(" … ", "\n".join(other_lines))
    is_heading = first_line.startswith(("#", "**"))
    separator = ": " if is_heading and rest.strip() else " "
    description = opening + separator + _MARKUP.sub("", rest)
    return _clip(title, _TITLE_CHARS), _clip(description, _DESCRIPTION_CHARS)


def _clip(text: str, most: int) -> str:
    text = _one_line(text)
    if len(text) <= most:
        return text
    whole_words = text[:most].rpartition(" ")[0]
    return f"{whole_words} …"


def _one_line(text: str) -> str:
    return " ".join(text.split())
