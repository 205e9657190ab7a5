"""The host that a home is judged against."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from snapstore import cache
from snapstore.errors import SnapstoreError
from snapstore.host import find
from snapstore.host.behaviour import Behaviour


class Host(NamedTuple):
    version: str
    location: str
    launcher: str
    behaviour: Behaviour
    # Every package that the host offers to rows, with its `version` and `exports`.
    packages: dict[str, dict[str, Any]]
    # The layers of its own bundles, as (path, bytes).
    bundles: dict[str, list[tuple[str, bytes]]]
    # Changes whenever the installation does.
    stamp: str


def _stamp(paths: list[str]) -> str:
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return ascii(stamps)


def _ask_wrapper(launcher: str) -> str:
    """Where the host behind a wrapper script lives; only running it can tell."""
    key = ("wrapper", _stamp([launcher]))
    if not os.path.exists(location := cache.load(key) or ""):
        from snapstore.host.trial import locate

        found = (find.identify(path).location for path in locate(launcher) if os.path.isfile(path))
        cache.save(key, location := next(filter(None, found), ""))
    return location


def _load(installation: find.Installation) -> Host:
    location, launcher = installation
    location = location or (launcher and _ask_wrapper(launcher))
    if not location:
        raise ValueError("it does not lead to a DSH installation")
    facts = cache.load(("host", location))
    if not facts or facts["stamp"] != _stamp(facts["sources"]):
        from snapstore.host.learn import learn

        facts = learn(location)
        facts["stamp"] = _stamp(facts["sources"])
        cache.save(("host", location), facts)
    behaviour = Behaviour(*facts["behaviour"])
    return Host(
        facts["version"], location, launcher, behaviour, facts["packages"], facts["bundles"], facts["stamp"]
    )


_NOT_A_HOST = (OSError, ValueError, KeyError, TypeError, AttributeError)


def host_at(path: str) -> Host:
    """The host that the user named, by a path or a command name."""
    chosen = os.path.abspath(
        (None if os.path.dirname(path) else find.on_path(path)) or os.path.expanduser(path)
    )
    try:
        return _load(find.identify(chosen))
    except _NOT_A_HOST as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise SnapstoreError(f"cannot use {path} as the host: {reason}") from error


def find_host(home: str) -> Host | None:
    for installation in find.search(home):
        with suppress(*_NOT_A_HOST):
            return _load(installation)
    return None
