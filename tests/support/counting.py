"""A small skill for tests, and a script that runs it in a process of its own."""

import asyncio
import os
import signal
import sys

from stillgreen import ConflictError, Skill, SkillRuntime, Tool, ToolResult, open_store

SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}, "notes": {"type": "array"}},
    "required": ["n"],
    "additionalProperties": False,
}
SKILL = Skill("count", "Count to three.", SCHEMA, {"n": 0, "notes": []})
DONE = {"patch": [], "action": None, "done": True}


def put(path, value):
    """Return the operation of a patch that sets a value."""
    return {"op": "set", "path": path, "value": value}


def act(name="tick", *patch, **arguments):
    """Return the decision to call a tool."""
    return {"patch": list(patch), "action": {"name": name, "arguments": arguments}, "done": False}


def model(context):
    """Tick until the count is three."""
    n = context["state"]["n"]
    return DONE if n == 3 else act("tick", put("/n", n + 1), n=n + 1, run=context["state"]["notes"])


def ticker(effects, around=lambda: None):
    """Make a tool whose effect is a line in a file, where `reconcile` looks for it. `around` runs on either side."""

    def tick(arguments, operation_id):
        around()
        with open(effects, "a") as file:
            file.write(f"{operation_id} {arguments['n']}\n")
        around()
        return ToolResult(True, "ticked")

    def reconcile(arguments, operation_id):
        with open(effects) as file:
            return ToolResult(operation_id in file.read(), "looked")

    return Tool("tick", "Ticks.", {"type": "object"}, tick, reconcile=reconcile)


def die_at(point, location, effects):
    """Drive the run, and be killed at the point numbered `point`: one on each side of commits and effects."""
    points = iter(range(100))

    def perhaps_die():
        if next(points) == int(point):
            os.kill(os.getpid(), signal.SIGKILL)

    with open_store(location) as store:
        transact = store.service.log.db.transact

        def deadly(work, *, write):
            if not write:
                return transact(work, write=False)

            def work_and_perhaps_die():
                tip = work()
                perhaps_die()
                return tip

            tip = transact(work_and_perhaps_die, write=True)
            print(tip.run.revision, flush=True)
            perhaps_die()
            return tip

        store.service.log.db.transact = deadly
        asyncio.run(SkillRuntime(store, model, [ticker(effects, perhaps_die)]).run("run", "me"))


def add_fifty(location):
    """Wait for the input to close, then add 1 to the count fifty times, in a race with other processes."""
    sys.stdin.read()
    with open_store(location) as store:
        try:
            store.create("run", SKILL, "me")
            print("created")
        except ConflictError:
            pass
        added = 0
        while added < 50:
            run = store.get("run")
            try:
                store.update("run", "me", run["revision"], [put("/n", run["state"]["n"] + 1)])
                added += 1
            except ConflictError:
                pass


def work(location, effects):
    """Be a worker until the queue is empty."""
    with open_store(location) as store:
        asyncio.run(SkillRuntime(store, model, [ticker(effects)]).work(f"worker-{os.getpid()}", lease_seconds=2))


def command(*arguments):
    """Return the command that calls one of these functions, by name, in a process of its own."""
    return [sys.executable, __file__, *map(str, arguments)]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
