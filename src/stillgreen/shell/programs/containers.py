"""Tells whether a command that runs in a container or on another machine has this folder's files.

Only a mount that the command itself asks for, or an image that it builds, shows that. A running container, a service
of Compose and another machine may hold any code, so a run there is partial and another variant.
"""

from stillgreen.shell.programs.arguments import Arguments
from stillgreen.util.paths import inside, resolve
from stillgreen.util.windows_paths import has_drive

#: The options that were said to the wrapper, each with its value.
_Given = list[tuple[str, str | None]]


def note_place(place: str, given: _Given, directory: str, effect: Arguments) -> None:
    """Note on `effect` that a check runs in `place`, which names an image, a container or a machine."""
    setting = f"in {place}"
    effect.variant.append(setting)
    builds_image = any(option == "--build" for option, _ in given)
    if not builds_image and not any(inside(directory, folder) for folder in _mounted_folders(given, directory)):
        effect.filters.append(setting)


def _mounted_folders(given: _Given, directory: str) -> list[str]:
    sources = []
    for option, value in given:
        if value and option in ("-v", "--volume"):
            drive_length = 2 if has_drive(value) else 0
            sources.append(value[:drive_length] + value[drive_length:].partition(":")[0])
        elif value and option == "--mount":
            fields = (field.partition("=") for field in value.split(","))
            sources += [source for key, _, source in fields if key in ("source", "src")]
    # A plain name is a volume's, which is no folder of this machine.
    return [resolve(directory, source) for source in sources if source.startswith(".") or "/" in source]
