"""Patches that the host accepts, but that probably do not do what was meant. All are warnings."""

from collections.abc import Iterator

from snapstore.check.api import (
    HOST,
    USER,
    Document,
    Home,
    Problem,
    Problems,
    Profile,
    Row,
    Unchecked,
    warning,
)
from snapstore.composition.document import LAYER
from snapstore.composition.parsed import as_key, is_js
from snapstore.composition.rows import Patch

NAME = "patches"
RULES = {
    "unknown-target": "No earlier layer has a row with this id, so the host skips the patch. Check the "
    "spelling; a new row needs `insert:`.",
    "no-id": "A patch has neither `id` nor `insert`, so the host skips it.",
    "not-a-group": "`insert` with `id` adds rows to a group, and that row is none, so the host skips the "
    "patch.",
    "name-mismatch": "In an override, `name` is a condition, not a change. It differs from the row's, so "
    "the host skips the patch. On newer hosts a path never matches, even if it is the row's own.",
    "drops-config": "An override replaces a row's whole `config`, so keys that it does not repeat are gone.",
    "disabled-string": "`no`, `off` and quoted `false` are text to the host, and any text disables the row.",
    "accidental-mapping": "An unquoted `!!js a ? b : c` or `{{name}}` is a mapping to YAML, so the plugin "
    "gets neither the expression's result nor the text. Quote the value.",
    "mounted-twice": "Two layers each insert the same plugin with the same config, so it runs twice.",
}
_SKIPPED = "DSH starts, and skips this patch"
_MOST_SUGGESTIONS = 20


def _unknown_target(patch: Patch, ids: set[str], suggest: bool) -> Problem:
    from difflib import get_close_matches

    id = as_key(patch.values["id"])
    if id in ids:
        hint = (
            "that row comes later, or inside a replaced config; a patch reaches only rows inserted before it"
        )
    elif nearest := get_close_matches(id, ids if suggest else [], 1):
        hint = f"did you mean {nearest[0]}?"
    else:
        hint = (
            "to add a new row, put it under `- insert:`"
            if "name" in patch.values
            else "remove it, or mend the id"
        )
    return warning("unknown-target", patch.place.at("id"), f"there is no row {id} to patch", _SKIPPED, hint)


def _judge(patch: Patch) -> Iterator[Problem]:
    place, target = patch.place, patch.target
    if patch.skipped == "no-id":
        yield warning(
            "no-id", place, "this patch has no `id` and inserts nothing", _SKIPPED, "name the row with `id`"
        )
    elif target and patch.skipped == "not-a-group":
        message = f"the row {target.id} is not a group"
        yield warning(
            "not-a-group", place.at("id"), message, _SKIPPED, "leave out `id` to insert at the top level"
        )
    elif target and patch.skipped == "name-mismatch":
        message, hint = (
            f"the row {target.id} runs {as_key(target.name)}, and no patch changes a name",
            "disable that row and insert another",
        )
        if patch.values["name"] == target.name:
            message, hint = "this host never matches a path in an override's `name`", "leave out `name`"
        yield warning("name-mismatch", place.at("name"), message, _SKIPPED, hint)
    elif target and patch.replaced and place.document.owner == USER:
        (old, origin), new = patch.replaced, patch.values["config"]
        comparable = isinstance(old, dict) and not is_js(old) and not is_js(new)
        if (
            dropped := [key for key in old if not isinstance(new, dict) or key not in new]
            if comparable
            else []
        ):
            message = f"this replaces the whole config of {target.id}, and drops {', '.join(dropped)}"
            hint = f"repeat what you want to keep from {origin}"
            yield warning(
                "drops-config", place.at("config"), message, "DSH starts without those values", hint
            )


def _rows(profile: Profile) -> Iterator[Problem]:
    mounted: dict[object, Row] = {}
    for row in profile.all_rows:
        switch = row.values.get("disabled")
        if isinstance(switch, str) and switch.lower() in ("no", "n", "off", "false", "0"):
            message, effect = (
                f"`{switch}` is text here, not false",
                f"DSH starts with the row {row.label} disabled",
            )
            yield warning(
                "disabled-string", row.where("disabled"), message, effect, "write `disabled: false`"
            )
        if not row.enabled or row.is_group or not isinstance(row.name, str) or row.name.startswith("."):
            continue
        first = mounted.setdefault((row.name, row.parent, repr(row.values.get("config") or None)), row)
        if (
            row.place.document not in (first.place.document,)
            and row.place.document.owner != HOST
            and first.id != row.id
        ):
            message = f"{row.name} is already mounted, with the same config, at {first.place}"
            yield warning(
                "mounted-twice", row.where("name"), message, "DSH runs the plugin twice", "remove one row"
            )


def check_document(document: Document) -> Problems:
    for route in document.parsed.spans if document.role == LAYER else ():
        if route[-1:] == (as_key({}),):
            message, effect = (
                "YAML reads this as a mapping",
                "DSH uses that mapping, not the value that was meant",
            )
            yield warning(
                "accidental-mapping", document.at(*route), message, effect, "put the value in quotes"
            )


def check_profile(profile: Profile) -> Problems:
    for patch in profile.patches:
        if patch.place.document.owner != HOST:
            yield from _judge(patch)
    yield from _rows(profile)


def check_home(home: Home) -> Problems:
    """A patch in a layer that profiles share does its job if it finds its row in one of them."""
    applied = {patch.place for each in home.profiles for patch in each.patches if patch.target}
    doubtful = {patch.place for each in home.profiles if not each.complete for patch in each.patches}
    count = 0
    for profile in home.profiles:
        ids = {row.id for row in profile.all_rows if row.id}
        for patch in profile.patches:
            if (
                patch.skipped != "unknown-target"
                or patch.place in applied
                or patch.place.document.owner == HOST
            ):
                continue
            applied.add(patch.place)
            if patch.place not in doubtful:
                yield _unknown_target(patch, ids, (count := count + 1) <= _MOST_SUGGESTIONS)
            elif profile.is_plugin or any(bundle.state == "unknown" for bundle in profile.bundles):
                yield Unchecked(f"{patch.place.document.shown}: whether the rows that it overrides exist")
