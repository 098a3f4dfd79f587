"""Turns a witness's record of one shell into the tree of what really ran, with each program's true exit status.

`record` reads the rows, and `matching` says whether they are a command's. `bash` and `zsh` each follow the command's
tree along them, in the way that their shell's traps allow. `execution` puts the result together, and gives up wherever
the rows and the tree disagree.
"""
