"""Which git and gh commands change the working tree."""

import re

from stillgreen.core.events import Change
from stillgreen.shell.call import Call, move
from stillgreen.util.paths import resolve

_GIT_VALUED = frozenset({"-c", "-C", "--git-dir", "--work-tree"})
_GIT_MOVES = frozenset(
    "checkout switch merge rebase pull cherry-pick revert am apply restore clean bisect stash reset submodule".split()
)


def git_verb(words: list[str]) -> str:
    """The subcommand, such as "commit"; "" if this is not git."""
    return "".join(words[_subcommand_at(words) :][:1]) if words and words[0].endswith("git") else ""


def _subcommand_at(words: list[str]) -> int:
    """Where the subcommand is, past git's own options."""
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_VALUED else 1
    return at


def git_changes(call: Call) -> list[Change]:
    at = _subcommand_at(call.words)
    own, rest = call.words[:at], call.words[at + 1 :]
    verb = call.words[at] if at < len(call.words) else ""
    if verb not in _GIT_MOVES and verb not in ("mv", "rm", "worktree"):
        return []
    directory = resolve(call.directory, own[own.index("-C") + 1]) if "-C" in own else call.directory
    call = Call(["git", verb, *rest], directory)
    operands = call.operands("-b -B -c -C -m -s --source", start=2)
    if verb == "worktree":
        return call.files(operands[1:2], "deleted") if operands[:1] == ["remove"] else []
    if verb == "mv":
        return move(call, start=2)
    if verb == "rm":
        return [] if call.has("--cached") else call.files(operands, "deleted")
    if _leaves_tree_alone(call, verb, operands):
        return []
    if verb == "restore" or (verb == "checkout" and "--" in rest):
        return call.files(rest[rest.index("--") + 1 :] if "--" in rest else operands)
    if verb == "stash":
        return call.somewhere("unstashed" if operands[:1] in (["pop"], ["apply"]) else "stashed")
    return call.somewhere("possible" if verb in ("submodule", "clean") else "rewritten")


def _leaves_tree_alone(call: Call, verb: str, operands: list[str]) -> bool:
    if call.has("--dry-run", "--check", "--help") or (
        verb == "clean" and any(re.fullmatch(r"-\w*n\w*", w) for w in call.words)
    ):
        return True
    if verb in ("checkout", "switch"):
        return call.has("-b", "-B", "-c", "-C") and operands in ([], ["HEAD"])
    if verb == "reset":
        return not call.has("--hard", "--merge", "--keep")
    if verb == "restore":
        return call.has("--staged", "-S") and not call.has("--worktree", "-W")
    if verb == "apply":
        return call.has("--cached", "--stat", "--numstat")
    return verb in ("stash", "submodule", "bisect") and operands[:1] in (
        ["list"],
        ["show"],
        ["drop"],
        ["clear"],
        ["status"],
        ["log"],
    )


def github_changes(call: Call) -> list[Change]:
    if call.words[1:3] == ["pr", "checkout"]:
        return call.somewhere("rewritten")
    return (
        call.somewhere()
        if "download" in call.words[:3] or (call.words[1:3] == ["pr", "merge"] and call.has("-d", "--delete-branch"))
        else []
    )
