"""JSON Schemas, compiled once, and made from Python types."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, get_type_hints

import jsonschema_rs
import msgspec

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import BudgetExceeded, ValidationError
from stillgreen.util.text import contains_any

MAX_SCHEMA_BYTES = 128_000
_MESSAGE_CHARS = 300
_MESSAGE_END_CHARS = 140
#: How Pydantic's constraints show in the `repr` of an annotation.
_PYDANTIC_MARKS = ("FieldInfo(", "Gt(", "Ge(", "Lt(", "Le(", "Len(", "Constraints(", "Validator(")


class Schema:
    """A compiled schema: draft 2020-12, with formats checked. References must be local; patterns match in linear time.

    `schema` is a JSON Schema or a class, and `what` names it in errors.
    """

    def __init__(self, schema: object, what: str, *, is_object: bool = True) -> None:
        document = schema if isinstance(schema, dict) else schema_of(schema, what)
        self.document: Json = validated_json(document, what)
        if len(msgspec.json.encode(self.document)) > MAX_SCHEMA_BYTES:
            raise BudgetExceeded(f"{what} is over {MAX_SCHEMA_BYTES:,} bytes.")
        if is_object and self.document.get("type") != "object":
            raise ValidationError(f'{what} must have "type": "object" at its root.')
        try:
            self._validator = jsonschema_rs.Draft202012Validator(
                self.document, validate_formats=True, pattern_options=jsonschema_rs.RegexOptions(), offline=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            first_line = str(error).partition("\n")[0]
            raise ValidationError(f"{what} cannot be used: {first_line[:_MESSAGE_CHARS]}.") from None

    def check(self, value: Any, what: str) -> None:
        """Raise ValidationError, naming `what` and the first place at fault, unless the value fits."""
        if self._validator.is_valid(value):
            return
        error = next(self._validator.iter_errors(value))
        pointer = "".join(f"/{part}" for part in error.instance_path)
        place = f" at {pointer}" if pointer else ""
        message = error.message
        if len(message) >= _MESSAGE_CHARS:  # it quotes the value, and ends with the rule
            message = f"{message[:_MESSAGE_END_CHARS]} … {message[-_MESSAGE_END_CHARS:]}"
        raise ValidationError(f"{what} does not fit its schema{place}: {message}.")


def schema_of(kind: Any, what: str) -> Json:
    """Return the schema of a dataclass, a TypedDict, or a msgspec or Pydantic model."""
    if not isinstance(kind, type):
        raise ValidationError(f"{what} must be a JSON Schema or a class, and is a {type(kind).__name__}.")
    try:
        schema: Json = kind.model_json_schema() if hasattr(kind, "model_json_schema") else msgspec.json.schema(kind)
    except TypeError as error:
        raise ValidationError(f"{what} cannot be made from {kind.__name__}: {error}") from None
    return _with_root_in_place(schema) if "$ref" in schema else schema


def _with_root_in_place(schema: Json) -> Json:
    """Put the root's definition in place of the reference to it, since providers and people expect to see it there."""
    reference = schema["$ref"]
    name = reference.rpartition("/")[2]
    definitions = dict(schema["$defs"])
    root = {key: value for key, value in definitions[name].items() if key != "title"}
    is_recursive = f'"{reference}"'.encode() in msgspec.json.encode(definitions)
    if not is_recursive:
        del definitions[name]
    if definitions:
        root["$defs"] = definitions
    return root


def as_json(value: object) -> Any:
    """Return a copy of a value, such as a dataclass or a Pydantic model, as plain JSON. Raises TypeError."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_dump_model))


def _dump_model(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        raise TypeError(f"JSON cannot hold a {type(value).__name__}")
    return value.model_dump(mode="json", by_alias=True)


class Parameters(NamedTuple):
    """What a function takes."""

    schema: Json
    #: Turns JSON that fits the schema into the function's keyword arguments. Raises ValueError.
    convert: Callable[[Json], Json]


def parameters_of(function: Callable[..., Any]) -> Parameters:
    """Describe a function's parameters by their annotations. `operation_id` is not one of them."""
    hints = get_type_hints(function, include_extras=True)
    parameters = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "operation_id" or parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if name not in hints:
            raise ValidationError(f"The parameter `{name}` of {function.__name__} needs a type.")
        parameters.append(parameter.replace(annotation=hints[name]))
    # msgspec would pass over Pydantic's constraints, and refuses its models.
    if not contains_any(repr(hints), _PYDANTIC_MARKS):
        with suppress(ValidationError, TypeError):
            return _by_msgspec(function.__name__, parameters)
    return _by_pydantic(function.__name__, parameters)


def _by_msgspec(function_name: str, parameters: list[inspect.Parameter]) -> Parameters:
    fields = []
    for parameter in parameters:
        default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
        fields.append((parameter.name, parameter.annotation, default))
    shape = msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)

    def convert(given: Json) -> Json:
        return msgspec.structs.asdict(msgspec.convert(given, shape))

    return Parameters(schema_of(shape, function_name), convert)


def _by_pydantic(function_name: str, parameters: list[inspect.Parameter]) -> Parameters:
    import pydantic

    fields: Json = {}
    for parameter in parameters:
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (parameter.annotation, default)
    try:
        model = pydantic.create_model("Arguments", __config__={"extra": "forbid"}, **fields)
        return Parameters(model.model_json_schema(), lambda given: dict(model.model_validate(given)))
    except pydantic.PydanticUserError:
        raise ValidationError(f"A parameter of {function_name} has a type that JSON cannot hold.") from None
