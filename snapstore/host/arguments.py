"""Read a `dsh` command line as the host's launcher does."""

from collections.abc import Sequence
from typing import NamedTuple

_PRINT_AND_EXIT = ("-V", "--version", "--dump-config", "--dump-default-config", "--dump-config-schema")


class Invocation(NamedTuple):
    profile: str
    patch_files: list[str]
    # The stock profile that the host first replaces this one with.
    template: str
    # What follows the launcher's own options, and goes to the profile's app.
    app_arguments: list[str]
    # False for `plugin`, help, dumps and wrong usage.
    starts: bool

    def arguments(self, *more_patch_files: str) -> list[str]:
        """In the spelling that every host accepts."""
        patches = [word for path in (*self.patch_files, *more_patch_files) for word in ("--patch", path)]
        template = ["--from-default-profile", self.template] if self.template else []
        return ["--profile", self.profile, *template, *patches, *self.app_arguments]


def read_arguments(arguments: Sequence[str]) -> Invocation:
    rest = list(arguments)
    if rest and not rest[0].startswith("-") and rest[0] != "plugin":
        rest.insert(0, "--profile")
    values: dict[str, list[str]] = {"--profile": [], "--patch": [], "--from-default-profile": []}
    # The launcher stops at the first word that it does not know.
    while rest and (option := rest[0].partition("="))[0] in values:
        rest.pop(0)
        values[option[0]].append(option[2] if option[1] else rest.pop(0) if rest else "")
    profiles, patches, templates = values.values()
    options = rest[: rest.index("--")] if "--" in rest else rest
    prints = bool(rest) and (rest[0] in _PRINT_AND_EXIT or "-h" in options or "--help" in options)
    well_formed = len(profiles) == 1 and all([*profiles, *patches, *templates])
    return Invocation(
        "".join(profiles[:1]), patches, "".join(templates[-1:]), rest, well_formed and not prints
    )
