"""Compare a profile's manifest with its lockfile and its node_modules."""

import os
from collections.abc import Iterator

from snapstore.check.api import Problem, Profile, warning
from snapstore.composition import layout
from snapstore.composition.parsed import dig, mapping


def out_of_step(profile: Profile) -> Iterator[Problem]:
    manifest, lockfile = profile.manifest, profile.lockfile
    if not manifest or not isinstance(dig(profile.fields, "dsh", "profile", "bundles"), list):
        return
    bundles = {bundle.name: bundle for bundle in profile.bundles}
    in_use = {module.package for _, module in profile.modules}
    locked = mapping(lockfile.value) if lockfile and lockfile.parsed.ok else None
    differences = []
    for name, wanted in profile.dependencies.items():
        place, bundle = manifest.at("dependencies", name), bundles.get(name)
        path = os.path.join(profile.folder, layout.PACKAGES, *name.split("/"), layout.MANIFEST)
        fields = bundle.manifest.value if bundle and bundle.manifest else profile.reader.peek(path)
        if not bundle and name not in in_use and dig(fields, "dsh", "bundle", "patch"):
            hint = "add it to `dsh.profile.bundles`, or remove the dependency"
            yield warning(
                "not-listed",
                place,
                f"the bundle {name} is installed but not listed",
                "DSH does not load it",
                hint,
            )
        version, installed = str(dig(locked, name, "version")).partition("(")[0], dig(fields, "version")
        if not (profile.packages_absent or bundle or name in in_use or profile.reader.files.kind(path)):
            differences.append((place, f"{name} is a dependency, but is not installed"))
        elif locked is not None and dig(locked, name, "specifier") != wanted:
            differences.append(
                (place, f"the lockfile {'asks for another version of' if name in locked else 'lacks'} {name}")
            )
        elif installed and version[:1].isdigit() and installed != version:
            differences.append((place, f"{name} is locked at {version}, but {installed} is installed"))
    extra = [name for name in locked or () if name not in profile.dependencies]
    differences += [(manifest.at("dependencies"), f"the lockfile still has {name}") for name in extra]
    if differences:
        place, message = differences[0]
        message += f", and {len(differences) - 1} more differ" * (len(differences) > 1)
        effect = "DSH starts with what is installed; the next `dsh plugin` command changes that"
        yield warning(
            "out-of-step", place, message, effect, f"run `dsh plugin --profile {profile.name} install`"
        )
