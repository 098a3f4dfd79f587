"""Finds a project's manifest, and compiles the initial context that it describes."""

import os
import re
from collections.abc import Callable

from msgspec import Struct

from stillgreen.compat.yokodori import manifest as yokodori
from stillgreen.config import MAX_CONFIG_BYTES, StrPath, read_file
from stillgreen.context.entries import ENTRY_KEYS, Entry, read_entries, stays_inside
from stillgreen.context.render import DEFAULT_PROFILE, OUR_TITLE, CompiledContext, Section, digest_of, render
from stillgreen.core.events import ContextCompiled, ContextSource
from stillgreen.errors import InputError
from stillgreen.hosts.registry import HOSTS
from stillgreen.util.files import decode_text
from stillgreen.util.locations import PROJECT_FILE, project_config_file, project_root
from stillgreen.util.redact import redact
from stillgreen.util.text import estimate_tokens

#: A context of more tokens than this draws a warning.
LARGE_TOKENS = 20_000
_CONTEXT_KEY = r"(?m)^[\s\[]*context\b"


class Manifest(Struct, frozen=True, kw_only=True):
    """A list of the files that every session is given, as it was read and before it is checked."""

    path: str
    #: The folder from which its paths start.
    base: str
    entries: object
    #: Whose format it is in. This heads the compiled text.
    title: str = OUR_TITLE


class Compiled(Struct, frozen=True, kw_only=True):
    """A manifest's context, with what a report says of it."""

    manifest: Manifest
    context: CompiledContext
    sources: list[ContextSource]
    warnings: list[str]
    #: The ids of the gated sources that did not pass.
    left_out: tuple[str, ...]

    def as_event(self) -> ContextCompiled:
        """Return the event that records this context, which holds none of its text."""
        return ContextCompiled(
            manifest=self.manifest.path,
            base=self.manifest.base,
            digest=self.context.digest,
            sources=tuple(self.sources),
            warnings=tuple(self.warnings),
            left_out=self.left_out,
        )


def load_context(
    project: StrPath = ".", *, gate: Callable[[str, str, str], bool] | None = None, run: str = ""
) -> CompiledContext:
    """Compile the manifest of the project that holds the folder `project`. Raises InputError.

    A ledger's `gate` decides which of the sources that are marked `gated` the run named `run` gets.
    """
    manifest = _required_manifest(os.fspath(project))
    if not gate:
        return compile_manifest(manifest).context
    return compile_manifest(manifest, lambda name: gate("injection", name, run)).context


def compile_project(folder: str) -> Compiled:
    """Compile every source in the manifest for `folder`. Raises InputError, also if there is no manifest."""
    return compile_manifest(_required_manifest(folder))


def find_manifest(folder: str) -> Manifest | None:
    """Return our manifest, or else Yokodori's that is nearest to `folder` within its project. Raises InputError."""
    root = project_root(folder)
    return _our_manifest(root) or _yokodori_manifest(os.path.realpath(folder), root)


def compile_manifest(manifest: Manifest, passes: Callable[[str], bool] = lambda _: True) -> Compiled:
    """Compile a manifest, with a section for each source. Raises InputError.

    `passes` is asked about each source that is marked `gated`, by its id.
    """
    entries = read_entries(manifest.entries, manifest.base, manifest.path)
    left_out = tuple(entry.source.id for entry in entries if entry.is_gated and not passes(entry.source.id))
    kept = [entry for entry in entries if entry.source.id not in left_out]
    kept.sort(key=lambda entry: entry.rank)
    context = render([(entry.source.id, [entry.source]) for entry in kept], DEFAULT_PROFILE, manifest.title)
    sources = [_describe(entry, section) for entry, section in zip(kept, context.sections, strict=True)]
    warnings = _unknown_key_warnings(entries) if manifest.title == OUR_TITLE else []
    for entry in kept:
        warnings += _content_warnings(entry)
    warnings += _size_warnings(sources)
    return Compiled(manifest=manifest, context=context, sources=sources, warnings=warnings, left_out=left_out)


def _required_manifest(folder: str) -> Manifest:
    manifest = find_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{project_root(folder)} has no manifest. Add [[context]] tables, each with a path, a kind and a rank, "
            f"to {PROJECT_FILE}."
        )
    return manifest


def _our_manifest(root: str) -> Manifest | None:
    path = project_config_file(root)
    if not os.path.isfile(path):
        return None
    try:
        table = read_file(path)
    except InputError:
        # A config that is broken is a failure here only if it was meant to hold a manifest.
        if _mentions_context(path):
            raise
        return None
    entries = table.get("context") if isinstance(table, dict) else None
    if entries is None:
        return None
    return Manifest(path=path, base=root, entries=entries)


def _mentions_context(path: str) -> bool:
    """Say whether a config that cannot be decoded, perhaps for its size or its bytes, has a `context` key."""
    try:
        with open(path, "rb") as file:
            start = file.read(MAX_CONFIG_BYTES)
    except OSError:
        return False
    return bool(re.search(_CONTEXT_KEY, decode_text(start, errors="replace")))


def _yokodori_manifest(folder: str, root: str) -> Manifest | None:
    found = yokodori.nearest_manifest(folder, root)
    if found is None:
        return None
    path, base = found
    if not stays_inside(path, base):
        raise InputError(f"{path} is a link that leaves the project. Put the manifest itself there.")
    if not os.path.isfile(path):
        raise InputError(f"{path} is not a file, or is a link to nothing.")
    entries = yokodori.entries_in(read_file(path, is_json=True), path)
    return Manifest(path=path, base=base, entries=entries, title=yokodori.TITLE)


def _describe(entry: Entry, section: Section) -> ContextSource:
    content = entry.source.content
    return ContextSource(
        path=entry.path,
        kind=entry.source.kind,
        bytes=len(content.encode()),
        tokens=estimate_tokens(section.content),
        digest=digest_of(content),
    )


def _unknown_key_warnings(entries: list[Entry]) -> list[str]:
    unknown = {key for entry in entries for key in entry.keys} - ENTRY_KEYS
    return [f"`{key}` means nothing in a [[context]] entry." for key in sorted(unknown)]


def _content_warnings(entry: Entry) -> list[str]:
    content = entry.source.content
    warnings = []
    if line := _first_line_with_secret(content):
        warnings.append(f"{entry.path}, line {line}, looks like a secret, and goes to the model as it is.")
    for host in HOSTS.values():
        altered = [tag for tag in host.altered_tags if f"{tag}>" in content]
        warnings += [f"{entry.path} has a <{tag}> tag, which {host.title} alters on the way." for tag in altered]
    return warnings


def _first_line_with_secret(content: str) -> int | None:
    redacted = redact(content)
    if redacted == content:
        return None
    pairs = zip(content.split("\n"), redacted.split("\n"), strict=False)
    return next(number for number, (line, safe_line) in enumerate(pairs, 1) if line != safe_line)


def _size_warnings(sources: list[ContextSource]) -> list[str]:
    tokens = sum(source.tokens for source in sources)
    if tokens <= LARGE_TOKENS:
        return []
    largest = max(sources, key=lambda source: source.tokens)
    return [f"The context adds about {tokens:,} tokens to every request, {largest.tokens:,} from {largest.path}."]
