"""Finds the commit messages and the bodies of pull requests that a command writes.

Only text that is in the command itself can be read. A file that an earlier call wrote cannot.
"""

from msgspec import Struct

from stillgreen.core.events import ClaimPlace
from stillgreen.shell.programs.git import git_verb
from stillgreen.shell.steps import Plan, Step
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern


class _Publisher(Struct, frozen=True):
    """A program that publishes text, and the options by which it is given that text."""

    place: ClaimPlace
    text_options: tuple[str, ...]
    file_options: tuple[str, ...] = ()


_COMMIT = _Publisher("commit", ("-m", "--message"), ("-F", "--file"))
_GITHUB = _Publisher("pull_request", ("-b", "--body"), ("-F", "--body-file"))
_GITLAB = _Publisher("pull_request", ("-d", "--description"))
_PULL_REQUESTS = {
    "gh pr create": _GITHUB,
    "gh pr new": _GITHUB,
    "gh pr edit": _GITHUB,
    "glab mr create": _GITLAB,
    "glab mr new": _GITLAB,
    "glab mr update": _GITLAB,
}
#: The shell's grammar drops a "-" that stands right before a heredoc, which leaves the option with no value.
_STANDARD_INPUT = ("-", "", "/dev/stdin")
#: Git's flags that take no value, run together with one that does: `-am`.
_BUNDLED_FLAGS = lazy_pattern(r"^-[aqsnv]+(?=[mF])")
_CAT_OF_HEREDOC = lazy_pattern(r"""(?s)\$\(\s*cat\s*<<-?\s*['"\\]?(\w+)['"]?\n(?P<text>.*)\n\s*\1\s*\)""")
_CAT_OF_FILE = lazy_pattern(r"""\$\((?:cat |< ?)['"]?(?P<file>[^\s'")]+)['"]?\)""")


class PublishedText(Struct, frozen=True):
    """A commit message or a pull request's body, and the step that publishes it."""

    step: Step
    place: ClaimPlace
    text: str


def published_texts(plan: Plan) -> list[PublishedText]:
    """Return what a command would publish, in order, whether or not it then succeeds."""
    found = []
    for position, step in enumerate(plan.steps):
        publisher = _publisher_of(step)
        if publisher is None or "--dry-run" in step.words:
            continue
        earlier = plan.steps[:position]
        paragraphs = [_text_of(word, step, earlier) for word in _values(step.words, publisher.text_options)]
        paragraphs += [_file_text(name, step, earlier) for name in _values(step.words, publisher.file_options)]
        if any(paragraphs):
            found.append(PublishedText(step, publisher.place, "\n\n".join(paragraphs)))
    return found


def _publisher_of(step: Step) -> _Publisher | None:
    if step.name == "git":
        return _COMMIT if git_verb(step.words) == "commit" else None
    return _PULL_REQUESTS.get(" ".join([step.name, *step.words[1:3]]))


def _values(words: list[str], options: tuple[str, ...]) -> list[str]:
    """Return the values of some options, each given as `-m x`, `-mx` or `--message=x`."""
    values = []
    remaining = iter(words[1:])
    for typed in remaining:
        word = _BUNDLED_FLAGS.sub("-", typed)
        name, _, value = word.partition("=")
        if word in options:
            values.append(next(remaining, ""))
        elif name in options:
            values.append(value)
        elif word[:2] in options:
            values.append(word[2:])
    return values


def _text_of(word: str, step: Step, earlier: list[Step]) -> str:
    """Return the text that a word stands for, or "" if it is an expansion that cannot be followed."""
    if not word.startswith("$"):
        return word
    assigned = {name: value for each in earlier for name, value in each.node.assignments}
    word = assigned.get(word.strip("${}"), word)
    if heredoc := _CAT_OF_HEREDOC.fullmatch(word):
        return heredoc["text"]
    if read := _CAT_OF_FILE.fullmatch(word):
        return _file_text(read["file"], step, earlier)
    return "" if word.startswith("$") else word


def _file_text(name: str, step: Step, earlier: list[Step]) -> str:
    """Return what the command has itself put in a file, or on the step's standard input."""
    if name not in _STANDARD_INPUT:
        path = resolve(step.directory, name)
        return "\n".join(_printed(writer) for writer in earlier if writer.stdout == path)
    if step.node.heredoc:
        return step.node.heredoc
    return "\n".join(_printed(writer) for writer in earlier if writer.pipe[:1] == [step.node])


def _printed(step: Step) -> str:
    if step.words == ["cat"]:
        return step.node.heredoc
    if step.name in ("echo", "printf"):
        lines = [word for word in step.words[1:] if word not in ("-e", "-n") and "%s" not in word]
        return "\n".join(lines).replace("\\n", "\n")
    return ""
