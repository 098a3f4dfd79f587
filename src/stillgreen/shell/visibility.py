"""How much of a check's output got through its pipes and redirections. Silence only counts if a failure
would have been heard."""

import itertools
import re

from msgspec import Struct

from stillgreen.shell.plan import Plan, Step
from stillgreen.shell.tree import Simple
from stillgreen.util.paths import resolve

_TRANSPARENT = frozenset({"cat", "tee", "nl", "less", "more", "sort", "uniq"})
_GREPS = frozenset({"grep", "egrep", "rg"})
# Lines are counted in what was recorded, which may be less than `head` let through. Trust only a short one.
SHORT_OUTPUT = 20
# Hosts trim the blank lines at either end.
_TRIMMED_LINES = 2
_LINE_COUNT = re.compile(r"-(?:n|-lines=)?(\d+)")
_PLAIN_PATTERN = re.compile(r"[\w\s|^$:.()\[\]=/,!✓✗×—-]*(?:\\[sSdwbt.\[\]()][+*]?[\w\s|^$:.()\[\]=/,!-]*)*")


class Grep(Struct):
    #: None if it is beyond us to say what it matches.
    pattern: re.Pattern[str] | None
    inverted: bool


class View(Struct):
    #: Its output may be in what was recorded.
    shown: bool = True
    #: Its errors were not thrown away.
    errors: bool = True
    #: Something reshaped the output in a way that we cannot follow.
    mangled: bool = False
    #: `head` kept only so many lines.
    head: int | None = None
    #: `tail` kept only so many.
    tail: int | None = None
    greps: list[Grep] = []

    def reaches_end(self, text: str) -> bool:
        if not self.shown or self.mangled or self.tail == 0:
            return False
        return self.head is None or not text.strip() or text.count("\n") < min(self.head - _TRIMMED_LINES, SHORT_OUTPUT)

    def lets_through(self, lines: str) -> bool:
        """Whether at least one of `lines` would have survived every filter."""
        return not self.mangled and any(
            all(grep.pattern is not None and bool(grep.pattern.search(line)) != grep.inverted for grep in self.greps)
            for line in lines.split("\n")
        )


def view_of(step: Step, plan: Plan) -> View:
    view = View(errors=step.stderr in ("", "stdout"))
    stages = [stage.words if isinstance(stage, Simple) else [] for stage in step.pipe]
    last = next((other for other in plan.steps if step.pipe and other.node is step.pipe[-1]), step)
    if last.stdout:
        # Written to a file, which a later command may print.
        reader = next(
            (other for other in plan.steps[plan.steps.index(last) + 1 :] if _prints(other, last.stdout)), None
        )
        if reader is None:
            return View(shown=False, errors=not step.stderr)
        stages += [reader.words, *(stage.words if isinstance(stage, Simple) else [] for stage in reader.pipe)]
    for words in stages:
        _filter(words, view)
    return view


def _prints(step: Step, path: str) -> bool:
    if step.stdout or not (step.name in _GREPS or step.name in ("cat", "head", "tail", "echo")):
        return False
    if path == "$()":
        return step.name == "echo" and any("$" in word for word in step.words) and not any(step.statuses)
    files = [word for word in step.words[1:] if "." in word or "/" in word]
    return resolve(step.directory, step.words[-1]) == path and (len(files) < 2 or step.name in _GREPS)


def _filter(words: list[str], view: View) -> None:
    name = words[0].rpartition("/")[2] if words else ""
    if name in ("head", "tail"):
        joined = " ".join(words[1:]).replace("-n ", "-n")
        found = _LINE_COUNT.match(joined)
        if not found and joined.startswith("-"):
            view.mangled |= name == "head" or not joined.startswith("-c")
            return
        lines = int(found[1][:9]) if found else 10
        if name == "tail":
            view.mangled |= view.head is not None
            view.tail = lines
        else:
            view.head = lines
    elif name in _GREPS:
        view.mangled |= view.head is not None
        view.greps.append(_grep(name, words[1:]))
    elif name not in _TRANSPARENT and name != "echo":
        view.mangled = True


def _grep(name: str, words: list[str]) -> Grep:
    flags = "".join(word[1:] for word in words if re.fullmatch(r"-[A-Za-z]+\d*", word))
    patterns = [word for flag, word in itertools.pairwise(words) if flag == "-e"]
    patterns = patterns or [word for word in words if not word.startswith("-") and not word.isdigit()][:1]
    source = "|".join(patterns)
    if name == "grep" and "E" not in flags and "P" not in flags:
        source = "|".join(re.sub(r"([()|])", r"\\\1", part) for p in patterns for part in p.split("\\|"))
    if (
        set(flags) & set("colqmxwF")
        or not source
        or not _PLAIN_PATTERN.fullmatch(source[:300].replace("\\|", ""))
        or len(source) > 300
    ):
        return Grep(None, False)
    try:
        return Grep(re.compile(source.replace("[[", "[\\["), re.IGNORECASE if "i" in flags else 0), "v" in flags)
    except re.error:
        return Grep(None, False)
