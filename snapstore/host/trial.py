"""Start a host on a scratch home."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from snapstore.host.arguments import Invocation
from snapstore.host.probe import SETTLING_SECONDS, Observation, Probe, write_layer
from snapstore.host.process import command_for, contained
from snapstore.host.scratch import private_folder

_MOST_OUTPUT = 1 << 18
_USER_FOLDERS = {
    "HOME": "",
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_RUNTIME_DIR": ".run",
}


class Stage(NamedTuple):
    """Where a trial takes place. `home` and `user` lie inside the private folder `root`."""

    root: str
    home: str
    user: str
    variables: Mapping[str, str]
    # Packages to copy at their first import, by name: each is a (live folder, scratch folder).
    deferred: Mapping[str, list[tuple[str, str]]] = {}


class Launch(NamedTuple):
    profile: str
    app_arguments: Sequence[str] = ()
    # The user's own --patch files, then the trial's patches.
    patch_files: Sequence[str] = ()
    patches: Sequence[dict[str, Any]] = ()
    settling: float = SETTLING_SECONDS


def empty_stage(root: str, variables: Mapping[str, str], bundles: Sequence[str]) -> tuple[Stage, str]:
    """A home with one profile of just these bundles, and that profile's name."""
    stage = Stage(root, os.path.join(root, "home"), os.path.join(root, "user"), variables)
    os.makedirs(folder := os.path.join(stage.home, "profiles", "trial"))
    Path(folder, "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    return stage, "trial"


def _confine(stage: Stage, folder: str, location: str) -> dict[str, str]:
    """Set up confine.cjs in `folder`, and return the variables to start the launcher with."""
    user = {name: os.path.normpath(os.path.join(stage.user, path)) for name, path in _USER_FOLDERS.items()}
    temporary = os.path.join(stage.root, "tmp")
    for path in (*user.values(), temporary):
        os.makedirs(path, 0o700, exist_ok=True)
    settings = {"home": stage.home, "variables": user, "hostLocation": location, "deferred": stage.deferred}
    Path(folder, "confine.json").write_text(json.dumps(settings))
    preload = json.dumps(
        shutil.copy(os.path.join(os.path.dirname(__file__), "confine.cjs"), folder), ensure_ascii=False
    )
    return {
        **stage.variables,
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), temporary),
        "DSH_HOME": stage.home,
        "DSH_TELEMETRY_DISABLED": "1",
        "NODE_OPTIONS": f"--require {preload} {stage.variables.get('NODE_OPTIONS', '')}".strip(),
    }


def run(command: Sequence[str], location: str, stage: Stage, launch: Launch) -> Observation:
    """Start the host that lies at `location`, let it settle, and end it. OSError if it cannot be run."""
    folder = tempfile.mkdtemp(dir=stage.root)
    probe = Probe(folder, trial=True, settling=launch.settling)
    variables = _confine(stage, folder, location) | probe.variables
    invocation = Invocation(launch.profile, [*launch.patch_files], "", [*launch.app_arguments], True)
    arguments = invocation.arguments(write_layer(folder, launch.patches))
    os.mkdir(workspace := os.path.join(folder, "workspace"))
    with contained([*command, *arguments], workspace, variables, log := os.path.join(folder, "log")) as host:
        seen = probe.follow(host)
    with open(log, "rb") as file:
        seen.output = file.read(_MOST_OUTPUT).decode(errors="replace")
    return seen


def locate(launcher: str) -> list[str]:
    """Where the host behind a wrapper script may live: Node's executable and its main script."""
    if not (command := command_for(launcher)):
        return []
    with private_folder() as root:
        stage, profile = empty_stage(root, os.environ, [])
        return run(command, "", stage, Launch(profile, settling=0)).paths
