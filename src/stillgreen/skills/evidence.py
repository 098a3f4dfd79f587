"""What the worktree's journal proves of the checks that a skill or a step requires.

`core.checks.proof` says whether a check is green. This module only narrows the runs that may count, since an agent
that wants to finish chooses what it runs, and adds what to run to the obstacle.
"""

import os
import re
from functools import partial

from msgspec import Struct

from stillgreen.core.checks.proof import Proof, proof_of_kind, proof_of_scope
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import DECLARED, KINDS, Kind, Scope, covers, target_paths
from stillgreen.core.claims.vanished import describe_vanishings, untold_vanishings
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.errors import UnmetError, ValidationError
from stillgreen.shell import plan
from stillgreen.shell.steps import scopes_to_prove
from stillgreen.sources.worktrees import current
from stillgreen.taskfiles import definition_of

_PROJECT_FILES = (
    "pyproject.toml",
    "setup.py",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "mix.exs",
    "Makefile",
)
#: Options that change no result, or whose effect is in the scope's filters.
_HARMLESS_OPTION = re.compile(
    r"-[qvxsk]+|-m|-t|-run(=.*)?|--|--(quiet|verbose|silent|tb|color|no-header|reporter)(=.*)?"
)
#: Targets where a plain run of the tests can be trusted to look.
_USUAL_PLACE = re.compile(r"^(tests?|spec|src|lib|app)(/|$)|^[^/]*\.\w+(::|$)|/\.\.\.$")


class RequirementChecker(Struct):
    """The worktree as it was at one moment. A requirement is a kind of check, or a command."""

    state: State
    settings: Settings
    #: What has been said of the work, which may explain why a failing test is gone.
    account: str = ""

    @classmethod
    def of(cls, root: str, account: str = "") -> "RequirementChecker":
        """Read the worktree at `root` as it is now."""
        worktree = current(root)
        return cls(worktree.state, worktree.settings, account)

    def scopes(self, command: str) -> list[Scope]:
        """Return the checks that a command runs. Raises ValidationError if it does anything else that matters."""
        declared = [run.scope for run in self._runs() if run.scope.tool == command]
        if declared:
            return declared
        planned = plan(command, self.state.root, self.settings.checks, definition_of)
        does_more = any(step.changes and not (step.checks or step.within) for step in planned.steps)
        scopes = scopes_to_prove(planned)
        if not scopes or does_more:
            raise ValidationError(
                f"`{command[:200]}` is not a check that stillgreen knows, or not all of it is. Name a runner's command "
                f"or one of {', '.join(KINDS)}; or list it under [checks] in .stillgreen/config.toml."
            )
        return scopes

    def proof(self, requirement: str) -> Proof:
        """Return the runs that meet a requirement, or an obstacle that says why it is not met and what to run."""
        proof = self._proof_of_kind(requirement) if requirement in KINDS else self._proof_of_command(requirement)
        passes = [check.run.scope for check in proof.checks if check.run.scope.kind == "test"]
        untold = untold_vanishings(self.state, self.account) if passes else []
        vanished = [change for change in untold if any(covers(scope, change.run.scope) for scope in passes)]
        if vanished:
            return Proof(
                obstacle=f"{describe_vanishings(vanished)}. Restore that, or say in the summary why it is gone"
            )
        return proof

    def require(self, requirement: str, needed_by: str) -> Proof:
        """Return the proof of a requirement. Raises UnmetError if it is not green."""
        proof = self.proof(requirement)
        if not proof.is_green:
            raise UnmetError(f"{self._explain(requirement, needed_by, proof)}.")
        return proof

    def gaps(self, needs: dict[str, str]) -> list[str]:
        """Describe each requirement that is not met, and then any other blocker. `needs` says who needs each one."""
        unmet = []
        for requirement, needed_by in needs.items():
            proof = self.proof(requirement)
            if not proof.is_green:
                unmet.append(self._explain(requirement, needed_by, proof))
        other_blockers = []
        worktree = self.state.worktree
        for blocker in (worktree.blockers | worktree.experiments).values():
            failure = f"`{blocker.run.command}` failed"
            if not any(failure in gap for gap in unmet):
                other_blockers.append(f"{failure} ({blocker.event}), so mend that and run it again")
        return unmet + other_blockers

    def _proof_of_kind(self, kind: Kind) -> Proof:
        proof = proof_of_kind(self.state, kind, self._speaks_for_a_project)
        if proof.is_green or proof.left_behind:
            return proof
        return Proof(obstacle=f"{proof.obstacle}. Run {self._whole_command(kind)}")

    def _proof_of_command(self, command: str) -> Proof:
        checks: list[Check] = []
        for scope in self.scopes(command):
            proof = proof_of_scope(self.state, scope, partial(_surely_did, command, scope))
            if not proof.is_green:
                return Proof(obstacle=f"{proof.obstacle}. Run `{command}`")
            checks += proof.checks
        return Proof(tuple(checks))

    def _whole_command(self, kind: Kind) -> str:
        """Name the command that last ran all of a kind of check, or describe one if none has."""
        for run in reversed(self._runs()):
            is_whole = not run.scope.partial and run.scope.directory == self.state.root
            if run.scope.kind == kind and is_whole and self._speaks_for_a_project(run):
                return f"`{run.command}`"
        return f"the whole {kind} check, at the project's root"

    def _speaks_for_a_project(self, run: CheckRun) -> bool:
        """An agent can declare any command a check, and can find a folder in which all tests pass."""
        if run.scope.language == DECLARED:
            return False
        folder = run.scope.directory
        return folder == self.state.root or any(os.path.exists(os.path.join(folder, name)) for name in _PROJECT_FILES)

    def _explain(self, requirement: str, needed_by: str, proof: Proof) -> str:
        explanation = f"{needed_by} needs `{requirement}`, but {proof.obstacle}"
        if not self.state.session_key:  # with no hooks set up, no run is seen unless it is wrapped
            explanation += " through `stillgreen check --`, since no agent is watched here"
        return explanation

    def _runs(self) -> list[CheckRun]:
        return [check.run for check in self.state.worktree.checks.values()]


def _surely_did(command: str, wanted: Scope, run: CheckRun) -> bool:
    """Say whether a run that covers `wanted` surely did what `command` asks for.

    That is stricter than to cover: a project's own settings may keep what is asked for out of a plain run.
    """
    has_options = _telling_options(command) <= set(run.command.split())
    has_filters = set(wanted.filters) <= set(run.scope.filters)
    if not (has_options and has_filters):
        return False
    if run.scope.targets == wanted.targets:
        return True
    is_plain_test_run = wanted.kind == "test" and not run.scope.targets
    if is_plain_test_run and not all(map(_USUAL_PLACE.search, wanted.targets)):
        return False
    paths = [path.partition("::")[0].removesuffix("/...") for path in target_paths(wanted)]
    return all(map(os.path.exists, paths))


def _telling_options(command: str) -> set[str]:
    """Return the options that may change a command's result. In a list of commands, whose they are is not known."""
    if "&&" in command or ";" in command:
        return set()
    words = command.partition("|")[0].split()
    return {word for word in words if word.startswith("-") and not _HARMLESS_OPTION.fullmatch(word)}
