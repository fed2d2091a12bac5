"""`NAME.failing.json`: which samples fail under the entries of `NAME.toml`, and how. Needs no torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opinfo.errors import BadInput
from opinfo.expect.entries import is_within
from opinfo.expect.file import is_bound, read_text
from opinfo.names import FAILURES
from opinfo.outcomes import FailureGroup
from opinfo.sample_sets import NO_CALLS, Calls, Samples, union

FORMAT, VERSION = "opinfo-failing", 1
EVERY_CALL: Calls = frozenset("*")
_ANY, _PARTIAL = "any", "partial"


class Symptom(NamedTuple):
    outcome: str
    kind: str = ""  # of a mismatch; empty for every kind
    off_by: float | None = None

    def __str__(self) -> str:
        return " ".join(
            filter(None, [self.outcome, self.kind, "" if self.off_by is None else f"within {self.off_by:g}"])
        )

    def fits(self, group: FailureGroup) -> bool:
        return group.outcome == self.outcome and self.kind in ("", group.kind) and is_within(group, self.off_by)


@dataclass
class Listing:
    """For one test."""

    # None stands for any sample that an entry selects.
    samples: dict[Symptom, Samples | None] = field(default_factory=dict)
    # Whether it says nothing of the samples that need --large or --all-samples.
    is_partial: bool = False

    def holds(self, symptom: Symptom, samples: Samples) -> Samples:
        """Those of the samples that are listed under the symptom."""
        if (listed := self.samples[symptom]) is None:
            return samples
        pairs = ((case, calls, listed.get(case, NO_CALLS)) for case, calls in samples.items())
        return {case: both for case, calls, own in pairs if (both := calls if own == EVERY_CALL else calls & own)}

    def for_any_sample(self) -> "Listing":
        """How samples fail, without which ones do."""
        return Listing(dict.fromkeys(self.samples), self.is_partial)

    def allows(self, group: FailureGroup, samples: Samples) -> Samples:
        return union(self.holds(symptom, samples) for symptom in self.samples if symptom.fits(group))


def key_of(record: str, dtype: str, backend: str = "") -> str:
    return f"{record} {dtype} {backend}".strip()


class FailingList:
    """A test's part is parsed when it is asked for, since most runs need few."""

    def __init__(self, expectations: Path) -> None:
        self.path = expectations.with_suffix(".failing.json")
        self.tests: dict[str, Any] = self._read() if self.path.exists() else {}

    def _read(self) -> dict[str, Any]:
        try:
            document = json.loads(read_text(self.path))
        except json.JSONDecodeError as error:
            raise self._malformed(f"not valid JSON: {error}") from error
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise BadInput(f"{self.path}: not a list of failing samples; give the file another name")
        if (version := document.get("version")) != VERSION:
            raise BadInput(f"{self.path}: has format version {version!r}, and this opinfo reads only {VERSION}")
        if not isinstance(tests := document.get("tests"), dict) or not all(type(t) is dict for t in tests.values()):
            raise self._malformed("`tests` is missing or malformed")
        return tests

    def _malformed(self, why: str) -> BadInput:
        return BadInput(f"{self.path}: {why}. Restore it, or delete it and let `opinfo expect` write it anew")

    def listing(self, record: str, dtype: str, backend: str) -> Listing | None:
        for key in (key_of(record, dtype, backend), key_of(record, dtype)):
            if key in self.tests:
                try:
                    return _parse(self.tests[key])
                except (ValueError, TypeError, AttributeError) as error:
                    raise self._malformed(f"the test {key!r} is malformed: {error}") from None
        return None

    def put(self, key: str, listing: Listing | None) -> None:
        if listing is None:
            self.tests.pop(key, None)
            return
        symptoms = {str(symptom): _grouped(samples) for symptom, samples in listing.samples.items()}
        self.tests[key] = dict(sorted(symptoms.items())) | ({_PARTIAL: True} if listing.is_partial else {})

    def text(self) -> str:
        """A test that names no sample takes one line, so that a diff shows what matters."""
        tests = []
        for key, stored in sorted(self.tests.items()):
            names_samples = any(isinstance(value, dict) for value in stored.values())
            tests.append(f"{json.dumps(key)}: {json.dumps(stored, indent=1 if names_samples else None)}")
        return f'{{"format": "{FORMAT}", "version": {VERSION}, "tests": {{\n' + ",\n".join(tests) + "\n}}\n"


def _parse(stored: dict[str, Any]) -> Listing:
    listing = Listing(is_partial=bool(stored.get(_PARTIAL)))
    for text, groups in stored.items():
        if text != _PARTIAL:
            name, _, bound = text.partition(" within ")
            outcome, _, kind = name.partition(" ")
            if outcome not in FAILURES or (bound and not is_bound(float(bound))):
                raise ValueError(f"{text!r} is no outcome")
            symptom = Symptom(outcome, kind, float(bound) if bound else None)
            listing.samples[symptom] = None if groups == _ANY else _ungrouped(groups)
    return listing


def _ungrouped(groups: dict[str, str]) -> Samples:
    return union(dict.fromkeys(cases.split(), frozenset(calls.split())) for cases, calls in groups.items())


def _grouped(samples: Samples | None) -> dict[str, str] | str:
    """Cases that fail in the same calls share a line."""
    if samples is None:
        return _ANY
    cases: dict[Calls, list[str]] = {}
    for case, calls in sorted(samples.items()):
        cases.setdefault(calls, []).append(case)
    return {" ".join(names): " ".join(sorted(calls)) for calls, names in cases.items()}
