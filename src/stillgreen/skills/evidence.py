"""What the worktree's journal proves of the checks that a skill or a step requires."""

from msgspec import Struct

from stillgreen.core.errors import UnmetError, ValidationError
from stillgreen.core.patches import Json
from stillgreen.core.requirements import proof_of_kind, proof_of_scope
from stillgreen.core.scope import KINDS, Scope
from stillgreen.core.settings import Settings
from stillgreen.core.state import Check, State
from stillgreen.shell import plan
from stillgreen.tracker.live import tracking


class Evidence(Struct):
    """The worktree as it is at this moment. A requirement is a kind of check, or a command."""

    state: State
    settings: Settings

    @classmethod
    def of(cls, root: str) -> "Evidence":
        with tracking(root) as tracker:
            tracker.sync()
            return cls(tracker.book.state, tracker.settings)

    def scopes(self, command: str) -> list[Scope]:
        planned = plan(command, self.state.root, self.settings.checks)
        declared = [check.run.scope for check in self.state.checks.values() if check.run.scope.tool == command]
        scopes = [found.scope for step in planned.checks for found in step.checks] or declared
        if not scopes:
            raise ValidationError(
                f"`{command[:200]}` is not a check that stillgreen knows. Name a runner's command or one of "
                f"{', '.join(KINDS)}; or list it under [checks] in .stillgreen/config.toml."
            )
        return scopes

    def proof(self, requirement: str) -> list[Check] | str:
        """The runs that meet it, or why it is not met and what to run."""
        if requirement in KINDS:
            found = [proof_of_kind(self.state, requirement)]
            runs = [check.run for check in self.state.checks.values() if check.run.scope.kind == requirement]
            command = next((f"`{run.command}`" for run in reversed(runs) if not run.scope.partial), "")
        else:
            found, command = (
                [proof_of_scope(self.state, scope) for scope in self.scopes(requirement)],
                f"`{requirement}`",
            )
        if why := next((each for each in found if isinstance(each, str)), ""):
            return f"{why}. Run {command or f'the whole {requirement} check'}"
        return [check for each in found if not isinstance(each, str) for check in each]

    def cite(self, requirement: str, what: str) -> list[Json]:
        proof = self.proof(requirement)
        if isinstance(proof, str):
            raise UnmetError(f"{what} needs `{requirement}`, but {proof}{self.hint()}.")
        return [
            {"command": c.run.command, "event": c.event, "passed": c.run.counts and c.run.counts.passed} for c in proof
        ]

    def hint(self) -> str:
        """With no hooks set up, no run is seen unless it is wrapped."""
        return "" if self.state.session else " through `stillgreen check --`, since no agent is watched here"
