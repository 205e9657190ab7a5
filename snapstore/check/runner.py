"""Run validators over a home, and reduce what they find to one finding for each fault."""

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from snapstore.check.api import CAUSE, RUIN, SYMPTOM, Problem, Unchecked, error, is_silenced
from snapstore.check.findings import ERROR, Finding, Report
from snapstore.check.locate import to_finding
from snapstore.check.registry import Validator, all_rules, all_validators
from snapstore.check.selection import Selection
from snapstore.composition.document import Document
from snapstore.composition.home import Home
from snapstore.composition.writable import dropped_encoding, stored_path
from snapstore.errors import SnapstoreError
from snapstore.report.masking import mask

# Enough for a value at the nesting limit, in the schema library too.
_FRAMES = 5000
# For one rule in one file. Each finding costs a search for secrets, and nobody reads more.
_MOST_ALIKE = 100


class Found(NamedTuple):
    problem: Problem
    finding: Finding


def _crash(name: str, reason: str) -> Problem:
    hint = f"upgrade or uninstall the package that provides it, or pass `--ignore {name}`"
    return error(
        "check/crashed",
        ".",
        f"the validator {name} crashed: {reason}",
        "the home was not fully checked",
        hint,
    )


def _refuse_unknown(selection: Selection) -> None:
    known = {*all_rules(), *(validator.name for validator in all_validators()), "check"}
    for pattern in (*selection.select, *selection.ignore):
        if (name := pattern.partition("@")[0]) not in known and name.partition("/")[0] != "boot":
            raise SnapstoreError(f"there is no validator or rule {name!r}; `snapstore explain` lists them")


class Run:
    """`clean` holds the digests of documents in which the built-in validators are known to find nothing."""

    def __init__(self, home: Home, selection: Selection, clean: frozenset[bytes] = frozenset()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
        _refuse_unknown(selection)
        self._home, self._selection = home, selection
        self._validators = [each for each in all_validators() if selection.runs(each.name)]
        self._unchecked: list[str] = []
        self._by_place: dict[object, Found] = {}
        self._alike: dict[object, int] = {}
        self.clean = set(clean)
        for document in home.documents:
            self._check_document(document)
        for validator in self._validators:
            if validator.failure:
                self._add([_crash(validator.name, validator.failure)], ())
            for profile in home.profiles:
                self._add(self._call(validator, "check_profile", profile), [profile.name])
            for problem in self._call(validator, "check_home", home):
                self._add([problem], problem.document.profiles if problem.document else ())
        self.found = sorted(_without_symptoms(list(self._by_place.values())), key=_order)

    def _call(self, validator: Validator, hook: str, subject: object) -> list[Problem]:
        problems = []
        try:
            for item in getattr(validator.module, hook, lambda _: ())(subject) or ():
                if isinstance(item, Unchecked):
                    self._unchecked.append(mask(item.what))
                else:
                    problems.append(item._replace(rule=f"{validator.name}/{item.rule}"))
        except (Exception, SystemExit) as failure:
            reason = f"{type(failure).__name__}: {failure}"
            if isinstance(subject, Document) and subject.role.secret:
                reason = type(failure).__name__
            problems.append(_crash(validator.name, reason))
        return problems

    def _check_document(self, document: Document) -> None:
        if document.unreadable:
            message, hint = (
                f"it cannot be read: {document.unreadable}",
                "put a plain, readable file in its place",
            )
            self._add(
                [error("check/unreadable", document, message, document.effect, hint)], document.profiles
            )
            return
        known_clean = document.digest in self.clean
        validators = [each for each in self._validators if not (each.built_in and known_clean)]
        problems = [
            problem for each in validators for problem in self._call(each, "check_document", document)
        ]
        if not problems and len(self._validators) == len(all_validators()):
            self.clean.add(document.digest)
        self._add(problems, document.profiles)

    def _within_reach(self, problem: Problem) -> Problem:
        """Never send the user to `fix` for a file that it will not write."""
        document, offered = problem.document, problem.edits or "snapstore fix" in problem.hint
        if not document or not offered or problem.mode is not None or stored_path(self._home, document):
            return problem
        if dropped_encoding(document, problem.edits):
            return problem
        kind = "the text of credential files" if document.role.secret else "files outside a home"
        remedy = "mend it in an editor, and save it as UTF-8 without a BOM"
        return problem._replace(edits=(), hint=f"{remedy}; `fix` does not rewrite {kind}")

    def _add(self, problems: Iterable[Problem], profiles: Iterable[str]) -> None:
        for problem in map(self._within_reach, problems):
            kind = problem.rule, problem.severity, problem.document, *profiles
            if problem.document and self._alike.get(kind, 0) == _MOST_ALIKE:
                self._unchecked.append(
                    f"{problem.document.shown}: {problem.rule} beyond the first {_MOST_ALIKE}"
                )
                continue
            finding = to_finding(problem, profiles)
            if not self._selection.reports(finding.rule, finding.path, finding.line):
                continue
            if problem.document and is_silenced(problem.document, finding.line or 1, finding.rule):
                continue
            self._alike[kind] = self._alike.get(kind, 0) + 1
            key = finding.rule, finding.path, finding.line, finding.column, finding.message
            if twin := self._by_place.get(key):
                finding = finding._replace(
                    profiles=tuple(sorted({*twin.finding.profiles, *finding.profiles}))
                )
            self._by_place[key] = Found(problem, finding)

    def report(self) -> Report:
        host = self._home.host
        return Report(
            [found.finding for found in self.found],
            list(dict.fromkeys(self._unchecked)),
            (host.version, host.location) if host else None,
            [profile.name for profile in self._home.profiles if profile.name],
            self._home.root,
        )


def _order(found: Found) -> tuple[bool, str, int, int]:
    finding = found.finding
    return finding.severity != ERROR, finding.path, finding.line or 0, finding.column or 0


def _without_symptoms(everything: list[Found]) -> Iterator[Found]:
    by_file: dict[str, list[Found]] = {}
    for found in everything:
        by_file.setdefault(found.finding.path, []).append(found)
    for in_file in by_file.values():
        if ruin := next((found for found in in_file if found.problem.relation == RUIN), None):
            yield ruin
            continue
        causes = [at for at, found in enumerate(in_file) if found.problem.relation == CAUSE]
        hidden = set()
        for at, (problem, symptom) in enumerate(in_file):
            for cause_at in causes if problem.relation == SYMPTOM else ():
                cause, finding = in_file[cause_at]
                if any(0 <= (symptom.line or 0) - line <= 1 for line in cause.lines):
                    in_file[cause_at] = Found(cause, finding._replace(severity=ERROR, effect=symptom.effect))
                    hidden.add(at)
        yield from (found for at, found in enumerate(in_file) if at not in hidden)
