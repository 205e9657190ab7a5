"""The check as a launcher: start the real host, and remember a state that came up healthy."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from snapstore.check.findings import Finding, Report
from snapstore.composition.files import Files
from snapstore.errors import Refused, SnapstoreError
from snapstore.folders import cache_folder
from snapstore.host.arguments import Invocation, read_arguments
from snapstore.host.foreground import Foreground, in_foreground
from snapstore.host.installed import Host
from snapstore.host.probe import SETTLING_SECONDS, Observation, Probe, write_layer
from snapstore.host.process import command_for
from snapstore.host.scratch import private_folder
from snapstore.operations.context import Context

Show = Callable[[list[Finding]], None]
_WAYS_OUT = (
    "`snapstore rollback` returns to a state that starts, `snapstore bisect` finds the change to blame, "
    "and `snapstore start --safe` starts without third-party plugins"
)


class _Outcome(NamedTuple):
    # None if the check refused the start.
    exit_code: int | None
    # True if the start failed, and the home itself was shown to be the reason.
    home_is_broken: bool


def _lasting_layer(fallback: str) -> str:
    """A plugin may restart the host with the same arguments, after snapstore has gone."""
    try:
        os.makedirs(folder := os.path.join(cache_folder(), "probe"), 0o700, exist_ok=True)
        return write_layer(folder)
    except OSError:
        return write_layer(fallback)


class _Attempt:
    def __init__(
        self, context: Context, host: Host, invocation: Invocation, show: Show, give_up: bool
    ) -> None:
        """With `give_up`, a host that hangs because of the home is ended."""
        self._context, self._host, self._invocation = context, host, invocation
        self._show, self._give_up, self._name = show, give_up, invocation.profile
        self._files = Files()

    def _gate(self) -> Report:
        if self._invocation.template:
            # The host is about to replace the profile.
            return Report([], [], None, [])
        patches = [os.path.abspath(path) for path in self._invocation.patch_files]
        return self._context.check_home(self._name, self._files, patches)

    def _app(self) -> str:
        from snapstore.check.cached import Memory
        from snapstore.composition.target import Target
        from snapstore.operations.boot.launch import app_of

        home = self._context.home
        return app_of(Memory(home, self._host).open(Target(home, self._name), Files()).profiles[0])

    def _lost_no_row(self, seen: Observation) -> bool:
        from snapstore.operations.boot.launch import stock_outcome

        came_up = seen.came_up and not seen.crash and not seen.timed_out
        return came_up and (
            not seen.troubles or all(map(stock_outcome(self._host, self._app()).shares, seen.troubles))
        )

    def _record(self, started: bool | None) -> None:
        """Only while the files are those that were started."""
        from snapstore.operations.snapshot import take_snapshot
        from snapstore.operations.states import states_of

        with self._context.session() as session:
            tree = take_snapshot(self._context, f"start {self._name}", "start").tree
            if Files().confirms(self._files.observed):
                session.states.record_boots(
                    states_of(session.trees, tree), self._host.version, {self._name: started}
                )
                session.store.commit()

    def _second_opinion(self) -> bool | None:
        """A trial boot tells the home's faults from those of arguments, ports and surroundings."""
        from snapstore.operations.boot import trial_boot

        self._context.check_home(self._name, files := Files())
        self._files = files
        boot = trial_boot(self._context, [self._name])
        self._show(boot.findings)
        if (started := boot.started[self._name]) is not None:
            self._record(started)
        return started

    def _observe(self, probe: Probe, running: Foreground) -> bool:
        """Returns whether the start failed because of the home."""
        seen = probe.follow(running.process)
        steady = seen.stage == "steady"
        if running.told_to_stop and not steady:
            return False
        if self._lost_no_row(seen):
            # Other apps end when their work is done, whether it went well or not.
            one_shot = not steady and self._app() != "web"
            if steady or (one_shot and seen.exit_code == 0):
                as_checked = self._files.observed and Files().confirms(self._files.observed)
                # The host itself creates and rewrites files at some starts, and --patch may hide a fault.
                if as_checked and not self._invocation.patch_files:
                    self._record(True)
                else:
                    self._second_opinion()
                return False
            if one_shot and self._app() == "headless":
                return False
        return self._explain(seen, running)

    def _explain(self, seen: Observation, running: Foreground) -> bool:
        started = self._second_opinion()
        failed = seen.timed_out or running.process.poll() is not None
        if started is not False:
            copy = "a copy of the home starts" if started else "a trial boot could not tell why"
            self._context.notify(f"DSH did not start cleanly, but {copy}, so the home was left as it is")
        elif not (failed and self._give_up):
            self._context.notify(_WAYS_OUT)
        elif running.process.poll() is None:
            running.end()
        return failed and started is False

    def run(self) -> _Outcome:
        findings = self._gate().findings
        self._show(findings)
        if any(finding.fatal for finding in findings):
            return _Outcome(None, any(each.fatal for each in self._context.check_home(self._name).findings))
        with private_folder() as folder, ThreadPoolExecutor(1) as pool:
            probe = Probe(folder, trial=False, settling=SETTLING_SECONDS)
            command = [*command_for(self._host.launcher), *self._invocation.arguments(_lasting_layer(folder))]
            # The main thread stays free for signals.
            with in_foreground(command, self._context.home, **probe.variables) as running:
                observer = pool.submit(self._observe_or_say_why_not, probe, running)
                code = running.wait()
                return _Outcome(code, observer.result() and not running.told_to_stop)

    def _observe_or_say_why_not(self, probe: Probe, running: Foreground) -> bool:
        """Trouble with the store must not take the host down, nor change its exit code."""
        try:
            return self._observe(probe, running)
        except (SnapstoreError, OSError) as error:
            self._context.notify(f"this start was not recorded: {error}")
            return False


def _roll_back(context: Context, profile: str) -> bool:
    from snapstore.operations.rollback import rollback

    try:
        result = rollback(context, profile)
    except Refused as refusal:
        context.notify(str(refusal))
        return False
    for note in result.notes:
        context.notify(note)
    if source := result.sources.get(profile):
        context.notify(
            f"rolled {profile} back to snapshot {source}; `snapstore undo` reverts that. Starting again"
        )
    else:
        context.notify("no snapshot would start, so nothing was rolled back")
    return bool(source)


def start(
    context: Context,
    arguments: Sequence[str] = (),
    *,
    rollback: bool = False,
    safe: bool = False,
    show: Show = lambda findings: None,
) -> int:
    """Run `dsh ARGUMENTS` and return its exit code. `show` may be called from another thread."""
    if rollback and safe:
        raise SnapstoreError("--safe leaves the profile as it is, so it cannot be combined with --rollback")
    if not (host := context.host) or not (command := command_for(host.launcher)):
        raise SnapstoreError("no DSH that can be run from a command line was found; name it with --dsh")
    if not (invocation := read_arguments(arguments or ["web"])).starts:
        if safe:
            raise SnapstoreError("--safe needs arguments that start a profile")
        with in_foreground([*command, *arguments], context.home) as running:
            return running.wait()
    if safe:
        from snapstore.operations.start_safe import start_safely

        return start_safely(context, host, invocation)
    outcome = _Attempt(context, host, invocation, show, rollback).run()
    if rollback and outcome.home_is_broken and _roll_back(context, invocation.profile):
        outcome = _Attempt(context, host, invocation, show, False).run()
    if outcome.exit_code is None:
        raise Refused(f"DSH would not start, so it was not run. {_WAYS_OUT}")
    return outcome.exit_code
