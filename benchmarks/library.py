"""Time the library in a process that has already imported it. run.py calls this, with DSH_HOME set."""

import statistics
import sys
import time
from pathlib import Path

from snapstore import Snapstore

snapstore = Snapstore()
layer = Path(snapstore.home, "profiles/web/cordis.patch.yml")


def edit() -> None:
    with layer.open("a") as file:
        file.write(f"# {time.time_ns()}\n")


def transaction() -> None:
    with snapstore.transaction(boot=False):
        edit()


WORK = {
    "check()": snapstore.check,
    "snapshot()": snapstore.snapshot,
    "edit, then restore()": lambda: (edit(), snapstore.restore("latest")),
    "transaction(boot=False)": transaction,
}
for name, work in WORK.items():
    times = []
    for _ in range(int(sys.argv[1]) + 1):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    print(f"| Library: `{name}` | {statistics.median(times[1:]):,.0f} ms | | |")
