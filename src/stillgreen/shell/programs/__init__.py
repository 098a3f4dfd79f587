"""What one program call checks or changes, going by its words alone. `recognise` is the way in.

The knowledge is in tables, and most additions are one row:

- `wrappers`: programs that only start another, such as `uv run`;
- `runners`: programs that are checks, such as `pytest`, whose calls `runner_calls` reads;
- `task_runners`: programs that run a project's tasks, such as `make`, whose calls `task_calls` reads;
- `options`: what each option and variable does to a check, which `arguments` and `variables` apply;
- `task_names`: the words that make a task a check;
- `harmless`, `effects` and `git`: what all other programs do to the files.
"""
