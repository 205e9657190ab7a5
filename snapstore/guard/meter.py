"""How much each conversation has deleted since a human last said to go on."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field

from blake3 import blake3

from snapstore.errors import Damaged
from snapstore.guard import records
from snapstore.guard.settings import MIB, Settings
from snapstore.guard.sizes import Size
from snapstore.store.lock import locked

_MOST_PATHS = 50
_FORGET_AFTER_SECONDS = 30 * 86400


@dataclass
class Reading:
    files: int = 0
    bytes: int = 0
    # The latest paths, newest first.
    gone: list[str] = field(default_factory=list)
    # A lost count is treated as a full one.
    damaged: bool = False
    # Changes at each reset, so that a late refund cannot come off the new count.
    round: float = 0

    def has_room(self, size: Size, settings: Settings) -> bool:
        too_many = 0 < settings.meter_files < self.files + size.files
        return not (self.damaged or too_many or self.bytes + size.bytes > settings.meter_mib * MIB)


class Meter:
    def __init__(self, store: str, conversation: str) -> None:
        self._folder = records.guard_folder(store, "meters")
        self._lock = records.guard_folder(store, "meters.lock")
        self._path = os.path.join(self._folder, blake3(ascii(conversation).encode()).hexdigest(12))

    def read(self) -> Reading:
        try:
            return Reading(**records.load(self._path) or {})
        except Damaged, TypeError:
            return Reading(damaged=True)

    @contextmanager
    def _editing(self) -> Iterator[Reading]:
        records.make_folder(self._folder)
        with locked(self._lock):
            if not os.path.lexists(self._path):
                self._forget_old()
            yield (reading := self.read())
            records.save(self._path, asdict(reading))

    def _forget_old(self) -> None:
        for entry in list(os.scandir(self._folder)):
            with suppress(OSError):
                if entry.stat().st_mtime < time.time() - _FORGET_AFTER_SECONDS:
                    os.unlink(entry.path)

    def charge(self, size: Size, paths: list[str], settings: Settings) -> float | None:
        """Add `size` and return the round, or None if it does not fit. Parallel calls take turns here."""
        with self._editing() as reading:
            if not reading.has_room(size, settings):
                return None
            reading.files += size.files
            reading.bytes += size.bytes
            reading.gone = (paths + reading.gone)[:_MOST_PATHS]
            return reading.round

    def refund(self, size: Size, paths: list[str], round: float) -> None:
        with self._editing() as reading:
            if reading.round == round:
                reading.files = max(0, reading.files - size.files)
                reading.bytes = max(0, reading.bytes - size.bytes)
                reading.gone = [path for path in reading.gone if path not in paths]

    def reset(self) -> None:
        with self._editing() as reading:
            vars(reading).update(asdict(Reading(round=time.time())))
