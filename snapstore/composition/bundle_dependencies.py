"""The packages that a host which resolves without links offers to rows, beside its own."""

import os

from snapstore.composition import effects, layout
from snapstore.composition.document import BOM, PACKAGE_MANIFEST, parse
from snapstore.composition.packages import find_package
from snapstore.composition.parsed import mapping
from snapstore.composition.reader import Reader


def bundle_dependencies(reader: Reader, bundle_folders: list[str], profile: str) -> dict[str, str]:
    """The folder of everything that the bundles depend on, however indirectly."""
    found: dict[str, str] = {}
    files, own = reader.files, reader.host.packages if reader.host else {}
    queue = list(bundle_folders)
    for folder in queue:
        text = files.text_or_nothing(path := os.path.join(folder, layout.MANIFEST))
        manifest = parse(text, PACKAGE_MANIFEST).value
        if reader.host and (manifest is None or text.startswith(BOM)):
            # The host reads these before any row starts, and catches no error.
            document = reader.open(path, PACKAGE_MANIFEST, effects.WONT_START, profile)
            document.effect = effects.WONT_START
        for name in (*mapping(manifest, "dependencies"), *mapping(manifest, "peerDependencies")):
            if (
                name not in found
                and name not in own
                and (at := find_package(files, files.real(folder), name))
            ):
                found[name] = at
                queue.append(at)
    return found
