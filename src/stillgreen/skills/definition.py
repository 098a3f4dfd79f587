"""What a skill and its tools are."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self, get_args

from msgspec import json

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import BudgetExceeded, ValidationError
from stillgreen.skills.schemas import Schema, as_json, parameters_of
from stillgreen.util.digests import digest_of_json

MAX_INSTRUCTION_BYTES = 128_000
MAX_DOCUMENT_BYTES = 2_000_000
#: No limit of a skill's can be lower than this.
SMALLEST_LIMIT = 256
Effect = Literal["write", "idempotent", "read"]
_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
_MAX_TOOL_NAME_CHARS = 128
_MAX_TIMEOUT_SECONDS = 10**7


@dataclass(frozen=True)
class Limits:
    """The most that a run may hold, in UTF-8 bytes of JSON: state, one observation, the model's input and decision."""

    state_bytes: int = 64_000
    observation_bytes: int = 32_000
    context_bytes: int = 160_000
    output_bytes: int = 64_000

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is not int or not SMALLEST_LIMIT <= value <= MAX_DOCUMENT_BYTES:
                raise ValidationError(
                    f"`{name}` must be a whole number from {SMALLEST_LIMIT} to {MAX_DOCUMENT_BYTES:,}."
                )


def require_within(
    limits: Limits, name: Literal["state_bytes", "context_bytes", "output_bytes"], size: int, what: str
) -> None:
    """Raise BudgetExceeded if `what`, which takes `size` bytes, is over the limit called `name`."""
    allowed = getattr(limits, name)
    if size > allowed:
        raise BudgetExceeded(f"{what} would be {size:,} bytes, and `{name}` allows {allowed:,}.")


class Skill:
    """A fixed procedure, and the shape of the state that is all it remembers.

    `schema` is a JSON Schema, or a dataclass, msgspec or Pydantic class, whose defaults are then the initial state
    unless one is given. A run cannot finish until each of `checks`, a kind or a command, is passed and current, and
    each of `steps` is marked in the state's `steps` as done or skipped.
    """

    def __init__(
        self,
        name: str,
        instructions: str,
        schema: Json | type | None = None,
        initial_state: object = None,
        version: str = "1",
        limits: Limits | None = None,
        *,
        state_schema: Json | None = None,
        steps: Iterable[Json] = (),
        checks: Iterable[str] = (),
    ) -> None:
        _check_texts(name, instructions, version)
        self.name = name
        self.instructions = instructions
        self.version = version
        self.limits = limits or Limits()
        self.steps: list[Json] = validated_json(list(steps), "The steps")
        self.checks: list[str] = validated_json(as_list(checks), "The checks")
        if not all(isinstance(step, dict) and isinstance(step.get("id"), str) for step in self.steps):
            raise ValidationError("Each step must be a dict with an `id`.")
        self._schema = Schema(state_schema if schema is None else schema, "The state's schema")
        self.state_schema = self._schema.document
        self.initial_state = _initial_state(name, schema, initial_state)
        self.check_state(self.initial_state, "The initial state")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skill) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def fingerprint(self) -> str:
        """Return the SHA-256 of the whole definition."""
        return digest_of_json(self.to_dict())

    def check_state(self, state: Json, what: str = "The state") -> None:
        """Raise BudgetExceeded or ValidationError, naming `what`, unless a state fits the limits and the schema."""
        require_within(self.limits, "state_bytes", len(json.encode(state)), what)
        self._schema.check(state, what)

    def to_dict(self) -> Json:
        """Return the definition as JSON, for `from_dict`."""
        definition: Json = {
            "name": self.name,
            "instructions": self.instructions,
            "state_schema": self.state_schema,
            "initial_state": self.initial_state,
            "version": self.version,
            "limits": self.limits,
        }
        if self.steps:
            definition["steps"] = self.steps
        if self.checks:
            definition["checks"] = self.checks
        return dict(as_json(definition))

    @classmethod
    def from_dict(cls, data: Json) -> Self:
        """Make the skill that `to_dict` described."""
        try:
            arguments = {**data}
            arguments["limits"] = Limits(**data.get("limits", {}))
            return cls(**arguments)
        except TypeError:
            limit_names = [field.name for field in fields(Limits)]
            raise ValidationError(
                "This is not a skill's definition, which has name, instructions, state_schema, initial_state, "
                f"and limits among {limit_names}."
            ) from None


def as_list(texts: Iterable[str]) -> list[str]:
    """List some texts. A lone text stands for itself, and not for its characters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _check_texts(name: object, instructions: object, version: object) -> None:
    if not isinstance(name, str) or not _SKILL_NAME.fullmatch(name):
        raise ValidationError(
            f"A skill's name is lower-case words joined by hyphens, 64 characters at most, not {name!r}."
        )
    if not (isinstance(instructions, str) and instructions.strip() and isinstance(version, str) and version):
        raise ValidationError("A skill's instructions and version must be text, and not empty.")
    size = len(validated_json(instructions, "The instructions").encode())
    if size > MAX_INSTRUCTION_BYTES:
        raise BudgetExceeded(f"The instructions are {size:,} bytes, and the limit is {MAX_INSTRUCTION_BYTES:,}.")


def _initial_state(skill_name: str, schema: object, given: object) -> Json:
    try:
        if given is None and isinstance(schema, type):
            given = schema()
        if not isinstance(given, dict):
            given = as_json(given)
    except (TypeError, ValueError) as error:
        raise ValidationError(f"The skill {skill_name} needs an initial state: {str(error)[:200]}.") from None
    state: Json = validated_json(given, "The initial state")
    return state


@dataclass(frozen=True, init=False)
class ToolResult:
    """How a tool ended. `ok=False` says that it is known to have failed. `success` is another name for `ok`."""

    ok: bool
    observation: Any

    def __init__(self, ok: bool | None = None, observation: Any = None, *, success: bool | None = None) -> None:
        ok = success if ok is None else ok
        if not isinstance(ok, bool):
            raise ValidationError("A tool's result must say True or False for its success.")
        object.__setattr__(self, "ok", ok)
        object.__setattr__(self, "observation", observation)

    @property
    def success(self) -> bool:
        """Return `ok`."""
        return self.ok


class Tool:
    """Something that a model may do. `handler(arguments, operation_id)` returns a ToolResult, and may be async.

    After a crash, a time-out or an exception, `effect` says what is safe. A `read` has failed, and may be run again.
    An `idempotent` tool is run again with the same operation id. A `write` never is: `reconcile(arguments,
    operation_id)` is asked what happened, and without an answer the run waits for someone to say.
    """

    def __init__(
        self,
        name: str,
        description: str,
        schema: Json | type | None = None,
        handler: Callable[[Json, str], Any] | None = None,
        timeout: float = 60.0,
        output_schema: Json | None = None,
        *,
        input_schema: Json | None = None,
        effect: Effect = "write",
        reconcile: Callable[[Json, str], Any] | None = None,
    ) -> None:
        has_name = isinstance(name, str) and 0 < len(name) <= _MAX_TOOL_NAME_CHARS
        if not (has_name and isinstance(description, str) and callable(handler)):
            raise ValidationError(
                f"The tool {name!r} needs a name of 1 to {_MAX_TOOL_NAME_CHARS} characters, "
                "a description and a handler."
            )
        has_timeout = isinstance(timeout, int | float) and 0 < timeout < _MAX_TIMEOUT_SECONDS
        if not has_timeout or effect not in get_args(Effect):
            raise ValidationError(
                f"The tool {name} needs a time-out above 0, and an effect of write, idempotent or read."
            )
        self.name = name
        self.description = description
        self.handler = handler
        self.timeout = timeout
        self.effect = effect
        self.reconcile = reconcile
        self._input = Schema(input_schema if schema is None else schema, f"The schema of {name}")
        self.input_schema = self._input.document
        self._output = Schema(output_schema, f"The output schema of {name}", is_object=False) if output_schema else None
        self.output_schema = output_schema

    def specification(self) -> Json:
        """Return what the model is shown of the tool."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    def check_input(self, arguments: Json) -> None:
        """Raise ValidationError unless the arguments fit the tool's schema."""
        self._input.check(arguments, f"The input of {self.name}")

    def check_output(self, observation: Any) -> None:
        """Raise ValidationError if the tool has an output schema that the observation does not fit."""
        if self._output:
            self._output.check(observation, "Its output")

    @classmethod
    def from_function(cls, function: Callable[..., Any], **options: Any) -> Self:
        """Make a tool that the function's name, docstring and annotations describe.

        What the function returns is the observation, unless it is a ToolResult.
        """
        is_generator = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if is_generator or not inspect.isroutine(function):
            raise ValidationError(f"{function!r} is no Tool, and no plain function that returns its result.")
        schema, convert = parameters_of(function)
        described: Json = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
        return cls(**(described | options), schema=schema, handler=_handler_for(function, convert))


def _handler_for(function: Callable[..., Any], convert: Callable[[Json], Json]) -> Callable[[Json, str], Any]:
    """Wrap a function as a handler, which is async if the function is, so that it is not sent to a thread."""
    wants_id = "operation_id" in inspect.signature(function).parameters

    def handler(arguments: Json, operation_id: str) -> Any:
        try:
            keywords = convert(arguments)
        except ValueError as error:  # the function has not run, so nothing is in doubt
            return ToolResult(False, {"error": str(error)[:1000]})
        if wants_id:
            keywords["operation_id"] = operation_id
        return _as_result(function(**keywords))

    async def async_handler(arguments: Json, operation_id: str) -> Any:
        result = handler(arguments, operation_id)
        return await result if inspect.isawaitable(result) else result

    return async_handler if inspect.iscoroutinefunction(function) else handler


def _as_result(value: object) -> Any:
    """Turn what a function returned into a ToolResult, or into an awaitable of one."""
    if inspect.isawaitable(value):  # a decorator may hide that it is async
        return _awaited_result(value)
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        return ToolResult(False, {"error": "the tool is a generator, so it did not run"})
    return value if isinstance(value, ToolResult) else ToolResult(True, value)


async def _awaited_result(value: Awaitable[object]) -> Any:
    return _as_result(await value)
