"""Turn what a probe saw into faults, each with the place that is to blame."""

import re
from collections.abc import Callable
from typing import NamedTuple

from snapstore.check.api import Span
from snapstore.composition import effects
from snapstore.composition.document import HOST, Document, Place
from snapstore.composition.profile import Profile
from snapstore.composition.rows import Row
from snapstore.host.probe import FAILED, LOADING, WAITING, Observation, Trouble
from snapstore.operations.boot.launch import Stock
from snapstore.operations.boot.suspects import Suspects

_MOST_NAMES = 6
_LOST = re.compile(
    r'^dsh: (?:skipping profile (bundle)|disabling profile plugin(?: row)?) "?([^"\s]+)"?: (.*)', re.M
)
# The host ends because of the rows that the probe has reported.
_ROWS_ARE_THE_REASON = re.compile("plugin tree failed to load|startup failed")


class Fault(NamedTuple):
    rule: str
    message: str
    effect: str
    place: Place | Span | Document | None


class Verdict(NamedTuple):
    faults: list[Fault]
    # What went wrong in a way that proves nothing.
    doubts: list[str]

    @property
    def started(self) -> bool | None:
        return False if self.faults else None if self.doubts else True


def last_words(seen: Observation) -> str:
    said = re.search(r"^(\w*[Ee]rror\b|dsh: (?!warning|skipping|disabling)).*", seen.output, re.MULTILINE)
    return seen.crash.message if seen.crash else said[0] if said else ""


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


class Judge:
    def __init__(
        self,
        profile: Profile,
        seen: Observation,
        stock: Callable[[], Stock],
        doubt_about_row: Callable[[Trouble, object, str], str],
        doubt_about_exit: Callable[[int | None, str], str],
        for_report: Callable[[str], str],
    ) -> None:
        self._for_report = for_report
        self._profile, self._seen, self._stock = profile, seen, stock
        self._doubt_about_row, self._doubt_about_exit = doubt_about_row, doubt_about_exit
        self._suspects = Suspects(profile)
        self._stopped = seen.exit_code is not None or seen.timed_out
        self._effect = effects.WONT_START if self._stopped else "DSH starts without this row"
        self._verdict = Verdict([], [])

    def _brief(self, message: str) -> str:
        text = self._for_report(re.split(r"\n\s+at |\nRequire stack", message)[0])
        return re.sub(
            r"^(Error: |dsh: |plugin tree failed to load: |.*?\(cordis:include\): )*",
            "",
            " ".join(text.split()),
        )

    def _blame(self, rule: str, row: Row | None, message: str, trouble: Trouble | None = None) -> None:
        module = self._suspects.modules.get(row)
        doubt = trouble and self._doubt_about_row(trouble, row and row.values, module.path if module else "")
        if not doubt and self._suspects.is_the_hosts(row) and not self._stock().starts:
            doubt = "this DSH does not start a stock profile either"
        if doubt:
            self._verdict.doubts.append(f"{message}; {doubt}")
            return
        if row and (config := row.overridden.get("config")) and config.document.owner != HOST:
            message += "" if self._suspects.is_the_hosts(row) else f" (its config is set at {config})"
        named = self._suspects.named_file(message) if self._suspects.is_the_hosts(row) else None
        self._verdict.faults.append(Fault(rule, message, self._effect, named or self._suspects.place(row)))

    def _unserved(self, waiting: list[Trouble], broken: list[Trouble]) -> list[Trouble]:
        """Blame each service that is missing for no known reason. Returns the rows that merely wait."""
        inactive = {trouble.id for trouble in (*waiting, *broken)}
        services = {service for trouble in waiting for service in trouble.missing}
        providers = self._stock().providers if services else {}
        stock_rows = sorted({id for service in services if (id := providers.get(service))} - inactive)
        absent = [id for id in stock_rows if not self._suspects.find(id)]
        if absent:
            self._blame(
                "missing-service",
                None,
                f"no listed bundle inserts the rows {_listed(absent)}, which others need",
            )
        for id in stock_rows:
            if row := self._suspects.find(id):
                lacking = _listed(sorted(service for service in services if providers.get(service) == id))
                state = "is disabled, so nothing provides" if row.enabled is False else "no longer provides"
                self._blame("missing-service", row, f"row {id} {state} the service {lacking}")
        # Only a row that is running can say what it provides, so any broken one may be the provider.
        causes = (
            []
            if broken
            else [
                trouble for trouble in waiting if not trouble.missing or set(trouble.missing) - set(providers)
            ]
        )
        for trouble in causes:
            lacking = (
                _listed([service for service in trouble.missing if service not in providers]) or "a service"
            )
            message = f"row {self._suspects.label(trouble)} waits for {lacking}, which no row provides"
            self._blame("missing-service", self._suspects.row_of(trouble), message)
        return [trouble for trouble in waiting if trouble not in causes]

    def _waiters(self, waiting: list[Trouble]) -> None:
        if not self._verdict.faults:
            self._verdict.doubts.extend(
                f"row {self._suspects.label(trouble)} waits for {_listed([*trouble.missing])}"
                for trouble in waiting[:_MOST_NAMES]
            )
            return
        cause, own = self._verdict.faults[0].place, []
        for trouble in waiting:
            if self._suspects.is_the_hosts(row := self._suspects.row_of(trouble)):
                own.append(self._suspects.label(trouble))
            else:
                self._blame(
                    "waiting",
                    row,
                    f"row {self._suspects.label(trouble)} only waits for {_listed([*trouble.missing])}",
                )
        if own:
            message = f"as a result, these rows of DSH's own only wait: {_listed(sorted(own))}"
            self._verdict.faults.append(Fault("waiting", message, self._effect, cause))

    def _rows(self) -> None:
        seen = self._seen
        stuck = seen.timed_out and not seen.came_up
        # Until the loader has finished, loading and waiting are normal.
        states = (FAILED, WAITING, LOADING) if stuck else (FAILED, WAITING) if seen.came_up else (FAILED,)
        troubles = [
            trouble
            for trouble in seen.troubles
            if trouble.state in states
            and not (
                self._suspects.is_the_hosts(self._suspects.row_of(trouble)) and self._stock().shares(trouble)
            )
        ]
        broken = []
        for trouble in troubles:
            row, label = self._suspects.row_of(trouble), self._suspects.label(trouble)
            if trouble.state == FAILED:
                self._blame("row-failed", row, f"row {label} failed: {self._brief(trouble.message)}", trouble)
            elif trouble.state == LOADING and row and not row.is_group:
                self._blame("hang", row, f"row {label} never finished starting", trouble)
            else:
                continue
            broken.append(trouble)
        self._waiters(self._unserved([trouble for trouble in troubles if trouble.state == WAITING], broken))

    def _losses(self) -> None:
        for is_bundle, name, reason in _LOST.findall(self._seen.output):
            if is_bundle:
                place = next((bundle.place for bundle in self._profile.bundles if bundle.name == name), None)
                message, effect = (
                    f"DSH skipped the bundle {name}: {self._brief(reason)}",
                    effects.bad_bundle(self._profile.reader.behaviour),
                )
                self._verdict.faults.append(Fault("skipped", message, effect, place))
            else:
                self._blame(
                    "skipped",
                    self._suspects.find(name, name),
                    f"DSH disabled the row {name}: {self._brief(reason)}",
                )

    def _ending(self) -> None:
        seen, reason = self._seen, last_words(self._seen)
        if any(self._verdict) and (
            _ROWS_ARE_THE_REASON.search(reason) or (seen.timed_out and not seen.came_up)
        ):
            return
        when = "just after it was ready" if seen.came_up else "while starting"
        error = seen.crash or Trouble("", "", FAILED, reason, seen.output)
        if seen.timed_out and not seen.crash:
            self._blame("hang", None, f"DSH stopped responding {when}")
        elif not seen.crash and (doubt := self._doubt_about_exit(seen.exit_code, reason)):
            self._verdict.doubts.append(f"DSH ended {when}; {doubt}")
        else:
            message = f"DSH ended {when}: {self._brief(reason) or f'exit code {seen.exit_code}'}"
            self._blame("crash", self._suspects.thrower(error.detail), message, error)

    def verdict(self) -> Verdict:
        self._rows()
        self._losses()
        if self._stopped:
            self._ending()
        return self._verdict
