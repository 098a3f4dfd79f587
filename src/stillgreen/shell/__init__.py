"""Turns a command, its output and its exit status into checks, verdicts and changes. Runs nothing.

The work has two stages.

1. `plan(command, directory, patterns)` says what a command would do, before its output is known. `syntax` parses it
   into a `tree`, `walker` follows that as a shell would, and `programs/` says what each program call checks or
   changes. The result is a `Plan` (in `steps`), which is cached and shared, so nothing may write to it.
2. `judge(plan, observation, patterns)` says what one execution did. All that is known of that execution is in the
   `Observation`. `judging/` does the reasoning, and `signals/` lists the lines that runners print.

Both stages err in one direction: a check passes only if that is proved, and an unknown program may have changed
anything in its folder.

The answers depend on the arguments alone, with one exception: a user's own pattern is matched under a time limit.
`programs/configured.py` holds that exception, and says why it is safe.
"""

from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.outcome import ShellOutcome, judge
from stillgreen.shell.planner import plan
from stillgreen.shell.steps import Plan

__all__ = ["Observation", "Plan", "ShellOutcome", "judge", "plan"]
