"""Copy a home, start its profiles there, and judge each start."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from snapstore.check.cached import Memory
from snapstore.composition.document import USER
from snapstore.composition.files import Files
from snapstore.composition.profile import Profile
from snapstore.composition.target import Target
from snapstore.errors import SnapstoreError
from snapstore.host import trial
from snapstore.host.installed import Host
from snapstore.host.process import command_for
from snapstore.host.scratch import private_folder
from snapstore.operations.boot.copy import HomeCopy
from snapstore.operations.boot.doubts import doubt_about_exit, doubt_about_row
from snapstore.operations.boot.launch import app_of, plan_launch, stock_outcome
from snapstore.operations.boot.lazy import Laziness
from snapstore.operations.boot.seal import relative, seal, sealed_patch_file
from snapstore.operations.boot.verdict import Judge, Verdict
from snapstore.report.masking import Source, mask_values

Prepare = Callable[[HomeCopy], None]


def _for_report(copy: HomeCopy, profile: Profile, text: str) -> str:
    """A plugin's error may repeat a token from any of the user's layers."""
    # This prefix would pass for the name of a secret, and hide the rest of the line.
    text = relative(copy, text).replace("credentials-local: ", "")
    for layer in profile.layers:
        if layer.owner == USER:
            text = Source(layer.text).message(mask_values(text, layer.value), -1)
    return text


def _try_one(
    host: Host, copy: HomeCopy, stage: trial.Stage, profile: Profile, patches: Sequence[str]
) -> Verdict:
    app = app_of(profile)
    try:
        seen = trial.run(command_for(host.launcher), host.location, stage, plan_launch(profile, patches))
    except OSError as error:
        return Verdict([], [f"cannot run {host.launcher}: {error.strerror}"])
    stock = cache(partial(stock_outcome, host, app))
    judge = Judge(
        profile,
        seen,
        stock,
        partial(doubt_about_row, copy),
        partial(doubt_about_exit, app),
        partial(_for_report, copy, profile),
    )
    return judge.verdict()


def _try_on_copy(
    host: Host,
    copy: HomeCopy,
    names: Sequence[str],
    patches: Sequence[str],
    prepared: bool,
    progress: Callable[[str], None],
) -> dict[str, Verdict]:
    verdicts, profiles, memory = {}, [], Memory(copy.live, host)
    # Read before sealing, so that excerpts and columns are those of the user's files.
    for name in names:
        try:
            profiles.append(memory.open(Target(copy.home, name), Files(), patches).profiles[0])
        except SnapstoreError as error:
            verdicts[name] = Verdict([], [str(error)])
    stage = seal(copy, prepared)
    patches = [sealed_patch_file(copy, path) for path in patches]
    for profile in profiles:
        progress(f"starting {profile.name} on a copy")
        verdicts[profile.name] = _try_one(host, copy, stage, profile, patches)
    return verdicts


def try_profiles(
    host: Host | None,
    home: str,
    names: Sequence[str],
    progress: Callable[[str], None],
    *,
    prepare: Prepare | None = None,
    patches: Sequence[str] = (),
    lazy: bool = True,
) -> dict[str, Verdict]:
    """`lazy` first tries a copy whose dependencies arrive when they are imported."""
    if not host or not command_for(host.launcher):
        reason = (
            "no DSH was found"
            if not host
            else "Node is not on PATH"
            if host.launcher
            else "this DSH has no command line"
        )
        return {name: Verdict([], [reason]) for name in names}
    verdicts: dict[str, Verdict] = {}
    for laziness in (Laziness(home, host.packages), None) if lazy else (None,):
        if not names:
            break
        progress("copying the home")
        try:
            with private_folder() as root:
                copy = HomeCopy(root, home, names, laziness)
                if prepare:
                    prepare(copy)
                verdicts |= _try_on_copy(host, copy, names, patches, bool(prepare), progress)
        except OSError as error:
            raise SnapstoreError(f"cannot make a scratch copy of the home: {error}") from error
        # Only a full copy can prove a failure.
        names = [name for name in names if copy.deferred and any(verdicts[name])]
    return verdicts
