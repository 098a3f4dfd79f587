"""What an advisor is."""

from collections.abc import Mapping
from typing import Any, Protocol


class Advisor(Protocol):
    """A model that answers typed questions about a state with probabilities."""

    def ask(self, state: str, questions: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
        """Answer as `POST /v1/systemone` does: `answers` by question id, and optionally `model` and `usage`.

        `state` is JSON. Any exception counts as a failure, and leaves the state to the rules.
        """


class AdvisorFailure(Exception):
    """An advisor gave no usable answer. `detail` is ours, never the server's words, which might hold a secret."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail
