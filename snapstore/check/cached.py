"""A check that repeats no work. A kept answer is used only if every file it rested on reads the same."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from snapstore import cache
from snapstore.check.findings import Finding, Report
from snapstore.check.registry import third_party_entries
from snapstore.check.selection import Selection
from snapstore.composition.files import Files
from snapstore.composition.target import Target
from snapstore.host.installed import Host

if TYPE_CHECKING:
    from snapstore.composition.home import Home

_MOST_ABSENT = 300


class Memory:
    """What earlier runs learnt about documents, by their digests."""

    def __init__(self, root: str, host: Host | None) -> None:
        self._root, self._host = root, host
        self._host_key, self._home_key = ("host layers", host and host.stamp), ("documents", root)
        self._of_host: dict[bytes, Any] = cache.load(self._host_key) or {}
        kept: tuple[dict[bytes, Any], frozenset[bytes]] = cache.load(self._home_key) or ({}, frozenset())
        self._of_home, self.clean = kept

    def open(self, target: Target, files: Files, patches: Sequence[str] = ()) -> Home:
        from snapstore.composition.home import Home
        from snapstore.composition.reader import Reader

        return Home(Reader(target.root, files, self._host, self._of_host | self._of_home), target, patches)

    def keep(self, home: Home, clean: set[bytes]) -> None:
        """The user's own layers hold tokens, so their values are never kept."""
        from snapstore.composition.document import HOST, LOCKFILE, PACKAGE
        from snapstore.report.masking import secret_spans

        of_host, of_home = dict(self._of_host), {}
        for document in home.reader.documents.values():
            public = document.owner in (HOST, PACKAGE) or document.role == LOCKFILE
            if not public or document.role.syntax != "yaml" or document.parsed.faults:
                continue
            if document.owner == HOST:
                of_host[document.digest] = document.value, document.parsed.spans
            elif document.digest in self._of_home or not secret_spans(repr(document.value)):
                of_home[document.digest] = document.value, document.parsed.spans
        if of_host.keys() != self._of_host.keys():
            cache.save(self._host_key, of_host)
        present = clean & {document.digest for document in home.documents}
        if of_home.keys() - self._of_home.keys() or present - self.clean:
            # Another profile, or a rollback, will want the others again; start afresh only now and then.
            if len(clean) < len(present) + _MOST_ABSENT:
                of_home, present = self._of_home | of_home, clean
            cache.save(self._home_key, (of_home, frozenset(present)))


def check(
    target: Target,
    host: Host | None,
    selection: Selection,
    patches: Sequence[str] = (),
    files: Files | None = None,
) -> Report:
    """Judge the disk, or other `files`. Afterwards `files.observed` is what the answer rests on."""
    files = files or Files()
    # Another package's validator may look at anything, so its findings are never kept.
    repeatable = not third_party_entries()
    key = (type(files).__name__, tuple(target), host and host.stamp, tuple(selection), tuple(patches))
    if repeatable and (kept := cache.load(key)) and files.confirms(kept[0]):
        files.observed, findings, *rest = kept
        return Report([Finding(*finding) for finding in findings], *rest)
    from snapstore.check.runner import Run

    memory = Memory(target.root, host)
    home = memory.open(target, files, patches)
    run = Run(home, selection, memory.clean)
    report = run.report()
    memory.keep(home, run.clean)
    if repeatable and not any(finding.rule == "check/crashed" for finding in report.findings):
        cache.save(key, (files.observed, [tuple(finding) for finding in report.findings], *report[1:]))
    return report
