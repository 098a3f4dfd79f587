"""What a project's own files say that a task runs. They are read outside the shell judge, and handed in."""

from collections.abc import Callable

from msgspec import Struct

#: Stands in a script for a value that only running something would give. Like any `$`, it is read as unknown.
UNKNOWN_VALUE = "${unknown}"


class TaskCommand(Struct, frozen=True):
    """One script that a task runner gives to a shell of its own."""

    script: str
    directory: str
    #: The variables that the task runner adds to its environment.
    variables: dict[str, str] = {}
    #: The options that the shell is started with, such as `-e`.
    shell_options: list[str] = []
    #: The task goes on, and can succeed, if it fails.
    may_fail: bool = False


#: Stages run in turn, up to the first that fails. The commands of one stage run in any order, and all must succeed.
Definition = list[list[TaskCommand]]

#: Takes a call's words, its folder and the variables that the command set. Returns None if it cannot tell what runs.
TaskFiles = Callable[[list[str], str, dict[str, str]], Definition | None]
