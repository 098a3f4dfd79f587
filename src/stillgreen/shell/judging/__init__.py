"""What one execution of a planned command did. `outcome.judge` is the way in, and the work goes in this order:

1. `observation` holds what was seen, and cleans the output.
2. `markers` finds the lines of the command's own `echo`s, which cut the output into sections.
3. `attribution` gives each check its section, with what its pipes let through (`visibility`) and the runners' lines
   in it (`output`). `summary` adds those lines up.
4. `facts` gathers all that bears on how the commands ended, and `status` solves it.
5. `verdicts` gathers the `evidence` on each check, and `rules` decides it: by its own exit status, or else by what the
   output proves (`proof`). `no_result` has the rules for a check that checked nothing or was cut short, `gates` knows
   the options that part a status from a summary, and `failures` and `messages` say why a check failed.
6. `tasks` completes the runs of tasks and scripts, from their definitions, their `banners`, and the runners that
   only the output has `revealed`. `git_hooks` adds the checks of a hook.
7. `changes` keeps the planned changes that can have happened.
"""
