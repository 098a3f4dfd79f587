"""Injection and certification for a program that calls a model itself."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, get_args, overload

from msgspec import Struct

from stillgreen.context.envelope import as_section, find_section, section_name, without_section
from stillgreen.context.messages import blocks_of, listed, text_of
from stillgreen.context.render import CompiledContext, digest_of
from stillgreen.context.snapshot import MessageSnapshot, snapshot_messages
from stillgreen.core.session import Certification
from stillgreen.errors import InputError

Injection = Literal["append", "replace", "control"]
_SYSTEM_ROLES = ("system", "developer")
_NAMED_OMISSIONS = 5


class ObservationError(Struct, frozen=True, rename="camel"):
    """Something that went wrong while one request was observed."""

    request_sequence: int
    error: str


class ContextInjector:
    """Puts a context into each request, and checks the request as it leaves.

    `append` adds it to the system prompt, `replace` makes it the whole system prompt, and `control` only observes.
    Snapshots go to `observer`, and are not stored.
    """

    def __init__(
        self,
        context: CompiledContext,
        *,
        injection: Injection = "append",
        observer: Callable[[MessageSnapshot], object] | None = None,
        strict: bool = False,
    ) -> None:
        if not isinstance(context, CompiledContext):
            raise InputError("The context must come from `compile_context` or `load_context`.")
        if injection not in get_args(Injection):
            raise InputError(f"There is no injection {injection!r}. Choose append, replace or control.")
        self.errors: list[ObservationError] = []
        #: Of the latest request.
        self.certification: Certification = "not_observed"
        self._context = context
        self._injection = injection
        self._observer = observer
        self._strict = strict
        self._requests = 0
        self._mismatched = False

    @property
    def certifiable(self) -> bool:
        """Say whether requests have been observed, none has mismatched and, if `strict`, none has had an error."""
        if self._strict and self.errors:
            return False
        return self._requests > 0 and not self._mismatched

    @overload
    def inject(self, request: str) -> str: ...
    @overload
    def inject(self, request: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]: ...
    def inject(self, request: str | Iterable[Mapping[str, Any]]) -> str | list[Mapping[str, Any]]:
        """Return a system prompt, or a copy of a message list, with the context in it once."""
        if isinstance(request, str):
            return self._system_prompt(request)
        messages = listed(request)
        if self._injection == "control":
            return messages
        if self._injection == "replace":
            messages = [message for message in messages if message.get("role") not in _SYSTEM_ROLES]
        if not messages or messages[0].get("role") not in _SYSTEM_ROLES:
            return [{"role": "system", "content": self._system_prompt("")}, *messages]
        content = messages[0].get("content") or ""
        content = self._system_prompt(content) if isinstance(content, str) else self._system_blocks(content)
        return [{**messages[0], "content": content}, *messages[1:]]

    def observe(self, messages: Iterable[object], *, system: object = None) -> MessageSnapshot:
        """Check one request as it is sent. `system` is for an API that takes the system prompt apart."""
        if isinstance(messages, str | Mapping):
            raise InputError("A list of messages is needed. Give a system prompt as `system=`.")
        self._requests += 1
        leading = [] if system is None else [{"role": "system", "content": system}]
        snapshot = snapshot_messages([*leading, *messages], request_sequence=self._requests)
        if self._injection != "control":
            prompts = [message.payload for message in snapshot.messages if message.role in _SYSTEM_ROLES]
            self._certify([text_of(prompt.get("content")) for prompt in prompts])
        if not snapshot.complete:
            lost = [path for message in snapshot.messages for path in message.omitted_fields]
            self.errors.append(
                ObservationError(self._requests, f"JSON cannot hold {', '.join(lost[:_NAMED_OMISSIONS])}")
            )
        try:
            if self._observer:
                self._observer(snapshot)
        except Exception as error:  # an observer must not stop the request
            self.errors.append(ObservationError(self._requests, f"{type(error).__name__}: {error}"))
        return snapshot

    def _system_prompt(self, base: str) -> str:
        if self._injection == "replace":
            return self._context.text
        if self._injection == "control":
            return base
        parts = (without_section(base, section_name(self._context.text)), as_section(self._context.text))
        return "\n\n".join(filter(None, parts))

    def _system_blocks(self, blocks: Any) -> list[object]:
        """Return a system message's blocks with the context as the last, in place of any earlier copy."""
        section = as_section(self._context.text)
        opening = section.partition("\n")[0]
        others = [block for block in blocks if not text_of([block]).startswith(opening)]
        is_responses_api = any(block.get("type") == "input_text" for block in blocks_of(blocks))
        return [*others, {"type": "input_text" if is_responses_api else "text", "text": section}]

    def _certify(self, prompts: list[str]) -> None:
        if self._injection == "replace":
            digest = digest_of("\n".join(prompts))
        else:
            seen = find_section(prompts, section_name(self._context.text))
            digest = seen.digest if seen else ""
        self.certification = "match" if digest == self._context.digest else "mismatch"
        self._mismatched |= self.certification == "mismatch"
