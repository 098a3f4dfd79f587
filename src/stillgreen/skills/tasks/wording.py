"""Puts a task in few words, for people and models alike. It reads the dicts that `Tasks` returns."""

from stillgreen.core.state_patch import Json

_MARKS = {"open": " ", "done": "x", "skipped": "-"}
_SUMMARY_CHARS = 160
_SHOWN_NOTES = 8


def task_line(task: Json) -> str:
    """Say in one line how far a task has come, and what is next."""
    progress = f"{task['task']} ({task['owner']}): {task['status']}, {task['done']} of {task['total']} done."
    if task["status"] != "open":
        return " ".join([progress, *_waivers(task)])
    step = task["next"]
    if not step:
        return f"{progress} Next: complete it."
    return f"{progress} Next {step['id']}: {step['text']}{_needs(step)}"


def task_lines(task: Json) -> list[str]:
    """Describe a task as `Tasks.show` gives it, with a line for each step."""
    lines = [task_line(task), f"Goal: {task['goal']}"]
    lines += map(_step_line, task["steps"])
    if task["status"] == "open":  # once it has ended, they are in its first line
        lines += _waivers(task)
    lines += [f"Blocker: {text}" for text in task["blockers"]]
    lines += [f"Note: {text}" for text in task["notes"][-_SHOWN_NOTES:]]
    return lines


def _step_line(step: Json) -> str:
    line = f"[{_MARKS[step['status']]}] {step['id']} {step['text']}{_needs(step)}"
    if step["status"] == "done":
        milestone = step["milestone"]
        trust = milestone["trust"].replace("_", "-")
        line += f" — {milestone['summary'][:_SUMMARY_CHARS]} ({trust})"
    if step["stale"]:
        line += f" STALE: {step['stale']}"
    return line


def _waivers(task: Json) -> list[str]:
    return [f"Waived {step_id}: {reason}" for step_id, reason in task["waived"].items()]


def _needs(step: Json) -> str:
    return f" [needs `{step['check']}`]" if step["check"] else ""
