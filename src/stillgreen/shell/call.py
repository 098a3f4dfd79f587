"""Turning a program's arguments into the changes that it makes."""

from stillgreen.core.checks.path_kinds import classify
from stillgreen.core.events import Change, ChangeKind
from stillgreen.shell.wrappers import program
from stillgreen.util.paths import relative, resolve
from stillgreen.util.redact import redact


class Call:
    """One program call, with the ways to describe what it changed."""

    def __init__(self, words: list[str], directory: str, heredoc: str = "") -> None:
        self.words, self.directory, self.heredoc = words, directory, heredoc
        self.name = program(words[0]) if words else ""

    def operands(self, valued: str = "", start: int = 1) -> list[str]:
        words, takes_value = self.words, valued.split()
        return [
            w for at, w in enumerate(words) if at >= start and w and w[0] != "-" and words[at - 1] not in takes_value
        ]

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.words[1:])

    def somewhere(self, how: ChangeKind = "possible") -> list[Change]:
        return [Change(self.directory, how, self._label())]

    def files(self, names: list[str], how: ChangeKind = "edited") -> list[Change]:
        changes = []
        for name in names:
            path = resolve(self.directory, name)
            if classify(relative(path, self.directory)) in ("by_product", "doubtful") or path.startswith("/dev/"):
                continue
            if "$" in name or "`" in name:
                changes.append(Change(path.partition("$")[0].rstrip("/") or "/", "possible", self._label()))
            elif name == "{}" or path == self.directory:
                changes += self.somewhere("rewritten")
            else:
                changes.append(Change(path, "rewritten", self._label()) if "*" in name else Change(path, how))
        return changes

    def _label(self) -> str:
        return redact(" ".join(self.words[:3])[:1000].partition("\n")[0])[:60].rstrip()


def copy(call: Call, start: int = 1) -> list[Change]:
    *sources, target = call.operands("-m -S", start) or [""]
    if not sources:
        return call.somewhere()
    into_folder = (
        len(sources) > 1
        or target.endswith(("/", "."))
        or ("." not in target.rpartition("/")[2] and "." in sources[0].rpartition("/")[2])
    )
    return call.files([f"{target}/{s.rpartition('/')[2]}" for s in sources] if into_folder else [target])


def move(call: Call, start: int = 1) -> list[Change]:
    """The source is not `deleted`: a failing test that was only moved still fails."""
    return call.files(call.operands(start=start)[:-1]) + copy(call, start)
