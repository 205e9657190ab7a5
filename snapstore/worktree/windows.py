"""What Python's `os` module does not offer on Windows."""

import sys

assert sys.platform == "win32"

import _winapi  # noqa: E402
import ctypes  # noqa: E402
import msvcrt  # noqa: E402
import os  # noqa: E402
import stat  # noqa: E402
import struct  # noqa: E402
from ctypes import wintypes  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_READ_ATTRIBUTES, _GENERIC_WRITE, _SHARE_ALL = 0x80, 0x40000000, 7
_OPEN_THE_NAME_ITSELF = 0x02000000 | 0x00200000  # BACKUP_SEMANTICS | OPEN_REPARSE_POINT
_SET_REPARSE_POINT = 0x000900A4
_PRIVILEGE_NOT_HELD = 1314
_EPOCH_TICKS = 116444736 * 10**9


def _failure(path: str) -> OSError:
    error = ctypes.WinError(ctypes.get_last_error())
    error.filename = path
    return error


def _open(path: str, access: int) -> int:
    handle: int = _kernel.CreateFileW(
        path, wintypes.DWORD(access), _SHARE_ALL, None, _winapi.OPEN_EXISTING, _OPEN_THE_NAME_ITSELF, None
    )
    if handle == _INVALID_HANDLE:
        raise _failure(path)
    return handle


def _change_time(handle: int) -> int:
    basic_info = (ctypes.c_int64 * 5)()
    if not _kernel.GetFileInformationByHandleEx(wintypes.HANDLE(handle), 0, basic_info, 40):
        return 0
    return (int(basic_info[3]) - _EPOCH_TICKS) * 100


def change_time(file: str | int) -> int:
    """When the file last changed in any way, in nanoseconds; zero or less where that cannot be had.

    `st_ctime` is the creation time here, and a folder listing can be stale for a hard link.
    """
    if isinstance(file, int):
        return _change_time(msvcrt.get_osfhandle(file))
    try:
        handle = _open(file, _READ_ATTRIBUTES)
    except PermissionError:
        # A deleted file stays in the listing, and refuses this, until its last reader has closed it.
        return 0
    try:
        return _change_time(handle)
    finally:
        _winapi.CloseHandle(handle)


def _junction_record(target: str) -> bytes:
    """The documented REPARSE_DATA_BUFFER of a mount point."""
    shown = target.encode("utf-16-le", "surrogatepass")
    used = "\\??\\".encode("utf-16-le") + shown
    names = struct.pack("<4H", 0, len(used), len(used) + 2, len(shown)) + used + b"\0\0" + shown + b"\0\0"
    return struct.pack("<IHH", stat.IO_REPARSE_TAG_MOUNT_POINT, len(names), 0) + names


def make_junction(target: str, path: str) -> None:
    # _winapi.CreateJunction insists that the target exist, and in a restore it may come later.
    record = _junction_record(target)
    os.mkdir(path)
    handle = _open(path, _GENERIC_WRITE)
    try:
        returned = ctypes.byref(wintypes.DWORD())
        arguments = (_SET_REPARSE_POINT, record, len(record), None, 0, returned, None)
        if not _kernel.DeviceIoControl(wintypes.HANDLE(handle), *arguments):
            raise _failure(path)
    finally:
        _winapi.CloseHandle(handle)


def try_symlink(target: str, path: str, to_folder: bool) -> bool:
    """False if the user has no right to make symlinks, and a junction can stand in."""
    try:
        os.symlink(target.replace("/", "\\"), path, to_folder)
    except OSError as error:
        if error.winerror != _PRIVILEGE_NOT_HELD:
            raise
        if to_folder:
            return False
        reason = "a link to a file needs Developer Mode or an administrator's terminal"
        raise OSError(error.errno, reason, path) from error
    return True
