"""The packages of a workspace, as far as the state needs them. `stillgreen.inputs` finds them on disk.

A *part* is a set of files that counts for a run as a whole, or not at all. It is named from the project's root:

- `packages/a` is that folder, but for the parts that lie within it;
- `pkg/a/*.go` is the code of a Go package, and `pkg/a/*_test.go` its tests, which no other package can import.

A package is known by the part that is its folder. The root is the package `.`, and no file is in that part.

Three things hold:

1. Parts are numbered in the order in which they were found, and no number is ever taken back or used again. So a set
   of parts can be journalled as a *mask*: a number in hexadecimal, with one bit for each.
2. A run records the parts that it *leaves out*. So a part that is found later counts for it, as does a file in no part.
3. Manifests and lock files are in no part. Whatever else can give a package a new dependency is a file that the run
   had among its inputs. So a run that is still current still has the graph that it was recorded with.
"""

from collections.abc import Container, Iterable

from msgspec import Struct

from stillgreen.core.checks.scope import Kind

ROOT = "."
GO_CODE = "/*.go"
GO_TESTS = "/*_test.go"
#: The number of a file's part if it is in none.
NO_PART = -1

#: The files that make a package of their folder.
MANIFESTS = tuple(
    """
    package.json Cargo.toml go.mod pyproject.toml setup.py setup.cfg requirements.txt Pipfile pom.xml build.gradle
    build.gradle.kts Gemfile composer.json mix.exs Package.swift pubspec.yaml
    """.split()
)
_SHARED_NAMES = frozenset(
    [*MANIFESTS, *"pnpm-workspace.yaml go.work go.sum go.work.sum npm-shrinkwrap.json project.json".split()]
)
_LOCK_ENDINGS = (".lock", ".lockb", "-lock.json", "-lock.yaml")

TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec"})
_SCRIPT_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_TEST_WORDS = frozenset({"test", "tests", "spec"})


class Reach(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one run has to do with the packages. The first three fields are masks."""

    #: The parts whose files cannot alter its result.
    left_out: str = ""
    #: The packages of which it checked anything, and those of which it checked everything.
    ran_on: str = ""
    covered: str = ""
    #: It is about only some packages of its workspace, although its command may not say so.
    is_selective: bool = False


class PackagesFound(Struct, frozen=True, omit_defaults=True, gc=False):
    """How the packages on disk differ from those on record."""

    #: New parts, which take the next numbers.
    added: tuple[str, ...] = ()
    #: These take the place of the fields of `Packages` that have the same names.
    present: str = ""
    with_checks: dict[Kind, str] = {}
    problem: str = ""


class Packages(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The packages as they were when a check last ended."""

    numbers: dict[str, int] = {}
    #: The mask of the packages. It is "" if the project is no workspace, or if its graph is not used.
    present: str = ""
    #: For each kind, the mask of the packages that have such a check of their own.
    with_checks: dict[Kind, str] = {}
    #: Why the graph is not used, where it should be.
    problem: str = ""

    def update(self, found: PackagesFound) -> None:
        """Take in what was found on disk."""
        for part in found.added:
            self.numbers.setdefault(part, len(self.numbers))
        self.present = found.present
        self.with_checks = dict(found.with_checks)
        self.problem = found.problem

    def number_of_part(self, name: str) -> int:
        """Return the number of the part that a file is in, or NO_PART if the file counts for every run."""
        if not self.numbers or _counts_for_all(name):
            return NO_PART
        return self.numbers.get(part_holding(name, self.numbers), NO_PART)

    def leaves_out(self, reach: Reach | None, name: str) -> bool:
        """Say whether a file belongs to a package that a run has nothing to do with."""
        return reach is not None and is_in(self.number_of_part(name), reach.left_out)

    def package_of(self, name: str) -> str:
        """Return the folder of the package that a file belongs to, or "" if it belongs to none."""
        folder = name.rpartition("/")[0]
        if not folder and part_holding(name, self.numbers):  # Go's code in the root
            return ROOT
        while folder and not is_in(self.numbers.get(folder, NO_PART), self.present):
            folder = folder.rpartition("/")[0]
        return folder

    def note_file(self, name: str) -> None:
        """Note that a file was written. If it is a test, its package has tests from now on."""
        if self.present and is_test_file(name) and (folder := self.package_of(name)):
            with_tests = as_bits(self.with_checks.get("test", "")) | 1 << self.numbers[folder]
            self.with_checks["test"] = as_mask(with_tests)

    def folders_in(self, bits: int) -> list[str]:
        """List the parts whose bits are set, by name."""
        return sorted(part for part, number in self.numbers.items() if bits >> number & 1)

    def bits_of(self, parts: Iterable[str]) -> int:
        """Return the bits of some parts."""
        return sum(1 << number for number in {self.numbers[part] for part in parts})


def part_holding(name: str, parts: Container[str]) -> str:
    """Return the one of `parts` in which a file lies, or "" if it lies in none."""
    folder = name.rpartition("/")[0]
    if name.endswith(".go") and "/testdata/" not in f"/{name}":
        # Go's code in a folder that has had none is a new package, and no file of the one above.
        part = (folder or ROOT) + (GO_TESTS if name.endswith("_test.go") else GO_CODE)
        return part if part in parts else ""
    while folder and folder not in parts:
        folder = folder.rpartition("/")[0]
    return folder


def is_test_file(name: str) -> bool:
    """Say whether a file holds tests, going by the names that the runners of Go, Python and JavaScript look for."""
    if "test" not in name and "spec" not in name:
        return False
    *folders, file = name.split("/")
    if file.endswith(".go"):
        return file.endswith("_test.go") and "testdata" not in folders
    if file.endswith(".py"):
        return file.startswith("test") or file.endswith("_test.py")
    if not file.endswith(_SCRIPT_ENDINGS):
        return False
    return file.split(".")[-2] in _TEST_WORDS or not TEST_FOLDERS.isdisjoint(folders)


def as_bits(mask: str) -> int:
    """Read a mask."""
    return int(mask or "0", 16)


def as_mask(bits: int) -> str:
    """Write a mask."""
    return f"{bits:x}" if bits else ""


def is_in(number: int, mask: str) -> bool:
    """Say whether a mask has the part with this number. It reads one digit, however long the mask is."""
    digit, bit = divmod(number, 4)
    return 0 <= digit < len(mask) and bool(int(mask[-1 - digit], 16) >> bit & 1)


def _counts_for_all(name: str) -> bool:
    """A tool reads every manifest of its workspace, so one that is broken fails the checks of any package."""
    file = name.rpartition("/")[2]
    return file in _SHARED_NAMES or file.endswith(_LOCK_ENDINGS)
