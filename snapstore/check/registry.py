"""Find the validators: the built-in ones, and those that other packages register."""

import os
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from snapstore import cache as disk_cache

ENTRY_POINTS = "snapstore.validators"
# Faults of the run itself, which no selection turns off.
OWN_RULES = {
    "check/unreadable": "A file that the host reads is a folder, a pipe or a link loop, may not be read, "
    "or is past the size limit. Replace it with a plain file, or restore it from a snapshot.",
    "check/crashed": "A validator could not be loaded, or raised an exception, so part of the home was not "
    "judged. Upgrade or uninstall the package that provides it, or leave it out with `--ignore NAME`.",
}


class Validator(NamedTuple):
    name: str
    rules: dict[str, str]
    # None if it could not be loaded; `failure` then says why.
    module: Any
    built_in: bool
    failure: str = ""


@cache
def third_party_entries() -> list[tuple[str, str]]:
    """Reading every distribution's metadata takes as long as a whole check, so the answer is kept."""
    if (entries := disk_cache.load("entry points")) is None:
        from importlib.metadata import entry_points

        entries = sorted((entry.name, entry.value) for entry in entry_points(group=ENTRY_POINTS))
        disk_cache.save("entry points", entries)
    return list(entries)


def _load_third_party(name: str, reference: str) -> Validator:
    from pkgutil import resolve_name

    try:
        module = resolve_name(reference)
        return Validator(str(module.NAME), dict(module.RULES), module, False)
    except (Exception, SystemExit) as error:
        return Validator(name, {}, None, False, f"{type(error).__name__}: {error}")


@cache
def all_validators() -> list[Validator]:
    package = import_module(ENTRY_POINTS)
    names = sorted(
        name[:-3] for name in os.listdir(package.__path__[0]) if name.endswith(".py") and name[0] != "_"
    )
    modules = [import_module(f"{ENTRY_POINTS}.{name}") for name in names]
    built_in = [Validator(module.NAME, module.RULES, module, True) for module in modules]
    return built_in + [_load_third_party(*entry) for entry in third_party_entries()]


def all_rules() -> dict[str, str]:
    rules = {f"{each.name}/{rule}": text for each in all_validators() for rule, text in each.rules.items()}
    return rules | OWN_RULES
