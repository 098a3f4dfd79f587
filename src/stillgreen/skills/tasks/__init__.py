"""Work in several steps, whose milestones rest on checks that were observed. A task is a run of a built-in skill.

These modules hold a task's records and rules. The public `Tasks` is in `skills.tasks_api`.
"""
