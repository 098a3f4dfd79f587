"""What recognising a program call yields."""

from msgspec import Struct

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change


class CheckSpec(Struct, frozen=True):
    """A check, and what is known of how it behaves."""

    scope: Scope
    #: The formats, from `signals`, in which it reports.
    formats: frozenset[str]
    #: A failure always prints something, so no output means a pass.
    quiet: bool = False
    #: A failure always ends in a line of the task runner's own.
    announces: bool = False
    #: It can exit 0 having found problems, or having run nothing.
    lenient: bool = False
    #: It runs several times over, and the last word on one round says nothing of the others.
    repeats: bool = False
    #: These are the tests that a build runs on its way, as `mvn install` does.
    implied: bool = False


class Recognised(Struct, frozen=True):
    """The checks that a program call runs and the changes that it makes. A call such as `pytest --help` has neither."""

    checks: list[CheckSpec] = []
    changes: list[Change] = []
    #: It may run checks, or report on them, in a way that cannot be judged.
    hidden_checks: bool = False
