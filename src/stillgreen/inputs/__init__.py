"""Works out which packages of a workspace a check can depend on. It reads manifests and imports, and runs nothing.

    discovery  which packages there are: a `Layout`, from the manifests
    choice     which of them a command names
    widening   what else it may read, which can be everything
    graph      which others those reach, by their `references`

Each kind of workspace has a module: `node` with `tsconfig`, `cargo`, `go` and `python`.

Inputs that are too narrow make a stale check look current, so every doubt widens them: an edge may be one that the
program never takes, and whatever cannot be read or understood means the whole worktree.
"""
