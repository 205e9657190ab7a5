"""Read a profile's manifest, and take back single changes to it."""

import copy
import json
from collections.abc import Collection
from typing import Any

from snapstore.composition import document
from snapstore.composition.parsed import dig, mapping

Manifest = dict[str, Any]


def parse(data: bytes | None) -> Manifest | None:
    """None unless the host can read a list of bundles from it."""
    text = (data or b"").decode(errors="surrogateescape")
    parsed = document.parse(text, document.PROFILE_MANIFEST)
    listed = dig(parsed.value, "dsh", "profile", "bundles")
    sound = isinstance(listed, list) and all(isinstance(name, str) for name in listed)
    return dict(parsed.value) if sound and not text.startswith(document.BOM) else None


def dump(manifest: Manifest) -> bytes:
    return (json.dumps(manifest, indent=2, ensure_ascii=False) + "\n").encode(errors="surrogateescape")


def bundles(manifest: Manifest | None) -> list[str]:
    return list(dig(manifest, "dsh", "profile", "bundles") or ())


def with_packages(manifest: Manifest, listed: list[str], dependencies: dict[str, Any]) -> Manifest:
    changed = copy.deepcopy(manifest)
    changed["dsh"]["profile"]["bundles"] = listed
    return changed | ({"dependencies": dependencies} if dependencies or "dependencies" in changed else {})


def fields_differ(old: Manifest, new: Manifest) -> bool:
    bare: list[Manifest] = [with_packages(manifest, [], {}) | {"dependencies": {}} for manifest in (old, new)]
    return bare[0] != bare[1]


def order_differs(old: Manifest, new: Manifest) -> bool:
    was, now = bundles(old), bundles(new)
    return [name for name in now if name in was] != [name for name in was if name in now]


def relist(listed: list[str], was: list[str], names: Collection[str]) -> None:
    """Put `names` back on the list, each behind the bundles that it followed in `was`."""
    for at, name in enumerate(was):
        if name in names and name not in listed:
            before = [listed.index(earlier) + 1 for earlier in was[:at] if earlier in listed]
            listed.insert(max(before, default=0), name)


def revert(
    old: Manifest,
    new: Manifest,
    packages: Collection[str],
    unlisted: Collection[str],
    order: bool,
    fields: bool,
) -> Manifest:
    """`new`, with `packages` listed and declared as in `old`, and the `unlisted` bundles off its list."""
    was, listed = bundles(old), bundles(new)
    if order:
        listed = [name for name in was if name in listed] + [name for name in listed if name not in was]
    listed = [name for name in listed if name not in unlisted and (name in was or name not in packages)]
    relist(listed, was, packages)
    earlier = {name: spec for name, spec in mapping(old, "dependencies").items() if name in packages}
    return with_packages(old if fields else new, listed, mapping(new, "dependencies") | earlier)
