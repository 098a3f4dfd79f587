"""What a skill and its tools are."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict, dataclass, fields
from hashlib import sha256
from typing import Any, Literal, Self, get_args

from msgspec import json

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import BudgetExceeded, ValidationError
from stillgreen.skills.schemas import Schema, as_json, parameters_of

MAX_INSTRUCTION_BYTES = 128_000
MAX_DOCUMENT_BYTES = 2_000_000
Effect = Literal["write", "idempotent", "read"]
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")


@dataclass(frozen=True)
class Limits:
    """In UTF-8 bytes of JSON: the state, one observation, the model's input and its decision."""

    state_bytes: int = 64_000
    observation_bytes: int = 32_000
    context_bytes: int = 160_000
    output_bytes: int = 64_000

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is not int or not 256 <= value <= MAX_DOCUMENT_BYTES:
                raise ValidationError(f"`{name}` must be a whole number from 256 to {MAX_DOCUMENT_BYTES:,}.")

    def _hold(self, name: str, size: int, what: str) -> None:
        if size > getattr(self, name):
            raise BudgetExceeded(f"{what} would be {size:,} bytes, and `{name}` allows {getattr(self, name):,}.")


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
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValidationError(
                f"A skill's name is lower-case words joined by hyphens, 64 characters at most, not {name!r}."
            )
        if not (isinstance(instructions, str) and instructions.strip() and isinstance(version, str) and version):
            raise ValidationError("A skill's instructions and version must be text, and not empty.")
        if (size := len(validated_json(instructions, "The instructions").encode())) > MAX_INSTRUCTION_BYTES:
            raise BudgetExceeded(f"The instructions are {size:,} bytes, and the limit is {MAX_INSTRUCTION_BYTES:,}.")
        self.name, self.instructions, self.version, self.limits = name, instructions, version, limits or Limits()
        self.steps: list[Json] = validated_json(list(steps), "The steps")
        self.checks: list[str] = validated_json([checks] if isinstance(checks, str) else list(checks), "The checks")
        if not all(isinstance(step, dict) and isinstance(step.get("id"), str) for step in self.steps):
            raise ValidationError("Each step must be a dict with an `id`.")
        self._schema = Schema(state_schema if schema is None else schema, "The state's schema")
        self.state_schema = self._schema.document
        try:
            initial_state = schema() if initial_state is None and isinstance(schema, type) else initial_state
            given = initial_state if isinstance(initial_state, dict) else as_json(initial_state)
        except (TypeError, ValueError) as error:
            raise ValidationError(f"The skill {name} needs an initial state: {str(error)[:200]}.") from None
        self.initial_state: Json = validated_json(given, "The initial state")
        self._check_state(self.initial_state, "The initial state")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skill) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def fingerprint(self) -> str:
        return sha256(json.encode(self.to_dict(), order="sorted")).hexdigest()

    def _check_state(self, state: Json, what: str = "The state") -> None:
        self.limits._hold("state_bytes", len(json.encode(state)), what)
        self._schema.check(state, what)

    def to_dict(self) -> Json:
        names = ("name", "instructions", "state_schema", "initial_state", "version")
        optional = {name: getattr(self, name) for name in ("steps", "checks") if getattr(self, name)}
        return dict(as_json({name: getattr(self, name) for name in names} | {"limits": self.limits} | optional))

    @classmethod
    def from_dict(cls, data: Json) -> Self:
        try:
            return cls(**{**data, "limits": Limits(**data.get("limits", {}))})
        except TypeError:
            known = (
                f"name, instructions, state_schema, initial_state, and limits among {[f.name for f in fields(Limits)]}"
            )
            raise ValidationError(f"This is not a skill's definition, which has {known}.") from None


@dataclass(frozen=True, init=False)
class ToolResult:
    """`ok=False` says that the tool is known to have failed. `success` is another name for `ok`."""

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
        return self.ok


class Tool:
    """`handler(arguments, operation_id)` returns a ToolResult, and may be async.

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
        if not (isinstance(name, str) and 0 < len(name) <= 128 and isinstance(description, str) and callable(handler)):
            raise ValidationError(
                f"The tool {name!r} needs a name of 1 to 128 characters, a description and a handler."
            )
        if effect not in get_args(Effect) or not isinstance(timeout, int | float) or not 0 < timeout < 10**7:
            raise ValidationError(
                f"The tool {name} needs a time-out above 0, and an effect of write, idempotent or read."
            )
        self.name, self.description, self.handler, self.timeout = name, description, handler, timeout
        self.effect, self.reconcile, self.output_schema = effect, reconcile, output_schema
        self._arguments = Schema(input_schema if schema is None else schema, f"The schema of {name}")
        self._output = Schema(output_schema, f"The output schema of {name}", is_object=False) if output_schema else None
        self.input_schema = self._arguments.document

    def specification(self) -> Json:
        """What the model is shown of it."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    @classmethod
    def from_function(cls, function: Callable[..., Any], **options: Any) -> Self:
        """Its name, docstring and annotations describe it. What it returns is the observation, unless a ToolResult."""
        if (
            not inspect.isroutine(function)
            or inspect.isgeneratorfunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise ValidationError(f"{function!r} is no Tool, and no plain function that returns its result.")
        schema, convert = parameters_of(function)
        wants_id = "operation_id" in inspect.signature(function).parameters

        async def once_awaited(value: Awaitable[object]) -> object:
            return as_result(await value)

        def as_result(value: object) -> Any:
            if inspect.isawaitable(value):  # a decorator may hide that it is async
                return once_awaited(value)
            if inspect.isgenerator(value) or inspect.isasyncgen(value):
                return ToolResult(False, {"error": "the tool is a generator, so it did not run"})
            return value if isinstance(value, ToolResult) else ToolResult(True, value)

        def call(arguments: Json, operation_id: str) -> Any:
            try:
                given = convert(arguments)
            except ValueError as error:  # the function has not run, so nothing is in doubt
                return ToolResult(False, {"error": str(error)[:1000]})
            return function(**given, **({"operation_id": operation_id} if wants_id else {}))

        async def call_async(arguments: Json, operation_id: str) -> Any:
            result = as_result(call(arguments, operation_id))
            return await result if inspect.isawaitable(result) else result

        handler = call_async if inspect.iscoroutinefunction(function) else lambda *given: as_result(call(*given))
        described: Json = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
        return cls(**(described | options), schema=schema, handler=handler)
