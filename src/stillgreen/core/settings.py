"""What a user can tune. Reading it from files is the job of `stillgreen.config`."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(ge=1)]


class Patterns(Struct, frozen=True):
    """Regular expressions for commands that are checks, beyond the built-in runners."""

    test: tuple[str, ...] = ()
    lint: tuple[str, ...] = ()
    typecheck: tuple[str, ...] = ()
    build: tuple[str, ...] = ()


class Limits(Struct, frozen=True):
    working_set: Positive = 16
    prompt_chars: Positive = 2000
    excerpt_head_chars: Positive = 1200
    excerpt_tail_chars: Annotated[int, Meta(ge=0)] = 600


class Settings(Struct, frozen=True):
    checks: Patterns = Patterns()
    limits: Limits = Limits()
