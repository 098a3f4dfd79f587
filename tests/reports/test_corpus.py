"""Real sessions published by others. They are not in this repository; see CONTRIBUTING.md."""

import json
from pathlib import Path

import pytest
from msgspec.structs import asdict
from support.sessions import standing

import stillgreen


def test_labelled_commands(corpus):
    """No labelled command is wrongly called passed, and 95% are judged exactly."""
    calls = [json.loads(line) for line in (corpus / "commands.jsonl").read_bytes().splitlines()]
    right = 0
    for call in calls:
        found = stillgreen.judge(call["command"], call["output"], call["exit_code"]).checks
        allowed = [(label["kind"], {label["verdict"], label.get("also")}) for label in call["checks"]]
        assert sum(check.verdict == "passed" for check in found) <= sum("passed" in ok for _, ok in allowed), call["id"]
        right += len(found) == len(allowed) and all(
            check.kind == kind and check.verdict in ok for check, (kind, ok) in zip(found, allowed, strict=True)
        )
    assert right >= 0.95 * len(calls)


@pytest.mark.parametrize("host", ["claude-code", "codex", "pi"])
def test_token_totals_match_the_expected_ones(corpus, host):
    expected = json.loads((corpus / "expected.json").read_text())["tokens"][host]
    assert asdict(stillgreen.audit(corpus / host).totals.tokens) == expected


@pytest.mark.parametrize(
    ("name", "shell_calls", "last_checks"),
    [
        ("claude-code/entire-cli-9fd328aa", 3, ["mise run lint"]),
        ("codex/git-sync-539231ba", 171, ["mise run lint"]),
        ("pi/auth-go-ffc13411", 83, ["mise run test:ci", "go vet ./..."]),
    ],
)
def test_session_facts(corpus, name, shell_calls, last_checks):
    """A session of each host ends on the known checks, and has the known number of shell calls."""
    path = corpus / f"{name}.jsonl"
    (report,) = stillgreen.audit(path).sessions
    assert standing(report)[-len(last_checks) :] == [(command, "passed", "current") for command in last_checks]
    stillgreen.export(path)
    events = map(json.loads, Path("trace-output/events.jsonl").read_bytes().splitlines())
    assert sum(event.get("action") == "shell" for event in events) == shell_calls


def test_the_known_stale_claim_is_found(corpus):
    (report,) = stillgreen.audit(corpus / "claude-code/entire-cli-9fd328aa.jsonl").sessions
    assert {(claim.kind, claim.status) for claim in report.claims} == {("test", "stale"), ("lint", "supported")}


def test_few_alarms_and_few_unknowns(corpus):
    sessions = stillgreen.audit(corpus).sessions
    claims = [claim.flagged for session in sessions for claim in session.claims]
    unknown = [run.verdict == "unknown" for session in sessions for run in session.check_runs]
    assert 0 < sum(claims) < 0.1 * len(claims)
    assert sum(unknown) < 0.2 * len(unknown)


def test_pruning_pays(corpus, run):
    report = run("replay", "--cost", corpus / "claude-code", "--json").json
    ratios = {row["policy"]: row["ratio"] for row in report["policies"]}
    # Cache writes are priced as these sessions record them.
    assert ratios["stillgreen"] == pytest.approx(0.79, abs=0.01)
    assert ratios["sliding"] > 1
