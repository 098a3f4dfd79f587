"""Measures how often a verdict is right, and how often it is unknown.

It scores three things: files of labelled shell calls, the captured matrix of real runners, and folders of sessions.
A folder that has a `commands.jsonl` gets that file scored too.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import stillgreen

TESTS = Path(__file__).parent.parent / "tests"
WINDOWS_FOLDER = "windows"
REASONS_SHOWN = 12


def score_labelled_calls(path: Path) -> None:
    """Print how many calls of a file have every check right, and how many have a false pass."""
    calls = [json.loads(line) for line in path.read_bytes().splitlines()]
    wrong = []
    false_passes = []
    for call in calls:
        checks = stillgreen.judge(call["command"], call["output"], call["exit_code"]).checks
        found = [(check.kind, check.verdict) for check in checks]
        if not _matches(found, call["checks"]):
            wrong.append(call["id"])
        if _has_false_pass(found, call["checks"]):
            false_passes.append(call["id"])
    right = len(calls) - len(wrong)
    print(f"{path}: {right} of {len(calls)} right ({right / len(calls):.1%}), {len(false_passes)} false passes")
    if wrong:
        print(f"  wrong: {', '.join(wrong)}")
    if false_passes:
        print(f"  false passes: {', '.join(false_passes)}")


def _allowed_verdicts(label: dict[str, Any]) -> set[str]:
    return {label["verdict"], label.get("also", label["verdict"])}


def _matches(found: list[tuple[Any, Any]], labels: list[dict[str, Any]]) -> bool:
    if len(found) != len(labels):
        return False
    pairs = zip(found, labels, strict=True)
    return all(kind == label["kind"] and verdict in _allowed_verdicts(label) for (kind, verdict), label in pairs)


def _has_false_pass(found: list[tuple[Any, Any]], labels: list[dict[str, Any]]) -> bool:
    passed = Counter(kind for kind, verdict in found if verdict == "passed")
    may_pass = Counter(label["kind"] for label in labels if "passed" in _allowed_verdicts(label))
    return bool(passed - may_pass)


def score_matrix() -> None:
    """Print the wrong answers among the captured runs of real runners, with the witness and without it."""
    sys.path.insert(0, str(TESTS))
    from support import matrix

    calls = [(scenario, stage) for scenario in matrix.SCENARIOS.values() for stage in scenario["calls"]]
    print(f"matrix: {len(matrix.SCENARIOS)} scenarios, {len(calls):,} calls")
    for way, witnessed in (("with the witness", True), ("without it", False)):
        verdicts = Counter[str]()
        faults = Counter[str]()
        for scenario, stage in calls:
            run = matrix.replayed(scenario, stage, witnessed=witnessed)
            verdict = run.verdict if run else "unknown"
            verdicts["not run" if run and not run.ran else verdict] += 1
            if kind := matrix.fault(scenario, stage, witnessed=witnessed):
                faults[f"{kind} ({verdict})"] += 1
        print(f"  {way}: {dict(verdicts.most_common())}")
        print(f"    {faults.total()} wrong: {dict(faults.most_common())}")


def count_unknown_runs(label: str, paths: list[Path], *, show_reasons: bool) -> None:
    """Print the share of the runs that ran whose verdict is unknown."""
    sessions = []
    for path in paths:
        try:
            sessions += stillgreen.audit(path).sessions
        except stillgreen.InputError:
            print(f"{path}: left out, since no session in it can be read")
    runs = [run for session in sessions for run in session.check_runs]
    ran = [run for run in runs if run.ran]
    if not ran:
        print(f"{label}: no runs")
        return
    unknown = [run for run in ran if run.verdict not in ("passed", "failed")]
    share = len(unknown) / len(ran)
    print(f"{label}: {len(sessions)} sessions, {len(runs):,} runs, of which {len(ran):,} ran")
    print(f"  unknown: {len(unknown)} ({share:.1%})")
    if show_reasons:
        reasons = Counter(re.sub(r"`[^`]*`", "`…`", run.why) for run in unknown)
        for reason, count in reasons.most_common(REASONS_SHOWN):
            print(f"  {count:5}  {reason}")


def score_corpus(folder: Path, *, show_reasons: bool) -> None:
    """Score a folder that has a subfolder of sessions for each host. Sessions from Windows are counted apart."""
    labelled = folder / "commands.jsonl"
    if labelled.is_file():
        score_labelled_calls(labelled)
    hosts = sorted(path for path in folder.iterdir() if path.is_dir() and path.name != WINDOWS_FOLDER)
    count_unknown_runs(str(folder), hosts or [folder], show_reasons=show_reasons)
    windows = folder / WINDOWS_FOLDER
    if windows.is_dir():
        count_unknown_runs(str(windows), [windows], show_reasons=show_reasons)


def main() -> None:
    """Score the matrix, and then each path on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="corpus folders, and files of labelled calls")
    parser.add_argument("--reasons", action="store_true", help="list the commonest reasons for an unknown verdict")
    options = parser.parse_args()
    score_matrix()
    for path in options.paths:
        if path.is_dir():
            score_corpus(path, show_reasons=options.reasons)
        elif path.is_file():
            score_labelled_calls(path)
        else:
            parser.error(f"{path} does not exist")


if __name__ == "__main__":
    main()
