"""Faults in the folders of a profile that no single bundle or row is to blame for."""

import os
from collections.abc import Iterator

from snapstore.check.api import HOST, Home, Problem, Profile, error, warning
from snapstore.composition import effects, layout
from snapstore.composition.files import FOLDER, LOOP
from snapstore.composition.packages import installed_packages
from snapstore.host.behaviour import BASE_BUNDLE, STOCK_PROFILES

_APP_ROWS = ("webserver", "headless-runner", "acp", "sdk-jsonrpc-server")


def link_loops(profile: Profile) -> dict[str, str]:
    """The looping links that stop a host which follows every link in node_modules, by package name."""
    files, folder = profile.reader.files, os.path.join(profile.folder, layout.PACKAGES)
    if profile.is_plugin or not profile.reader.behaviour.resolves_without_links:
        return {}
    paths = {
        name: os.path.join(folder, *name.split("/")) for name in installed_packages(files, profile.folder)
    }
    return {name: path for name, path in paths.items() if files.kind(path) == LOOP}


def _stock_bundles(profile: Profile) -> Iterator[Problem]:
    if not (profile.manifest and profile.complete):
        return
    place, listed = profile.manifest.at("dsh", "profile", "bundles"), [each.name for each in profile.bundles]
    on_base = [
        patch for patch in profile.patches if patch.place.document.owner == HOST and "id" in patch.values
    ]
    stock = STOCK_PROFILES.get(profile.name, [])
    if on_base and not any(patch.target for patch in on_base):
        message, hint = f"{BASE_BUNDLE} is not listed before the bundles that build on it", "list it first"
        if BASE_BUNDLE in listed:
            yield warning(
                "base-missing", place, message, "DSH starts, and skips their changes to its rows", hint
            )
        else:
            yield error("base-missing", place, message, effects.WONT_START, hint)
    elif stock and stock[-1] not in listed and not any(row.id in _APP_ROWS for row in profile.all_rows):
        message, hint = "no listed bundle runs an app", f"list {' and '.join(stock)} first"
        yield error("app-missing", place, message, effects.WONT_START, hint)


def whole_profile(profile: Profile) -> Iterator[Problem]:
    reader = profile.reader
    installed = list(installed_packages(reader.files, profile.folder))
    if not profile.manifest and reader.files.kind(profile.folder):
        path, hint = reader.shown(os.path.join(profile.folder, layout.MANIFEST)), "run `snapstore rollback`"
        stock = profile.name in STOCK_PROFILES
        effect = (
            "DSH makes a stock manifest, and starts without your bundles" if stock else effects.WONT_START
        )
        report = error if installed or not stock else warning
        yield report("manifest-missing", path, "the profile has no manifest", effect, hint)
    yield from _stock_bundles(profile)
    for name in installed:
        folder = os.path.join(profile.folder, layout.PACKAGES, *name.split("/"))
        own = (
            reader.host
            and name.startswith(("@deepseek-ai/dsh", "@deepseek-ai/cordis"))
            and name in reader.host.packages
        )
        if own and not reader.files.link_target(folder):
            effect = "rows import this copy in place of the host's, which can stop DSH; `check --boot` tells"
            hint = "remove it, or the plugin that depends on it"
            yield warning(
                "host-copy", reader.shown(folder), f"the profile has its own copy of {name}", effect, hint
            )
    for path in link_loops(profile).values():
        yield error(
            "link-loop", reader.shown(path), "this link leads back to itself", effects.WONT_START, "delete it"
        )
    if reader.files.kind(path := os.path.join(profile.folder, layout.GENERATED)) == FOLDER:
        message = "this is a folder, where the host writes a file"
        yield error("generated-file", reader.shown(path), message, effects.WONT_START, "move it away")


def fallback_folders(home: Home) -> Iterator[Problem]:
    if not home.host or home.behaviour.resolves_without_links:
        return
    profiles = os.path.join(home.root, layout.PROFILES)
    links = os.path.join(profiles, layout.PACKAGES)
    scopes = {"": links} | {
        f"{name}/": os.path.join(links, name) for name in home.files.listing(links) if name[0] == "@"
    }
    real = [
        os.path.join(folder, name)
        for scope, folder in scopes.items()
        for name, is_link in home.files.listing(folder).items()
        if not is_link and scope + name in home.host.packages
    ]
    if real:
        kind = "folder" if home.files.kind(real[0]) == FOLDER else "file"
        message = f"this is a real {kind} where the host keeps a link" + f", as are {len(real) - 1} more" * (
            len(real) > 1
        )
        hint = "move profiles/node_modules away; the host remakes it at start"
        yield error("fallback-folder", home.reader.shown(real[0]), message, effects.WONT_START, hint)
