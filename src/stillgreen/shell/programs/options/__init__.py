"""What each option of each program does to a check. `rows` explains the tables, and `roles` looks a word up in them.

An option that is in no table may do anything, so it makes a run both partial and another variant. Tables should
therefore be generous: a harmless option that is missing keeps a blocker open.
"""
