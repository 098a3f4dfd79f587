"""The failures that callers are expected to handle. Those of skills have skillstate-kit's names and codes."""


class InputError(Exception):
    """A file or argument cannot be used. The message names the cause and a safe next step."""

    code = "input_error"


class SkillStateError(InputError):
    code = "skillstate_error"


class ValidationError(SkillStateError):
    code = "validation_error"


class UnmetError(ValidationError):
    """The evidence does not yet allow it. The message says what to run."""

    code = "unmet"


class BudgetExceeded(SkillStateError):
    code = "budget_exceeded"


class ConflictError(SkillStateError):
    code = "conflict"


class NotFoundError(SkillStateError):
    code = "not_found"


class OperationUncertain(SkillStateError):
    code = "operation_uncertain"


class StepLimitExceeded(SkillStateError):
    code = "step_limit"


class Stalled(StepLimitExceeded):
    code = "stalled"


class SourceChanged(SkillStateError):
    code = "source_changed"


class ModelError(SkillStateError):
    code = "model_error"


class StorageError(SkillStateError):
    code = "storage_error"
