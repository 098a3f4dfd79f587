"""Turns sources into one reproducible text. The layout is version 1 of Yokodori's; other bytes need a new version."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.util.text import replace_surrogates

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
KINDS = tuple(HEADINGS)
OUR_TITLE = "stillgreen"
DEFAULT_PROFILE = "balanced"


class Source(Struct, frozen=True):
    """One text that goes into a context."""

    id: str
    kind: SourceKind
    content: str


class Section(Struct, frozen=True, rename="camel"):
    """Sources of one kind under their heading."""

    id: str
    kind: SourceKind
    source_ids: list[str]
    content: str
    digest: str


class CompiledContext(Struct, frozen=True, rename="camel", kw_only=True):
    """The text that a model is given, its digest, and the sections that it is made of."""

    version: int = 1
    renderer_version: str = "1"
    profile: str
    sections: list[Section]
    text: str
    digest: str


def digest_of(text: str) -> str:
    """Return the SHA-256 of a text, in hexadecimal."""
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def javascript_order(text: str) -> bytes:
    """Return a key that sorts strings as JavaScript does, by UTF-16 unit."""
    return text.encode("utf-16-be", "surrogatepass")


def compile_context(
    sources: Iterable[Source], *, profile: str = DEFAULT_PROFILE, title: str = OUR_TITLE
) -> CompiledContext:
    """Compile one section for each kind, in a fixed order, so that the order of `sources` does not matter.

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
    for group in by_kind.values():
        group.sort(key=lambda source: javascript_order(source.id))
    groups = [(kind, group) for kind, group in by_kind.items() if group]
    return render(groups, profile, title)


def render(groups: Iterable[tuple[str, list[Source]]], profile: str, title: str) -> CompiledContext:
    """Lay out a context. Each group is a section's id and its sources, which are of one kind."""
    sections = [_section(name, sources) for name, sources in groups]
    body = "\n".join(section.content for section in sections)
    text = f"{title} initial context v1\nProfile: {profile}\n\n{body}"
    return CompiledContext(profile=profile, sections=sections, text=text, digest=digest_of(text))


def _section(name: str, sources: list[Source]) -> Section:
    kind = sources[0].kind
    entries = "".join(f"Source: {each.id}\n{len(each.content.encode())}:\n{each.content}\n" for each in sources)
    content = f"[{HEADINGS[kind]}]\n{entries}"
    source_ids = [source.id for source in sources]
    return Section(id=name, kind=kind, source_ids=source_ids, content=content, digest=digest_of(content))


def _check(source: object) -> None:
    if not isinstance(source, Source):
        raise InputError(f"INVALID_SOURCE: a {type(source).__name__} is not a Source(id, kind, content).")
    invalid = f"INVALID_SOURCE {source.id!r}"
    if not _is_one_line(source.id):
        raise InputError(f"{invalid}: its id must be one line of text.")
    if source.kind not in KINDS:
        raise InputError(f"{invalid}: its kind must be one of {', '.join(KINDS)}.")
    if not _is_text(source.content):
        raise InputError(f"{invalid}: its content must be a string of whole characters.")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and replace_surrogates(value) == value


def _is_one_line(value: str) -> bool:
    if not _is_text(value):
        return False
    return bool(value.strip()) and "\n" not in value and "\r" not in value
