"""The programs and subcommands that are known to leave a project's source alone."""


def _calls(table: str) -> frozenset[str]:
    return frozenset(call.strip() for call in table.split(","))


#: Programs that change no file's content, unless their output is redirected. The cmdlets are for a command
#: whose shell is not on record.
READERS = frozenset(
    """
    : [ [[ ack ag alias arch b2sum base64 basename bat bc break cal cat cd chmod cksum clear cloc cmp column comm
    command continue cut date declare df diff dig dirname du echo egrep env eza exit export expr false fd fgrep file
    fmt fold free getconf grep groups hash head help hexdump history host hostname id jobs jq kill killall less local
    locale ls lsof man md5 md5sum mkdir mktemp more netstat nl nm nproc nslookup objdump od open otool paste pbcopy
    pgrep ping pkill popd printenv printf ps pushd pwd read readlink realpath return rev rg rmdir seq set sha1sum
    sha256sum shasum shift shopt sleep ss stat strings sw_vers sysctl tac tail test tokei top tput tr trap tree
    true type ulimit umask uname uniq unset uptime wait wc whereis which whoami xxd yes zcat zipinfo findstr
    tasklist taskkill Get-ChildItem Get-Content Get-Location Select-Object Select-String Test-Path Write-Host
    Write-Output
    """.split()
)
#: Subcommands that change none of the project's files.
READING_CALLS = _calls(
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
    stillgreen dismiss, stillgreen doctor, stillgreen context, stillgreen progress, stillgreen lease, stillgreen ledger,
    tmux list-sessions, tmux list-windows, tmux list-panes, tmux has-session, pre-commit install, hk install,
    bd show, bd list, bd ready, bd create, bd update, bd close, bd comments, bd dep,
    rustup target, rustup toolchain, rustup component, rustup which, rustup check, rustup update, wsl -l, wsl --list,
    wsl --status
    """
)
#: Subcommands that change only the dependencies.
INSTALLING_CALLS = _calls(
    """
    pip install, pip uninstall, pip3 install, pipx install, uv pip, uv sync, uv add, uv remove, uv venv, uv lock,
    uv tool, venv, poetry install, poetry add, poetry update, poetry lock, pdm install, pdm add, conda install,
    npm install, npm i, npm ci, npm update, npm uninstall, pnpm install, pnpm i, pnpm add, pnpm update, pnpm remove,
    yarn install, yarn add, yarn remove, bun install, bun i, bun add, bun remove, bun update, go get, go mod,
    cargo add, cargo update, cargo fetch, cargo remove, bundle install, bundle update, gem install, composer install,
    composer require, composer update, mix deps.get, mix deps.update, mix deps.compile, dotnet restore, dotnet add,
    mise install, mise upgrade, brew install, apt install, apt-get install, apt-get update, playwright install,
    npm add, npm remove, npm rm, npm prune, npm dedupe, npm link, npm rebuild, pnpm prune, pnpm link, yarn upgrade,
    pip3 uninstall, poetry remove, poetry sync, pdm remove, pdm sync, pip-sync
    """
)
