"""Reads from pytest's settings which files a plain run collects."""

import os
from fnmatch import fnmatchcase

from msgspec import Struct

from stillgreen.util.files import read_text
from stillgreen.util.paths import inside, resolve
from stillgreen.util.patterns import lazy_pattern

MAX_FILE_BYTES = 256 * 1024
#: The files that pytest tries in a folder, in its order, each with the section that it looks for.
_PLACES = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)
_IGNORED = lazy_pattern(r"--ignore(?:-glob)?[= ](\S+)")
_USUAL_TEST_FILES = ("test_*.py", "*_test.py")
_USUALLY_PASSED_OVER = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


class PytestSettings(Struct, frozen=True):
    """The settings that hold for a run in one folder."""

    #: The full paths in which a plain run looks, which may be patterns.
    start_paths: tuple[str, ...]
    python_files: tuple[str, ...] = _USUAL_TEST_FILES
    norecursedirs: tuple[str, ...] = _USUALLY_PASSED_OVER
    addopts: tuple[str, ...] = ()
    #: The full paths and patterns that `addopts` tells it to ignore.
    ignored: tuple[str, ...] = ()

    @property
    def reads_prose(self) -> bool:
        """Say whether every run takes examples from text files."""
        return any(option.startswith("--doctest-glob") for option in self.addopts)

    def enters(self, folder: str) -> bool:
        """Say whether a plain run looks in a folder, which is given by its full path."""
        if self._is_ignored(folder):
            return False
        below = []
        while not any(folder == start or fnmatchcase(folder, start) for start in self.start_paths):
            folder, _, name = folder.rpartition("/")
            if not folder:
                return False
            below.append(name)
        return not any(_is_any(name, self.norecursedirs) for name in below)

    def collects(self, path: str) -> bool:
        """Say whether a plain run takes tests from a file of Python, which is given by its full path."""
        folder, _, file = path.rpartition("/")
        patterns = tuple(pattern.rpartition("/")[2] for pattern in self.python_files)
        is_found = _is_any(file, patterns) and self.enters(folder) and not self._is_ignored(path)
        return is_found or path in self.start_paths

    def _is_ignored(self, path: str) -> bool:
        return any(inside(path, ignored) or fnmatchcase(path, ignored) for ignored in self.ignored)


def pytest_settings(directory: str, root: str) -> PytestSettings:
    """Return the settings for a run in `directory`. A file that cannot be read is passed over."""
    folder = directory
    while folder and inside(folder, root):
        for name, section in _PLACES:
            if (options := _options_in(f"{folder}/{name}", section)) is None:
                continue
            # `testpaths` counts only for a run that starts beside the file.
            testpaths = _words(options.get("testpaths")) if folder == directory else ()
            addopts = _words(options.get("addopts"))
            return PytestSettings(
                start_paths=tuple(resolve(directory, path) for path in testpaths) or (directory,),
                python_files=_words(options.get("python_files")) or _USUAL_TEST_FILES,
                norecursedirs=_words(options.get("norecursedirs")) or _USUALLY_PASSED_OVER,
                addopts=addopts,
                ignored=tuple(resolve(directory, path.strip("'\"")) for path in _IGNORED.findall(" ".join(addopts))),
            )
        folder = folder.rpartition("/")[0]
    return PytestSettings((directory,))


def _options_in(path: str, section: str) -> dict[str, object] | None:
    """Return the options of one section, or None if the file has no such section."""
    if not os.path.isfile(path):
        return None
    try:
        text = read_text(path, MAX_FILE_BYTES)
        if section not in text:
            return None
        return _toml_table(text, section) if path.endswith(".toml") else _ini_section(text, section)
    except (OSError, ValueError, RecursionError):
        return None


def _ini_section(text: str, section: str) -> dict[str, object] | None:
    import configparser  # like tomllib, it is slow to load

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return dict(parser[section]) if parser.has_section(section) else None


def _toml_table(text: str, section: str) -> dict[str, object] | None:
    import tomllib

    table: object = tomllib.loads(text)
    for key in section.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    if isinstance(table, dict):
        table = table.get("ini_options", table)
    return table if isinstance(table, dict) else None


def _words(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(str, value))
    return tuple(value.split()) if isinstance(value, str) else ()


def _is_any(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
