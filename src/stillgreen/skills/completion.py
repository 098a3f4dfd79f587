"""What a run must show before it may be completed."""

from stillgreen.core.skill_runs import TASK
from stillgreen.core.state_patch import Json
from stillgreen.errors import UnmetError
from stillgreen.skills.definition import Skill
from stillgreen.skills.tasks import rules as task_rules
from stillgreen.skills.tasks.records import read_task
from stillgreen.store.runs.artifacts import ArtifactTable

_LISTED_GAPS = 8


def require_finished(skill: Skill, state: Json, root: str, artifacts: ArtifactTable) -> None:
    """Raise UnmetError, saying what is left to do, unless the run may end in `state`. Call it within a transaction."""
    gaps = [f"set /steps/{name} to done, or to skipped" for name in _unmarked_steps(skill, state)[:_LISTED_GAPS]]
    if skill.name == TASK:
        gaps += task_rules.gaps(read_task(state), root, artifacts)
    elif skill.checks:
        from stillgreen.skills.evidence import RequirementChecker  # a plain run is spared the tracker's imports

        gaps += RequirementChecker.of(root).gaps(dict.fromkeys(skill.checks, "the skill"))
    if not gaps:
        return
    listed = gaps[:_LISTED_GAPS]
    if len(gaps) > _LISTED_GAPS:
        listed.append(f"and {len(gaps) - _LISTED_GAPS} more")
    raise UnmetError(f"It cannot be completed yet: {'; '.join(listed)}.")


def _unmarked_steps(skill: Skill, state: Json) -> list[str]:
    marks = state.get("steps")
    if not isinstance(marks, dict):
        marks = {}
    return [step["id"] for step in skill.steps if marks.get(step["id"]) not in ("done", "skipped")]
