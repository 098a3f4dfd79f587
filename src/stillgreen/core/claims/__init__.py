"""Finding what a closing message says has passed, and holding it against the state.

1. `find` reads the Markdown for the sentences that its author asserts. `english/` and `cjk` turn each into
   `Statement`s.
2. `meaning` picks the runs that a statement is about, and `findings` says what they show of it. `counts` checks the
   number of tests that it gives.
3. `mitigations` holds the reasons to withhold an alarm, and `judge` puts it all together as `Claim`s.

Two rules hold throughout. A sentence that may not be a claim is passed over. And where the evidence could be read in
two ways, the claim is `unknown`: neither supported, nor a cause for alarm.
"""

from stillgreen.core.claims.judge import judge_claims

__all__ = ["judge_claims"]
