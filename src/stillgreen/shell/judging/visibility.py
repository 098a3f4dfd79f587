"""How much of a check's output got through its pipes and redirections.

Silence only counts if a failure would have been heard. So every doubt here is settled the same way: a filter that
cannot be followed is taken to hide anything.
"""

import re
from itertools import pairwise

from msgspec import Struct

from stillgreen.shell.host_text import SHORTENED_HINTS
from stillgreen.shell.steps import CAPTURED, WITH_STDOUT, Plan, Step
from stillgreen.shell.tree import Node, Simple
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: Lines are counted in what was recorded. A host may have shortened an output that is longer than this.
_MAX_COUNTED_CHARS = 25_000
#: Hosts trim the blank lines at either end.
_TRIMMED_LINES = 2

#: These pass on every distinct line.
_TRANSPARENT = frozenset("cat tee nl less more sort uniq echo Out-String Out-Host Tee-Object".split())
#: A script of sed or awk that may leave before its input ends.
_QUITS = lazy_pattern(r"(?:sed|awk) .*(?:[\d/;{ ]q\b|\bexit\b)")
_GREPS = frozenset("grep egrep rg".split())
_FILE_PRINTERS = _GREPS | {"cat", "head", "tail", "echo"}

_LINE_COUNT = lazy_pattern(r"-(?:n|-lines=)?(\d+)")
_DEFAULT_LINE_COUNT = 10
_MAX_COUNT_DIGITS = 9

_SHORT_FLAGS = lazy_pattern(r"-[A-Za-z]+\d*")
#: With one of these, grep prints something other than the matching lines, or matches in another way.
_RESHAPING_FLAGS = frozenset("colqmxwF")
#: A pattern that means the same to grep and to Python, and is quick to match.
_PLAIN_PATTERN = lazy_pattern(r"[\w\s|^$:.()\[\]=/,!?✓✗×—-]*(?:\\[sSdwbt.?\[\]()][+*]?[\w\s|^$:.()\[\]=/,!-]*)*")
_MAX_PATTERN_CHARS = 300
_MAX_OPTIONAL_PARTS = 4
#: With one of these, grep stops reading at a match.
_EARLY_FLAGS = frozenset("lmq")
#: What `grep -v` drops with these is no result: blank lines, and Go's headings and packages without tests.
_NOISE = frozenset({"^$", r"^\s*$", "^#", "^# ", "no test files", r"\[no test files\]"})
_SED_HEAD = lazy_pattern(r"-n 1,(\d{1,9})p")
_POWERSHELL_LIMITS = {"-first": "head", "-last": "tail"}


class Grep(Struct, frozen=True):
    """One `grep` through which the output went."""

    #: None if it is beyond us to say what it matches.
    pattern: re.Pattern[str] | None
    inverted: bool = False

    def keeps(self, line: str) -> bool:
        """Say whether `line` is sure to get through."""
        return self.pattern is not None and bool(self.pattern.search(line)) != self.inverted


_UNREADABLE_GREP = Grep(None)


class OutputFilter(Struct):
    """All that stood between a check and the reader of its output."""

    #: Its output may be in what was recorded.
    shows_output: bool = True
    #: Its errors were not thrown away.
    shows_errors: bool = True
    #: Something reshaped the output in a way that we cannot follow.
    mangled: bool = False
    #: `head` kept only so many lines.
    head: int | None = None
    #: `tail` kept only so many.
    tail: int | None = None
    greps: list[Grep] = []
    #: A stage other than `head -N` may stop reading before the check stops printing.
    stops_reading: bool = False
    #: The pattern whose lines were counted, as by `grep -c`, in place of being shown.
    counted: str = ""

    def reaches_end(self, text: str) -> bool:
        """Say whether `text`, which is what got through, goes on to where the check stopped printing."""
        if not self.shows_output or self.mangled or self.tail == 0:
            return False
        return _is_within(self.head, text)

    def shows_all(self, text: str) -> bool:
        """Say whether no `head` or `tail` took anything from `text`. A `grep` may have."""
        return self.reaches_end(text) and _is_within(self.tail, text)

    def may_close_pipe(self, text: str) -> bool:
        """Say whether a stage may have left before the check did, which then had nowhere to print."""
        return self.stops_reading or (self.head is not None and not self.reaches_end(text))

    def keeps_last(self, count: int) -> bool:
        """Say whether no `tail` keeps fewer than `count` lines. `reaches_end` answers for one that keeps none."""
        return not self.tail or self.tail >= count

    def lets_through(self, lines: str) -> bool:
        """Say whether at least one of `lines` would have survived every `grep`."""
        if self.mangled:
            return False
        return any(all(grep.keeps(line) for grep in self.greps) for line in lines.split("\n"))


def _is_within(limit: int | None, text: str) -> bool:
    """Say whether `text` is so short that a filter which keeps `limit` lines took none from it."""
    if limit is None:
        return True
    if len(text) > _MAX_COUNTED_CHARS or contains_any(text, SHORTENED_HINTS):
        return False
    lines = text.rstrip().count("\n") + 1 if text.strip() else 0
    return lines + _TRIMMED_LINES < limit


def filter_of(step: Step, plan: Plan) -> OutputFilter:
    """Follow a step's output through its pipes, and through a file that a later step prints."""
    stages = [_words_of(stage) for stage in step.pipe]
    writer = _last_stage(step, plan)
    if writer.stdout:
        later_steps = plan.steps[plan.steps.index(writer) + 1 :]
        reader = next((later for later in later_steps if _prints(later, writer.stdout)), None)
        if reader is None:
            stops_reading = any(words[:1] == ["head"] for words in stages)
            return OutputFilter(shows_output=False, shows_errors=not step.stderr, stops_reading=stops_reading)
        stages += [reader.words, *map(_words_of, reader.pipe)]

    output_filter = OutputFilter(shows_errors=step.stderr in ("", WITH_STDOUT))
    for words in stages:
        _add_stage(words, output_filter)
    return output_filter


def _words_of(stage: Node) -> list[str]:
    return stage.words if isinstance(stage, Simple) else []


def _last_stage(step: Step, plan: Plan) -> Step:
    """Return the step at the end of a step's pipeline, or else the step itself."""
    if not step.pipe:
        return step
    return next((other for other in plan.steps if other.node is step.pipe[-1]), step)


def _prints(step: Step, destination: str) -> bool:
    """Say whether a step shows the reader what was sent to `destination`, a file or a variable."""
    if step.stdout or step.name not in _FILE_PRINTERS:
        return False
    if destination == CAPTURED:
        return step.name == "echo" and any("$" in word for word in step.words) and not any(step.statuses)
    if resolve(step.directory, step.words[-1]) != destination:
        return False
    files = [word for word in step.words[1:] if "." in word or "/" in word]
    return len(files) < 2 or step.name in _GREPS  # grep's pattern may look like a second file


def _add_stage(words: list[str], output_filter: OutputFilter) -> None:
    name = words[0].rpartition("/")[2] if words else ""
    if name in ("head", "tail"):
        _add_line_limit(name, words[1:], output_filter)
    elif name in _GREPS:
        _add_grep(name, words[1:], output_filter)
    elif name.lower() in ("select-object", "select") and len(words) == 3 and words[1].lower() in _POWERSHELL_LIMITS:
        _add_line_limit(_POWERSHELL_LIMITS[words[1].lower()], ["-n", words[2]], output_filter)
    elif name == "sed" and (lines := _SED_HEAD.fullmatch(" ".join(words[1:]))):
        _add_line_limit("head", ["-n", lines[1]], output_filter)
    elif name not in _TRANSPARENT:
        output_filter.mangled = True
        output_filter.stops_reading |= _QUITS.match(" ".join(words)) is not None
        last_grep = output_filter.greps[-1] if output_filter.greps else _UNREADABLE_GREP
        if words == ["wc", "-l"] and last_grep.pattern and not last_grep.inverted:
            output_filter.counted = last_grep.pattern.pattern


def _add_grep(name: str, arguments: list[str], output_filter: OutputFilter) -> None:
    output_filter.mangled |= output_filter.head is not None  # the lines that `head` kept can no longer be counted
    output_filter.stops_reading |= not _EARLY_FLAGS.isdisjoint(_short_flags(arguments))
    if len(arguments) == 2 and arguments[0] == "-c":
        output_filter.counted = arguments[1]
    only_drops_noise = len(arguments) == 2 and arguments[0] in ("-v", "-vE", "-Ev") and arguments[1] in _NOISE
    if only_drops_noise:
        output_filter.mangled |= output_filter.tail is not None  # as for `head`
    else:
        output_filter.greps.append(_read_grep(name, arguments))


def _short_flags(arguments: list[str]) -> set[str]:
    return {letter for word in arguments if _SHORT_FLAGS.fullmatch(word) for letter in word[1:]}


def _add_line_limit(name: str, arguments: list[str], output_filter: OutputFilter) -> None:
    options = " ".join(arguments).replace("-n ", "-n")
    given = _LINE_COUNT.match(options)
    if not given and options.startswith("-"):
        keeps_last_bytes = name == "tail" and options.startswith("-c")
        output_filter.mangled |= not keeps_last_bytes
        output_filter.stops_reading |= name == "head"
        return
    count = int(given[1][:_MAX_COUNT_DIGITS]) if given else _DEFAULT_LINE_COUNT
    if name == "head":
        output_filter.head = count
    else:
        output_filter.mangled |= output_filter.head is not None  # as for a `grep` after `head`
        output_filter.tail = count


def _read_grep(name: str, arguments: list[str]) -> Grep:
    flags = _short_flags(arguments)
    patterns = [word for flag, word in pairwise(arguments) if flag == "-e"]
    if not patterns:
        operands = [word for word in arguments if not word.startswith("-") and not word.isdigit()]
        patterns = operands[:1]
    if name == "grep" and flags.isdisjoint("EP"):
        if any("\\?" in pattern for pattern in patterns):  # GNU grep and others read it differently
            return _UNREADABLE_GREP
        patterns = [_from_basic_syntax(pattern) for pattern in patterns]
    source = "|".join(patterns)
    if flags & _RESHAPING_FLAGS or not _is_plain(source):
        return _UNREADABLE_GREP
    try:
        # Python warns of `[[`, which it keeps for nested sets.
        pattern = re.compile(source.replace("[[", "[\\["), re.IGNORECASE if "i" in flags else 0)
    except re.error:
        return _UNREADABLE_GREP
    return Grep(pattern, inverted="v" in flags)


def _from_basic_syntax(pattern: str) -> str:
    """Translate a basic regular expression, in which `\\|` is a choice and a bare `(`, `)`, `?` or `|` is text."""
    return "|".join(re.sub(r"([()|?])", r"\\\1", choice) for choice in pattern.split("\\|"))


def _is_plain(source: str) -> bool:
    if not source or len(source) > _MAX_PATTERN_CHARS or source.count("?") > _MAX_OPTIONAL_PARTS:
        return False
    return _PLAIN_PATTERN.fullmatch(source.replace("\\|", "")) is not None
