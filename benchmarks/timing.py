"""Time whole commands side by side, with their peak memory."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    argv: Sequence[str | Path]
    # Runs before each timing, outside it.
    prepare: Callable[[], object] = lambda: None
    code: int = 0
    cwd: Path | None = None


def once(job: Job) -> tuple[float, float]:
    """Milliseconds and megabytes. A command that fails is no measurement."""
    job.prepare()
    started = time.perf_counter()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(job.argv, cwd=job.cwd, **quiet) as child:
        complaint = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    elapsed = time.perf_counter() - started
    if child.returncode != job.code:
        raise SystemExit(f"{job.name} ended with {child.returncode}: {complaint.decode(errors='replace')}")
    return elapsed * 1000, usage.ru_maxrss / 1000


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Work | Median | Peak memory | Beside it |\n|---|--:|--:|---|", flush=True)


def race(ours: Job, *peers: Job | None, runs: int = 9) -> None:
    """The jobs take turns, so that a busy moment hits them alike. A first, untimed round warms caches."""
    jobs = [ours, *filter(None, peers)]
    rounds = [[once(job) for job in jobs] for _ in range(runs + (runs > 1))][-runs:]
    times = [statistics.median(each[at][0] for each in rounds) for at in range(len(jobs))]
    beside = [
        f"{job.name} {ms:,.0f} ms ({times[0] / ms:.2f}x)" for job, ms in zip(jobs[1:], times[1:], strict=True)
    ]
    memory = max(each[0][1] for each in rounds)
    print(f"| {ours.name} | {times[0]:,.0f} ms | {memory:.0f} MB | {'; '.join(beside)} |", flush=True)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def sizes(name: str, ours: int, **peers: int) -> None:
    beside = "; ".join(
        f"{peer} {theirs / 1000:,.0f} KB ({ours / theirs:.2f}x)" for peer, theirs in peers.items()
    )
    print(f"| {name} | {ours / 1000:,.0f} KB | | {beside} |", flush=True)
