"""The comments that a tool reads, and the kinds of check that each bears on."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from stillgreen.core.checks.scope import KINDS
from stillgreen.core.edits import Aspect


class Comment(Struct, gc=False):
    """One comment, and the code beside it."""

    text: str
    #: Where it begins, counted from 0.
    line: int
    #: The code on its line, and that on the line after its end.
    beside: str
    below: str
    #: The earliest line of code after it.
    next_code: str


class Directive(Struct, frozen=True, gc=False):
    """Something that a comment tells a tool."""

    text: str
    bears_on: tuple[Aspect, ...]
    #: The words of the line that it governs.
    anchor: str = ""
    #: It only silences a linter, so adding it spoils no pass.
    silences: bool = False


_SILENCERS = re.compile(
    r"(?i)\b(?:noqa|nolint\w*|nosec|nosonar|nopmd|nosemgrep|noinspection)\b"
    r"|^// ?SAFETY:|lint:(?:file-)?ignore|phpcs:(?:ignore|disable)"
    r"|\b(?:\w*lint|biome|prettier|deno-lint|deno-fmt|dprint|revive|rubocop|standard|shellcheck|credo|checkstyle)"
    r"[-: ]+(?:disable|ignore|todo|off)|\b(?:fmt|isort|yapf|clang-format):? ?(?:off|skip|disable)"
)
_ROWS: tuple[tuple[tuple[Aspect, ...], str], ...] = (
    (
        KINDS,
        r"^#!|^//(?:go:(?!generate)|export |extern |line |> using)|^// ?\+\w|#cgo |#include ?[<\"]|coding[:=]|^/// ?<"
        r"|frozen[_-]string[_-]literal|@jsx|\bwebpack[A-Z]|@vite-ignore|__PURE__|^# ?(?:syntax|escape|check) ?="
        r"|^\{-#|^/\*[!+]|^-- ?(?:\+\w|name:|migrate:|changeset )|swift-tools-version|^#[Rr]equires |^# ?cython:"
        r"|^# ?distutils:|^<!--[\[#]|^// ?@dart|^[!cC]\$|^#\[|^// ?@(?:ts-self-types|deno-types)|^#(?:MISE|SBATCH) "
        r"|^#cloud-config|^--> |^<!-- ?/?ko\b|^#' ?@|^(?:\{|\(\*)\$|^// ?(?:synthesis|synopsys|verilator) ",
    ),
    (("typecheck", "build"), r"@ts-(?:expect-error|ignore|nocheck|check)|@internal\b"),
    (
        ("typecheck",),
        r"# ?(?:type|mypy|pyright|pytype|pyrefly|ty|typed):|# ?pyre-|@(?:no)?flow\b|\$Flow\w|@(?:phpstan|psalm)-|^---@",
    ),
    (
        ("test",),
        r"@(?:jest|vitest)-environment|pragma:? ?no ?(?:cover|branch)|\b(?:istanbul|c8|v8|node:coverage) (?:ignore|dis)"
        r"|:nocov:|[LG]COVR?_EXCL|>>> |iex> "
        r"|^// ?want [\"`]|^//[~@]|^# ?bats |^// ?(?:RUN|CHECK[\w-]*):|@example\b.*```",
    ),
    (
        ("lint", "build"),
        r"(?i)^\W*falls?[ -]?thr(?:ough|u)\W*$|@deprecated\b|^// Deprecated:|^// ignore(?:_for_file)?:",
    ),
    (
        ("lint",),
        r"\b(?:\w*lint|biome|revive|rubocop|shellcheck|flake8|ruff|isort|fmt|clang-format)[-:] ?(?:enable|env|on)\b"
        r"|^/\* ?(?:eslint|globals?|exported) |^# ?(?:shellcheck |pylint:|ruff:|flake8:|isort:)|^// Code generated ",
    ),
)
_PATTERNS = [(bears_on, re.compile(pattern, re.DOTALL)) for bears_on, pattern in _ROWS]
# In these languages, the tags of a doc comment are its types, or tell a test runner what to do.
_TAGGED: dict[str, tuple[Aspect, ...]] = {"javascript": ("typecheck",), "jsx": ("typecheck",), "php": KINDS}
_TAG = re.compile(r"@\w+ *\{.*\}[ \t]*\S*|@[A-Z].*|@\w+(?: +\S+)?")
_GO_OUTPUT = re.compile(r"(?is)^\W*(?:unordered )?output:.*", re.MULTILINE)
_RUST_EXAMPLE = re.compile(r"(?s:(```|~~~).*?(?:\1|\Z))|^//[/!] {5,}\S.*", re.MULTILINE)
_RUST_DOCS = ("///", "//!", "/**", "/*!")
_WORD = re.compile(r"\w+")


def directives_in(comments: list[Comment], file: str, lexer: str, *, is_whole: bool) -> list[Directive]:
    """List what the comments of a file, or of a part of one, tell any tool."""
    found: list[Directive] = []
    for comment in comments:
        found += _of_comment(comment, lexer)
    for block in _blocks(comments):
        found += _of_block(block, file, lexer, is_whole=is_whole)
    return found


def changed_directives(before: list[Directive], after: list[Directive]) -> set[Aspect]:
    """Return the kinds of check that the differences between two lists bear on."""
    removed = Counter(before) - Counter(after)
    added = Counter(after) - Counter(before)
    changed = [*removed, *(directive for directive in added if not directive.silences)]
    return {aspect for directive in changed for aspect in directive.bears_on}


def _of_comment(comment: Comment, lexer: str) -> Iterator[Directive]:
    text = comment.text
    silences, aspects = _meaning_of(text)
    if not (silences or aspects or text.startswith("/**")):
        return
    anchor = _words(comment.beside or comment.next_code)
    if silences:
        yield Directive(text, ("lint",), _words(comment.beside or comment.below), silences=True)
    for bears_on in aspects:
        if not (silences and bears_on == ("lint",)):
            yield Directive(text, bears_on, anchor)
    if lexer in _TAGGED and text.startswith("/**") and (tags := _TAG.findall(text)):
        yield Directive("\n".join(tags), _TAGGED[lexer], anchor)


@lru_cache(1024)  # most of a file's comments are in both of its versions
def _meaning_of(comment: str) -> tuple[bool, list[tuple[Aspect, ...]]]:
    """Say whether a comment silences a linter, and what each directive in it bears on."""
    aspects = [bears_on for bears_on, pattern in _PATTERNS if pattern.search(comment)]
    return _SILENCERS.search(comment) is not None, aspects


def _words(code: str) -> str:
    return " ".join(_WORD.findall(code))


def _blocks(comments: list[Comment]) -> list[list[Comment]]:
    """Group the comments that follow each other line by line, with no code beside them."""
    blocks: list[list[Comment]] = []
    next_line = -1
    for comment in comments:
        if comment.line != next_line or comment.beside:
            blocks.append([])
        blocks[-1].append(comment)
        next_line = comment.line + comment.text.count("\n") + 1
    return blocks


def _of_block(block: list[Comment], file: str, lexer: str, *, is_whole: bool) -> Iterator[Directive]:
    """Yield the comments that hold code or its output. In a fragment, what marks them so may be out of sight."""
    text = "\n".join(comment.text for comment in block)
    if text.startswith("# /// "):  # a Python script's own dependencies
        yield Directive(text, KINDS)
    if lexer == "go" and block[-1].below.startswith('import "C"'):
        yield Directive(text, KINDS)
    if file.endswith("_test.go"):
        may_begin_above = not is_whole and block[0].line == 0 and not block[0].beside
        if may_begin_above and block[-1].below in ("}", ""):
            yield Directive(text, ("test",))
        elif output := _GO_OUTPUT.search(text):
            yield Directive(output[0], ("test",))
    if lexer == "rust" and any(comment.text.startswith(_RUST_DOCS) for comment in block):
        documented = _words(block[-1].next_code)
        is_stray = block[0].beside or block[-1].next_code.startswith(("}", "let "))
        if is_stray:  # there is nothing for it to document
            yield Directive("a stray doc comment", ("lint", "build"), documented)
        else:
            yield Directive("a doc comment", ("lint",), documented, silences=True)  # it may be required
        if not is_whole and block[0].line == 0:
            yield Directive(text, ("test",))
        for example in _RUST_EXAMPLE.finditer(text):
            yield Directive(example[0], ("test",))
