"""Turns sources into one reproducible text. The layout is version 1 of Yokodori's; other bytes need a new version."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from stillgreen.errors import InputError

SourceKind = Literal["runtime", "instructions", "skills", "architecture", "policy", "authority", "repository", "task"]
HEADINGS: dict[SourceKind, str] = {
    "runtime": "Runtime protocol",
    "instructions": "Repository instructions",
    "skills": "Required skills",
    "architecture": "Architecture and domain facts",
    "policy": "Repository coding policy",
    "authority": "Authority and constraints",
    "repository": "Repository and workspace state",
    "task": "Task",
}
OUR_TITLE, YOKODORI_TITLE = "stillgreen", "Yokodori"


class Source(Struct, frozen=True):
    id: str
    kind: SourceKind
    content: str


class Section(Struct, frozen=True, rename="camel"):
    id: str
    kind: SourceKind
    source_ids: list[str]
    content: str
    digest: str


class CompiledContext(Struct, frozen=True, rename="camel", kw_only=True):
    version: int = 1
    renderer_version: str = "1"
    profile: str
    sections: list[Section]
    text: str
    digest: str


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def compile_context(sources: Iterable[Source], *, profile: str = "balanced", title: str = OUR_TITLE) -> CompiledContext:
    """One section for each kind, in a fixed order, so the order of `sources` does not matter.

    There must be one `task`, and at most one `repository`. With `title="Yokodori"` the bytes are Yokodori's.
    Raises InputError, whose message starts with DUPLICATE_SOURCE or INVALID_SOURCE where a source is at fault.
    """
    for name, label in (("profile", profile), ("title", title)):
        if not _is_one_line(label):
            raise InputError(f"The {name} must be one line of text, and is {label!r}.")
    by_kind: dict[SourceKind, list[Source]] = {kind: [] for kind in HEADINGS}
    seen = set()
    for source in sources:
        _check(source)
        if source.id in seen:
            raise InputError(f"DUPLICATE_SOURCE {source.id!r}: two sources have this id. Rename one.")
        if source.kind in ("task", "repository") and by_kind[source.kind]:
            raise InputError(f"INVALID_SOURCE {source.id!r}: there can be only one source of kind {source.kind}.")
        seen.add(source.id)
        by_kind[source.kind].append(source)
    if not by_kind["task"]:
        raise InputError("INVALID_SOURCE: one source must be of kind task.")
    groups = [(kind, sorted(group, key=lambda s: s.id.encode("utf-16-be"))) for kind, group in by_kind.items() if group]
    return render(groups, profile, title)


def render(groups: Iterable[tuple[str, list[Source]]], profile: str, title: str) -> CompiledContext:
    """Each group is a section's id and its sources, which are of one kind."""
    sections = []
    for name, sources in groups:
        entries = "\n".join(f"Source: {s.id}\n{len(s.content.encode())}:\n{s.content}" for s in sources)
        content = f"[{HEADINGS[sources[0].kind]}]\n{entries}\n"
        sections.append(Section(name, sources[0].kind, [s.id for s in sources], content, digest_of(content)))
    text = f"{title} initial context v1\nProfile: {profile}\n\n" + "\n".join(section.content for section in sections)
    return CompiledContext(profile=profile, sections=sections, text=text, digest=digest_of(text))


def _check(source: object) -> None:
    if not isinstance(source, Source):
        raise InputError(f"INVALID_SOURCE: a {type(source).__name__} is not a Source(id, kind, content).")
    for holds, rule in (
        (_is_one_line(source.id), "its id must be one line of text"),
        (source.kind in list(HEADINGS), f"its kind must be one of {', '.join(HEADINGS)}"),
        (_is_text(source.content), "its content must be a string of whole characters"),
    ):
        if not holds:
            raise InputError(f"INVALID_SOURCE {source.id!r}: {rule}.")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def _is_one_line(value: str) -> bool:
    return _is_text(value) and bool(value.strip()) and "\n" not in value and "\r" not in value
