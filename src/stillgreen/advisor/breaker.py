"""Stops asking an advisor that keeps failing."""

from msgspec import Struct

from stillgreen.core.events import Advice

FAILURES_TO_OPEN = 3


class Breaker(Struct):
    failures: int = 0
    #: In seconds since the epoch. The next request after it is a probe.
    open_until: float = 0
    #: Why it has been shut off, for a fault that asking again cannot cure.
    shut_off: str = ""
    last_error: str = ""

    def note(self, advice: Advice, now: float, cooldown_ms: int) -> None:
        if advice.error in ("auth_error", "unavailable"):
            self.shut_off = advice.detail or advice.error
        elif advice.latency_ms is not None:
            self.failures, self.last_error = (self.failures + 1 if advice.error else 0), advice.error
            self.open_until = now + cooldown_ms / 1000 if self.failures >= FAILURES_TO_OPEN else 0

    def health(self, now: float) -> dict[str, str | None]:
        return {
            "status": "disabled" if self.shut_off else "degraded" if self.failures else "ok",
            "circuit": "open" if now < self.open_until else "half_open" if self.open_until else "closed",
            "reason": self.shut_off or self.last_error or None,
        }
