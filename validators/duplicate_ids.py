"""No two rows of one profile or preset may share an id. An override, or an `id` inside config, is no row."""

from collections.abc import Iterable, Iterator

from snapstore.check.api import HOST, USER, Home, Problem, Problems, Profile, Row, error, warning
from snapstore.composition import effects, layout
from snapstore.composition.parsed import truthy
from snapstore.composition.rows import flatten, identity, make_rows
from snapstore.composition.scope import profile_names

from ._insert_to_override import as_override

NAME = "duplicate-ids"
RULES = {
    "row": "Two inserts give a row the same id, even if one is disabled. Older hosts refuse to start; newer "
    "ones silently keep the last row and lose the first with its config. To change an existing row, write "
    "`- id: ...` without `insert:`; `fix` does that where both rows name the same plugin, and the "
    "override would inherit nothing from the first.",
    "bundle": "A bundle is listed twice, so each of its rows is inserted twice. Remove one entry.",
}
# Each one parses the layer again. `fix` reaches the others in its later rounds.
_MOST_REWRITES = 5


def _clashes(rows: Iterable[Row]) -> Iterator[tuple[Row, Row]]:
    """Each row with the one before it of the same id."""
    latest: dict[str, Row] = {}
    for row in rows:
        if not row.id or not row.registered:
            continue
        # The rows of a repeated group are part of that one fault.
        if (earlier := latest.get(row.id)) and not _are_twins(earlier.parent, row.parent):
            yield earlier, row
        latest[row.id] = row


def _are_twins(first: Row | None, second: Row | None) -> bool:
    return bool(first and second and first is not second and first.id and first.id == second.id)


def _effect(profile: Profile, lost: Row, kept: Row) -> str:
    """Older hosts notice a repeat only among the rows of one group, and tell 7 from "7"."""
    if lost.parent is not kept.parent or identity(lost.values["id"]) != identity(kept.values["id"]):
        return "DSH starts, and silently runs only one of the two rows"
    loss = f"starts, and silently loses the row at {lost.where('id')} with its config"
    return effects.either(profile.reader.behaviour.last_duplicate_wins, loss)


def _within_a_file(first: Row, second: Row, effect: str) -> Problem:
    message = f"the row id {second.id} is already used at {first.where('id')}"
    return error("row", second.where("id"), message, effect, "give this row another id")


def _others_need(profile: Profile, first: Row, second: Row) -> bool:
    """Whether the second insert is in the home layer, and may be the only one that another profile has."""
    earlier, later, reader = first.place.document, second.place.document, profile.reader
    if later.shown != layout.LAYER or earlier is later:
        return False
    return len(profile_names(reader.files, reader.root)) > 1


def _inherited(rows: Iterable[Row]) -> dict[str | None, list[str]]:
    """For each id, the keys that its last row lacks, and as an override would take from an earlier one."""
    seen: dict[str | None, set[str]] = {}
    inherited = {}
    for row in rows:
        keys = seen.setdefault(row.id, set())
        inherited[row.id] = sorted(keys - row.values.keys())
        keys.update(key for key, value in row.values.items() if key != "disabled" or truthy(value))
    return inherited


def _same_plugin(profile: Profile, first: Row, second: Row) -> bool:
    from_profile = profile.reader.behaviour.names_start_at_patch is False
    return first.name == second.name and (from_profile or first.path == second.path)


def check_profile(profile: Profile) -> Problems:
    last_wins = profile.reader.behaviour.last_duplicate_wins
    order = {layer: at for at, layer in enumerate(profile.layers)}
    inherited = _inherited(profile.all_rows)
    rewrites = 0
    for lost, kept in _clashes(profile.all_rows):
        first, second = sorted((lost, kept), key=lambda row: order[row.place.document])
        if second.place.document.owner == HOST:
            first, second = second, first
        if second.place.document.owner == HOST:
            continue
        effect = _effect(profile, lost, kept)
        same = _same_plugin(profile, first, second) and first.parent is second.parent and first is lost
        needed = _others_need(profile, first, second)
        repairable = same and second.place.document.owner == USER and not needed and not inherited[kept.id]
        rewrites += repairable
        edits = as_override(second) if repairable and rewrites <= _MOST_REWRITES else []
        if needed:
            hint = (
                "other profiles may get this row from here: remove the first insert, or give one another id"
            )
        elif edits or (repairable and rewrites > _MOST_REWRITES):
            hint = "run `snapstore fix`, which turns this insert into an override"
        elif second.place.document.owner == USER:
            hint = "give this row another id, or drop `insert:` to override the first row"
            if same and (keys := inherited[kept.id]):
                hint += f", which then keeps its `{'`, `'.join(keys)}`"
        else:
            hint = "remove one of the two bundles from the profile"
        message = f"the row id {kept.id} is already inserted at {first.where('id')}"
        yield error("row", second.where("id"), message, effect, hint, edits)
    for include in profile.includes:
        for lost, kept in _clashes(include.rows):
            yield _within_a_file(lost, kept, _effect(profile, lost, kept))
    for bundle in profile.bundles:
        if bundle.state == "repeated" and bundle.place:
            message, hint = f"the bundle {bundle.name} is listed twice", "remove this entry"
            if any(row.id and row.place.document in bundle.layers for row in profile.all_rows):
                effect = effects.either(
                    last_wins, "starts, and silently loses the first copy of each of its rows"
                )
                yield error("bundle", bundle.place, message, effect, hint)
            else:
                yield warning("bundle", bundle.place, message, "DSH applies its patches twice", hint)


def check_home(home: Home) -> Problems:
    for preset in home.presets:
        for first, second in _clashes(flatten(make_rows(preset.value, preset.at()))):
            yield _within_a_file(first, second, effects.PRESET_UNUSABLE)
