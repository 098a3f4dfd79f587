"""Finding what a closing message says has passed, and holding it against the state."""

from stillgreen.core.claims.judge import judge_claims

__all__ = ["judge_claims"]
