"""What programs other than checks do to the files."""

import re
from collections.abc import Callable
from itertools import pairwise

from stillgreen.core.checks.path_kinds import classify
from stillgreen.core.events import Change
from stillgreen.shell.call import Call, copy, move
from stillgreen.shell.git import git_changes, github_changes


def _set(names: str, separator: str | None = None) -> frozenset[str]:
    return frozenset(name.strip() for name in names.split(separator))


READERS = _set(
    """
    : [ [[ ack ag alias arch b2sum base64 basename bat bc break cal cat cd chmod cksum clear cloc cmp column comm
    command continue cut date declare df diff dig dirname du echo egrep env eza exit export expr false fd fgrep file
    fmt fold free getconf grep groups hash head help hexdump history host hostname id jobs jq kill killall less local
    locale ls lsof man md5 md5sum mkdir mktemp more netstat nl nm nproc nslookup objdump od open otool paste pbcopy
    pgrep ping pkill popd printenv printf ps pushd pwd read readlink realpath return rev rg rmdir seq set sha1sum
    sha256sum shasum shift shopt sleep ss stat strings sw_vers sysctl tac tail test tokei top tput tr trap tree
    true type ulimit umask uname uniq unset uptime wait wc whereis which whoami xxd yes zcat zipinfo Get-ChildItem
    Get-Content Get-Location Select-Object Select-String Test-Path Write-Host Write-Output
    """
)
_READING_CALLS = _set(
    """
    npm view, npm info, npm show, npm ls, npm list, npm search, npm outdated, npm why, npm whoami, npm config,
    npm pack, npm root, npm explain, npm dist-tag, npm publish, pnpm list, pnpm ls, pnpm why, pnpm view, pnpm outdated,
    yarn why, yarn info, bun pm, pip list, pip show, pip freeze, pip check, pip index, pip download, uv tree,
    uv pip list, uv pip show, uv pip freeze, uv python, poetry show, poetry env, go version, go env, go list, go doc,
    go mod graph, go mod why, go mod download, go mod verify, go clean, go tool cover, go install, cargo tree,
    cargo metadata, cargo search, cargo info, cargo clean, cargo doc, cargo install, rustup show, mise ls, mise tasks,
    mise current, mise which, mise where, mise ls-remote, mise trust, mise doctor, mise env, mix deps, mix help,
    mix hex.info, mix phx.routes, bundle list, bundle show, composer show, coverage report, coverage html, docker ps,
    docker logs, docker images, docker inspect, docker info, docker pull, docker compose ps, docker compose logs,
    kubectl get, kubectl describe, kubectl logs, brew list, brew info, golangci-lint linters, golangci-lint config,
    golangci-lint cache, json.tool, rtk read, tmux capture-pane, tmux ls, stillgreen status, stillgreen history,
    stillgreen recall, stillgreen task, stillgreen run, stillgreen artifact, stillgreen stats, stillgreen debug,
    stillgreen dismiss, stillgreen doctor, stillgreen context, stillgreen progress, stillgreen lease, stillgreen ledger
    """,
    ",",
)
_INSTALLING_CALLS = _set(
    """
    pip install, pip uninstall, pip3 install, pipx install, uv pip, uv sync, uv add, uv remove, uv venv, uv lock,
    uv tool, venv, poetry install, poetry add, poetry update, poetry lock, pdm install, pdm add, conda install,
    npm install, npm i, npm ci, npm update, npm uninstall, pnpm install, pnpm i, pnpm add, pnpm update, pnpm remove,
    yarn install, yarn add, yarn remove, bun install, bun i, bun add, bun remove, bun update, go get, go mod,
    cargo add, cargo update, cargo fetch, cargo remove, bundle install, bundle update, gem install, composer install,
    composer require, composer update, mix deps.get, mix deps.update, mix deps.compile, dotnet restore, dotnet add,
    mise install, mise upgrade, brew install, apt install, apt-get install, apt-get update, playwright install
    """,
    ",",
)
_QUERIES = _set("--version -V --help -h version help -version")
_INLINE_WRITES = re.compile(
    r"""write_text|write_bytes|writeFile|appendFile|Bun\.write|File\.write|open\([^\n]{0,200}["'][wax]b?\+?["']"""
)
_INLINE_PRINTS = re.compile(r"\b(?:print|console\.log|puts|p|say)\b")
_INLINE_ACTS = re.compile(
    r"subprocess|os\.(?:system|re|un|mk)|shutil|child_process|exec|spawn|unlink|rename|rm\w*\(|\.save|dump\(|main\(|run\("
)
_INLINE_PATHS = re.compile(
    r"""(?:open|Path|writeFile(?:Sync)?|write)\(\s*["']([\w./-]+\.\w+)["']"""
    r"""|\b\w+ ?= ?["']([\w./-]+/[\w.-]+\.\w+|[\w-]+\.[a-z]{1,4})["']"""
)
_PATCHED = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)


def changes_of(call: Call) -> list[Change]:
    """Unless a program is known, it may have changed anything in its folder."""
    return [] if call.name in READERS else _RULES.get(call.name, _by_subcommand)(call)


def _by_subcommand(call: Call) -> list[Change]:
    name, words = call.name, call.words
    if words[1:] and (words[-1] in _QUERIES or words[1:] == ["-v"]):
        return []
    for length in (3, 2, 1):
        spelled = " ".join([name, *words[1:length]])
        if spelled in _READING_CALLS:
            return []
        if spelled in _INSTALLING_CALLS:
            return call.somewhere("installed")
    if call.has("-check"):
        return []
    formats = (
        call.has("--write", "--fix", "--in-place")
        or (name.startswith("auto") and call.has("-i"))
        or (words[1:2] in (["fmt"], ["format"], ["fix"]) and not call.has("--check"))
    )
    return call.somewhere("fixed" if formats else "possible")


def _remove(call: Call) -> list[Change]:
    return call.files(call.operands(), "deleted") if call.operands() else call.somewhere("rewritten")


def _edit_in_place(call: Call) -> list[Change]:
    """sed and perl: `-i` may be bundled with other letters, or carry a suffix."""
    if not any(
        re.match(r"-[a-zA-Z0-9]{0,4}i|--in-place", word) and not word.startswith("-M") for word in call.words[1:]
    ):
        return (
            [] if call.name != "perl" or any(re.fullmatch(r"-\w*[np]\w*", w) for w in call.words) else call.somewhere()
        )
    scripts = [word for word in call.words if re.fullmatch(r"-\w*[ef]|--expression", word)]
    files = call.operands(" ".join(scripts))[0 if scripts else 1 :]
    return call.files(files) if files else call.somewhere("rewritten")


def _find(call: Call) -> list[Change]:
    words = call.words
    if "-delete" in words:
        return (
            []
            if any(classify(w) in ("by_product", "doubtful") or "cache" in w for w in words)
            else call.somewhere("rewritten")
        )
    at = next((at for at, word in enumerate(words) if word in ("-exec", "-execdir")), None)
    if at is None or words[at + 1 :] == [] or any("cache" in word for word in words[:at]):
        return []
    return changes_of(Call([word for word in words[at + 1 :] if word not in (";", "+")], call.directory))


def _download(call: Call) -> list[Change]:
    flags = ("-o", "--output") if call.name == "curl" else ("-O", "--output-document")
    targets = [value for flag, value in zip(call.words, call.words[1:], strict=False) if flag in flags]
    if targets:
        return call.files([target for target in targets if target != "-"])
    to_stdout = not call.has("-O") if call.name == "curl" else any(word.endswith("O-") for word in call.words)
    return [] if to_stdout else call.somewhere()


def _inline_script(call: Call) -> list[Change]:
    """`python -c` and its like: the script is in plain sight, so look at what it does."""
    words = call.words
    at = next((at for at, word in enumerate(words[:4]) if word in ("-c", "-e", "-p", "--eval")), None)
    script = words[at + 1] if at and at + 1 < len(words) else call.heredoc if not call.operands() else ""
    if not script:
        return _by_subcommand(call)
    if _INLINE_WRITES.search(script):
        paths = {opened or assigned for opened, assigned in _INLINE_PATHS.findall(script)}
        return (
            call.files(list(paths))
            if len(paths) == 1
            else call.somewhere("rewritten" if not paths or any(p[0] != "/" for p in paths) else "possible")
        )
    return [] if _INLINE_PRINTS.search(script) and not _INLINE_ACTS.search(script) else call.somewhere()


def _apply_patch(call: Call) -> list[Change]:
    found = _PATCHED.findall(call.heredoc or " ".join(call.words[1:]))
    changes = [
        c for action, path in found for c in call.files([path.strip()], "deleted" if action == "Delete" else "edited")
    ]
    return changes if found else call.somewhere("rewritten")


_RULES: dict[str, Callable[[Call], list[Change]]] = {
    **dict.fromkeys(("rm", "unlink", "trash"), _remove),
    **dict.fromkeys(("cp", "install", "rsync", "ln"), copy),
    **dict.fromkeys(("sed", "gsed", "perl"), _edit_in_place),
    **dict.fromkeys(("curl", "wget"), _download),
    **dict.fromkeys(("python", "node", "ruby", "bun"), _inline_script),
    **dict.fromkeys(
        ("awk", "gawk"), lambda call: call.files(call.operands("-i -F -v")[1:]) if "inplace" in call.words else []
    ),
    **dict.fromkeys(
        ("source", "."),
        lambda call: [] if re.search(r"activate|env|rc$|profile|nvm", call.words[-1]) else call.somewhere(),
    ),
    "mv": move,
    "sort": lambda call: call.files([name for flag, name in pairwise(call.words) if flag in ("-o", "--output")]),
    "sd": lambda call: call.files(call.operands()[2:]),
    "tee": lambda call: call.files(call.operands()),
    "truncate": lambda call: call.files(call.operands("-s")),
    # It changes no content, but may create a file.
    "touch": lambda call: [Change(change.path, "fixed", "touch") for change in call.files(call.operands("-d -t -r"))],
    "yq": lambda call: call.files(call.operands()[-1:]) if call.has("-i", "--inplace") else [],
    "tar": lambda call: call.somewhere() if re.match(r"-{0,2}\w*x", "".join(call.words[1:2])) else [],
    "unzip": lambda call: [] if call.has("-l", "-p", "-t") else call.somewhere(),
    "patch": lambda call: [] if call.has("--dry-run") else call.somewhere("rewritten"),
    "apply_patch": _apply_patch,
    "find": _find,
    "git": git_changes,
    "gh": github_changes,
}
