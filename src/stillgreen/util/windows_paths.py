"""The spellings of a path on Windows. All that we know of them is here.

One folder may be written `D:\\shop`, `d:/shop`, `\\\\?\\D:\\shop`, `/d/shop` (Git Bash), `/cygdrive/d/shop` (Cygwin) or
`/mnt/d/shop` (WSL), and in any letter case. Ours is `D:/shop`, and `//server/share` for a folder on the network.
"""

from posixpath import normpath

_WSL_MOUNT = "/mnt/"
#: Where each shell keeps the drives. Git Bash keeps them at the root.
_MOUNTS = (_WSL_MOUNT, "/cygdrive/", "/")
#: The servers by which Windows reaches the files of WSL.
_WSL_SERVERS = ("//wsl$/", "//wsl.localhost/")
#: What Windows puts before a path that may be of any length, on a drive and on the network.
_LONG_PREFIX = "//?/"
_LONG_SHARE_PREFIX = "//?/UNC/"


def has_drive(path: str) -> bool:
    """Say whether a path begins with a drive, as `D:\\shop` and `d:/shop` do."""
    return path[1:2] == ":" and path[2:3] in ("", "/", "\\") and path[0].isalpha()


def is_windows(folder: str) -> bool:
    """Say whether a folder is on Windows: on a drive, or on a share."""
    return has_drive(folder) or folder.startswith(("\\\\", "//"))


def resolve_on_windows(directory: str, path: str) -> str:
    """Return `path` as seen from `directory`, where one of them is spelt for Windows.

    The result is in the spelling of `directory`, so that the two can be compared as text.
    """
    path = respelt(path)
    if is_windows(directory):
        directory = respelt(directory)
    if directory and not path.startswith("/") and not has_drive(path):
        path = f"{directory}/{path}"
    return in_spelling_of(directory, _across_wsl(directory, _normalised(path)))


def respelt(path: str) -> str:
    """Return our spelling of a path that was written on Windows. A relative path only has its slashes turned."""
    path = path.replace("\\", "/")
    if path.startswith(_LONG_SHARE_PREFIX):
        return "//" + path.removeprefix(_LONG_SHARE_PREFIX)
    path = path.removeprefix(_LONG_PREFIX)
    for mount in _MOUNTS:
        if letter := _drive_under(mount, path):
            return f"{letter.upper()}:/{path[len(mount) + 2 :]}"
    return f"{path[0].upper()}:/{path[3:]}" if has_drive(path) else path


def starts_in_any_case(path: str, directory: str) -> bool:
    """Say whether `directory` is on Windows, where case does not count, and `path` begins with it."""
    return is_windows(directory) and path[: len(directory)].lower() == directory.lower()


def _normalised(path: str) -> str:
    if not has_drive(path):
        return normpath(path)
    below_drive = normpath("/" + path[3:].lstrip("/"))  # `..` never leaves a drive
    return path[:2] + below_drive.rstrip("/")


def _across_wsl(directory: str, path: str) -> str:
    """Return a path of Windows as WSL names it, if that is where `directory` is."""
    if has_drive(path) and _drive_under(_WSL_MOUNT, directory):
        return f"{_WSL_MOUNT}{path[0].lower()}{path[2:]}"
    if path.lower().startswith(_WSL_SERVERS) and directory.startswith("/") and not is_windows(directory):
        _server, _distribution, *names = path.removeprefix("//").split("/")
        return "/" + "/".join(names)
    return path


def in_spelling_of(directory: str, path: str) -> str:
    """Give the folders that a path shares with `directory` their letter case there, and their form of accents."""
    names = path.split("/")
    for index, known in enumerate(directory.split("/")[: len(names)]):
        if _folded(names[index]) != _folded(known):
            break
        names[index] = known
    return "/".join(names)


def _folded(name: str) -> str:
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFC", name).lower()


def _drive_under(mount: str, path: str) -> str:
    """Return the letter of the drive that `path` names as a folder of `mount`, or ""."""
    name = path[len(mount) :].partition("/")[0] if path.startswith(mount) else ""
    return name if len(name) == 1 and name.isascii() and name.isalpha() else ""
