"""Hand probe.mjs to a host, and read what it reports."""

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen
from typing import Any, NamedTuple

from snapstore.errors import SnapstoreError
from snapstore.folders import write_private

# A host can print its address and die a moment later.
SETTLING_SECONDS = 1.2
SERVICE = "snapstoreProbe"
FAILED, WAITING, LOADING = "failed", "waiting", "loading"
# How a host that tears the tree down at the first failure names the row.
_FAILED_ENTRY = re.compile(r"Error: failed to (?:import|apply) loader entry (\S+) \((.*?)\): (.*)", re.DOTALL)


class Trouble(NamedTuple):
    """A row that is not active, or, without an id, an error that ended the host."""

    id: str
    name: str
    state: str
    message: str = ""
    # Every message and stack of the error and its causes.
    detail: str = ""
    missing: Sequence[str] = ()


@dataclass
class Observation:
    # The last stage reached: "", "hello", "loading", "ready" or "steady".
    stage: str = ""
    troubles: list[Trouble] = field(default_factory=list)
    crash: Trouble | None = None
    # The id of the row behind each service.
    providers: dict[str, str] = field(default_factory=dict)
    # Node's executable and main script.
    paths: list[str] = field(default_factory=list)
    # None while the host runs.
    exit_code: int | None = None
    timed_out: bool = False
    output: str = ""

    @property
    def came_up(self) -> bool:
        return self.stage in ("ready", "steady")


def patience() -> float:
    """Seconds that a host may go without progress."""
    text = os.environ.get("SNAPSTORE_BOOT_TIMEOUT") or "30"
    if not re.fullmatch(r"\d+(\.\d+)?", text, re.ASCII) or not float(text):
        raise SnapstoreError(f"SNAPSTORE_BOOT_TIMEOUT must be a positive number of seconds, not {text!r}")
    return float(text)


def _detail(errors: Sequence[dict[str, str]]) -> str:
    return "\n".join(f"{error['message']}\n{error['stack']}" for error in errors)


def _trouble(row: dict[str, Any]) -> Trouble:
    errors = row.get("errors") or []
    message = errors[0]["message"] if errors else ""
    missing = row.get("missing", ())
    return Trouble(str(row.get("id")), str(row.get("name")), row["state"], message, _detail(errors), missing)


def _rows_named_in(errors: list[dict[str, str]]) -> list[Trouble]:
    """The chain is flat: each row's error is followed by its causes, and a group's by its rows' errors."""
    marks = [
        (at, match) for at, error in enumerate(errors) if (match := _FAILED_ENTRY.match(error["message"]))
    ]
    ends = [at for at, _ in marks[1:]] + [len(errors)]
    return [
        Trouble(match[1], match[2], FAILED, errors[min(at + 1, end - 1)]["message"], _detail(errors[at:end]))
        for (at, match), end in zip(marks, ends, strict=False)
        if not re.match(r"failed to \w+ loader entry |loader (entries|fibers) failed", match[3])
    ]


def write_layer(folder: str, patches: Sequence[dict[str, Any]] = ()) -> str:
    """Put the probe in `folder`, with a --patch file that inserts it and applies `patches`."""
    plugin, layer = Path(folder, "probe.mjs"), os.path.join(folder, "probe.patch.yml")
    write_private(str(plugin), Path(__file__).with_name(plugin.name).read_bytes())
    row = {"id": "snapstore-probe", "name": plugin.as_uri()}
    write_private(layer, json.dumps([{"insert": [row]}, *patches]).encode())
    return layer


class Probe:
    def __init__(self, folder: str, *, trial: bool, settling: float) -> None:
        """`folder` is private. The host must be started with `variables`."""
        self._events = Path(folder, "events")
        self._events.touch()
        settings = {
            "events": str(self._events),
            "trial": trial,
            "settleMs": settling * 1000,
            "owner": os.getpid(),
        }
        self.variables = {"SNAPSTORE_PROBE": json.dumps(settings)}
        self._bytes_read = 0
        self._patience = patience() + settling
        self.seen = Observation()

    def _take(self, event: dict[str, Any]) -> None:
        seen = self.seen
        if event["event"] == "crash":
            errors = event["errors"] or [{"message": "undefined", "stack": ""}]
            seen.crash = Trouble("", "", FAILED, errors[0]["message"], _detail(errors))
            # Such a host's loader looks finished once it has taken every row down.
            if failed := _rows_named_in(errors):
                seen.stage, seen.troubles = "loading", failed
            return
        seen.stage = event["event"]
        seen.paths = event.get("paths", seen.paths)
        seen.providers = event.get("providers", seen.providers)
        seen.troubles = [_trouble(row) for row in event.get("rows", ())]

    def _read(self) -> None:
        with open(self._events, "rb") as file:
            file.seek(self._bytes_read)
            whole_lines = file.read().rpartition(b"\n")[0]
        for line in whole_lines.splitlines():
            self._bytes_read += len(line) + 1
            # After a crash the host takes its rows down, which says nothing about them.
            if not self.seen.crash:
                self._take(json.loads(line))

    def follow(self, host: Popen[bytes]) -> Observation:
        """Until the host is steady, ends or stalls."""
        seen, progress, deadline = self.seen, None, 0.0
        # Rows that keep restarting each other look like progress.
        last_chance = time.monotonic() + 10 * self._patience
        while True:
            time.sleep(0.01)
            seen.exit_code = host.poll()
            self._read()
            if seen.exit_code is not None or (seen.stage == "steady" and not seen.crash):
                return seen
            now = (seen.stage, [trouble.id for trouble in seen.troubles])
            if now != progress:
                progress, deadline = now, min(time.monotonic() + self._patience, last_chance)
            if time.monotonic() > deadline:
                seen.timed_out = True
                return seen
