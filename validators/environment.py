"""`.env`, `.credentials.yaml` and `settings.yaml` must be as the host demands. No value is ever shown."""

import os
import re
from collections.abc import Iterator
from typing import Any

from snapstore.check.api import Document, Home, Problem, Problems, Span, Unchecked, error
from snapstore.composition.effects import WONT_START
from snapstore.composition.env_text import assignments
from snapstore.composition.parsed import Route, mapping
from snapstore.host.behaviour import refuses_in_env

NAME = "environment"
RULES = {
    "launcher-only": "`.env` sets a variable that only the launcher may set, such as `DSH_*`, `PATH` or "
    "`NODE_OPTIONS`. Set it in the shell that starts DSH.",
    "credentials-mode": "Other users can read `.credentials.yaml`, which the host refuses on Linux and "
    "macOS. `fix` sets its mode to 600.",
    "credentials-shape": "`.credentials.yaml` maps variable names to non-empty text. Newer hosts keep "
    "that map under `refs`, beside `version: 1`, which older hosts cannot read.",
    "settings-shape": "`settings.yaml` must be a mapping of sections.",
}


def _bad_names(names: Any, route: Route) -> Iterator[tuple[Route, str]]:
    if not isinstance(names, dict | None):
        yield route, "a mapping of names to values is expected here"
    for name, value in mapping(names).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            yield (*route, name), "this is not a valid variable name"
        elif not (isinstance(value, str) and value):
            yield (*route, name), "this value must be text, and not empty; quote a number"


def _credential_faults(value: Any, versioned: bool | None) -> Iterator[tuple[Route, str]]:
    fields = mapping(value)
    if "version" not in fields or isinstance(fields["version"], str):
        yield from _bad_names(value, ())
    elif versioned is False:
        yield ("version",), "a newer DSH wrote this file, in a layout that this one cannot read"
    elif fields["version"] != 1:
        yield ("version",), "this host reads version 1 only"
    else:
        unknown = fields.keys() - {"version", "refs", "records"}
        yield from (((key,), "a name belongs under `refs`") for key in sorted(unknown))
        yield from _bad_names(fields.get("refs"), ("refs",))


def _credentials(home: Home, document: Document) -> Iterator[Problem]:
    if os.name != "nt" and (mode := home.files.mode(document.path)) & 0o077:
        message = f"others can access this file (mode {mode:o})"
        yield error("credentials-mode", document, message, WONT_START, "run `snapstore fix`")._replace(
            mode=0o600
        )
    for route, message in _credential_faults(document.value, home.behaviour.versions_credentials):
        yield error(
            "credentials-shape", document.at(*route), message, WONT_START, "mend this entry in an editor"
        )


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
        yield from _credentials(home, home.credentials)
    if home.settings and not isinstance(home.settings.value, dict | None):
        message = "the settings must be a mapping of sections"
        yield error(
            "settings-shape", home.settings, message, home.settings.effect, "run `snapstore rollback`"
        )
