"""Scores the judging of claims on a folder of real sessions.

    python benchmarks/claim_accuracy.py CORPUS [--part all|tuning|held] [--misses]

It prints the shares of claims that are flagged and unknown. If the folder has a `claims.jsonl`, it also scores those
labels. Each has a `file`, `timestamp` and `kind`, and `want`: the acceptable statuses, where `none` is no claim at all.

A third of the sessions is held back from tuning. Within each host's folder the files are sorted by the hex SHA-256 of
their stem, and every index that is divisible by 3 is held.
"""

import argparse
import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import stillgreen

FLAGGED_STATUSES = {"stale", "contradicted", "unsupported"}
#: A label's reason begins with one of these where an alarm was raised that should not have been.
BAD_ALARM_REASONS = ("pedantic", "wrong")


@dataclass
class Outcome:
    """A label, with the claims that were found at its place."""

    label: dict
    claims: list

    @property
    def wanted(self) -> set[str]:
        return set(self.label["want"])

    @property
    def statuses(self) -> set[str]:
        return {claim.status for claim in self.claims} or {"none"}

    @property
    def is_flagged(self) -> bool:
        return any(claim.flagged for claim in self.claims)

    @property
    def is_acceptable(self) -> bool:
        """A message may make several claims of one kind, and a label does not say which. So all must be acceptable."""
        return self.statuses <= self.wanted


def session_files(corpus: Path, part: str) -> list[Path]:
    """List the sessions of a corpus, or of its tuning or held part."""
    chosen = []
    for folder in sorted(path for path in corpus.iterdir() if path.is_dir()):
        files = [path for path in folder.iterdir() if path.suffix in (".jsonl", ".json")]
        files.sort(key=lambda path: hashlib.sha256(path.stem.encode()).hexdigest())
        for index, file in enumerate(files):
            is_held = index % 3 == 0
            if part == "all" or is_held == (part == "held"):
                chosen.append(file)
    return chosen


def read_outcomes(corpus: Path, files: list[Path], sessions: list) -> list[Outcome]:
    """Pair each label of the chosen files with what was found."""
    claims_by_file = {Path(session.path).resolve(): session.claims for session in sessions}
    outcomes = []
    for line in (corpus / "claims.jsonl").read_bytes().splitlines():
        label = json.loads(line)
        file = corpus / label["file"]
        if file in files:
            place = (label["timestamp"], label["kind"])
            claims = [claim for claim in claims_by_file.get(file, []) if (claim.timestamp, claim.kind) == place]
            outcomes.append(Outcome(label, claims))
    return outcomes


def print_share(name: str, hits: list[bool]) -> None:
    """Print how many of a list are true."""
    share = f"{sum(hits) / len(hits):.1%}" if hits else "n/a"
    print(f"{name:<28}{sum(hits):>5} of {len(hits):<6}{share:>7}")


def print_shares(sessions: list) -> None:
    """Print what became of all the claims, labelled or not."""
    claims = [claim for session in sessions for claim in session.claims]
    statuses = Counter(claim.status for claim in claims)
    blockers = sum(len(session.blockers) for session in sessions)
    print(f"{len(sessions)} sessions, {blockers} open blockers, {len(claims)} claims: {dict(statuses.most_common())}")
    print_share("flagged", [claim.flagged for claim in claims])
    print_share("alarms", [claim.alarm is not None for claim in claims])
    print_share("unknown", [claim.status == "unknown" for claim in claims])


def print_scores(outcomes: list[Outcome]) -> None:
    """Print the scores on the labelled claims."""
    real = [each for each in outcomes if each.wanted <= FLAGGED_STATUSES]
    bad = [each for each in outcomes if each.label["why"].startswith(BAD_ALARM_REASONS)]
    true = [each for each in outcomes if each.wanted == {"supported"}]
    not_true = [each for each in outcomes if "supported" not in each.wanted]
    print_share("real alarms kept", [each.is_flagged for each in real])
    print_share("bad alarms left", [each.is_flagged for each in bad])
    print_share("plainly true, supported", [each.is_acceptable for each in true])
    print_share("falsely supported", ["supported" in each.statuses for each in not_true])
    print_share("labels met", [each.is_acceptable for each in outcomes])


def print_misses(outcomes: list[Outcome]) -> None:
    """Print each label that was not met, with the reasons for what was found."""
    for outcome in outcomes:
        if not outcome.is_acceptable:
            label = outcome.label
            print(f"\n{label['file']} {label['timestamp']} {label['kind']}: wants {label['want']} ({label['why']})")
            for claim in outcome.claims:
                print(f"  {claim.status}: {claim.text[:80]!r}: {claim.why}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with a folder of sessions for each host")
    parser.add_argument("--part", choices=("all", "tuning", "held"), default="all")
    parser.add_argument("--misses", action="store_true", help="list the labels that were not met")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    files = session_files(corpus, options.part) if corpus.is_dir() else []
    if not files:
        parser.error(f"{corpus} has no folder of sessions")

    result = stillgreen.audit(*files, cache=False)
    if result.problems:
        print(f"{len(result.problems)} problems in reading, such as: {result.problems[0]}")
    print_shares(result.sessions)
    if (corpus / "claims.jsonl").exists():
        outcomes = read_outcomes(corpus, files, result.sessions)
        print_scores(outcomes)
        if options.misses:
            print_misses(outcomes)


if __name__ == "__main__":
    main()
