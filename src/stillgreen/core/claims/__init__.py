"""Finding what a closing message says has passed, and holding it against the state.

1. `find` reads the Markdown for the sentences that its author asserts. `english/` and `cjk` turn each into
   `Statement`s.
2. `meaning` picks the runs that a statement is about. `failures` asks whether one of them speaks against it, and
   `passes` whether the others bear it out. For that, `changes` says what has happened since a run, and `nearness`
   how closely a later run looked at it.
3. `counts` checks the number of tests, and `vanished` that no failing one was taken out. `stand_ins` withholds an alarm
   if the check may have run unseen, and `judge` puts it all together as `Claim`s.
4. `excuses` judges "it was already failing".

Two rules hold throughout. A sentence that may not be a claim is passed over. And where the evidence could be read in
two ways, the claim is `unknown`: neither supported, nor a cause for alarm.
"""

from stillgreen.core.claims.excuses import judge_excuses
from stillgreen.core.claims.judge import judge_claims
from stillgreen.core.claims.vanished import note_disclosures

__all__ = ["judge_claims", "judge_excuses", "note_disclosures"]
