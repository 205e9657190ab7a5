"""What two compositions differ in, as a user would say it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from snapstore.composition.document import HOST, USER
from snapstore.composition.home import Home
from snapstore.composition.parsed import as_key, is_js, truthy
from snapstore.composition.profile import Profile

_ABSENT = object()


class Difference(NamedTuple):
    profile: str
    # "profile", "bundle", "package" or "row".
    subject: str
    name: str
    # "added", "removed", "reordered", "changed", "disabled" or "enabled".
    change: str
    # Within a row: the way to the value that was added, removed or changed.
    key: tuple[str, ...] = ()
    old: Any = None
    new: Any = None


def rows_by_id(profile: Profile) -> dict[str, dict[str, Any]]:
    """Without a host its rows are unknown, so an override of one stands in for it."""
    rows: dict[str, dict[str, Any]] = {}
    for patch in profile.patches:
        if patch.skipped == "unknown-target" and not profile.complete:
            rows.setdefault(as_key(patch.values["id"]), {}).update(patch.values)
    for row in profile.all_rows:
        label, copy = row.label, 1
        while label in rows:
            label = f"{row.label} (copy {(copy := copy + 1)})"
        rows[label] = {key: value for key, value in row.values.items() if key != "config" or not row.is_group}
    return rows


def _values(key: tuple[str, ...], old: Any, new: Any) -> Iterator[tuple[str, tuple[str, ...], Any, Any]]:
    nested = [value for value in (old, new) if isinstance(value, dict) and value and not is_js(value)]
    # A value stays with its name, which says whether it is a secret.
    is_pair = bool(key) and any("value" in each and each.keys() & {"name", "key"} for each in nested)
    # So does a lone word in braces, which YAML reads as a key.
    is_pair |= bool(key[1:]) and any(list(each.values()) == [None] for each in nested)
    if not is_pair and (len(nested) == 2 or (nested and key == ("config",) and _ABSENT in (old, new))):
        old, new = (value if isinstance(value, dict) else {} for value in (old, new))
        for name in old | new:
            yield from _values((*key, name), old.get(name, _ABSENT), new.get(name, _ABSENT))
    elif repr(old) != repr(new):
        change = "added" if old is _ABSENT else "removed" if new is _ABSENT else "changed"
        yield change, key, None if old is _ABSENT else old, None if new is _ABSENT else new


def row_differences(
    profile: str, id: str, old: dict[str, Any] | None, new: dict[str, Any] | None
) -> Iterator[Difference]:
    if old is None or new is None:
        if old is not new:
            names = ((row or {}).get("name") for row in (old, new))
            yield Difference(profile, "row", id, "added" if old is None else "removed", (), *names)
        return
    for change, key, was, now in _values((), old, new):
        if key == ("disabled",) and not (is_js(was) or is_js(now)):
            if truthy(was) != truthy(now):
                yield Difference(profile, "row", id, "disabled" if truthy(now) else "enabled")
        else:
            yield Difference(profile, "row", id, change, key, was, now)


def is_readable(profile: Profile) -> bool:
    """False where a file does not parse, so that its rows only seem to be gone."""
    documents = [profile.manifest, *(layer for layer in profile.layers if layer.owner == USER)]
    return all(document.parsed.ok for document in documents if document)


def _profile(old: Profile, new: Profile) -> Iterator[Difference]:
    name = new.name
    if any(each.manifest and not each.manifest.parsed.ok for each in (old, new)):
        return
    was, now = ([bundle.name for bundle in each.bundles] for each in (old, new))
    yield from (Difference(name, "bundle", bundle, "removed") for bundle in was if bundle not in now)
    yield from (Difference(name, "bundle", bundle, "added") for bundle in now if bundle not in was)
    was, now = [each for each in was if each in now], [each for each in now if each in was]
    if moved := [(first, second) for first, second in zip(was, now, strict=False) if first != second]:
        yield Difference(name, "bundle", moved[0][1], "reordered", (), *map(list, zip(*moved, strict=True)))
    if not (is_readable(old) and is_readable(new)):
        return
    before, after = rows_by_id(old), rows_by_id(new)
    # The host's own rows come and go by the hundred with their bundle.
    stock = {row.label for each in (old, new) for row in each.all_rows if row.place.document.owner == HOST}
    for id in before | after:
        if (id in before and id in after) or id not in stock:
            yield from row_differences(name, id, before.get(id), after.get(id))


def differences(old: Home, new: Home) -> Iterator[Difference]:
    before, after = ({profile.name: profile for profile in home.profiles} for home in (old, new))
    for name in sorted(before | after):
        if name in before and name in after:
            yield from _profile(before[name], after[name])
        else:
            yield Difference(name, "profile", name, "added" if name in after else "removed")
