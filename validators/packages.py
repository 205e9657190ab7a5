"""Every listed bundle and every row that starts must be found, the way Node and the host look for them."""

import os
import re
from collections.abc import Iterator

from snapstore.check.api import Home, Place, Problem, Problems, Profile, Row, Unchecked, error, warning
from snapstore.composition import effects, layout
from snapstore.composition.modules import Module
from snapstore.composition.parsed import dig
from snapstore.composition.profile import Bundle

from ._folders import fallback_folders, link_loops, whole_profile
from ._installed import out_of_step

NAME = "packages"
RULES = {
    "bundle-missing": "A listed bundle is not installed, or is a link to a folder that is gone.",
    "not-a-bundle": "A listed package has no `dsh.bundle.patch`, so it gives the host no layer.",
    "patch-missing": "The layer that a bundle's manifest names is not in the package.",
    "patch-list": "This host takes one path for `dsh.bundle.patch`, not a list.",
    "base-missing": "The app's bundle builds on the base bundle, which must be listed before it. Listed "
    "later, it lets the host start, but the app's changes to its rows are skipped.",
    "app-missing": "A stock profile such as `web` lists no bundle that runs an app, so nothing comes up.",
    "row-unresolved": "The module that a row names cannot be imported: the package is not installed, does "
    "not export that path, or its entry file is empty or missing, as when it was installed from source and "
    "never built.",
    "include": "A `cordis:include` row must name a `.yml`, `.yaml` or `.json` file that exists.",
    "link-loop": "A link in the profile's `node_modules` leads back to itself. Newer hosts stop, even if "
    "nothing uses it. Delete the link.",
    "generated-file": "The host writes `cordis.yml` at every start, and stops if a folder has that name.",
    "manifest-missing": "A profile has no `package.json`. The host makes a stock one, which lists no plugin.",
    "host-copy": "The profile has its own copy of one of the host's packages. Rows import that copy, and "
    "two versions of one service rarely work together. Plugins should take the host's packages as peers.",
    "fallback-folder": "Older hosts keep links to their own packages in `profiles/node_modules`, and stop "
    "if one has become a real folder, as after copying a home. Delete the folder; the host remakes the "
    "link.",
    "not-listed": "A bundle is a dependency of the profile, but not in `dsh.profile.bundles`, so it is not "
    "loaded.",
    "out-of-step": "The manifest, the lockfile and node_modules disagree about a dependency. Run `dsh "
    "plugin --profile NAME install`.",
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
    elif bundle.state == "not-a-bundle" and dig(bundle.manifest and bundle.manifest.value, "dsh", "bundle"):
        hint = 'write "bundle": {"patch": "./cordis.patch.yml"}'
        yield error("not-a-bundle", declared, f"the `dsh.bundle` of {name} has no `patch`", effect, hint)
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
        "empty": f"{path} is empty",
        "folder": f"{path} is a folder, not a file",
        "typescript": f"{path} is TypeScript, which Node does not run from an installed package",
        "extension": f"Node cannot import a {os.path.splitext(path)[1]} file as a plugin",
        "built-in": "the only built-in plugins are cordis:group and cordis:include",
        "no-alias": "the host does not find it in the `imports` of the profile's manifest",
        "scheme": "Node cannot import such a name; write a path as ./name or file:///...",
    }[module.problem]
    message = f"the row {row.label} cannot import {row.name}: {reason}"
    effect = effects.failed_row(profile.reader.behaviour, row.id)
    hint = "install or build the plugin, mend the name, or disable the row"
    if module.problem == "no-package" and re.search(r"^[.~]|\\|^[^@].*/.*\.[cm]?[jt]s$", row.name):
        hint = "a path starts with ./ or ../, or is absolute, and is written with /"
    if row.enabled:
        yield error("row-unresolved", row.where("name"), message, effect, hint)
    else:
        yield warning("row-unresolved", row.where("name"), message, f"if the row is enabled, {effect}", hint)
        yield Unchecked(f"{row.where('disabled')}: whether this expression disables the row")


def _includes(profile: Profile) -> Iterator[Problem | Unchecked]:
    for row, path, document, _ in profile.includes:
        if not document and not profile.is_plugin:
            reason = (
                f"{profile.reader.shown(path)} does not exist" if path else "it names no YAML or JSON file"
            )
            place, effect = (
                row.where("config").at("path"),
                effects.failed_row(profile.reader.behaviour, row.id),
            )
            yield error(
                "include", place, f"the row {row.label} includes nothing: {reason}", effect, "mend the path"
            )


def check_profile(profile: Profile) -> Problems:
    loops = link_loops(profile)
    for bundle in profile.bundles:
        if bundle.name not in loops:
            yield from _bundle(profile, bundle)
    reported = {bundle.name for bundle in profile.bundles if bundle.state == "missing"} | set(loops)
    seen = set()
    for row, module in profile.modules:
        # Several rows of one missing package are one fault.
        cause = module.problem, module.path or module.package or row.name, row.enabled
        if module.problem and cause not in seen and module.package not in reported:
            seen.add(cause)
            yield from _row(profile, row, module)
    yield from _includes(profile)
    if not profile.is_plugin:
        yield from whole_profile(profile)
        yield from out_of_step(profile)


def check_home(home: Home) -> Problems:
    yield from fallback_folders(home)
