"""Finds in one file whatever may refer to another package: imports, and paths in strings, scripts and settings.

It parses nothing, so it also finds what is in a comment or is never run. That only widens a check's inputs. The
patterns are compiled on first use, since most hooks read no file.
"""

import re
from collections.abc import Callable
from typing import Any

from msgspec import DecodeError, Struct, json

from stillgreen.inputs.files import Files

_SCRIPT_ENDINGS = frozenset("js jsx mjs cjs ts tsx mts cts vue svelte astro mdx css scss sass less html".split())
_WORD_ENDINGS = frozenset("sh bash mk cfg ini toml bats".split())
_WORD_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Pipfile", "requirements", ".env")
_DATA_ENDINGS = frozenset("json jsonc json5 yaml yml proto graphql gql c h cc cpp hpp s sql xml".split())

_LINTER_WORDS = ("lint", "prettier", "biome", "ruff", "flake8", "clippy", "knip")
# These say nothing of what a package's own checks read.
_OTHER_TOOLS = ("commitlint", "lint-staged", "lintstaged", "release", "renovate", "typedoc", "pre-commit", "editor")
_SETTINGS_FILES = frozenset(
    """
    package.json pyproject.toml conftest.py pytest.ini tox.ini setup.cfg mypy.ini sitecustomize.py bunfig.toml
    turbo.json turbo.jsonc nx.json project.json deno.json deno.jsonc biome.json biome.jsonc ruff.toml
    """.split()
)
# The keys of package.json that no tool follows, or that `node` reads for the layout.
_PLAIN_KEYS = frozenset(
    """
    name description keywords repository homepage bugs author contributors license workspaces dependencies
    devDependencies peerDependencies optionalDependencies peerDependenciesMeta dependenciesMeta lint-staged
    """.split()
)

_MAX_PATH_CHARS = 4096

_QUOTE = "[\"'`]"
_PIECE = r"[\w@.~+*/-]"
_WORD = rf"{_PIECE}+"
_CLIMB = rf"\.\.[/\\]{_PIECE}*"
_LITERAL = rf"{_QUOTE}(\.\.|[\w@.~+*-]*/{_PIECE}*)(?=[\"'`$%{{])"
_NEXT_PIECE = rf"(?:\s*[,/]\s*|\)\s*\.join\(){_QUOTE}{_PIECE}+{_QUOTE}"
# `"..", "b"` anywhere, and `"a", "b"` among the arguments of a join.
_PIECES = rf"{_QUOTE}\.\.[./]*{_QUOTE}(?:{_NEXT_PIECE}){{1,20}}"
_JOINED = rf"(?:oin|esolve|Path)\([^()\"'\n]{{0,80}}({_QUOTE}{_PIECE}+{_QUOTE}(?:{_NEXT_PIECE}){{1,20}})"
_SCRIPT_IMPORT = (
    rf"(?:from(?!\()|import|require|resolve|[mM]ock|Actual|types=|@use|@forward)\s*(?:\(\s*(?:/\*[^*]*\*/\s*)?)?"
    rf"{_QUOTE}([^\"'`\s$]+)"
)
_STATIC_IMPORT = rf"(?:from|import\(?|require\()\s*{_QUOTE}[^\"'`\s$]+{_QUOTE}"
_SCOPED_NAME = rf"{_QUOTE}(@[\w.-]+/[\w.-]*)"
_PYTHON_FROM = r"(?m)(?:^|[;:])[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)?|(?:.*\\\r?\n)*.*)"
_PYTHON_IMPORT = r"(?m)(?:^|[;:])[ \t]*import[ \t]+((?:[^#;\n]*\\\r?\n)*[^#;\n]*)"
_PYTHON_DOTTED = r"[\"']([A-Za-z_]\w*(?:[.:]\w+)+)[\"']"
_PYTHON_LOADED = r"(?:import_module\(|__import__\(|importorskip\(|-m[\"'],|pytest_plugins\s*=)([^)\]\n]*)"
_PYTHON_PARENTS = r"(?:\.parent\b|\.parents\[\d\]){1,20}"
_PYTHON_DIRNAMES = r"(?:dirname\(\s*(?:[\w.]+\.)?){2,20}"
_RUST_MODULE = r"\bmod\s+(\w+)\s*;"
_GO_COMMENT_LINE = r"(?m)^[ \t]*//.*"
_GO_EMBED = r"//go:embed[ \t]+(.*)"
_RUNS_OTHER_PACKAGES = (
    r"\b(?:turbo|nx|lerna)\b|(?m:^(?>.*?\bpnpm\b)).*\s-[rw]\b"
    r"|(?m:^(?>.*?\b(?:p?npm|yarn|bun)\b))"
    r".*\s(?:--workspaces|-ws|--workspace-root|--recursive|--filter|-F|-T|workspaces)\b"
)
# Code that guards against `..` compares it with a path, and opens nothing.
_COMPARED_DOTS = (
    r"(?:[=!]=\s*|(?:HasPrefix|HasSuffix|Contains)\([\w.]+,\s*|\.(?:starts_?[wW]ith|includes|contains)\()"
    rf"{_QUOTE}[./\\]+{_QUOTE}"
)


class References(Struct):
    """What one file may refer to."""

    #: Paths from the file's own folder.
    beside: set[str] = set()
    #: Paths that may be from its folder, from its package's or from a workspace's root.
    paths: set[str] = set()
    #: What a JavaScript import may name, or a Go import.
    specifiers: set[str] = set()
    #: Python's modules, with dots.
    modules: set[str] = set()
    #: It may refer to anything.
    is_unbounded: bool = False


def is_settings(name: str) -> bool:
    """Say whether a tool may load a file unasked, for any package in the file's folder or below it."""
    file = name.rpartition("/")[2]
    if file in _SETTINGS_FILES or name.endswith((".cargo/config.toml", ".cargo/config")):
        return True
    if any(word in file for word in _OTHER_TOOLS) or "tsconfig" in file:
        return False
    is_rc_file = file.startswith(".") and file[1:].partition(".")[0].endswith("rc")
    return is_rc_file or file.startswith((".env", "vitest.", "jest.")) or ".config." in file


def is_linters_settings(name: str) -> bool:
    """Say whether a file of settings is a linter's."""
    file = name.rpartition("/")[2]
    return any(word in file for word in _LINTER_WORDS)


def references_in(name: str, files: Files, *, is_hub: bool) -> References:
    """Read a file's references. `is_hub` says that its folder is a workspace's root. Raises Unreadable or Unsettled."""
    file = name.rpartition("/")[2]
    ending = file.rpartition(".")[2].lower()
    found = References()
    if file == "package.json":
        _in_manifest(files.text(name, "replace"), found, is_hub)
    elif file == "pyproject.toml" and is_hub:
        _in_pytest_options(files.text(name, "replace"), found)
    elif "tsconfig" in file or "jsconfig" in file or "lock" in file.replace("-", ".").split(".")[1:]:
        return found  # `tsconfig` has read the first two for the layout
    elif read := _reader(ending):
        read(files.text(name, "replace"), found)
    elif ending in _WORD_ENDINGS or file.startswith(_WORD_FILES) or is_settings(name):
        _in_words(files.text(name, "replace"), found)
    elif ending in _DATA_ENDINGS:
        found.paths.update(re.findall(_CLIMB, files.text(name, "replace")))
    if ending in _SCRIPT_ENDINGS and is_settings(name):  # a preset or a plugin is named in a plain string
        found.specifiers.update(re.findall(rf"{_QUOTE}({_WORD}){_QUOTE}", files.text(name, "replace")))
    _drop_endless_paths(found)
    return found


def _drop_endless_paths(found: References) -> None:
    """Drop what is too long to be opened, such as inline data. To follow it would take quadratic time."""
    for references in (found.beside, found.paths, found.specifiers):
        references -= {each for each in references if len(each) > _MAX_PATH_CHARS}


def words_in(text: str) -> list[str]:
    """Split a command or a setting into what may be paths and names."""
    return re.findall(_WORD, text)


def _reader(ending: str) -> Callable[[str, References], None] | None:
    if ending in _SCRIPT_ENDINGS:
        return _in_script
    return {"py": _in_python, "pyi": _in_python, "rs": _in_rust, "go": _in_go}.get(ending)


def _in_script(text: str, found: References) -> None:
    for specifier in re.findall(_SCRIPT_IMPORT, text):
        target = found.beside if specifier.startswith(".") else found.specifiers
        target.add(specifier.partition("?")[0])
    found.specifiers.update(re.findall(_SCOPED_NAME, text))
    knows_its_folder = "__dirname" in text or "import.meta" in text
    _in_strings(re.sub(_STATIC_IMPORT, "", text), found, dots_are_beside=knows_its_folder and "cwd(" not in text)


def _in_python(text: str, found: References) -> None:
    for module, names in re.findall(_PYTHON_FROM, text):
        imported = re.findall(r"\w+", names) or [""]
        if module.startswith("."):
            inner = module.lstrip(".")
            base = "./" + "../" * (len(module) - len(inner) - 1)
            found.beside.update(base + first for first in ([inner.replace(".", "/")] if inner else imported))
        else:
            found.modules.update(f"{module}.{each}".rstrip(".") for each in imported)
    for names in [*re.findall(_PYTHON_IMPORT, text), *re.findall(_PYTHON_LOADED, text)]:
        found.modules.update(re.findall(r"[\w.]+", re.sub(r"\bas\s+\w+", "", names)))
    found.modules.update(name.replace(":", ".") for name in re.findall(_PYTHON_DOTTED, text))
    if "__file__" in text:
        _in_python_parents(text, found)
    _in_strings(text, found, dots_are_beside="__file__" in text and "cwd(" not in text)


def _in_python_parents(text: str, found: References) -> None:
    """Find `Path(__file__).parents[2] / "b"`, and its like. The first parent of a file is its own folder."""
    for match in re.finditer(rf"({_PYTHON_PARENTS})((?:{_NEXT_PIECE}){{0,20}})", text):
        steps = sum(int(index or 0) + 1 for index in re.findall(r"\.parent(?:s\[(\d)\])?", match[1]))
        starts_at_file = re.search(r"__file__[\w.()]*$", text[max(0, match.start() - 40) : match.start()])
        climbs = steps - 1 if starts_at_file else steps  # otherwise it may start at the file's folder
        if climbs or match[2]:
            found.beside.add("./" + "../" * climbs + _as_one_path(match[2]))
    for nested in re.findall(_PYTHON_DIRNAMES, text):
        found.beside.add("../" * (nested.count("dirname") - 1))


def _in_rust(text: str, found: References) -> None:
    found.beside.update(f"./{module}" for module in re.findall(_RUST_MODULE, text))
    climbs_from_manifest = "CARGO_MANIFEST_DIR" in text and any(call in text for call in (".parent()", ".ancestors()"))
    found.is_unbounded = climbs_from_manifest
    _in_strings(text, found, dots_are_beside=False)


def _in_go(text: str, found: References) -> None:
    for patterns in re.findall(_GO_EMBED, text):
        found.beside.update(f"./{pattern}" for pattern in words_in(patterns.replace("all:", "")))
    found.specifiers.update(re.findall(r"[\"`]([\w.~-]+)[\"`]\s*(?://.*)?(?:\r?\n|[;)])", _go_header(text)))
    found.is_unbounded = "#cgo" in text and ".." in "".join(re.findall(r"#cgo.*", text))
    if '"C"' not in text:  # with cgo, a comment may include a file
        text = re.sub(_GO_COMMENT_LINE, "", text)
    _in_strings(text, found, dots_are_beside=True)


def _go_header(text: str) -> str:
    """Return the text before a file's first function. A module's path need not have a slash, and is imported there."""
    return text.partition("\nfunc ")[0] + "\n"


def _in_strings(text: str, found: References, *, dots_are_beside: bool) -> None:
    """Find the paths in a program's strings. With `dots_are_beside`, a bare `..` is from the file's own folder."""
    text = text.replace("<rootDir>", ".")  # Jest's name for the folder of its settings
    found.paths.update(map(_as_one_path, re.findall(_JOINED, text)))
    paths = set()
    if ".." in text:
        text = re.sub(_COMPARED_DOTS, "", text)
        text = re.sub(_PIECES, lambda match: f'"{_as_one_path(match[0])}"', text.replace("..\\\\", "../"))
        paths.update(re.findall(rf"(?<![./])/?((?:\./)?{_CLIMB})", text))
    paths.update(re.findall(_LITERAL, text))
    for path in paths:
        is_only_dots = not path.strip("./")
        if is_only_dots and ".." not in path.split("/"):
            continue
        target = found.beside if is_only_dots and dots_are_beside else found.paths
        target.add(path.lstrip("/"))
        found.specifiers.add(path.rpartition("node_modules/")[2])


def _as_one_path(pieces: str) -> str:
    return "/".join(re.findall(rf"{_QUOTE}({_WORD}){_QUOTE}", pieces))


def _in_words(text: str, found: References) -> None:
    for word in words_in(text):
        if "/" in word or word == "..":
            found.paths.add(word.lstrip("/"))
        found.specifiers.add(word)
    found.modules.update(re.findall(r"\s-[mp][ \t]+([\w.]+)", text))
    found.is_unbounded = "--show-toplevel" in text


def _in_manifest(text: str, found: References, is_hub: bool) -> None:
    """The scripts of a workspace's root are no part of its members' checks."""
    try:
        manifest = json.decode(text, type=dict[str, Any])
    except (DecodeError, RecursionError):
        return  # a fixture, since `node` has read the others
    scripts = "\n".join(_texts_in(manifest.pop("scripts", None)))
    settings = " ".join(_texts_in([value for key, value in manifest.items() if key not in _PLAIN_KEYS]))
    _in_words(settings if is_hub else f"{settings} {scripts}", found)
    if not is_hub and re.search(_RUNS_OTHER_PACKAGES, scripts):
        found.is_unbounded = True


def _in_pytest_options(text: str, found: References) -> None:
    """A workspace's root lists every member, so only the plugins that it loads are taken from it."""
    found.modules.update(re.findall(r"[\s\"']-p[\s\"',]*([\w.]+)", text))
    for listed in re.findall(r"(?m)^plugins\s*=\s*\[([^\]]*)", text):
        found.modules.update(words_in(listed))


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _texts_in(each)]
    return [value] if isinstance(value, str) else []
