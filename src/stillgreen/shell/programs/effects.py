"""What programs other than checks do to the files. `_RULES`, at the end, has a row for each program with a rule."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import classify, is_scratch, may_be_tool_state
from stillgreen.core.events import Change
from stillgreen.shell.programs.call import Call, copy_changes, is_disposable, move_changes
from stillgreen.shell.programs.git import git_changes, github_changes
from stillgreen.shell.programs.harmless import INSTALLING_CALLS, READERS, READING_CALLS
from stillgreen.util.paths import relative, resolve
from stillgreen.util.patterns import lazy_pattern

_QUERIES = frozenset("--version -V --help -h version help -version".split())
_WITH_FORMAT_COMMAND = frozenset("go golangci-lint terraform tofu zig dprint taplo templ forge".split())

# The flags of sed and perl. `-i` may be bundled with other letters, or carry a suffix.
_IN_PLACE_FLAG = lazy_pattern(r"(?!-M)(?:-[a-zA-Z0-9]{0,4}i|--in-place)")
_FILTER_FLAG = lazy_pattern(r"-\w*[np]\w*")
_SCRIPT_FLAG = lazy_pattern(r"-\w*[ef]|--expression")

# What a script on the command line may do, in Python, JavaScript or Ruby.
_INLINE_FLAGS = ("-c", "-e", "-p", "--eval")
_INLINE_WRITES = lazy_pattern(
    r"""write_text|write_bytes|writeFile|appendFile|Bun\.write|File\.write|open\([^\n]{0,200}["'][wax]b?\+?["']"""
)
_INLINE_PRINTS = lazy_pattern(r"\b(?:print|console\.log|puts|p|say)\b")
_INLINE_ACTS = lazy_pattern(
    r"subprocess|os\.(?:system|re|un|mk)|shutil|child_process|exec|spawn|unlink|rename|rm\w*\(|\.save|dump\(|main\(|run\("
)
_INLINE_PATHS = lazy_pattern(
    r"""(?:open|Path|writeFile(?:Sync)?|write)\(\s*["']([\w./-]+\.\w+)["']"""
    r"""|\b\w+ ?= ?["']([\w./-]+/[\w.-]+\.\w+|[\w-]+\.[a-z]{1,4})["']"""
)

_PATCHED_FILE = lazy_pattern(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_SETUP_SCRIPT = lazy_pattern(r"activate|env|rc$|profile|nvm")
_EXTRACT_MODE = lazy_pattern(r"-{0,2}\w*x")


def changes_of(call: Call) -> list[Change]:
    """Return what a call may change. Unless its program is known, that is anything in its folder."""
    if call.name in READERS:
        return []
    rule = _RULES.get(call.name, _by_subcommand)
    return rule(call)


def _by_subcommand(call: Call) -> list[Change]:
    arguments = call.words[1:]
    if arguments and (arguments[-1] in _QUERIES or arguments == ["-v"]):
        return []
    for length in (2, 1, 0):
        spelled = " ".join([call.name, *arguments[:length]])
        if spelled in READING_CALLS:
            return []
        if spelled in INSTALLING_CALLS:
            return call.changes_somewhere("installed")
    if call.has("-check"):
        return []
    if _only_formats(call):
        return [replace(change, by_formatter=True) for change in call.changes_somewhere("fixed")]
    return call.changes_somewhere("fixed" if _looks_like_formatter(call) else "possible")


def _only_formats(call: Call) -> bool:
    if call.name in ("autopep8", "yapf"):
        return call.has("-i", "--in-place")
    return call.name in _WITH_FORMAT_COMMAND and call.words[1:2] == ["fmt"] and not call.has("--check", "--diff")


def _looks_like_formatter(call: Call) -> bool:
    if call.has("--write", "--fix", "--in-place"):
        return True
    if call.name.startswith("auto") and call.has("-i"):  # autopep8 and autoflake
        return True
    return call.words[1:2] in (["fmt"], ["format"], ["fix"]) and not call.has("--check")


def _remove(call: Call) -> list[Change]:
    files = call.operands()
    if not files:
        return call.changes_somewhere("rewritten")
    changes = []
    for change in call.changes_to(files, "deleted"):
        name = relative(change.path, call.directory)
        may_be_output = classify(name) == "doubtful" or (may_be_tool_state(name) and classify(name) == "source")
        changes.append(Change(change.path, "possible", call.name) if may_be_output else change)
    return changes


def _edits_in_place(call: Call, files: list[str]) -> list[Change]:
    """Describe edits to files. Output is seldom edited, so a file that is named like output may be an input."""
    changes = call.changes_to(files)
    for file in files:
        path = resolve(call.directory, file)
        if is_disposable(relative(path, call.directory)):
            changes.append(Change(path, "possible"))
    return changes


def _sed_or_perl(call: Call) -> list[Change]:
    if not any(map(_IN_PLACE_FLAG.match, call.words[1:])):
        only_filters = call.name != "perl" or any(map(_FILTER_FLAG.fullmatch, call.words))
        return [] if only_filters else call.changes_somewhere()
    script_flags = [word for word in call.words if _SCRIPT_FLAG.fullmatch(word)]
    operands = call.operands(" ".join(script_flags))
    files = operands if script_flags else operands[1:]  # with no flag for it, the script is the first operand
    return _edits_in_place(call, files) if files else call.changes_somewhere("rewritten")


def _find(call: Call) -> list[Change]:
    words = call.words
    if "-delete" in words:
        only_tidies = any(is_disposable(word) or _names_cache(word, call.directory) for word in words)
        return [] if only_tidies else call.changes_somewhere("rewritten")
    for at, word in enumerate(words[:-1]):
        if word in ("-exec", "-execdir"):
            if any(_names_cache(earlier, call.directory) for earlier in words[:at]):
                return []
            command = [later for later in words[at + 1 :] if later not in (";", "+")]
            return changes_of(Call(command, call.directory))
    return []


def _names_cache(word: str, directory: str) -> bool:
    """Say whether a word of `find` names a cache that is no part of the source.

    It must have "cache" in it, since `find` is mostly given `.git` and `node_modules` to leave them out.
    """
    if "cache" not in word:
        return False
    path = resolve(directory, word)
    return is_scratch(path, directory) or is_disposable(relative(path, directory))


def _curl(call: Call) -> list[Change]:
    return _download(call, call.values_of("-o", "--output"), to_stdout=not call.has("-O"))


def _wget(call: Call) -> list[Change]:
    to_stdout = any(word.endswith("O-") for word in call.words)
    return _download(call, call.values_of("-O", "--output-document"), to_stdout=to_stdout)


def _download(call: Call, targets: list[str], *, to_stdout: bool) -> list[Change]:
    if targets:
        return call.changes_to([target for target in targets if target != "-"])
    return [] if to_stdout else call.changes_somewhere()


def _interpreter(call: Call) -> list[Change]:
    """Look at what the script does, if it is in plain sight as with `python -c`."""
    script = _inline_script(call)
    if not script:
        return _by_subcommand(call)
    if not _INLINE_WRITES.search(script):
        only_prints = _INLINE_PRINTS.search(script) and not _INLINE_ACTS.search(script)
        return [] if only_prints else call.changes_somewhere()
    paths = {opened or assigned for opened, assigned in _INLINE_PATHS.findall(script)}
    if len(paths) == 1:
        return call.changes_to(list(paths))
    may_be_elsewhere = paths and all(path.startswith("/") for path in paths)
    return call.changes_somewhere("possible" if may_be_elsewhere else "rewritten")


def _inline_script(call: Call) -> str | None:
    # A later flag than these belongs to a script or module, and not to the interpreter.
    for flag, script in zip(call.words[1:4], call.words[2:], strict=False):
        if flag in _INLINE_FLAGS:
            return script
    return None if call.operands() else call.heredoc


def _apply_patch(call: Call) -> list[Change]:
    patched = _PATCHED_FILE.findall(call.heredoc or " ".join(call.words[1:]))
    if not patched:
        return call.changes_somewhere("rewritten")
    changes = []
    for action, path in patched:
        files = [path.strip()]
        changes += call.changes_to(files, "deleted") if action == "Delete" else _edits_in_place(call, files)
    return changes


def _awk(call: Call) -> list[Change]:
    files = call.operands("-i -F -v")[1:]
    return _edits_in_place(call, files) if "inplace" in call.words else []


def _source(call: Call) -> list[Change]:
    return [] if _SETUP_SCRIPT.search(call.words[-1]) else call.changes_somewhere()


def _touch(call: Call) -> list[Change]:
    """Take `touch` for a write that may leave things as they were: it changes no content, but may create a file."""
    return [Change(change.path, "fixed", "touch") for change in call.changes_to(call.operands("-d -t -r"))]


def _go_analyser(call: Call) -> list[Change]:
    return call.changes_somewhere("fixed") if call.has("-fix", "--fix") else []


def _tar(call: Call) -> list[Change]:
    extracts = len(call.words) > 1 and _EXTRACT_MODE.match(call.words[1])
    return call.changes_somewhere() if extracts else []


_RULES: dict[str, Callable[[Call], list[Change]]] = {
    **dict.fromkeys(("rm", "unlink", "trash"), _remove),
    **dict.fromkeys(("cp", "install", "rsync", "ln"), copy_changes),
    **dict.fromkeys(("sed", "gsed", "perl"), _sed_or_perl),
    **dict.fromkeys(("python", "node", "ruby", "bun"), _interpreter),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("apply_patch", "applypatch"), _apply_patch),
    **dict.fromkeys(("deadcode", "errcheck", "fieldalignment", "govulncheck", "modernize", "nilaway"), _go_analyser),
    "curl": _curl,
    "find": _find,
    "gh": github_changes,
    "git": git_changes,
    "mv": move_changes,
    "patch": lambda call: [] if call.has("--dry-run") else call.changes_somewhere("rewritten"),
    "sd": lambda call: _edits_in_place(call, call.operands()[2:]),
    "sort": lambda call: call.changes_to(call.values_of("-o", "--output")),
    "tar": _tar,
    "tee": lambda call: call.changes_to(call.operands()),
    "touch": _touch,
    "truncate": lambda call: call.changes_to(call.operands("-s")),
    "unzip": lambda call: [] if call.has("-l", "-p", "-t") else call.changes_somewhere(),
    "wget": _wget,
    "yq": lambda call: _edits_in_place(call, call.operands()[-1:]) if call.has("-i", "--inplace") else [],
}
