"""Reads a SKILL.md: its front matter, and the steps of its procedure if it has one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt
from msgspec import Struct

from stillgreen.core.state_patch import Json

MAX_STEPS = 64
_DESCRIPTION_CHARS = 400
_MAX_FRONT_CHARS = 20_000
_FRONT = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_NUMBERED = re.compile(r"(?i)\W*(?:(?:step|phase|stage) (\d{1,3})\b|(\d{1,3})[.)]\s)[\s:.*—–-]*")
_PROCEDURE = re.compile(
    r"(?i)\b(?:steps|process|procedure|workflow|checklist|instructions|phases|stages|loop|quick ?start)\b|^how to\b"
    r"|^the pattern$|手順|步骤"
)
_GENERAL = re.compile(r"(?i)\W*(?:(?:the|core|common|main|basic|overall|usage) )*\w+\W*|how to .*|quick start")
_FEW_SECTIONS = 6
# What stands under these is a menu, advice or a sample, however it is numbered.
_ASIDE = re.compile(r"(?i)\b(?:when|examples?|tips?|options?|mistakes?|pitfalls?|available|notes?|flags|output|faq)\b")
_INTRODUCES_STEPS = re.compile(r"(?i)\b(?:steps?|in (?:this )?order|process|workflow|procedure)\b")


class Document(Struct):
    name: str
    description: str
    body: str
    steps: list[Json]


class _Section(Struct):
    level: int
    title: str
    start: int
    end: int
    parent: "_Section | None"
    #: Its own ordered lists: the line that introduces each, and the lines that each item spans.
    lists: list[tuple[str, list[list[int]]]] = []


def read_document(text: str) -> Document:
    found = _FRONT.match(text[:_MAX_FRONT_CHARS])
    front, body = _front_matter(found[1] or "") if found else {}, text[found.end() if found else 0 :].strip()
    spaced = body.replace("\xa0", " ")  # as a word processor writes it after a number
    lines = spaced.split("\n")
    sections = _sections(spaced, len(lines))
    spans = min(_procedures(sections), key=lambda ranked: ranked[0], default=((), []))[1]
    return Document(front.get("name", ""), front.get("description", ""), body, _steps(spans, lines))


def _front_matter(text: str) -> dict[str, str]:
    """Hosts accept much that is not YAML, such as a colon in a description."""
    with suppress(yaml.YAMLError, RecursionError):
        if isinstance(table := yaml.load(text, yaml.BaseLoader), dict):
            return {key: " ".join(value.split()) for key, value in table.items() if isinstance(value, str)}
    fields = re.findall(r"(?m)^([\w-]+): *(.*(?:\n[ \t]+.*)*)", text)
    return {key: " ".join(value.lstrip(">|-").split()).strip("\"'") for key, value in fields}


def _sections(body: str, last_line: int) -> list[_Section]:
    sections = [_Section(0, "", 0, last_line, None)]
    tokens, lead = MarkdownIt().parse(body), ""
    for token, following in pairwise(tokens):
        # A paragraph that opens with a number in bold serves as a heading.
        is_bold = (
            token.type == "paragraph_open" and following.content.startswith("**") and _NUMBERED.match(following.content)
        )
        if token.level == 0 and token.map and (token.type == "heading_open" or is_bold):
            level, parent, lead = 7 if is_bold else int(token.tag[1]), sections[-1], ""
            while parent.level >= level and parent.parent:
                parent.end, parent = token.map[0], parent.parent
            sections.append(_Section(level, following.content.partition("\n")[0], token.map[0], last_line, parent))
        elif token.level == 0 and token.type == "paragraph_open":
            lead = following.content
        elif token.level == 0 and token.type == "ordered_list_open":
            if token.attrs.get("start", 1) == 1 or not sections[-1].lists:  # or it carries on after a block of code
                sections[-1].lists.append((lead, []))
        elif token.level == 1 and token.type == "list_item_open" and token.info and token.map:
            sections[-1].lists[-1][1].append(token.map)
    return sections


def _procedures(sections: list[_Section]) -> Iterator[tuple[tuple[int, int], list[list[int]]]]:
    """Each run of steps that may be the whole document's, ranked by how near the top of it it stands."""
    for section in sections:
        is_top = section.level <= 1 and not _ASIDE.search(section.title)
        if not (is_top or _PROCEDURE.search(section.title)) or (not is_top and _is_within_aside_or_step(section)):
            continue
        numbered = [child for child in sections if child.parent is section and _NUMBERED.match(child.title)]
        if len(numbered) > 1:
            yield (max(section.level, 1), numbered[0].start), [[child.start, child.end] for child in numbered]
        # In a long document, a heading such as "Editing workflow" is about one job among several.
        speaks_for_all = _GENERAL.fullmatch(section.title) or sum(s.level == 2 for s in sections) <= _FEW_SECTIONS
        for lead, items in section.lists:
            is_plainly_so = (
                not is_top or _INTRODUCES_STEPS.search(lead) or (len(section.lists) == 1 and not _ASIDE.search(lead))
            )
            if len(items) > 1 and is_plainly_so and section.level <= 2 and (is_top or speaks_for_all):
                yield (max(section.level, 1), items[0][0]), items


def _is_within_aside_or_step(section: _Section | None) -> bool:
    while section and section.level > 1:
        if _ASIDE.search(section.title) or _NUMBERED.match(section.title):
            return True
        section = section.parent
    return False


def _steps(spans: list[list[int]], lines: list[str]) -> list[Json]:
    steps: dict[str, Json] = {}
    for start, end in spans[:MAX_STEPS]:
        text = (
            _NUMBERED.sub("", lines[start].lstrip("# ").replace("**", ""), 1)
            if _NUMBERED.match(lines[start])
            else lines[start]
        )
        bold = re.match(r"\s*\d+[.)]\s+\*\*(.+?)\*\*", lines[start])
        title = _clip((bold[1] if bold else text).strip(" :#"), 120) or f"Step {len(steps) + 1}"
        rest = re.sub(r"(?ms)^\s*```.*?^\s*```", " … ", "\n".join(lines[start + 1 : end]))
        name = stem = "-".join(re.findall("[a-z0-9]+", title.lower())[:4])[:48] or f"step-{len(steps) + 1}"
        name = name if name not in steps else f"{stem}-{len(steps) + 1}"
        opening = text.strip(" :#") + (": " if lines[start].startswith(("#", "**")) and rest.strip() else " ")
        steps[name] = {
            "id": name,
            "description": _clip(opening + re.sub(r"\*\*|(?m:^#+ )", "", rest), _DESCRIPTION_CHARS) or title,
        }
    return list(steps.values())


def _clip(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"
