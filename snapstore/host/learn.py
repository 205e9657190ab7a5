"""Read an installation's version, packages and bundles from its own files."""

import json
import os
import posixpath
from typing import Any

from snapstore.host.archives import Read, open_installation
from snapstore.host.behaviour import EVIDENCE_PACKAGES, SCOPE, behaviour_of


def _package_folder(read: Read, start: str, name: str) -> str | None:
    while True:
        if read(f"{start}/node_modules/{name}/package.json") is not None:
            return f"{start}/node_modules/{name}"
        if "/" not in start:
            return None
        start = start.rpartition("/")[0]


def learn(location: str) -> dict[str, Any]:
    """Plain data, ready to cache. Raises ValueError or KeyError if `location` is no host."""
    read, root = open_installation(location)
    on_disk = os.path.isdir(location)
    folders = {SCOPE + "dsh": root}
    packages: dict[str, dict[str, Any]] = {}
    bundles: dict[str, list[tuple[str, bytes]]] = {}
    sources = []
    # The host offers its whole dependency closure to every profile, nearest first.
    queue = list(folders)
    for name in queue:
        folder = folders[name]
        manifest = json.loads(read(f"{folder}/package.json") or b"")
        packages[name] = {key: manifest[key] for key in ("version", "exports") if key in manifest}
        for dependency in (*manifest.get("dependencies", ()), *manifest.get("peerDependencies", ())):
            if dependency not in folders and (found := _package_folder(read, folder, dependency)):
                folders[dependency] = os.path.realpath(found).replace(os.sep, "/") if on_disk else found
                queue.append(dependency)
        patch = manifest.get("dsh", {}).get("bundle", {}).get("patch")
        # Bundles, unlike rows, are only looked up from the dsh package itself.
        if patch and (home := _package_folder(read, root, name)):
            paths = [posixpath.normpath(file) for file in ([patch] if isinstance(patch, str) else patch)]
            bundles[name] = [(path, read(f"{home}/{path}") or b"") for path in paths]
            sources += [f"{home}/{path}" for path in (*paths, "package.json")]
    version = str(packages[SCOPE + "dsh"]["version"])
    code = {name: read(f"{folders.get(SCOPE + name)}/lib/index.js") or b"" for name in EVIDENCE_PACKAGES}
    return {
        "version": version,
        "behaviour": tuple(behaviour_of(version, code)),
        "packages": packages,
        "bundles": bundles,
        "sources": [f"{root}/package.json", os.path.dirname(root), *sources] if on_disk else [location],
    }
