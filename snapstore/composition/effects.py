"""What the host does about each kind of fault, in the words that findings use."""

from snapstore.host.behaviour import REQUIRED_ROWS, Behaviour

WONT_START = "DSH will not start"
DAMAGED_TEXT = "DSH starts, with damaged text"
NO_PLUGIN_COMMANDS = "DSH starts, but `dsh plugin` cannot work"
PRESET_UNUSABLE = "DSH starts without this preset"


def either(survives: bool | None, loss: str) -> str:
    """`loss` says what a host that survives the fault does, as in "starts without this row"."""
    if survives is None:
        return f"an older DSH does not start; a newer one {loss}"
    return f"DSH {loss}" if survives else WONT_START


def bad_bundle(behaviour: Behaviour) -> str:
    return either(behaviour.skips_bad_bundles, "starts without this bundle")


def failed_row(behaviour: Behaviour, id: str | None = None) -> str:
    return (
        WONT_START
        if id in REQUIRED_ROWS
        else either(behaviour.survives_failed_rows, "starts without this row")
    )


def bad_settings(behaviour: Behaviour) -> str:
    return either(
        behaviour.imports_settings, "renames the file without importing it, and the settings are lost"
    )
