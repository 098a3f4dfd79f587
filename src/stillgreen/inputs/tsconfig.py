"""TypeScript's settings: the aliases in `paths`, and the files and projects that a tsconfig takes in."""

import re

from msgspec import DecodeError, Struct, field, json

from stillgreen.core.checks.packages import ROOT
from stillgreen.inputs.files import Files, Unreadable, folder_of, folders_above, is_within, joined
from stillgreen.inputs.layout import Alias, Layout, is_sample

# A string, which is kept even if it is left open; or a comment or a comma before a closing bracket, which is not.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_LAST_COMMA = _STRING + r"|,(?=\s*[\]}])"
_MAX_EXTENDED = 32


class _Options(Struct, rename="camel"):
    base_url: str | None = None
    paths: dict[str, list[str]] | None = None
    types: list[str] | None = None
    type_roots: list[str] | None = None
    root_dirs: list[str] | None = None


class _Reference(Struct):
    path: str


class _Config(Struct, rename="camel"):
    extends: str | list[str] = []
    compiler_options: _Options = field(default_factory=_Options)
    files: list[str] | None = None
    include: list[str] | None = None
    references: list[_Reference] = []


def is_tsconfig(file: str) -> bool:
    """Say whether a file's name is that of TypeScript's settings."""
    return file.endswith(".json") and ("tsconfig" in file or "jsconfig" in file)


def read(files: Files, names: list[str], layout: Layout) -> None:
    """Add what the tsconfigs `names` say to the packages that hold them. An alias is taken to hold everywhere."""
    packages = {package.folder: package for package in layout.packages if package.language == "js"}
    reader = _Reader(files, layout)
    known_aliases = set(layout.aliases)
    for name in names:
        owner = next((folder for folder in folders_above(name) if folder in packages), ROOT)
        if is_sample(folder_of(name.removeprefix(f"{owner}/"))) and not reader.can_read(name):
            continue
        chain = reader.chain(name)
        layout.extended.update(list(chain)[1:])
        for alias in _aliases(chain):
            is_own = owner not in layout.hubs and is_within(joined(alias.base, alias.target), owner)
            if not is_own and alias not in known_aliases:
                known_aliases.add(alias)
                layout.aliases.append(alias)
        if owner in packages:
            packages[owner].uses += [path for path in _paths(chain, layout) if not is_within(path, owner)]
            if outer := [path for path in _compiled(chain) if not is_within(path, owner)]:
                layout.compiled.setdefault(owner, []).extend(outer)


class _Reader:
    """Reads each tsconfig once, however many extend it."""

    def __init__(self, files: Files, layout: Layout) -> None:
        self._files = files
        self._layout = layout
        self._configs: dict[str, _Config] = {}

    def can_read(self, name: str) -> bool:
        try:
            self.chain(name)
        except Unreadable:
            return False
        return True

    def chain(self, name: str) -> dict[str, _Config]:
        """Return a tsconfig and all that it extends, by name. Of two that set one thing, the earlier wins."""
        chain: dict[str, _Config] = {}
        pending = [name]
        while pending:
            current = pending.pop()
            if current in chain:
                continue
            if len(chain) == _MAX_EXTENDED:
                raise Unreadable(f"{name} extends more than {_MAX_EXTENDED} files")
            config = chain[current] = self._config(current)
            for base in _as_list(config.extends):
                pending += self._located(base, folder_of(current))
        return chain

    def _located(self, base: str, folder: str) -> list[str]:
        """Return the files of the worktree that an `extends` may mean."""
        paths = [joined(folder, base)]
        if not base.startswith("."):
            name, inner = _split_specifier(base)
            paths = [joined(package, inner) for package in self._layout.node_names.get(name, [])]
        candidates = [joined(ROOT, path + ending) for path in paths for ending in ("", ".json", "/tsconfig.json")]
        return [name for name in candidates if name in self._files]

    def _config(self, name: str) -> _Config:
        if name not in self._configs:
            try:
                self._configs[name] = _parsed(self._files.text(name))
            except (DecodeError, RecursionError):
                raise Unreadable(f"{name} is not a valid tsconfig") from None
        return self._configs[name]


def _parsed(text: str) -> _Config:
    """Parse JSON that may have comments and trailing commas."""
    plain = re.sub(_LAST_COMMA, r"\1", re.sub(_COMMENT, r"\1", text))
    return json.decode(plain.strip() or "{}", type=_Config)


def _aliases(chain: dict[str, _Config]) -> list[Alias]:
    folder = folder_of(next(iter(chain)))
    options = {name: config.compiler_options for name, config in chain.items()}
    bases = [_placed(each.base_url, name, folder) for name, each in options.items() if each.base_url is not None]
    aliases = [Alias("*", base, "*") for base in bases[:1]]
    for name, each in options.items():
        for pattern, targets in (each.paths or {}).items():
            for target in targets:
                base = folder if "${configDir}" in target else [*bases, folder_of(name)][0]
                aliases.append(Alias(pattern, base, target.replace("${configDir}", ".")))
    return aliases


def _compiled(chain: dict[str, _Config]) -> list[str]:
    """List a tsconfig's `files` and `include`. It inherits each unless it sets it."""
    folder = folder_of(next(iter(chain)))
    paths = []
    for key in ("files", "include"):
        setters = [name for name, config in chain.items() if getattr(config, key) is not None]
        paths += [_placed(path, name, folder) for name in setters[:1] for path in getattr(chain[name], key)]
    return paths


def _paths(chain: dict[str, _Config], layout: Layout) -> list[str]:
    """List the projects, settings and types that a tsconfig refers to. It never inherits `references`."""
    first_name, first = next(iter(chain.items()))
    folder = folder_of(first_name)
    written = [(first_name, reference.path) for reference in first.references]
    named = []
    for name, config in chain.items():
        options = config.compiler_options
        written += [(name, path) for path in [*(options.type_roots or ()), *(options.root_dirs or ())]]
        for each in [*_as_list(config.extends), *(options.types or ())]:
            if each.startswith("."):
                written.append((name, each))
            else:
                named += layout.node_names.get(_split_specifier(each)[0], [])
    return named + [_placed(path, name, folder) for name, path in written]


def _placed(path: str, written_in: str, folder: str) -> str:
    """Return a path of the tsconfig `written_in`, as the one in `folder` that extends it sees it."""
    if "${configDir}" in path:
        return joined(folder, path.replace("${configDir}", "."))
    return joined(folder_of(written_in), path)


def _split_specifier(specifier: str) -> tuple[str, str]:
    """Split `@shop/config/base.json` into the package's name and the path within it."""
    pieces = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(pieces[:length]), "/".join(pieces[length:])


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
