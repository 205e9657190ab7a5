"""File operations that differ between operating systems."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

WINDOWS = sys.platform == "win32"
BINARY = getattr(os, "O_BINARY", 0)
# Never block on a FIFO, or follow a link, that took a file's place a moment ago.
READ = os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY
# Windows needs to know what a link points at; this is kept in the link's mode.
FILE_LINK, FOLDER_LINK, JUNCTION = 0, 1, 2
_REPARSE_TAG_JUNCTION = 0xA0000003
_LONG = "\\\\?\\"


def native(root: str, path: str = "") -> str:
    """The name to give the operating system; on Windows, in the form that has no 260-character limit."""
    if not WINDOWS:
        return f"{root}/{path}" if path else root
    if not root.startswith(_LONG):
        # In that form Windows no longer reads `/` or `..`.
        root = os.path.abspath(root)
        root = _LONG + "UNC" + root[1:] if root.startswith("\\\\") else _LONG + root
    return os.path.join(root, *path.split("/")) if path else root


def plain(path: str) -> str:
    """The reverse of `native`."""
    return path.replace(_LONG + "UNC", "\\", 1).removeprefix(_LONG) if WINDOWS else path


def is_link(status: os.stat_result) -> bool:
    """A junction looks like a folder to `lstat`; only its reparse tag gives it away."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _REPARSE_TAG_JUNCTION


def link_flavour(status: os.stat_result) -> int:
    if not stat.S_ISLNK(status.st_mode):
        return JUNCTION
    return (
        FOLDER_LINK if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_DIRECTORY else FILE_LINK
    )


def permissions(mode: int) -> int:
    if WINDOWS:
        return 0o755 if stat.S_ISDIR(mode) else 0o644 if mode & stat.S_IWRITE else 0o444
    return mode & 0o7777


def absolute_target(path: str, target: str) -> str:
    """What the link `path` points at, without asking the disk."""
    return os.path.normpath(os.path.join(plain(os.path.dirname(path)), plain(target)))


def same_target(path: str, one: str, other: str) -> bool:
    """On Windows a link may have been restored as a junction, whose target is always absolute."""
    return one == other or (WINDOWS and absolute_target(path, one) == absolute_target(path, other))


def make_link(target: str, path: str, flavour: int, final_path: str = "") -> None:
    """`final_path` is where the link will be moved to, which a junction's absolute target depends on."""
    if sys.platform == "win32":
        from snapstore.worktree import windows

        absolute = absolute_target(final_path or path, target)
        # A link that was saved on another system does not say what it points at.
        to_folder = flavour != FILE_LINK or os.path.isdir(native(absolute))
        if flavour == JUNCTION or not windows.try_symlink(target, path, to_folder):
            # Node ends a junction's target with a backslash, which must come back too.
            windows.make_junction(plain(target) if os.path.isabs(target) else absolute, path)
    else:
        os.symlink(target, path)


def patiently(action: Callable[..., None], *paths: str) -> None:
    """Remove or replace the last of `paths`. Windows refuses while it is read-only or being scanned."""
    if not WINDOWS:
        return action(*paths)
    was_read_only = False
    for pause in (0, 0.05, 0.15, 0.4, 0.8, 1.6):
        if pause:
            time.sleep(pause)
        try:
            return action(*paths)
        except PermissionError as error:
            refusal = error
        with suppress(OSError):
            if not (is_link(status := os.lstat(paths[-1])) or status.st_mode & stat.S_IWRITE):
                os.chmod(paths[-1], stat.S_IWRITE)
                was_read_only = True
    if was_read_only:
        with suppress(OSError):
            os.chmod(paths[-1], stat.S_IREAD)
    refusal.strerror = f"{str(refusal.strerror).rstrip('.')} (another program may have it open)"
    raise refusal


def remove_tree(path: str) -> None:
    """Delete whatever is at `path`, never through a link or junction."""
    try:
        status = os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return
    if is_link(status) or not stat.S_ISDIR(status.st_mode):
        patiently(os.unlink, path)
        return
    if status.st_mode & 0o700 != 0o700:
        os.chmod(path, 0o700)
    for entry in list(os.scandir(path)):
        if entry.is_file(follow_symlinks=False):
            patiently(os.unlink, entry.path)
        else:
            remove_tree(entry.path)
    patiently(os.rmdir, path)


def sync_folders(folders: Iterable[str]) -> None:
    """Make renames last. NTFS journals them in order, and Windows cannot open a folder this way."""
    for folder in () if WINDOWS else folders:
        with suppress(FileNotFoundError, NotADirectoryError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                # Some network and FUSE file systems cannot sync a folder at all.
                if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                    raise
            finally:
                os.close(descriptor)


CAN_SYNC_VOLUME = sys.platform == "linux"


def sync_volumes(folders: Iterable[str]) -> None:
    """One flush for each file system, which on Linux is far cheaper than one for each file."""
    import ctypes

    for folder in {os.stat(folder).st_dev: folder for folder in folders}.values():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
        finally:
            os.close(descriptor)
