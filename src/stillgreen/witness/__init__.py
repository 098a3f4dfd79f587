"""The witness: a few lines in the agent's own shell that write down the true exit status of each program.

`scripts` writes those lines, from `witness.bash` and `witness.zsh`, and `sessions` has a host's shells read them. Each
shell leaves one record in the folder that `folders` makes, and `records` finds the one that belongs to a call. What a
record means is worked out in `shell/replay/`.

The witness only ever adds knowledge. Where a record is missing, torn or ambiguous, the call is judged without it.
"""
