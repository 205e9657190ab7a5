"""Every listed bundle and every row that starts must be found, the way Node and the host look for them."""

import os
from collections.abc import Iterator

from snapstore.check.api import HOST, Home, Place, Problem, Problems, Profile, Row, Unchecked, error, warning
from snapstore.composition import effects, layout
from snapstore.composition.files import FOLDER
from snapstore.composition.modules import Module
from snapstore.composition.packages import installed_packages
from snapstore.composition.profile import Bundle
from snapstore.host.behaviour import BASE_BUNDLE, STOCK_PROFILES

from ._installed import out_of_step

NAME = "packages"
RULES = {
    "bundle-missing": "A listed bundle is not installed, or is a link to a folder that is gone.",
    "not-a-bundle": "A listed package has no `dsh.bundle.patch`, so it gives the host no layer.",
    "patch-missing": "The layer that a bundle's manifest names is not in the package.",
    "patch-list": "This host takes one path for `dsh.bundle.patch`, not a list.",
    "base-missing": "The app's bundle builds on the base bundle, which must be listed before it.",
    "row-unresolved": "The module that a row names cannot be imported: the package is not installed, "
    "does not export that path, or lacks its entry file, as when it was installed from source and never "
    "built.",
    "manifest-missing": "A profile has no `package.json`. The host makes a stock one, which lists no plugin.",
    "host-copy": "The profile has its own copy of one of the host's packages. Rows import that copy, and two "
    "versions of one service rarely work together. Plugins should take the host's packages as peers.",
    "fallback-folder": "Older hosts keep links to their own packages in `profiles/node_modules`, and "
    "stop if one has become a real folder, as after copying a home. Delete the folder; the host remakes "
    "the link.",
    "not-listed": (
        "A bundle is a dependency of the profile, but not in `dsh.profile.bundles`, so it is not loaded."
    ),
    "out-of-step": "The manifest, the lockfile and node_modules disagree about a dependency. Run "
    "`dsh plugin --profile NAME install`.",
}


def _absence(profile: Profile, package: str) -> str:
    target = profile.reader.files.link_target(
        os.path.join(profile.folder, layout.PACKAGES, *package.split("/"))
    )
    return f"is a link to {target}, which leads to no package" if target else "is not installed"


def _bundle(profile: Profile, bundle: Bundle) -> Iterator[Problem | Unchecked]:
    name, effect = bundle.name, effects.bad_bundle(profile.reader.behaviour)
    listed: Place | str = bundle.place or profile.reader.shown(profile.folder)
    declared = bundle.manifest.at("dsh", "bundle", "patch") if bundle.manifest else listed
    reinstall = f"run `dsh plugin --profile {profile.name or 'NAME'} add {name}`, or `snapstore rollback`"
    if bundle.state == "unknown":
        reason = "its package is not here" if name in profile.dependencies else "no host was found"
        yield Unchecked(f"the bundle {name} and its rows: {reason}")
    elif bundle.state == "missing":
        yield error(
            "bundle-missing", listed, f"the bundle {name} {_absence(profile, name)}", effect, reinstall
        )
    elif bundle.state == "not-a-bundle" and not profile.is_plugin:
        hint = "take it off the list; a plain plugin is mounted with a row in the profile's layer"
        yield error("not-a-bundle", listed, f"{name} has no `dsh.bundle.patch`", effect, hint)
    elif bundle.state == "no-patch-file":
        yield error(
            "patch-missing", declared, f"a layer of {name} is missing from the package", effect, reinstall
        )
    elif bundle.state == "patch-list":
        hint = "upgrade DSH, or install an earlier version of the bundle"
        yield error(
            "patch-list", declared, f"{name} has a list of layers, and this host takes one", effect, hint
        )


def _row(profile: Profile, row: Row, module: Module) -> Iterator[Problem | Unchecked]:
    path = profile.reader.shown(module.path)
    if module.problem == "no-package" and profile.cannot_tell(module.package):
        yield Unchecked(f"whether {module.package} will be installed when the host starts")
        return
    reason = {
        "no-package": f"{module.package} {_absence(profile, module.package)}",
        "not-exported": f"{module.package} does not export that path",
        "no-file": f"{path} does not exist",
        "folder": f"{path} is a folder, not a file",
        "typescript": f"{path} is TypeScript, which Node does not run from an installed package",
        "scheme": "Node cannot import such a name; write a path as ./name or file:///...",
    }[module.problem]
    message = f"the row {row.label} cannot import {row.name}: {reason}"
    effect = effects.failed_row(profile.reader.behaviour, row.id)
    hint = "install or build the plugin, mend the name, or disable the row"
    if row.enabled:
        yield error("row-unresolved", row.where("name"), message, effect, hint)
    else:
        yield warning("row-unresolved", row.where("name"), message, f"if the row is enabled, {effect}", hint)
        yield Unchecked(f"{row.where('disabled')}: whether this expression disables the row")


def _whole_profile(profile: Profile) -> Iterator[Problem]:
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
    on_base = [
        patch for patch in profile.patches if patch.place.document.owner == HOST and "id" in patch.values
    ]
    if profile.manifest and profile.complete and on_base and not any(patch.target for patch in on_base):
        message, hint = f"{BASE_BUNDLE} is not listed before the bundles that build on it", "list it first"
        yield error(
            "base-missing",
            profile.manifest.at("dsh", "profile", "bundles"),
            message,
            effects.WONT_START,
            hint,
        )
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


def check_profile(profile: Profile) -> Problems:
    for bundle in profile.bundles:
        yield from _bundle(profile, bundle)
    seen = set()
    for row, module in profile.modules:
        # Several rows of one missing package are one fault.
        cause = module.problem, module.path or module.package or row.name, row.enabled
        if module.problem and cause not in seen and module.package not in _reported(profile):
            seen.add(cause)
            yield from _row(profile, row, module)
    if not profile.is_plugin:
        yield from _whole_profile(profile)
        yield from out_of_step(profile)


def _reported(profile: Profile) -> set[str]:
    return {bundle.name for bundle in profile.bundles if bundle.state == "missing"}


def check_home(home: Home) -> Problems:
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
