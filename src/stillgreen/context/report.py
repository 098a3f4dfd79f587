"""What became of a session's initial context. It holds no source text."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from stillgreen.context.delivery import TOO_FEW_HOOKS, certify_transcripts
from stillgreen.context.entries import has_changed, path_of
from stillgreen.context.manifest import compile_manifest, find_manifest
from stillgreen.core.events import ContextCompiled, ContextSource
from stillgreen.core.session import Certification, Delivery, InitialContext
from stillgreen.errors import InputError
from stillgreen.hosts.registry import host_of
from stillgreen.sources.worktrees import choose_session, synced
from stillgreen.util.locations import project_root

ContextState = Literal["unconfigured", "ready", "observed", "configuration_failure", "certification_failure"]
_SWITCHED_OFF = "stillgreen is switched off by `enabled` or the environment."


class SourceStatus(ContextSource, frozen=True):
    """A source of the context, beside its file."""

    #: The file on disk is no longer what the session was given.
    changed: bool = False


class Arrival(Struct, frozen=True, kw_only=True):
    """What is known of whether one agent got its context whole."""

    certification: Certification = "not_observed"
    #: Where the text was observed. The proof holds up to there, and no further.
    boundary: str | None = None
    observed_digest: str | None = None
    observed_at: str | None = None
    #: How many parts were sent, and their numbers as they arrived.
    parts: int = 0
    order: tuple[int, ...] = ()
    observations: int = 0


class ContextStatus(Arrival, frozen=True, kw_only=True):
    """The context of one session. The fields that it inherits are those of the session's own agent."""

    state: ContextState
    #: The session that was given the context; None if these are the sources that the next one would get.
    session: str | None = None
    manifest: str | None = None
    digest: str | None = None
    sources: list[SourceStatus] = []
    #: The manifest would now compile to something else.
    outdated: bool = False
    subagents: dict[str, Arrival] = {}
    warnings: list[str] = []
    failure: str | None = None

    @property
    def is_certified_and_current(self) -> bool:
        """Say whether the context arrived whole, and the manifest would still compile to the same."""
        return self.state == "observed" and not self.outdated


def context_status(folder: str, session: str | None = None) -> ContextStatus:
    """Report on the context of a session, by default the latest. If it has none, report on what the next would get."""
    with synced(project_root(folder)) as tracker:
        key = choose_session(tracker.journaled, session) or tracker.journaled.state.session_key
        if key:
            certify_transcripts(tracker, key, again=True)
        context = tracker.journaled.seen_by(key).session.context
    given = context.compiled if context and context.compiled.digest else None
    on_disk = _compile_again(given.base, given.left_out) if given else _compile_again(folder, ())
    compiled = given or on_disk
    if compiled is None:
        return ContextStatus(state="unconfigured")
    if compiled.failure:
        return ContextStatus(state="configuration_failure", failure=compiled.failure)
    arrivals = arrivals_of(context, compiled.digest) if context else {}
    if given and not arrivals:
        return ContextStatus(state="configuration_failure", session=key, failure=TOO_FEW_HOOKS)
    if not tracker.settings.enabled:
        return ContextStatus(state="configuration_failure", failure=_SWITCHED_OFF)
    return _status_of(compiled, on_disk, arrivals, key if given else None)


def arrivals_of(context: InitialContext, digest: str) -> dict[str, Arrival]:
    """Compare what each agent was seen to get with `digest`. The key "" is the session's own agent."""
    return {agent: _arrival_of(delivery, digest) for agent, delivery in context.deliveries.items()}


def boundary_meaning(report: ContextStatus) -> str:
    """Explain, in the terms of the session's host, where the text was observed."""
    if not report.session:
        return ""
    return host_of(report.session).context().BOUNDARY_MEANING


def _compile_again(folder: str, left_out: tuple[str, ...]) -> ContextCompiled | None:
    try:
        manifest = find_manifest(folder)
        if manifest is None:
            return None
        return compile_manifest(manifest, lambda name: name not in left_out).as_event()
    except InputError as error:
        return ContextCompiled(failure=str(error))


def _status_of(
    compiled: ContextCompiled, on_disk: ContextCompiled | None, arrivals: dict[str, Arrival], session: str | None
) -> ContextStatus:
    own = arrivals.get("", Arrival())
    state: ContextState = "ready"
    if any(arrival.certification == "mismatch" for arrival in arrivals.values()):
        state = "certification_failure"
    elif own.certification == "match":
        state = "observed"
    sources = [SourceStatus(**asdict(each), changed=has_changed(compiled.base, each)) for each in compiled.sources]
    warnings = list(compiled.warnings)
    warnings += [f"{path_of(name)} was left out by the ledger's gate." for name in compiled.left_out]
    if on_disk and on_disk.failure:
        warnings.append(on_disk.failure)
    return ContextStatus(
        **asdict(own),
        state=state,
        session=session,
        manifest=compiled.manifest,
        digest=compiled.digest,
        sources=sources,
        outdated=on_disk is None or on_disk.digest != compiled.digest,
        subagents={agent: arrival for agent, arrival in arrivals.items() if agent},
        warnings=warnings,
    )


def _arrival_of(delivery: Delivery, digest: str) -> Arrival:
    seen = delivery.observed
    if seen is None:
        return Arrival(parts=delivery.sent.parts)
    return Arrival(
        certification="match" if seen.digest == digest else "mismatch",
        boundary=seen.boundary,
        observed_digest=seen.digest or None,
        observed_at=seen.timestamp,
        parts=delivery.sent.parts,
        order=seen.order,
        observations=delivery.observations,
    )
