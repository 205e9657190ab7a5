"""How to start a profile so that it calls no model, and what its stock counterpart does when started so."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from snapstore import cache
from snapstore.composition.profile import Profile
from snapstore.composition.rows import Row
from snapstore.host import probe, trial
from snapstore.host.behaviour import BASE_BUNDLE, SCOPE, STOCK_PROFILES
from snapstore.host.installed import Host
from snapstore.host.process import command_for
from snapstore.host.scratch import private_folder
from snapstore.operations.boot.dummies import Dummies

# The row that reads the command line tells which app a profile is, whatever the profile's name.
_APPS = {
    SCOPE + "dsh-web-app/startup": "web",
    SCOPE + "dsh-headless/startup": "headless",
    SCOPE + "dsh-sdk-app": "sdk",
    SCOPE + "dsh-acp-app": "acp",
}
_APP_ARGUMENTS = {"web": ("--host", "127.0.0.1", "--port", "0", "--no-open"), "headless": ("no task",)}


def app_of(profile: Profile) -> str:
    """The name of the stock profile that this one is built on; empty for an app of its own."""
    if any(bundle.name in STOCK_PROFILES["sdk-minimal"] for bundle in profile.bundles):
        return "sdk-minimal"
    names = {str(row.name) for row in profile.all_rows if row.enabled is not False}
    return next((app for name, app in _APPS.items() if name in names), "")


def _after_probe(row: Row) -> dict[str, Any]:
    """The probe must have confined servers to loopback before this row listens."""
    inject = row.values.get("inject") or []
    more = {**inject, probe.SERVICE: None} if isinstance(inject, dict) else [*inject, probe.SERVICE]
    return {"id": row.id, "inject": more}


def plan_launch(profile: Profile, patch_files: Sequence[str]) -> trial.Launch:
    runners = [row for row in profile.all_rows if row.name == SCOPE + "dsh-headless"]
    patches = [{"id": row.id, "disabled": True} for row in runners if row.id] + [
        _after_probe(row)
        for row in profile.all_rows
        if row.name == SCOPE + "dsh-host-webserver"
        and row.id
        and isinstance(row.values.get("inject", []), list | dict)
    ]
    app = app_of(profile)
    # A runner that no patch can reach must not be given a task.
    safe = app != "headless" or all(row.id and row.inserted for row in runners)
    return trial.Launch(profile.name, _APP_ARGUMENTS.get(app, ()) if safe else (), patch_files, patches)


class Stock(NamedTuple):
    starts: bool
    # The state and the start of the message of each row that is not active.
    troubles: dict[str, str]
    providers: dict[str, str]

    def shares(self, trouble: probe.Trouble) -> bool:
        return self.troubles.get(trouble.id) == _gist(trouble)


def _gist(trouble: probe.Trouble) -> str:
    return f"{trouble.state} {trouble.message}"[:60]


def stock_outcome(host: Host, app: str) -> Stock:
    key = ("stock start", host.stamp, host.launcher, app)
    if known := cache.load(key):
        return Stock(*known)
    patches = [{"id": "headless-runner", "disabled": True}] if app == "headless" else []
    with private_folder() as root:
        bundles = STOCK_PROFILES.get(app, [BASE_BUNDLE])
        stage, name = trial.empty_stage(root, Dummies().variables(os.environ), bundles)
        launch = trial.Launch(name, _APP_ARGUMENTS.get(app, ()), (), patches, settling=0.1)
        seen = trial.run(command_for(host.launcher), host.location, stage, launch)
    troubles = {trouble.id: _gist(trouble) for trouble in seen.troubles}
    stock = Stock(seen.stage == "steady" and not seen.crash, troubles, seen.providers)
    if stock.starts:
        cache.save(key, tuple(stock))
    return stock
