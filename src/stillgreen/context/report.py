"""What became of a session's initial context. It holds no source text."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from stillgreen.context.delivery import TOO_FEW_HOOKS, certify_transcripts
from stillgreen.context.manifest import compile_manifest, find_manifest, has_changed
from stillgreen.core.events import ContextCompiled, ContextSource
from stillgreen.core.session import Certification, Delivery
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.live.sync import tracking
from stillgreen.reports.status import choose_session
from stillgreen.util.locations import project_root

ContextState = Literal["unconfigured", "ready", "observed", "configuration_failure", "certification_failure"]


class SourceStatus(ContextSource, frozen=True):
    #: The file on disk is no longer what the session was given.
    changed: bool = False


class Proof(Struct, frozen=True, kw_only=True):
    certification: Certification = "not_observed"
    #: Where the text was observed. The proof holds up to there, and no further.
    boundary: str | None = None
    observed_digest: str | None = None
    observed_at: str | None = None
    #: How many parts were sent, and their numbers as they arrived.
    parts: int = 0
    order: tuple[int, ...] = ()
    observations: int = 0


class ContextStatus(Proof, frozen=True, kw_only=True):
    state: ContextState
    #: The session that was given the context; None if these are the sources that the next one would get.
    session: str | None = None
    manifest: str | None = None
    digest: str | None = None
    sources: list[SourceStatus] = []
    #: The manifest would now compile to something else.
    outdated: bool = False
    subagents: dict[str, Proof] = {}
    warnings: list[str] = []
    failure: str | None = None


def context_status(folder: str, session: str | None = None) -> ContextStatus:
    with tracking(project_root(folder)) as tracker:
        tracker.sync()
        name = choose_session(tracker, session) or tracker.journaled.state.session_key
        if name:
            certify_transcripts(tracker, name, again=True)
        context = tracker.journaled.seen_by(name).session.context
    given = context.compiled if context and context.compiled.digest else None
    now = _on_disk(given.base, given.left_out) if given else _on_disk(folder, ())
    facts = given or now
    if facts is None:
        return ContextStatus(state="unconfigured")
    if facts.failure:
        return ContextStatus(state="configuration_failure", failure=facts.failure)
    if given and context and not context.deliveries:
        return ContextStatus(state="configuration_failure", session=name, failure=TOO_FEW_HOOKS)
    if not tracker.settings.enabled:
        return ContextStatus(
            state="configuration_failure", failure="stillgreen is switched off by `enabled` or the environment."
        )
    proofs = {agent: proof_of(d, facts.digest) for agent, d in (context.deliveries if context else {}).items()}
    own = proofs.pop("", Proof())
    failed = any(proof.certification == "mismatch" for proof in (own, *proofs.values()))
    return ContextStatus(
        **{field: getattr(own, field) for field in Proof.__struct_fields__},
        state="certification_failure" if failed else "observed" if own.certification == "match" else "ready",
        session=name if given else None,
        manifest=facts.manifest,
        digest=facts.digest,
        sources=[SourceStatus(**asdict(source), changed=has_changed(facts.base, source)) for source in facts.sources],
        outdated=now is None or now.digest != facts.digest,
        subagents=proofs,
        warnings=[
            *facts.warnings,
            *(f"{name[5:]} was left out by the ledger's gate." for name in facts.left_out),
            *([now.failure] if now and now.failure else []),
        ],
    )


def boundary_meaning(report: ContextStatus) -> str:
    return str(HOSTS[report.session.partition(":")[0]].part("hooks").BOUNDARY_MEANING) if report.session else ""


def _on_disk(folder: str, left_out: tuple[str, ...]) -> ContextCompiled | None:
    try:
        manifest = find_manifest(folder)
        return compile_manifest(manifest, lambda name: name not in left_out).as_event() if manifest else None
    except InputError as error:
        return ContextCompiled(failure=str(error))


def proof_of(delivery: Delivery, digest: str) -> Proof:
    seen = delivery.observed
    if seen is None:
        return Proof(parts=delivery.sent.parts)
    return Proof(
        certification="match" if seen.digest == digest else "mismatch",
        boundary=seen.boundary,
        observed_digest=seen.digest or None,
        observed_at=seen.timestamp,
        parts=delivery.sent.parts,
        order=seen.order,
        observations=delivery.observations,
    )
