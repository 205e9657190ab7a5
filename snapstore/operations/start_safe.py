"""Start from a stand-in home that has the user's keys and data, and only the host's own plugins."""

import json
import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from snapstore.composition import document, layout, manifests
from snapstore.composition.files import Files
from snapstore.composition.packages import split_specifier
from snapstore.composition.parsed import mapping
from snapstore.errors import Refused
from snapstore.host.arguments import Invocation
from snapstore.host.behaviour import BASE_BUNDLE
from snapstore.host.foreground import in_foreground
from snapstore.host.installed import Host
from snapstore.host.process import command_for
from snapstore.host.scratch import private_folder
from snapstore.operations.bisect.base import stock_bundles
from snapstore.operations.bisect.search import smallest_failing
from snapstore.operations.boot.copy import HomeCopy
from snapstore.operations.boot.run import try_profiles
from snapstore.operations.context import Context
from snapstore.worktree import system

Entry = dict[str, Any]
_TRIAL_PROFILE = "snapstore-safe"


def _is_composition(name: str) -> bool:
    return name in (layout.PROFILES, layout.LAYER) or name.startswith(layout.SETTINGS)


def _is_first_party(row: Any, host: Host) -> bool:
    name, config = mapping(row).get("name"), mapping(row).get("config")
    known = isinstance(name, str) and (name == "cordis:group" or split_specifier(name)[0] in host.packages)
    return known and (not isinstance(config, list) or all(_is_first_party(child, host) for child in config))


def _own_entries(host: Host, path: str) -> list[Entry]:
    """A layer without third-party rows. Its overrides stay, since models and their keys are set there."""
    value = document.parse(Files().text_or_nothing(path), document.LAYER).value
    entries = []
    for entry in map(mapping, value if isinstance(value, list) else ()):
        lists = {key: entry[key] for key in ("insert", "config") if isinstance(entry.get(key), list)}
        kept = entry | {
            key: [row for row in rows if _is_first_party(row, host)] for key, rows in lists.items()
        }
        if kept.get("insert", kept.get("id")):
            entries.append(kept)
    return entries


class _SafeProfile:
    def __init__(self, context: Context, host: Host, name: str) -> None:
        self._context, self._host = context, host
        folder = os.path.join(context.home, layout.PROFILES, name)
        listed = manifests.bundles(
            manifests.parse(
                Files()
                .text_or_nothing(os.path.join(folder, layout.MANIFEST))
                .encode(errors="surrogateescape")
            )
        )
        if (stock := stock_bundles(host, name, listed)) in ([], [BASE_BUNDLE]):
            raise Refused(f"the profile {name} has none of DSH's own apps; try `snapstore start --safe web`")
        self._bundles = list(
            dict.fromkeys([*stock, *(bundle for bundle in listed if bundle in host.bundles)])
        )
        self.entries = [
            entry
            for base in (folder, context.home)
            for entry in _own_entries(host, os.path.join(base, layout.LAYER))
        ]

    def write(self, home: str, name: str, entries: Sequence[Entry]) -> None:
        os.makedirs(folder := os.path.join(home, layout.PROFILES, name))
        Path(folder, layout.MANIFEST).write_bytes(
            manifests.dump({"dsh": {"profile": {"bundles": self._bundles}}})
        )
        # JSON is YAML, and the host reads a parsed `!!js` value back as an expression.
        Path(folder, layout.LAYER).write_text(json.dumps(entries))
        # A copy, because a newer host moves the settings into whichever profile it starts.
        settings = Files().text_or_nothing(os.path.join(self._context.home, layout.SETTINGS))
        if (
            isinstance((parsed := document.parse(settings, document.SETTINGS)).value, dict)
            and not parsed.faults
        ):
            Path(home, layout.SETTINGS).write_bytes(settings.encode(errors="surrogateescape"))

    def drop_failing_entries(self) -> None:
        @cache
        def fails(kept: frozenset[int]) -> bool:
            def prepare(copy: HomeCopy) -> None:
                for name in filter(_is_composition, os.listdir(copy.home)):
                    copy.remove(name)
                self.write(copy.home, _TRIAL_PROFILE, [self.entries[at] for at in sorted(kept)])

            verdicts = try_profiles(
                self._host, self._context.home, [_TRIAL_PROFILE], self._context.progress, prepare=prepare
            )
            return bool(verdicts[_TRIAL_PROFILE].faults)

        kept = list(range(len(self.entries)))
        while kept and fails(frozenset(kept)) and not fails(frozenset()):
            kept.remove(
                culprit := smallest_failing([[at] for at in kept], lambda some: fails(frozenset(some)))[0]
            )
            self._context.notify(
                f"leaving out the failing entry for {self.entries[culprit].get('id', 'new rows')}"
            )
        self.entries = [self.entries[at] for at in kept]


def _share_data(live: str, home: str) -> None:
    for name in ("sessions", "storages"):
        os.makedirs(os.path.join(live, name), 0o700, exist_ok=True)
    for entry in os.scandir(live):
        if _is_composition(entry.name) or entry.name == layout.CREDENTIALS:
            continue
        if entry.is_dir():
            system.make_link(entry.path, os.path.join(home, entry.name), system.FOLDER_LINK)
        elif entry.is_file():
            (shutil.copy if system.WINDOWS else os.symlink)(entry.path, os.path.join(home, entry.name))


def _keep_new_data(live: str, home: str) -> None:
    for name in os.listdir(home):
        place, wanted = os.path.join(home, name), os.path.join(live, name)
        if not (_is_composition(name) or system.is_link(os.lstat(place)) or os.path.lexists(wanted)):
            shutil.move(place, wanted)


def start_safely(context: Context, host: Host, invocation: Invocation) -> int:
    context.finish_interrupted()
    if (
        invocation.template
        or os.path.basename(invocation.profile) != invocation.profile
        or invocation.profile in (".", "..")
    ):
        raise Refused("--safe takes the name of a profile, and cannot recreate one")
    profile = _SafeProfile(context, host, invocation.profile)
    profile.drop_failing_entries()
    # The host replaces this file when it saves a key, which would cut a link to it.
    credentials = {"path": os.path.join(context.home, layout.CREDENTIALS)}
    own = [mapping(entry, "config") for entry in profile.entries if entry.get("id") == "credentials"]
    entries = [*profile.entries, {"id": "credentials", "config": credentials | (own[-1] if own else {})}]
    os.makedirs(context.home, 0o700, exist_ok=True)
    with private_folder() as home:
        _share_data(context.home, home)
        profile.write(home, invocation.profile, entries)
        context.notify(
            "safe mode: third-party plugins are off, and changes to settings or plugins will not be kept"
        )
        try:
            with in_foreground([*command_for(host.launcher), *invocation.arguments()], home) as running:
                return running.wait()
        finally:
            _keep_new_data(context.home, home)
