"""What Python's `os` module does not offer on Windows."""

import sys

assert sys.platform == "win32"

import _winapi  # noqa: E402
import ctypes  # noqa: E402
import msvcrt  # noqa: E402
import os  # noqa: E402
import struct  # noqa: E402
from ctypes import wintypes  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_READ_ATTRIBUTES, _GENERIC_WRITE, _SHARE_ALL = 0x80, 0x40000000, 7
_OPEN_THE_NAME_ITSELF = 0x02000000 | 0x00200000  # BACKUP_SEMANTICS | OPEN_REPARSE_POINT
_SET_REPARSE_POINT, _TAG_JUNCTION = 0x000900A4, 0xA0000003
_PRIVILEGE_NOT_HELD = 1314
_EPOCH_TICKS = 116444736 * 10**9


def _open(path: str, access: int) -> int:
    handle: int = _kernel.CreateFileW(
        path, wintypes.DWORD(access), _SHARE_ALL, None, _winapi.OPEN_EXISTING, _OPEN_THE_NAME_ITSELF, None
    )
    if handle == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return handle


def _change_time(handle: int) -> int:
    basic_info = (ctypes.c_int64 * 5)()
    if not _kernel.GetFileInformationByHandleEx(wintypes.HANDLE(handle), 0, basic_info, 40):
        raise ctypes.WinError(ctypes.get_last_error())
    return (int(basic_info[3]) - _EPOCH_TICKS) * 100


def change_time(file: str | int) -> int:
    """When the file last changed in any way, in nanoseconds; zero or less where the volume keeps no such time.

    `st_ctime` is the creation time here, and a folder listing can be stale for a hard link.
    """
    if isinstance(file, int):
        return _change_time(msvcrt.get_osfhandle(file))
    handle = _open(file, _READ_ATTRIBUTES)
    try:
        return _change_time(handle)
    finally:
        _winapi.CloseHandle(handle)


def junction_record(target: str) -> bytes:
    """The documented REPARSE_DATA_BUFFER of a mount point."""
    shown = target.removeprefix("\\\\?\\").encode("utf-16-le", "surrogatepass")
    used = "\\??\\".encode("utf-16-le") + shown
    names = struct.pack("<4H", 0, len(used), len(used) + 2, len(shown)) + used + b"\0\0" + shown + b"\0\0"
    return struct.pack("<IHH", _TAG_JUNCTION, len(names), 0) + names


def _make_junction(target: str, path: str) -> None:
    # _winapi.CreateJunction insists that the target exist, and in a restore it may come later.
    record = junction_record(target)
    os.mkdir(path)
    handle = _open(path, _GENERIC_WRITE)
    try:
        returned = ctypes.byref(wintypes.DWORD())
        arguments = (_SET_REPARSE_POINT, record, len(record), None, 0, returned, None)
        if not _kernel.DeviceIoControl(wintypes.HANDLE(handle), *arguments):
            raise ctypes.WinError(ctypes.get_last_error())
    finally:
        _winapi.CloseHandle(handle)


def make_link(target: str, path: str, junction: bool, to_folder: bool, final_path: str) -> None:
    """Link `path` to `target`. Without the right to make symlinks, a folder gets a junction."""
    if not junction:
        try:
            return os.symlink(target.replace("/", "\\"), path, to_folder)
        except OSError as error:
            if error.winerror != _PRIVILEGE_NOT_HELD or not to_folder:
                raise
    base = os.path.dirname(final_path).removeprefix("\\\\?\\")
    return _make_junction(os.path.normpath(os.path.join(base, target)), path)
