"""The witness: a few lines in the agent's own shell that write down the true exit status of each program."""
