"""The JSON Schema of a decision, in the two forms that endpoints take."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from stillgreen.core.state_patch import Json
from stillgreen.skills.decisions.operations import Operation, exact_schemas, loose_schemas, operations_within
from stillgreen.skills.decisions.subsets import any_of, one_of_values, plain, record
from stillgreen.skills.definition import Skill, Tool

_NULL = {"type": "null"}
_FALSE = one_of_values([False])
#: A question, or why the model gives up. The bound ends a small model that would run on.
_REASON = {"type": "string", "minLength": 1, "maxLength": 300}
#: Of a patch that can add to the state. A small model would repeat one operation until its reply was cut off.
_MOST_OPERATIONS = 32


class Context(dict[str, Any]):
    """A model's input, which also knows the schema of the reply. To a model that has no use for that, it is a dict.

    The schemas are plain ones, and are made only when they are asked for.
    """

    def __init__(self, shown: Json, *, exact_schema: Callable[[], Json], flat_schema: Callable[[], Json]) -> None:
        super().__init__(shown)
        self.exact_schema = exact_schema
        self.flat_schema = flat_schema

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or what is sent to another process, is a plain dict."""
        return dict, (dict(self),)


class DecisionForms:
    """Makes the schemas of one run's decisions."""

    def __init__(self, skill: Skill, tools: Iterable[Tool]) -> None:
        self._skill = skill
        self._tools = list(tools)

    def exact(self, state: Json, further_tools: Iterable[Tool] = ()) -> Json:
        """Return a choice among the kinds of decision, whose patches name only places that this state has."""
        operations = exact_schemas(self._operations, state)
        actions = [*self._actions, *map(_action, further_tools)]
        patch = _patch(operations) | {"maxItems": _longest_patch(operations)}
        no_action = {"action": _NULL, "patch": patch}
        kinds = []
        if actions:
            acting = {"action": any_of(actions), "patch": patch, "done": _FALSE, "facts": patch}
            kinds.append(record(acting, optional=("facts",)))
        if operations:
            kinds.append(record({"action": _NULL, "patch": patch | {"minItems": 1}, "done": _FALSE}))
        kinds.append(record(no_action | {"done": one_of_values([True])}))
        kinds.append(record(no_action | {"done": _FALSE, "ask": _REASON}))
        kinds.append(record(no_action | {"done": _FALSE, "give_up": _REASON}))
        return {"anyOf": kinds}

    def flat(self, further_tools: Iterable[Tool] = ()) -> Json:
        """Return one object that has every key. It is the same for every state, so a provider's cache lasts."""
        patch = _patch(loose_schemas(self._operations))
        text_or_null = any_of([{"type": "string"}, _NULL])
        properties = {
            "action": any_of([*self._actions, *map(_action, further_tools), _NULL]),
            "patch": patch,
            "done": {"type": "boolean"},
            "facts": patch,
            "ask": text_or_null,
            "give_up": text_or_null,
        }
        return record(properties)

    @cached_property
    def _operations(self) -> list[Operation]:
        return list(operations_within(plain(self._skill.state_schema)))

    @cached_property
    def _actions(self) -> list[Json]:
        return [_action(tool) for tool in self._tools]


def _action(tool: Tool) -> Json:
    arguments = plain(tool.input_schema) or plain({"type": "object"})
    return record({"name": one_of_values([tool.name]), "arguments": arguments})


def _patch(operations: list[Json]) -> Json:
    if not operations:
        return {"type": "array", "items": _NULL, "maxItems": 0}
    return {"type": "array", "items": any_of(operations)}


def _longest_patch(operations: list[Json]) -> int:
    """Return how many operations a patch may have. Where all paths are listed, it has no use for one twice."""
    paths: set[str] = set()
    for operation in operations:
        fields = operation["properties"]
        if fields["op"]["enum"] == ["append"] or "enum" not in fields["path"]:
            return _MOST_OPERATIONS
        paths.update(fields["path"]["enum"])
    return min(len(paths), _MOST_OPERATIONS)
