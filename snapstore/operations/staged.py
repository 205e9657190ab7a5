"""Check what git would commit, against the packages that are installed beside it."""

import os
import re
from collections.abc import Iterator, Sequence

from snapstore.check import cached
from snapstore.check.findings import Report
from snapstore.check.selection import Selection
from snapstore.composition import layout
from snapstore.composition.files import FILE, LINK, MISSING, Files, Overlay, Probe
from snapstore.composition.target import Target, target_at
from snapstore.folders import inside
from snapstore.operations.context import Context
from snapstore.operations.git import git, git_path

_IN_A_PROFILE = rf"(.*?)/{layout.PROFILES}/([^/]+)/(?:{layout.MANIFEST}|{layout.LAYER})"
_SYMLINK, _SUBMODULE = "120000", "160000"


def _read_index(top: str) -> tuple[list[str], dict[str, bytes | Probe]]:
    """The staged paths, and for each place where the disk differs from the index, what the index has."""
    listing = git(top, "ls-files", "-zvsmo", "--exclude-standard", "-x", layout.PACKAGES)
    staged, differing = [], {}
    replaced: dict[str, bytes | Probe] = {}
    for line in os.fsdecode(listing).split("\0")[:-1]:
        if line[0] == "?":
            replaced[os.path.normpath(os.path.join(top, line[2:]))] = MISSING
            continue
        details, _, path = line[2:].partition("\t")
        mode, blob, stage = details.split()
        staged.append(place := os.path.normpath(os.path.join(top, path)))
        # C: changed or deleted on disk. S: left out of a sparse checkout. Lower case: assumed unchanged.
        if line[0] in "CScsh" and stage == "0" and mode != _SUBMODULE:
            differing[place] = mode, blob
    request = "".join(f"{blob}\n" for _, blob in differing.values()).encode()
    answers, at = git(top, "cat-file", "--batch", given=request) if differing else b"", 0
    for place, (mode, _) in differing.items():
        start = answers.index(b"\n", at) + 1
        at = start + int(answers[at:start].split()[2]) + 1
        data = answers[start : at - 1]
        replaced[place] = (LINK, 0, os.fsdecode(data)) if mode == _SYMLINK else data
    # `git add -N` leaves an empty entry, which is no part of the commit.
    if any(data == b"" for data in replaced.values()):
        intended = git(top, "diff-files", "-z", "--name-only", "--diff-filter=A")
        for path in os.fsdecode(intended).split("\0")[:-1]:
            replaced[place := os.path.normpath(os.path.join(top, path))] = MISSING
            staged = [each for each in staged if each != place]
    return staged, replaced


def _targets(staged: list[str], files: Files, live_home: str, top: str) -> Iterator[Target]:
    homes: dict[str, set[str]] = {}
    folders = set()
    for path in staged:
        if layout.PACKAGES in path[len(top) :].split(os.sep):
            continue
        if match := re.fullmatch(_IN_A_PROFILE, path.replace(os.sep, "/")):
            homes.setdefault(os.path.normpath(match[1]), set()).add(match[2])
        elif os.path.basename(path) in (layout.MANIFEST, layout.LAYER):
            folders.add(os.path.dirname(path))
    for root, profiles in homes.items():
        # The repository may be a single profile's folder.
        only = None if inside(root, top) or len(profiles) > 1 else min(profiles)
        yield Target(root, only, checkout=root != os.path.realpath(live_home))
    for folder in sorted(folders):
        manifest = os.path.join(folder, layout.MANIFEST)
        if any(inside(folder, root) for root in homes):
            continue
        if files.kind(manifest) != FILE:
            yield Target(folder, checkout=True)
        elif files.kind(os.path.join(folder, layout.LAYER)) or re.search(
            r'"dsh"\s*:\s*\{', files.text_or_nothing(manifest)
        ):
            yield Target(folder, plugin=True)


def check_staged(
    context: Context, path: str | None, profile: str | None, selection: Selection, patches: Sequence[str]
) -> Report:
    top = git_path(path or ".", "--show-toplevel")
    staged, replaced = _read_index(top)
    if path and os.path.realpath(path) != top:
        chosen = target_at(path, profile, context.home)
        targets = [chosen._replace(root=os.path.realpath(chosen.root))]
    else:
        targets = list(_targets(staged, Overlay(Files(), replaced), context.home, top))
    host, tracked = context.host, set(staged)
    total = Report([], [], (host.version, host.location) if host else None, [], top)
    for target in targets:
        # An ignored secret is no part of the commit.
        private = (os.path.join(target.root, name) for name in (layout.ENV, layout.CREDENTIALS))
        files = Overlay(Files(), replaced | dict.fromkeys(set(private) - tracked, MISSING))
        report = cached.check(
            target._replace(profile=profile or target.profile), host, selection, patches, files
        )
        places = (os.path.join(target.root, finding.path) for finding in report.findings)
        shown = (
            os.path.relpath(place, top).replace(os.sep, "/") if inside(place, top) else place
            for place in places
        )
        findings = [
            finding._replace(path=place) for finding, place in zip(report.findings, shown, strict=True)
        ]
        total = total.plus(findings, report.unchecked)._replace(profiles=total.profiles + report.profiles)
    return (
        total if targets else total.plus([], ["anything: no DSH home or plugin is staged in this repository"])
    )
