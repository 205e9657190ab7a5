"""zstd frames: packs of many objects, and deltas that use an earlier version as their prefix."""

import os
import sys
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_Option = zstd.CompressionParameter
# No honest frame comes near this; it bounds what a tampered one can allocate.
_MOST_UNPACKED_BYTES = 256 << 20
_SMALL_BYTES = 1 << 20


def pack(content: bytes) -> bytes:
    return zstd.compress(content, 9 if len(content) < _SMALL_BYTES else 3)


def delta(data: bytes, base: bytes) -> bytes | None:
    """`data` as a delta on `base`, unless that saves too little to be worth depending on it."""
    if len(base) < 8:
        return None
    large = len(base) > _SMALL_BYTES
    options: dict[int, int] = {
        _Option.compression_level: 3 if large else 9,
        _Option.window_log: max(10, (len(base) + len(data)).bit_length()),
        _Option.enable_long_distance_matching: large,
    }
    frame = zstd.compress(data, options=options, zstd_dict=zstd.ZstdDict(base, is_raw=True).as_prefix)
    return frame if len(frame) < 0.6 * len(zstd.compress(data, 1)) else None


def unpack(frame: bytes, base: bytes | None) -> bytes:
    """The frame's content; whatever is wrong with it shows when its objects are hashed."""
    content = bytearray()
    with suppress(zstd.ZstdError, ValueError, EOFError):
        prefix = zstd.ZstdDict(base, is_raw=True).as_prefix if base else None
        with suppress(zstd.ZstdError):
            return zstd.ZstdDecompressor(prefix).decompress(frame, _MOST_UNPACKED_BYTES)
        # Again in small pieces, to keep the objects that lie before the damage.
        careful = zstd.ZstdDecompressor(prefix)
        for start in range(0, len(frame), 4096):
            content += careful.decompress(frame[start : start + 4096], _MOST_UNPACKED_BYTES - len(content))
    return bytes(content)


@cache
def _workers() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(2)


if sys.platform != "win32":
    # A forked child inherits the pool without its threads, and would wait on it for ever.
    os.register_at_fork(after_in_child=_workers.cache_clear)


def in_background[Result](work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """zstd releases the interpreter lock, so large frames overlap with file access."""
    return _workers().submit(work, *arguments)
