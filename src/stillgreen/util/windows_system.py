"""What Windows knows and Python's `os` does not tell. Only Windows imports this."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.wintypes import DWORD, HANDLE, LARGE_INTEGER, LONG, MAX_PATH, WCHAR

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32")
for _opener in (_kernel.CreateFileW, _kernel.OpenProcess, _kernel.CreateToolhelp32Snapshot):
    _opener.restype = HANDLE

# These have the names of Windows' own headers.
_FILE_READ_ATTRIBUTES = 0x80
_FILE_SHARE_ALL = 0x7
_OPEN_EXISTING = 3
_FILE_FLAG_BACKUP_SEMANTICS = 0x02000000
_FILE_BASIC_INFO = 0
_SYNCHRONIZE = 0x00100000
_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_TH32CS_SNAPPROCESS = 0x2
_INVALID_HANDLE_VALUE = HANDLE(-1).value

#: Windows counts time from 1601, in ticks of 100 ns.
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_TICK_NS = 100
_MAX_PATH_CHARS = 32_768


class _FileBasicInfo(ctypes.Structure):
    _fields_ = (("other_times", LARGE_INTEGER * 3), ("change_time", LARGE_INTEGER), ("attributes", DWORD))


class _ProcessEntry(ctypes.Structure):
    _fields_ = (
        ("size", DWORD),
        ("usage", DWORD),
        ("pid", DWORD),
        ("heap", ctypes.c_size_t),
        ("module", DWORD),
        ("threads", DWORD),
        ("parent", DWORD),
        ("priority", LONG),
        ("flags", DWORD),
        ("name", WCHAR * MAX_PATH),
    )


def change_time_ns(path: str) -> int:
    """Return what POSIX calls a file's ctime, or 0 if that cannot be read or its file system keeps none."""
    info = _FileBasicInfo()
    sharing = (_FILE_SHARE_ALL, None, _OPEN_EXISTING, _FILE_FLAG_BACKUP_SEMANTICS, None)
    with _closing(_kernel.CreateFileW(path, _FILE_READ_ATTRIBUTES, *sharing)) as file:
        if file:
            _kernel.GetFileInformationByHandleEx(file, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info))
    return max(0, int(info.change_time) - _TICKS_BEFORE_1970) * _TICK_NS


def short_path(path: str) -> str:
    """Return a path in the names of DOS, which have no spaces; or as it is, where the disk keeps no such names."""
    buffer = ctypes.create_unicode_buffer(_MAX_PATH_CHARS)
    return buffer.value if _kernel.GetShortPathNameW(path, buffer, _MAX_PATH_CHARS) else path


def creation_time(pid: int) -> int | None:
    """Return when a process was started, in Windows' ticks, or None once it has ended."""
    created, *others = (LARGE_INTEGER() for _ in range(4))
    with _closing(_kernel.OpenProcess(_SYNCHRONIZE | _PROCESS_QUERY_LIMITED_INFORMATION, False, pid)) as process:
        if not process or _kernel.WaitForSingleObject(process, 0) == 0:
            return None
        _kernel.GetProcessTimes(process, ctypes.byref(created), *map(ctypes.byref, others))
    return created.value


def ancestors() -> list[tuple[int, str]]:
    """List our parent and the processes above it, each with its id and its program's name in lower case."""
    processes = _parents_and_names()
    pid, _ = processes.pop(os.getpid(), (0, ""))
    found = []
    while pid in processes:
        parent, name = processes.pop(pid)  # an id that was used again can make a circle
        found.append((pid, name))
        pid = parent
    return found or [(pid, "")]


def _parents_and_names() -> dict[int, tuple[int, str]]:
    found = {}
    entry = _ProcessEntry(size=ctypes.sizeof(_ProcessEntry))
    with _closing(_kernel.CreateToolhelp32Snapshot(_TH32CS_SNAPPROCESS, 0)) as snapshot:
        has_entry = snapshot and _kernel.Process32FirstW(snapshot, ctypes.byref(entry))
        while has_entry:
            found[entry.pid] = (entry.parent, entry.name.lower().removesuffix(".exe"))
            has_entry = _kernel.Process32NextW(snapshot, ctypes.byref(entry))
    return found


@contextmanager
def _closing(handle: int | None) -> Iterator[HANDLE | None]:
    if handle in (None, _INVALID_HANDLE_VALUE):
        yield None
        return
    try:
        yield HANDLE(handle)
    finally:
        _kernel.CloseHandle(HANDLE(handle))
