"""What the worktree's journal proves of the checks that a skill or a step requires."""

import os
import re
from functools import partial

from msgspec import Struct

from stillgreen.core.checks.proof import proof_of_kind, proof_of_scope
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import DECLARED, KINDS, Scope, target_paths
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.core.state_patch import Json
from stillgreen.errors import UnmetError, ValidationError
from stillgreen.live.sync import tracking
from stillgreen.shell import plan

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
_CHANGES_NO_RESULT = re.compile(
    r"-[qvxsk]+|-m|-t|-run(=.*)?|--|--(quiet|verbose|silent|tb|color|no-header|reporter)(=.*)?"
)
_USUAL_PLACE = re.compile(r"^(tests?|spec|src|lib|app)(/|$)|^[^/]*\.\w+(::|$)|/\.\.\.$")


class RequirementChecker(Struct):
    """The worktree as it is at this moment. A requirement is a kind of check, or a command."""

    state: State
    settings: Settings

    @classmethod
    def of(cls, root: str) -> "RequirementChecker":
        with tracking(root) as tracker:
            tracker.sync()
            return cls(tracker.journaled.state, tracker.settings)

    def scopes(self, command: str) -> list[Scope]:
        planned = plan(command, self.state.root, self.settings.checks)
        if declared := [
            check.run.scope for check in self.state.worktree.checks.values() if check.run.scope.tool == command
        ]:
            return declared
        if not planned.checks or any(step.changes and not step.checks for step in planned.steps):
            raise ValidationError(
                f"`{command[:200]}` is not a check that stillgreen knows, or not all of it is. Name a runner's command "
                f"or one of {', '.join(KINDS)}; or list it under [checks] in .stillgreen/config.toml."
            )
        return [found.scope for step in planned.checks for found in step.checks]

    def proof(self, requirement: str) -> list[Check] | str:
        """The runs that meet it, or why it is not met and what to run."""
        if requirement in KINDS:
            state = self.state
            found = [proof_of_kind(state, requirement, self._speaks_for_a_project)]
            runs = [check.run for check in state.worktree.checks.values() if check.run.scope.kind == requirement]
            runs = list(filter(self._speaks_for_a_project, runs))
            whole = (run for run in reversed(runs) if not run.scope.partial and run.scope.directory == state.root)
            command = next(
                (f"`{run.command}`" for run in whole), f"the whole {requirement} check, at the project's root"
            )
        else:
            scopes, command = self.scopes(requirement), f"`{requirement}`"
            found = [proof_of_scope(self.state, scope, partial(_surely_did, requirement, scope)) for scope in scopes]
        if why := next((each.obstacle for each in found if not each.is_green), ""):
            return f"{why}. Run {command}"
        return [check for each in found for check in each.checks]

    def _speaks_for_a_project(self, run: CheckRun) -> bool:
        """An agent can declare any command a check, and can find a folder in which all tests pass."""
        folder = run.scope.directory
        is_project = folder == self.state.root or any(
            os.path.exists(os.path.join(folder, name)) for name in _PROJECT_FILES
        )
        return is_project and run.scope.language != DECLARED

    def cite(self, requirement: str, what: str) -> list[Json]:
        proof = self.proof(requirement)
        if isinstance(proof, str):
            raise UnmetError(f"{what} needs `{requirement}`, but {proof}{self.hint()}.")
        return [
            {"command": c.run.command, "event": c.event, "passed": c.run.counts and c.run.counts.passed} for c in proof
        ]

    def hint(self) -> str:
        """With no hooks set up, no run is seen unless it is wrapped."""
        return "" if self.state.session_key else " through `stillgreen check --`, since no agent is watched here"


def _surely_did(requirement: str, wanted: Scope, run: CheckRun) -> bool:
    """Stricter than to cover: a project's own settings may keep what is asked for out of a plain run."""
    own = requirement if requirement.count("&&") + requirement.count(";") == 0 else ""
    options = {
        word
        for word in own.partition("|")[0].split()
        if word.startswith("-") and not _CHANGES_NO_RESULT.fullmatch(word)
    }
    if not options <= set(run.command.split()) or not set(wanted.filters) <= set(run.scope.filters):
        return False
    if run.scope.targets == wanted.targets:
        return True
    paths = [path.partition("::")[0].removesuffix("/...") for path in target_paths(wanted)]
    is_usual = wanted.kind != "test" or bool(run.scope.targets) or all(_USUAL_PLACE.search(t) for t in wanted.targets)
    return is_usual and all(map(os.path.exists, paths))
