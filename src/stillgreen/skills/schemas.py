"""JSON Schemas, compiled once, and made from Python types."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import jsonschema_rs
import msgspec

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import BudgetExceeded, ValidationError

MAX_SCHEMA_BYTES = 128_000


class Schema:
    """Draft 2020-12, with formats checked. References must be local, and patterns match in linear time."""

    def __init__(self, schema: object, what: str, *, is_object: bool = True) -> None:
        self.document: Json = validated_json(schema if isinstance(schema, dict) else schema_of(schema, what), what)
        if len(msgspec.json.encode(self.document)) > MAX_SCHEMA_BYTES:
            raise BudgetExceeded(f"{what} is over {MAX_SCHEMA_BYTES:,} bytes.")
        if is_object and self.document.get("type") != "object":
            raise ValidationError(f'{what} must have "type": "object" at its root.')
        try:
            self._validator = jsonschema_rs.Draft202012Validator(
                self.document, validate_formats=True, pattern_options=jsonschema_rs.RegexOptions(), offline=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ValidationError(f"{what} cannot be used: {str(error).partition(chr(10))[0][:300]}.") from None

    def check(self, value: Any, what: str) -> None:
        if not self._validator.is_valid(value):
            error = next(self._validator.iter_errors(value))
            place = "".join(f"/{part}" for part in error.instance_path)
            message = error.message if len(error.message) < 300 else f"{error.message[:140]} … {error.message[-140:]}"
            raise ValidationError(f"{what} does not fit its schema{f' at {place}' if place else ''}: {message}.")


def schema_of(kind: Any, what: str) -> Json:
    """Of a dataclass, a TypedDict, or a msgspec or Pydantic model."""
    if not isinstance(kind, type):
        raise ValidationError(f"{what} must be a JSON Schema or a class, and is a {type(kind).__name__}.")
    try:
        schema: Json = kind.model_json_schema() if hasattr(kind, "model_json_schema") else msgspec.json.schema(kind)
    except TypeError as error:
        raise ValidationError(f"{what} cannot be made from {kind.__name__}: {error}") from None
    if "$ref" not in schema:
        return schema
    # The root goes in place of the reference to it, since providers and people expect to see it there.
    reference, definitions = schema["$ref"], dict(schema["$defs"])
    root = definitions[name := reference.rpartition("/")[2]]
    if f'"{reference}"'.encode() not in msgspec.json.encode(definitions):
        del definitions[name]
    return {key: value for key, value in root.items() if key != "title"} | (
        {"$defs": definitions} if definitions else {}
    )


def as_json(value: object) -> Any:
    """Raises TypeError."""

    def dump(other: Any) -> Any:
        if not hasattr(other, "model_dump"):
            raise TypeError(f"JSON cannot hold a {type(other).__name__}")
        return other.model_dump(mode="json", by_alias=True)

    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=dump))


def parameters_of(function: Callable[..., Any]) -> tuple[Json, Callable[[Json], Json]]:
    """The schema of a function's arguments, and what turns JSON into them. `operation_id` is not one of them."""
    hints, fields = get_type_hints(function, include_extras=True), {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "operation_id" and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            if name not in hints:
                raise ValidationError(f"The parameter `{name}` of {function.__name__} needs a type.")
            fields[name] = (hints[name],) if parameter.default is parameter.empty else (hints[name], parameter.default)
    rows: list[Any] = [(name, *field) for name, field in fields.items()]
    try:
        if any(
            marker in repr(hints)
            for marker in ("FieldInfo(", "Gt(", "Ge(", "Lt(", "Le(", "Len(", "Constraints(", "Validator(")
        ):
            raise TypeError  # msgspec would pass over Pydantic's constraints
        shape = msgspec.defstruct("Arguments", rows, kw_only=True, forbid_unknown_fields=True)
        return schema_of(shape, function.__name__), lambda given: msgspec.structs.asdict(msgspec.convert(given, shape))
    except (ValidationError, TypeError):
        import pydantic  # one of the types may be its model

    try:
        definitions: Json = {name: (*field, ...)[:2] for name, field in fields.items()}
        model = pydantic.create_model("Arguments", __config__={"extra": "forbid"}, **definitions)
        return model.model_json_schema(), lambda given: dict(model.model_validate(given))
    except pydantic.PydanticUserError:
        raise ValidationError(f"A parameter of {function.__name__} has a type that JSON cannot hold.") from None
