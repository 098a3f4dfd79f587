"""Which git and gh commands change the working tree."""

from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.shell.programs.call import Call, move_changes
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

#: Git's own options, before the verb, that take a value.
_VALUED_OPTIONS = frozenset("-c -C --git-dir --work-tree".split())
#: The verbs that can change the working tree.
_CHANGING_VERBS = frozenset(
    """
    checkout switch merge rebase pull cherry-pick revert am apply restore clean bisect stash reset submodule
    mv rm worktree
    """.split()
)
_MOVING_VERBS = frozenset("checkout switch merge rebase pull restore bisect stash reset".split())
#: With one of these, `git stash`, `git submodule` and `git bisect` leave the working tree alone.
_HARMLESS_ACTIONS = frozenset("list show drop clear status log".split())
_VALUED_WHEN_CHECKING_OUT = "-b -B -c -j -o --branch --config --depth --filter --jobs --origin --reason --reference"
_IGNORED_FILES_FLAG = lazy_pattern(r"-[a-z]*[xX][a-z]*")
_DRY_RUN_FLAG = lazy_pattern(r"-\w*n\w*")


def git_verb(words: list[str]) -> str:
    """Return the subcommand, such as "commit", or "" if this is not git."""
    if not words or not words[0].endswith("git"):
        return ""
    at = _verb_index(words)
    return words[at] if at < len(words) else ""


def _verb_index(words: list[str]) -> int:
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _VALUED_OPTIONS else 1
    return at


def runs_git_hooks(words: list[str]) -> bool:
    """Say whether a call is a commit or a push whose hooks are not turned off."""
    return git_verb(words) in ("commit", "push") and "--no-verify" not in words


def only_moves_content(words: list[str]) -> bool:
    """Say whether a call of git only brings content that is already committed or stashed, and writes none anew."""
    return git_verb(words) in _MOVING_VERBS or words[:3] == ["gh", "pr", "checkout"]


def git_changes(typed: Call) -> list[Change]:
    """Return what a call of git may change in the working tree."""
    at = _verb_index(typed.words)
    if at >= len(typed.words) or typed.words[at] not in _CHANGING_VERBS:
        return []
    call = _without_options(typed.words, typed.directory)
    _, verb, *arguments = call.words
    operands = call.operands("-b -B -c -C -m -s --source", start=2)
    action = operands[0] if operands else ""

    if verb == "worktree":
        return call.changes_to(operands[1:2], "deleted") if action == "remove" else []
    if verb == "mv":
        return move_changes(call, start=2)
    if verb == "rm":
        return [] if call.has("--cached") else call.changes_to(operands, "deleted")
    if _leaves_tree_alone(call, verb, operands):
        return []
    if verb in ("restore", "checkout") and "--" in arguments:
        return call.changes_to(arguments[arguments.index("--") + 1 :])
    if verb == "restore":
        return call.changes_to(operands)
    if verb == "stash" and action in ("pop", "apply"):
        return call.changes_somewhere("unstashed")
    if verb == "stash":
        has_paths = "--" in arguments or (action == "push" and len(operands) > 1)
        is_partial = has_paths or call.has("-k", "--keep-index", "-p", "--patch", "-S", "--staged")
        return [replace(change, is_partial=is_partial) for change in call.changes_somewhere("stashed")]
    if verb == "clean" and any(map(_IGNORED_FILES_FLAG.fullmatch, call.words)):
        return call.changes_somewhere("installed")  # it removes dependencies and generated code, which no scan sees
    return call.changes_somewhere("possible" if verb in ("submodule", "clean") else "rewritten")


def checkout_made(words: list[str], directory: str) -> str:
    """Return the folder that `git worktree add` or `git clone` fills, or "" for any other call."""
    verb = git_verb(words)
    if verb not in ("worktree", "clone"):
        return ""
    call = _without_options(words, directory)
    match verb, call.operands(_VALUED_WHEN_CHECKING_OUT, start=2):
        case ("worktree", ["add", folder, *_]) | ("clone", [_, folder]):
            return resolve(call.directory, folder)
        case "clone", [source]:
            name = source.rstrip("/").removesuffix(".git").rstrip("/").replace(":", "/").rpartition("/")[2]
            return resolve(call.directory, name)
    return ""


def _without_options(words: list[str], directory: str) -> Call:
    """Return a call of git that has a verb as `git VERB …`, in the folder that `-C` names."""
    at = _verb_index(words)
    options = words[:at]
    if "-C" in options:
        directory = resolve(directory, options[options.index("-C") + 1])
    return Call(["git", *words[at:]], directory)


def _leaves_tree_alone(call: Call, verb: str, operands: list[str]) -> bool:
    if call.has("--dry-run", "--check", "--help"):
        return True
    if verb == "clean":
        return any(map(_DRY_RUN_FLAG.fullmatch, call.words))
    if verb in ("checkout", "switch"):  # a new branch that starts here
        return call.has("-b", "-B", "-c", "-C") and operands in ([], ["HEAD"])
    if verb == "reset":
        return not call.has("--hard", "--merge", "--keep")
    if verb == "restore":
        return call.has("--staged", "-S") and not call.has("--worktree", "-W")
    if verb == "apply":
        return call.has("--cached", "--stat", "--numstat")
    if verb in ("stash", "submodule", "bisect"):
        return bool(operands) and operands[0] in _HARMLESS_ACTIONS
    return False


def github_changes(call: Call) -> list[Change]:
    """Return what a call of `gh` may change in the working tree."""
    subcommand = call.words[1:3]
    if subcommand == ["pr", "checkout"]:
        return call.changes_somewhere("rewritten")
    leaves_the_branch = subcommand == ["pr", "merge"] and call.has("-d", "--delete-branch")
    if leaves_the_branch or "download" in subcommand:
        return call.changes_somewhere()
    return []
