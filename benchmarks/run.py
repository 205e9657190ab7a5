"""Time every command, the library and the hooks beside their peers, and print the times for docs/figures.md.

Needs Linux, the `test` extra, git, restic, borg, and the oracle's folder, which writes the homes and installs
the hosts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from pathlib import Path

from timing import Job, heading, race, size, sizes

HERE = Path(__file__).parent
SNAPSTORE = Path(sysconfig.get_path("scripts"), "snapstore")
HOSTS = Path(os.environ.get("DSH_REFERENCE_HOSTS") or Path.home() / ".cache/dsh-reference-hosts")
DSH = HOSTS / "pypi/bin/dsh"
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]


def run(*argv: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    os.sync()


class Bench:
    """One home in a scratch folder."""

    def __init__(self, folder: Path, options: argparse.Namespace, *shape: str) -> None:
        self.folder, self.home, self.store = folder, folder / "home", folder / "store"
        self.layer, self.options = self.home / "profiles/web/cordis.patch.yml", options
        os.environ.update(DSH_HOME=str(self.home), SNAPSTORE_DIR=str(self.store), BORG_BASE_DIR=str(folder))
        run(sys.executable, options.oracle / "bench_home.py", self.home, *shape)
        self.text = self.layer.read_text()

    def ours(self, command: str, prepare=lambda: None, when: str = "", **more) -> Job:
        return Job(f"`{command}`{when and ', ' + when}", [SNAPSTORE, *command.split()], prepare, **more)

    def peer(self, command: str) -> Job | None:
        script = self.options.dsh_safety and self.options.dsh_safety / "bin/dsh-safety.mjs"
        return script and Job("dsh-safety", ["node", script, command, "--home", self.home])

    def edit(self) -> None:
        self.layer.write_text(self.text.replace("retries: 5", f"retries: {time.time_ns() % 10**9}", 1))

    def damage(self) -> None:
        self.layer.write_text("[]\n" + self.text)

    def changed_and_restored(self) -> None:
        self.edit()
        run(SNAPSTORE, "restore", "latest", "--confirm")

    def checks(self, runs: int) -> None:
        dump = Job("`--dump-config`", [DSH, "--profile", "web", "--dump-config"])
        race(self.ours("check", when="nothing changed"), dump, self.peer("check"), runs=runs)
        race(self.ours("check", self.edit, "after one edit"), dump, runs=runs)
        forget = lambda: remove(Path(os.environ["XDG_CACHE_HOME"], "snapstore"))  # noqa: E731
        race(self.ours("check", forget, "first ever"), dump, runs=3)

    def commands(self, runs: int) -> None:
        ours, archive = self.ours, self.folder / "export.tar.gz"
        race(ours("snapshot", self.edit, "after one edit"), runs=runs)
        race(ours("snapshot", when="nothing changed"), self.peer("snapshot"), runs=runs)
        for command in (
            "status",
            "list",
            "show latest",
            "compose",
            "journal",
            "log plugin-0-0",
            "pin latest",
            "verify",
            "prune",
        ):
            race(ours(command), runs=runs)
        race(ours("diff", self.edit, "after one edit"), runs=runs)
        race(ours("restore latest --confirm", self.edit, "one file"), runs=runs)
        race(ours("undo", self.changed_and_restored), runs=runs)
        race(ours("rollback --no-boot", self.damage, "one file"), ours("snapshot"), runs=runs)
        race(ours("fix", self.damage), runs=runs)
        race(ours("exec -- true"), runs=runs)
        race(
            ours("export latest export.tar.gz --plain", lambda: archive.unlink(True), cwd=self.folder), runs=1
        )
        race(ours("import export.tar.gz", cwd=self.folder), runs=1)
        subprocess.run([sys.executable, "-P", HERE / "library.py", str(runs)], check=True)

    def boot(self) -> None:
        from snapstore.host.probe import SETTLING_SECONDS

        plain = Job("start and settle", [sys.executable, HERE / "plain_start.py", DSH, str(SETTLING_SECONDS)])
        race(self.ours("check --boot"), plain, runs=5)

    def hook(self, runs: int) -> None:
        (self.home / ".gitignore").write_text("node_modules\n")
        for argv in (["init", "-q"], ["add", "-A"]):
            run(*GIT, *argv, cwd=self.home)
        run(SNAPSTORE, "hook", "install", self.home)
        race(
            Job("The git hook", [self.home / ".git/hooks/pre-commit"], cwd=self.home),
            self.ours("check"),
            runs=runs,
        )
        remove(self.home / ".git")

    def backups(self, runs: int) -> None:
        restic, borg, git, empty = (self.folder / name for name in ("restic", "borg", "git", "empty"))
        in_git = [*GIT, "--git-dir", git, "--work-tree", self.home]
        peers = [
            Job("restic", ["restic", "-r", restic, "backup", "."], cwd=self.home),
            Job("borg", ["borg", "create", "-C", "zstd", f"{borg}::{{now:%s.%f}}", "."], cwd=self.home),
            Job("git", ["sh", "-c", '"$@" add -Af && "$@" commit -q --allow-empty -m bench', "sh", *in_git]),
        ]
        fresh = [
            lambda: (remove(restic), run("restic", "-r", restic, "init")),
            lambda: (remove(borg), run("borg", "--critical", "init", "-e", "none", borg)),
            lambda: (remove(git), run(*in_git, "init", "-q")),
        ]
        first = [peer._replace(prepare=prepare) for peer, prepare in zip(peers, fresh, strict=True)]
        race(self.ours("snapshot", lambda: remove(self.store), "the first"), *first, runs=runs)
        sizes("The store after it", size(self.store), restic=size(restic), borg=size(borg), git=size(git))
        race(self.ours("snapshot", when="again, unchanged"), *peers, runs=runs)
        restore = Job(
            "restic", ["restic", "-r", restic, "restore", "latest", "-t", empty], lambda: remove(empty)
        )
        race(
            self.ours("restore latest --confirm", lambda: remove(self.home), "into an empty folder"),
            restore,
            runs=runs,
        )
        remove(restic, borg, git, empty)


def small(folder: Path, options: argparse.Namespace, bundles: int = 40) -> None:
    heading(f"{bundles} bundles")
    bench, runs = Bench(folder, options, "--bundles", str(bundles)), 15 if bundles == 40 else 5
    bench.checks(runs)
    bench.hook(runs)
    bench.commands(runs)
    bench.boot()


def packages(folder: Path, options: argparse.Namespace, copies: int = 1) -> None:
    bench = Bench(folder, options, "--packages")
    tree = bench.home / "profiles/web/node_modules/plugin-0/node_modules"
    for number in range(1, copies):
        copy = shutil.copytree(tree, tree.parents[1] / f"plugin-{number}/node_modules", symlinks=True)
        # Identical copies would only measure deduplication.
        for path in (Path(parent, name) for parent, _, names in os.walk(copy) for name in names):
            if not path.is_symlink():
                path.write_bytes(path.read_bytes() + b"\n" * number)
    heading(f"Installed packages: {sum(len(names) for _, _, names in os.walk(bench.home)):,} files")
    bench.backups(5 if copies == 1 else 1)
    race(bench.ours("check"), runs=5)
    bench.commands(5 if copies == 1 else 1)
    bench.boot()


def many_snapshots(folder: Path, options: argparse.Namespace) -> None:
    heading("5,000 snapshots")
    bench = Bench(folder, options)
    run(sys.executable, "-P", HERE / "many_snapshots.py")
    for command in ("list", "log profiles/web/cordis.patch.yml", "log plugin-0-0", "log plugin-7-0", "diff"):
        race(bench.ours(command), bench.ours("status"), runs=5)
    for subject in ("profiles/web/package.json", "plugin-8-0"):
        race(
            bench.ours(f"log {subject}", when="never changed, asked for the first time"),
            bench.ours("status"),
            runs=1,
        )
    race(bench.ours("snapshot --keep-snapshots 9999", bench.edit), runs=5)
    race(bench.ours("rollback --no-boot", bench.damage), runs=5)
    for command in ("verify", "prune"):
        race(bench.ours(command), runs=1)


def lockfiles(folder: Path, options: argparse.Namespace) -> None:
    heading("74 versions of a lockfile")
    bench, repository = Bench(folder, options, "--bundles", "0"), folder / "git"
    run(*GIT, "init", "-q", repository)
    with tarfile.open(options.oracle.parent / "real-files/lockfile-history.tar.xz") as history:
        for data in (history.extractfile(member).read() for member in history if member.isfile()):
            for place in (bench.layer.parent, repository):
                (place / "pnpm-lock.yaml").write_bytes(data)
            run(SNAPSTORE, "snapshot")
            run(*GIT, "add", "-A", cwd=repository)
            run(*GIT, "commit", "-q", "--allow-empty", "-m", "bench", cwd=repository)
    run(*GIT, "gc", "-q", "--aggressive", "--prune=now", cwd=repository)
    sizes(
        "The whole store", size(bench.store), **{"`git gc --aggressive`": size(repository / ".git/objects")}
    )


PARTS = {
    "small": small,
    "packages": packages,
    "lockfiles": lockfiles,
    "bundles-10x": lambda folder, options: small(folder, options, 400),
    "snapshots": many_snapshots,
    "files-10x": lambda folder, options: packages(folder, options, 10),
    "guard": lambda folder, options: subprocess.run(
        [sys.executable, "-P", HERE / "guard.py", DSH], check=True
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--oracle", type=Path, default=HERE.parents[1] / "shared/oracle")
    parser.add_argument("--dsh-safety", type=Path, help="a checkout of that peer")
    options = parser.parse_args()
    run(sys.executable, options.oracle / "oracle.py", "hosts")
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(HOME=folder, XDG_CACHE_HOME=f"{folder}/cache", DSH_REFERENCE_HOSTS=str(HOSTS))
            os.environ.update(SNAPSTORE_DSH=str(DSH), DSH_TELEMETRY_DISABLED="1", RESTIC_PASSWORD="bench")
            PARTS[part](Path(folder), options)


if __name__ == "__main__":
    main()
