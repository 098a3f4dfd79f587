"""Stops asking an advisor that keeps failing."""

from msgspec import Struct

from stillgreen.core.events import Advice

FAILURES_TO_OPEN = 3


class Breaker(Struct):
    """A circuit breaker. It opens for a while after several failures in a row."""

    failures: int = 0
    #: In seconds since the epoch. The next request after it is a probe.
    open_until: float = 0
    #: Why it has been shut off, for a fault that asking again cannot cure.
    shut_off: str = ""
    last_error: str = ""

    def note(self, advice: Advice, now: float, cooldown_ms: int) -> None:
        """Take account of how one request went."""
        if advice.error in ("auth_error", "unavailable"):
            self.shut_off = advice.detail or advice.error
            return
        was_sent = advice.latency_ms is not None
        if not was_sent:
            return
        self.last_error = advice.error
        self.failures = self.failures + 1 if advice.error else 0
        self.open_until = now + cooldown_ms / 1000 if self.failures >= FAILURES_TO_OPEN else 0

    def health(self, now: float) -> dict[str, str | None]:
        """Describe the advisor's status, the circuit's, and the reason for them."""
        reason = self.shut_off or self.last_error or None
        return {"status": self._status(), "circuit": self._circuit(now), "reason": reason}

    def _status(self) -> str:
        if self.shut_off:
            return "disabled"
        return "degraded" if self.failures else "ok"

    def _circuit(self, now: float) -> str:
        if now < self.open_until:
            return "open"
        return "half_open" if self.open_until else "closed"
