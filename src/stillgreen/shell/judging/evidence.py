"""What the rules are given on one check, and what they give back."""

from msgspec import Struct

from stillgreen.core.events import Basis, Verdict
from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.proof import PassProof
from stillgreen.shell.judging.status import Endings
from stillgreen.shell.judging.summary import Summary


class Evidence(Struct, kw_only=True):
    """All that bears on one check's verdict."""

    observation: Observation
    output: CheckOutput
    summary: Summary
    ending: Endings
    #: Its own exit status if that was echoed or witnessed, or else the whole call's, which may be another command's.
    exit_code: int | None
    is_witnessed: bool
    #: Exit statuses alone would not have shown that it ended well: what some runner printed went into it.
    rests_on_output: bool
    #: The command holds other checks too.
    is_one_of_several: bool
    proof: PassProof | None


class Ruling(Struct, frozen=True):
    """A verdict and its reason."""

    verdict: Verdict
    why: str
    #: What a pass or a failure rests on.
    basis: Basis = "output"
    ran: bool = True


def not_run(why: str) -> Ruling:
    """Return the ruling on a check that checked nothing."""
    return Ruling("unknown", why, ran=False)
