"""A guard that is mounted must be able to run. If it cannot, it denies every tool that changes anything."""

import os

from snapstore.check.api import Problems, Profile, error, warning
from snapstore.composition.files import FILE
from snapstore.composition.parsed import mapping
from snapstore.guard import ROW_ID

NAME = "guard"
RULES = {
    "cannot-run": "The guard is mounted, but the Python that runs it, snapstore in that Python or one of its "
    "parsers is gone, as after deleting a virtual environment. Run `snapstore guard install` again, or "
    "`snapstore guard uninstall`.",
    "disabled": "The guard is mounted, but a layer disables its row, so the agent runs unguarded.",
}
_EFFECT = "the guard denies every tool call that could change something"


def check_profile(profile: Profile) -> Problems:
    files = profile.reader.files
    for row in (row for row in profile.all_rows if row.id == ROW_ID):
        if row.enabled is False:
            hint = "enable the row, or run `snapstore guard uninstall`"
            yield warning(
                "disabled",
                row.where("disabled"),
                "the guard's row is disabled",
                "the agent runs unguarded",
                hint,
            )
            continue
        config = mapping(row.values, "config")
        requires = config["requires"] if isinstance(config.get("requires"), list) else []
        if not all(isinstance(config.get(key), str) for key in ("python", "home", "store")):
            fault = "its config is incomplete"
        elif gone := [path for path in map(str, [config["python"], *requires]) if files.kind(path) != FILE]:
            fault = f"{gone[0]} is gone"
        elif os.name != "nt" and not files.mode(config["python"]) & 0o111:
            fault = f"{config['python']} is not executable"
        else:
            continue
        hint = "run `snapstore guard install` again, or `snapstore guard uninstall`"
        yield error("cannot-run", row.where("config"), f"the guard cannot run: {fault}", _EFFECT, hint)
