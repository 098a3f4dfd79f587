"""A task in few words, for people and models alike."""

from stillgreen.core.state_patch import Json

_MARKS = {"open": " ", "done": "x", "skipped": "-"}


def task_line(task: Json) -> str:
    line = f"{task['task']} ({task['owner']}): {task['status']}, {task['done']} of {task['total']} done."
    if task["status"] != "open":
        return line + "".join(f" Waived {name}: {why}" for name, why in task["waived"].items())
    step = task["next"]
    return f"{line} Next {step['id']}: {step['text']}{_needs(step)}" if step else f"{line} Next: complete it."


def task_lines(task: Json) -> list[str]:
    lines = [task_line(task), f"Goal: {task['goal']}"]
    for step in task["steps"]:
        line = f"[{_MARKS[step['status']]}] {step['id']} {step['text']}{_needs(step)}"
        if step["status"] == "done":
            line += f" — {step['milestone']['summary'][:160]} ({step['milestone']['trust'].replace('_', '-')})"
        lines.append(line + (f" STALE: {step['stale']}" if step["stale"] else ""))
    lines += [f"Waived {name}: {why}" for name, why in task["waived"].items() if task["status"] == "open"]
    return lines + [f"Blocker: {text}" for text in task["blockers"]] + [f"Note: {text}" for text in task["notes"][-8:]]


def _needs(step: Json) -> str:
    return f" [needs `{step['check']}`]" if step["check"] else ""
