"""One program call: its arguments, and the ways to describe what it changed."""

from stillgreen.core.checks.path_kinds import classify, is_data, is_output
from stillgreen.core.events import Change, ChangeKind
from stillgreen.shell.programs.wrappers import program
from stillgreen.util.paths import relative, resolve
from stillgreen.util.redact import redact

_LABEL_WORDS = 3
_MAX_LABEL_CHARS = 60
#: A label is redacted before it is cut to length, so that no secret is cut out of recognition.
_MAX_REDACTED_CHARS = 1000


class Call:
    """A program's words, and the folder in which it runs."""

    def __init__(self, words: list[str], directory: str, heredoc: str = "") -> None:
        self.words = words
        self.directory = directory
        self.heredoc = heredoc
        self.name = program(words[0]) if words else ""

    def operands(self, valued: str = "", start: int = 1) -> list[str]:
        """Return the words from `start` on that are neither flags nor values of the flags listed in `valued`."""
        valued_flags = valued.split()
        return [
            word
            for before, word in zip(self.words[start - 1 :], self.words[start:], strict=False)
            if word and not word.startswith("-") and before not in valued_flags
        ]

    def values_of(self, *flags: str) -> list[str]:
        """Return each word that follows one of `flags`."""
        return [value for flag, value in zip(self.words, self.words[1:], strict=False) if flag in flags]

    def has(self, *flags: str) -> bool:
        """Say whether one of `flags` is given, with or without `=value`."""
        return any(word.partition("=")[0] in flags for word in self.words[1:])

    def changes_somewhere(self, how: ChangeKind = "possible") -> list[Change]:
        """Describe a change to files in the call's folder that cannot be named."""
        return [Change(self.directory, how, self._label())]

    def changes_to(self, names: list[str], how: ChangeKind = "edited") -> list[Change]:
        """Describe changes to the files named, leaving out by-products and devices."""
        changes = []
        for name in names:
            path = resolve(self.directory, name)
            if is_disposable(relative(path, self.directory)) or path.startswith("/dev/"):
                continue
            if "$" in name or "`" in name:
                known_part = path.partition("$")[0].rstrip("/") or "/"
                changes.append(Change(known_part, "possible", self._label()))
            elif name == "{}" or path == self.directory:  # `{}` is what `find` and `xargs` fill in
                changes += self.changes_somewhere("rewritten")
            elif "*" in name:
                changes.append(Change(path, "rewritten", self._label()))
            else:
                changes.append(Change(path, how))
        return changes

    def _label(self) -> str:
        first_line = " ".join(self.words[:_LABEL_WORDS])[:_MAX_REDACTED_CHARS].partition("\n")[0]
        return redact(first_line)[:_MAX_LABEL_CHARS].rstrip()


def is_disposable(name: str) -> bool:
    """Say whether a command that writes or deletes this path is, by its name, only handling output."""
    if name.startswith("bin/") and name != "bin/" and "*" not in name:  # one file there is as often a script
        return is_output(name)
    if name.endswith(".exe") and not is_data(name):
        return True
    return classify(name) in ("by_product", "doubtful")


def copy_changes(call: Call, start: int = 1) -> list[Change]:
    """Describe what `cp` and its like write. The operands begin at the word `start`."""
    operands = call.operands("-m -S", start)
    if len(operands) < 2:
        return call.changes_somewhere()
    *sources, target = operands
    drops_the_ending = "." in _file_name(sources[0]) and "." not in _file_name(target)
    target_is_folder = len(sources) > 1 or target.endswith(("/", ".")) or drops_the_ending
    if target_is_folder:
        return call.changes_to([f"{target}/{_file_name(source)}" for source in sources])
    return call.changes_to([target])


def move_changes(call: Call, start: int = 1) -> list[Change]:
    """Describe what `mv` changes. A source is not `deleted`: a failing test that was only moved still fails."""
    sources = call.operands(start=start)[:-1]
    return call.changes_to(sources) + copy_changes(call, start)


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
