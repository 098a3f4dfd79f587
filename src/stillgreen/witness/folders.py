"""Where the witness keeps its scripts and its records.

The scripts are in the data folder. The records are in the temporary folder, since a host's sandbox may let a command
write nowhere else. Other users can write there too, so that folder has a random name, a link in the data folder says
which it is, and it is used only while it is the owner's alone.
"""

import os
import stat

from stillgreen.util.files import make_private, remove_if_possible
from stillgreen.util.locations import data_folder

#: The witness needs a POSIX shell, and the permissions of a POSIX file system.
IS_SUPPORTED = os.name == "posix"
_OTHERS_PERMISSIONS = 0o077


def scripts_folder() -> str:
    """Return the folder of the files that shells read."""
    return os.path.join(data_folder(), "witness")


def records_folder() -> str | None:
    """Return the folder in which shells leave their records, or None if there is none that can be trusted."""
    if not IS_SUPPORTED:
        return None
    try:
        folder = os.readlink(_link())
        status = os.lstat(folder)
    except OSError:
        return None
    is_private = status.st_uid == os.geteuid() and not status.st_mode & _OTHERS_PERMISSIONS
    return folder if stat.S_ISDIR(status.st_mode) and is_private else None


def make_records_folder() -> str:
    """Return the folder for records, and make a new one if it is gone, as after a restart. Raises OSError."""
    if folder := records_folder():
        return folder
    import tempfile

    make_private(scripts_folder())
    remove_if_possible(_link())
    folder = tempfile.mkdtemp(prefix="stillgreen-witness-")
    try:
        os.symlink(folder, _link())
    except FileExistsError:  # another session began at the same moment
        os.rmdir(folder)
    return os.readlink(_link())


def _link() -> str:
    return os.path.join(scripts_folder(), "records")
