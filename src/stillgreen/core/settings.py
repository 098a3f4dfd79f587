"""What a user can tune. Reading it from files is the job of `stillgreen.config`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from stillgreen.core.checks.scope import Kind

Positive = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Milliseconds = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Share = Annotated[float, Meta(ge=0, le=1)]
GateMode = Literal["off", "warn", "block"]


class Patterns(Struct, frozen=True):
    """Regular expressions for commands that are checks, beyond the built-in runners."""

    test: tuple[str, ...] = ()
    lint: tuple[str, ...] = ()
    typecheck: tuple[str, ...] = ()
    build: tuple[str, ...] = ()


class InputRule(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Which files count for the checks of `kind` run within `directory` whose command contains `command`."""

    kind: Kind | None = None
    command: str = ""
    directory: str = "."
    only: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


class RetentionLimits(Struct, frozen=True):
    """How much is kept of what is observed, and for how long."""

    working_set: Positive = 16
    prompt_chars: Positive = 2000
    excerpt_head_chars: Positive = 1200
    excerpt_tail_chars: Natural = 600
    brief_chars: Annotated[int, Meta(ge=400, le=6000)] = 6000
    brief_blockers: Positive = 8
    recent_prompts: Positive = 3
    scan_seconds: Annotated[float, Meta(gt=0, le=10)] = 3.0
    retention_days: Positive = 30


class Jev(Struct, frozen=True):
    """Whether and how the advisor is asked."""

    enabled: bool = False
    model: Annotated[str, Meta(pattern=r"\S")] = "jev-latest"
    base_url: Annotated[str, Meta(pattern=r"^(https?://\S+)?$")] = ""
    #: `module:name` of an Advisor to ask in Jev's place.
    advisor: Annotated[str, Meta(pattern=r"^([\w.]+:\w+)?$")] = ""
    max_request_bytes: Annotated[int, Meta(ge=1000, le=1 << 20)] = 24_000
    timeout_ms: Milliseconds = 3000
    max_retries: Natural = 0
    deadline_ms: Milliseconds = 4000
    cooldown_ms: Milliseconds = 60000


class Thresholds(Struct, frozen=True):
    """How sure an advisor's answer must be to be applied."""

    noul_accept: Share = 0.8
    noul_reject: Share = 0.2
    min_choice_confidence: Share = 0.65
    min_choice_margin: Share = 0.0


class Projection(Struct, frozen=True):
    """Whether and where the brief is added to requests."""

    enabled: bool = False
    mode: Literal["on-change", "append", "current-run"] = "on-change"
    placement: Literal["last-message", "run-start"] = "last-message"


class Pruning(Struct, frozen=True):
    """Whether and when old tool outputs are replaced with stubs."""

    enabled: bool = False
    keep_results: Positive = 10
    #: The prices of a token read from the prompt cache, and written to it. An uncached one costs 1.
    cache_read: Annotated[float, Meta(gt=0, le=1)] = 0.1
    cache_write: Annotated[float, Meta(ge=1, le=10)] = 1.25


class Lease(Struct, frozen=True):
    """Whether a writer waits for the write lease, and for how long."""

    enabled: bool = False
    wait_seconds: Annotated[float, Meta(ge=0, le=600)] = 60.0
    idle_seconds: Annotated[float, Meta(gt=0)] = 600.0


class Settings(Struct, frozen=True):
    """All the settings, with their defaults."""

    enabled: bool = True
    gate: GateMode = "warn"
    #: The kinds that must be green before an agent that changed code may stop.
    require: tuple[Kind, ...] = ()
    #: Whether the agent's shell writes down each program's exit status.
    witness: bool = True
    #: Whether what files held when a check ran is kept, so that a change can be graded.
    copies: bool = True
    checks: Patterns = Patterns()
    inputs: tuple[InputRule, ...] = ()
    #: Whether a check's inputs are narrowed to the packages that it can depend on.
    workspaces: bool = True
    limits: RetentionLimits = RetentionLimits()
    jev: Jev = Jev()
    thresholds: Thresholds = Thresholds()
    shadow_questions: tuple[Literal["phase"], ...] = ("phase",)
    projection: Projection = Projection()
    pruning: Pruning = Pruning()
    lease: Lease = Lease()
    #: Who is told of a loop.
    loops: Literal["off", "user", "model"] = "user"
