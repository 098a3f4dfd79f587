"""The context ledger: which tools, skills and instructions were offered to a model, and which of them it used.

`tallies` makes an entry for each run, with the one `collector`. `file` keeps entries, `scores` sums them into rows, and
`summary` into a report. `report` and `workflow` are what the command does; `api` and `gate` are the Python interface.
"""
