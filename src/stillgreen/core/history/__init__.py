"""What follows from the history of runs: why a test fails, what is known, what is flaky and how red became green.

Every answer comes from two questions that can be asked of any kept run:

- `outcomes`: what became of this test in it?
- `content`: how does what it ran on differ from what another ran on, and whose work is that?

`recording` writes the history, and `origins`, `known`, `returning` and `episodes` read it.
"""
