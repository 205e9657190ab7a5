"""`.env`, `.credentials.yaml` and `settings.yaml` must be as the host demands. No value is ever shown."""

import os

from snapstore.check.api import Home, Problems, Span, Unchecked, error
from snapstore.composition import layout
from snapstore.composition.effects import WONT_START
from snapstore.composition.env_text import assignments
from snapstore.host.behaviour import refuses_in_env

from ._credentials import check_credentials

NAME = "environment"
RULES = {
    "launcher-only": "`.env` sets a variable that only the launcher may set, such as `DSH_*`, `PATH` or "
    "`NODE_OPTIONS`. Set it in the shell that starts DSH.",
    "credentials-mode": "Other users can read `.credentials.yaml`, which the host refuses on Linux and "
    "macOS. `fix` sets its mode to 600.",
    "credentials-shape": "`.credentials.yaml` maps variable names to non-empty text. Newer hosts keep that "
    "map under `refs`, beside `version: 1`, which older hosts cannot read.",
    "credentials-upgrade": "Newer hosts convert a flat `.credentials.yaml` by indenting it under `refs`. "
    "They stop if it has a BOM, which `fix` removes, a `---` line or an alias.",
    "credentials-ignored": "Beside `version: 1`, the host reads only `refs` and `records`. Move a name "
    "under `refs`.",
    "settings-shape": "`settings.yaml` must be a mapping of sections.",
}


def check_home(home: Home) -> Problems:
    if env := home.env:
        for name, start in assignments(env.text):
            if (refused := refuses_in_env(name, home.behaviour)) is None:
                yield Unchecked(f"whether the host takes {name} from .env: no host was found")
            elif refused:
                place, hint = (
                    Span(env, start, start + len(name)),
                    "remove the line, and set it where DSH is started",
                )
                yield error("launcher-only", place, f"only the launcher may set {name}", WONT_START, hint)
    if home.credentials and not home.credentials.unreadable:
        yield from check_credentials(home, home.credentials)
    for name, document in ((layout.CREDENTIALS, home.credentials), (layout.SETTINGS, home.settings)):
        if not document and not home.is_plugin and home.files.kind(os.path.join(home.root, name)):
            yield Unchecked(f"{name}: every profile names a file of its own in its place")
    if home.settings and not isinstance(home.settings.value, dict | None):
        message = "the settings must be a mapping of sections"
        yield error(
            "settings-shape", home.settings, message, home.settings.effect, "run `snapstore rollback`"
        )
