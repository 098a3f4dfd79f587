"""Steps a second and bytes a step of the managed runtime, beside skillstate-kit.

A step: a scripted async model sets one integer, and an async tool does nothing. Both libraries sync the intent and the
result to disk. The same code runs on each, with only the import changed.
"""

import argparse
import asyncio
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any


def measure(package: str, steps: int, padding: int, folder: str) -> dict[str, float]:
    """Time one run on the library `package`, with about `padding` bytes of state that never change."""
    library = importlib.import_module(package)
    properties = {"n": {"type": "integer"}, "notes": {"type": "array", "items": {"type": "string"}}}
    schema = {"type": "object", "properties": properties, "required": ["n"], "additionalProperties": False}
    notes = [f"{number:04} {'x' * 92}" for number in range(padding // 100)]

    async def model(context: Any) -> Any:
        n = context["state"]["n"]
        if n == steps:
            return {"patch": [], "action": None, "done": True}
        patch = [{"op": "set", "path": "/n", "value": n + 1}]
        return {"patch": patch, "action": {"name": "rest", "arguments": {}}, "done": False}

    async def rest(arguments: Any, operation_id: str) -> Any:
        return library.ToolResult(True, {"ok": True})

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with library.SQLiteStore(f"{scratch}/runs.db") as store:
            store.create("run", library.Skill("count", "Count.", schema, {"n": 0, "notes": notes}), "me")
            runtime = library.SkillRuntime(store, model, [library.Tool("rest", "Nothing.", {"type": "object"}, rest)])
            began = time.perf_counter()
            cpu_before = time.process_time()
            assert asyncio.run(runtime.run("run", "me", max_steps=steps + 1))["state"]["n"] == steps
            took = time.perf_counter() - began
            cpu = time.process_time() - cpu_before
        size = sum(entry.stat().st_size for entry in os.scandir(scratch))
    return {"steps/s": steps / took, "CPU ms/step": cpu * 1000 / steps, "bytes/step": size / steps}


def main() -> None:
    """Measure each library in processes of its own, in turn, and print the medians."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="a Python that has skillstate-kit 0.2.2")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", default=".", help="on a real disk")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        package, state_bytes = options.one
        print(json.dumps(measure(package, options.steps, int(state_bytes), options.folder)))
        return
    pythons = {"stillgreen": sys.executable}
    if options.peer_python:
        pythons["skillstate"] = options.peer_python
    for padding in (0, 20_000):
        rounds: dict[str, list[dict[str, float]]] = {name: [] for name in pythons}
        for _ in range(options.rounds):
            for name, python in pythons.items():
                given = ["--one", name, str(padding), "--steps", str(options.steps), "--folder", options.folder]
                rounds[name].append(json.loads(subprocess.check_output([python, __file__, *given])))
        for name, results in rounds.items():
            figures = "  ".join(f"{statistics.median(r[key] for r in results):9,.2f} {key}" for key in results[0])
            print(f"{padding // 1000:2} KB state  {name:11}{figures}")


if __name__ == "__main__":
    main()
