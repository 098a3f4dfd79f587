"""Reads a project's manifest, ours or Yokodori's, and the files that it names."""

import os
import posixpath
import re
from collections.abc import Callable

from msgspec import Struct

from stillgreen.config import StrPath, read_file
from stillgreen.context.render import HEADINGS, OUR_TITLE, YOKODORI_TITLE, CompiledContext, Source, digest_of, render
from stillgreen.core.events import ContextCompiled, ContextSource
from stillgreen.errors import InputError
from stillgreen.util.locations import PROJECT_FILE, YOKODORI_FILE, project_root
from stillgreen.util.redact import redact
from stillgreen.util.text import estimate_tokens

MAX_CONTEXT_BYTES = 4 << 20
LARGE_TOKENS = 20_000
_MAX_RANK = 2**53 - 1
_BINARY = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Manifest(Struct, frozen=True):
    path: str
    #: The folder from which its paths start.
    base: str
    entries: object

    @property
    def is_yokodori(self) -> bool:
        return self.path.endswith(YOKODORI_FILE)


class Compiled(Struct, frozen=True):
    manifest: Manifest
    context: CompiledContext
    sources: list[ContextSource]
    warnings: list[str]
    left_out: tuple[str, ...]

    def as_event(self) -> ContextCompiled:
        manifest = self.manifest
        return ContextCompiled(
            manifest.path,
            manifest.base,
            self.context.digest,
            tuple(self.sources),
            tuple(self.warnings),
            left_out=self.left_out,
        )


class _Broken(Exception):
    """An entry breaks the rule in the message."""


def load_context(
    project: StrPath = ".", *, gate: Callable[[str, str, str], bool] | None = None, run: str = ""
) -> CompiledContext:
    """Compile the manifest of the project that holds the folder `project`. Raises InputError.

    A ledger's `gate` decides which of the sources that are marked `gated` the run named `run` gets.
    """
    made = compile_project(os.fspath(project))
    return (compile_manifest(made.manifest, lambda name: gate("injection", name, run)) if gate else made).context


def compile_project(folder: str) -> Compiled:
    manifest = find_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{project_root(folder)} has no manifest. Add [[context]] tables, each with a path, a kind and a rank, "
            f"to {PROJECT_FILE}."
        )
    return compile_manifest(manifest)


def find_manifest(folder: str) -> Manifest | None:
    """Ours, or else the Yokodori manifest nearest to `folder` within its project. Raises InputError."""
    root, folder = project_root(folder), os.path.realpath(folder)
    if (entries := _our_entries(os.path.join(root, PROJECT_FILE))) is not None:
        return Manifest(os.path.join(root, PROJECT_FILE), root, entries)
    while not os.path.lexists(path := os.path.join(folder, YOKODORI_FILE)):
        if folder in (root, os.path.dirname(folder)):
            return None
        folder = os.path.dirname(folder)
    table = _read_table(path, folder)
    if table.get("version") != 1 or table["version"] is True:
        raise InputError(f"{path}: `version` must be 1.")
    return Manifest(path, folder, table.get("context"))


def compile_manifest(manifest: Manifest, passes: Callable[[str], bool] = lambda _: True) -> Compiled:
    """`passes` is asked about each source that is marked `gated`, by its id."""
    if not isinstance(manifest.entries, list) or not manifest.entries:
        raise InputError(f"{manifest.path}: `context` must be a list of entries, each with a path, a kind and a rank.")
    ranked: dict[int, Source] = {}
    paths: set[str] = set()
    room = MAX_CONTEXT_BYTES
    for number, entry in enumerate(manifest.entries, 1):
        try:
            rank, source = _source(entry, manifest.base, room)
            if rank in ranked:
                raise _Broken(f"its rank, {rank}, is also that of {ranked[rank].id[5:]}; each needs its own")
            if source.id in paths:
                raise _Broken("the same file is listed twice")
        except _Broken as rule:
            name = f" ({str(entry['path'])[:200]})" if isinstance(entry, dict) and entry.get("path") else ""
            raise InputError(redact(f"{manifest.path}: context entry {number}{name}: {rule}.")) from None
        ranked[rank] = source
        paths.add(source.id)
        room -= len(source.content.encode())
    gated = [ranked[int(entry["rank"])].id for entry in manifest.entries if entry.get("gated") is True]
    left_out = tuple(name for name in gated if not passes(name))
    sources = [ranked[rank] for rank in sorted(ranked) if ranked[rank].id not in left_out]
    title = YOKODORI_TITLE if manifest.is_yokodori else OUR_TITLE
    context = render([(source.id, [source]) for source in sources], "balanced", title)
    described = [
        ContextSource(s.id[5:], s.kind, len(s.content.encode()), estimate_tokens(section.content), digest_of(s.content))
        for s, section in zip(sources, context.sections, strict=True)
    ]
    unknown = sorted({key for entry in manifest.entries for key in entry} - {"path", "kind", "rank", "gated"})
    warnings = [f"`{key}` means nothing in a [[context]] entry." for key in unknown if not manifest.is_yokodori]
    return Compiled(manifest, context, described, warnings + _warnings(sources, described), left_out)


def has_changed(base: str, source: ContextSource) -> bool:
    try:
        return digest_of(_content(base, source.path, MAX_CONTEXT_BYTES)) != source.digest
    except _Broken:
        return True


def _our_entries(path: str) -> object:
    if not os.path.isfile(path):
        return None
    try:
        table = read_file(path)
    except InputError:
        # A config that is broken is a failure here only if it was meant to hold a manifest.
        if not os.access(path, os.R_OK):
            return None
        with open(path, "rb") as file:
            if re.search(rb"(?m)^[\s\[\xef\xbb\xbf\xfe\xff]*context\b", file.read(1 << 20).replace(b"\0", b"")):
                raise
        return None
    return table.get("context") if isinstance(table, dict) else None


def _read_table(path: str, base: str) -> dict[str, object]:
    if not _stays_inside(path, base):
        raise InputError(f"{path} is a link that leaves the project. Put the manifest itself there.")
    if not os.path.isfile(path):
        raise InputError(f"{path} is not a file, or is a link to nothing.")
    table = read_file(path)
    if not isinstance(table, dict):
        raise InputError(f"{path} must hold an object with `version` and `context`.")
    return table


def _source(entry: object, base: str, room: int) -> tuple[int, Source]:
    if not isinstance(entry, dict):
        raise _Broken("it must be a table with a path, a kind and a rank")
    path, kind, rank = entry.get("path"), entry.get("kind"), entry.get("rank")
    if not isinstance(path, str) or not path:
        raise _Broken("`path` must be the name of a file")
    if re.search(r"^/|^[A-Za-z]:|[\\\0\r\n]", path):
        raise _Broken("`path` must be relative to the project, on one line, with forward slashes")
    if kind not in list(HEADINGS):
        raise _Broken(f"`kind` must be one of {', '.join(HEADINGS)}")
    if isinstance(rank, bool) or not isinstance(rank, int | float) or not 0 <= rank <= _MAX_RANK or rank % 1:
        raise _Broken("`rank` must be a whole number from 0 to 2^53 - 1")
    path = posixpath.normpath(path)
    return int(rank), Source(f"file:{path}", kind, _content(base, path, room))


def _content(base: str, path: str, room: int) -> str:
    full = os.path.join(base, path)
    if path.split("/")[0] == ".." or not _stays_inside(full, base):
        raise _Broken("the path leaves the project, as written or through a link")
    if not os.path.isfile(full):
        raise _Broken("it is not a file" if os.path.exists(full) else "there is no such file (globs are not expanded)")
    try:
        with open(full, "rb") as file:
            data = file.read(room + 1)
        if len(data) > room:
            raise _Broken(f"with it the sources are over {MAX_CONTEXT_BYTES >> 20} MiB, the limit")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise _Broken(f"the file cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise _Broken(f"the file is not UTF-8 (at byte {error.start}); save it as UTF-8") from None
    if found := _BINARY.search(text):
        raise _Broken(
            f"the file is binary: it has a control character on line {text.count(chr(10), 0, found.start()) + 1}"
        )
    return text


def _stays_inside(path: str, base: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(base), ""))


def _warnings(sources: list[Source], described: list[ContextSource]) -> list[str]:
    warnings = []
    for source, facts in zip(sources, described, strict=True):
        if (redacted := redact(source.content)) != source.content:
            pairs = zip(source.content.split("\n"), redacted.split("\n"), strict=False)
            line = next(number for number, (ours, safe) in enumerate(pairs, 1) if ours != safe)
            warnings.append(f"{facts.path}, line {line}, looks like a secret, and goes to the model as it is.")
        if "system-reminder>" in source.content:
            warnings.append(f"{facts.path} has a <system-reminder> tag, which Claude Code alters on the way.")
    if (tokens := sum(facts.tokens for facts in described)) > LARGE_TOKENS:
        largest = max(described, key=lambda facts: facts.tokens)
        warnings.append(
            f"The context adds about {tokens:,} tokens to every request, {largest.tokens:,} from {largest.path}."
        )
    return warnings
