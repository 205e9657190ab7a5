"""Mount the shim in a layer, take it out again, and see whether it can run."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from snapstore.composition import layout
from snapstore.composition.files import Files, Unreadable
from snapstore.composition.parsed import mapping
from snapstore.composition.scope import profile_names
from snapstore.errors import Refused, SnapstoreError
from snapstore.guard import row
from snapstore.guard.calls import parser_files
from snapstore.guard.settings import read_settings
from snapstore.guard.zones import SHIM
from snapstore.host.behaviour import STOCK_PROFILES
from snapstore.operations.context import Context
from snapstore.operations.transaction import transaction
from snapstore.operations.write_files import write_files

_PACKAGE = Path(__file__).parent
# The comment tells a layer that we made, and so may remove, from an empty one of the user's.
_NEW_LAYER = "# Made by `snapstore guard install`.\n[]\n"


class Mount(NamedTuple):
    # None for the home layer, which every profile reads.
    profile: str | None
    config: dict[str, Any]


def _path(profile: str | None, name: str) -> str:
    return f"{layout.profile_path(profile)}/{name}" if profile else name


def _layer_text(home: str, profile: str | None) -> str:
    files, path = Files(), os.path.join(home, _path(profile, layout.LAYER))
    try:
        return files.read(path).decode(errors="surrogateescape") if files.kind(path) else _NEW_LAYER
    except Unreadable as error:
        raise Refused(str(error)) from error


def mounts(home: str, profile: str | None = None) -> list[Mount]:
    """Those that reach `profile`, or all. A layer that does not parse mounts nothing."""
    found = []
    for name in (None, *([profile] if profile else profile_names(Files(), home))):
        with suppress(Refused):
            if values := row.read_row(_layer_text(home, name)):
                found.append(Mount(name, mapping(values, "config")))
    return found


def _edits(home: str, profile: str | None, config: dict[str, Any] | None) -> dict[str, bytes | None]:
    """What mounts the guard with `config` or, given None, unmounts it."""
    layer, shim = _path(profile, layout.LAYER), _path(profile, SHIM)
    # Hosts differ on where a relative name in the home layer starts.
    name = f"./{SHIM}" if profile else Path(home, SHIM).as_uri()
    try:
        text = _layer_text(home, profile)
        text = row.with_row(text, name, config) if config else row.without_row(text)
    except Refused as error:
        raise Refused(f"cannot edit {layer}: {error}") from error
    was_ours = text == _NEW_LAYER and not os.path.islink(os.path.join(home, layer))
    return {
        layer: None if was_ours else text.encode(errors="surrogateescape"),
        shim: (_PACKAGE / "shim.mjs").read_bytes() if config else None,
    }


def _change(context: Context, label: str, edits: dict[str, bytes | None], boot: bool) -> None:
    with transaction(context, label, boot):
        write_files(context, edits, label)


def _refuse_if_home_wide(context: Context, profile: str | None) -> None:
    context.require_home()
    if not profile:
        return
    if profile not in STOCK_PROFILES and profile not in (names := profile_names(Files(), context.home)):
        raise SnapstoreError(f"there is no profile {profile!r}; this home has: {', '.join(names) or 'none'}")
    if any(not mount.profile for mount in mounts(context.home, profile)):
        raise Refused("the guard is mounted for every profile; leave out --profile")


def install(context: Context, profile: str | None, settings: dict[str, Any], boot: bool = True) -> None:
    """`settings` are kept in the row, and override the config file."""
    _refuse_if_home_wide(context, profile)
    read_settings().adjusted(settings, "the options")
    config = {
        "python": sys.executable,
        "home": context.home,
        "store": context.store_folder,
        "settings": settings,
    }
    config["requires"] = [str(_PACKAGE / "server.py"), *parser_files()]
    if fault := fault_of(config):
        raise Refused(f"the guard cannot run: {fault}")
    edits = _edits(context.home, profile, config)
    # A second row of the same id would stop an older host.
    for mount in mounts(context.home, profile):
        edits |= _edits(context.home, mount.profile, None) if mount.profile != profile else {}
    _change(context, "guard install", edits, boot)


def uninstall(context: Context, profile: str | None, boot: bool = True) -> list[Mount]:
    _refuse_if_home_wide(context, profile)
    if found := mounts(context.home, profile):
        edits = {
            path: data for mount in found for path, data in _edits(context.home, mount.profile, None).items()
        }
        _change(context, "guard uninstall", edits, boot)
    return found


def fault_of(config: dict[str, Any]) -> str:
    """Start the process as the shim does, and greet it. Empty if it answers."""
    start = json.dumps({"config": config, "launchers": []})
    argv = [str(config.get("python")), "-P", "-m", "snapstore.guard.server", start]
    try:
        done = subprocess.run(argv, input=b'{"id": 1, "op": "hello"}\n', capture_output=True, timeout=60)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return f"{argv[0]}: {getattr(error, 'strerror', None) or 'no answer'}"
    with suppress(ValueError):
        return str(json.loads(done.stdout).get("error", ""))
    return ["it gave no answer", *done.stderr.decode(errors="replace").strip().splitlines()][-1]
