"""The failures that callers are expected to handle. Those of skills have skillstate-kit's names and codes."""


class StillgreenError(Exception):
    """The base of every error that stillgreen raises for a caller to handle."""

    #: Names the error in JSON.
    code = "stillgreen_error"


class InputError(StillgreenError):
    """A file or argument cannot be used. The message names the cause and a safe next step."""

    code = "input_error"


class SkillStateError(InputError):
    """The base of the errors that skills, tasks and their stores raise."""

    code = "skillstate_error"


class ValidationError(SkillStateError):
    """A value breaks its schema, or a rule of the skill."""

    code = "validation_error"


class UnmetError(ValidationError):
    """The evidence does not yet allow it. The message says what to run."""

    code = "unmet"


class BudgetExceeded(SkillStateError):
    """Something is larger than its limit allows."""

    code = "budget_exceeded"


class ConflictError(SkillStateError):
    """The run is not as the caller took it to be: it has another revision, owner or status."""

    code = "conflict"


class NotFoundError(SkillStateError):
    """Nothing has the name or id that was given."""

    code = "not_found"


class OperationUncertain(ConflictError):
    """An operation may or may not have taken effect, and must be reconciled before the run goes on."""

    code = "operation_uncertain"


class StepLimitExceeded(SkillStateError):
    """A run has used all of its steps without finishing."""

    code = "step_limit"


class Stalled(StepLimitExceeded):
    """A run keeps taking steps that get it nowhere."""

    code = "stalled"


class SourceChanged(SkillStateError):
    """A file from which a skill was generated has changed since."""

    code = "source_changed"


class ModelError(SkillStateError):
    """The model could not be reached, or its reply could not be used."""

    code = "model_error"


class ReplyStopped(ModelError):
    """The model answered, but gave no whole reply. To ask the same again would cost as much and end the same way."""

    #: Says why, in JSON.
    stopped = ""

    def __init__(self, message: str, usage: object = None) -> None:
        super().__init__(message)
        #: The tokens that the request took, if the server said.
        self.usage = usage


class ModelRefused(ReplyStopped):
    """The model declined to answer."""

    stopped = "refusal"


class ReplyCutOff(ReplyStopped):
    """The reply reached its limit of tokens, or the end of the model's context."""

    stopped = "cut_off"


class ReplyFiltered(ReplyStopped):
    """The provider's content filter blocked the request or its reply."""

    stopped = "filter"


class StorageError(SkillStateError):
    """A journal or a store cannot be read or written."""

    code = "storage_error"
