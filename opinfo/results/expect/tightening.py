"""List what fails under a test's entries, so that they excuse nothing else."""

import math
from collections.abc import Sequence

from opinfo.expect.entries import Entry
from opinfo.expect.failing import EVERY_CALL, Listing, Symptom
from opinfo.outcomes import NEAR, FailureGroup, Why
from opinfo.results.reading import Test
from opinfo.sample_sets import Samples, difference, union

# Up to here an error is close to its budget, so that which samples exceed it differs between machines.
_BORDERLINE = {"bfloat16": NEAR, "float16": 0.005}
_BORDERLINE_OTHERWISE = 1e-4
# Not while the entries and the backend stay as they are.
_NEVER_RUN = {Why.SKIPPED, Why.PLAIN_FAILS}
_ON_REQUEST = {Why.LARGE, Why.SMALLER_SET, Why.BAD_INDICES}


def tighten(test: Test, entries: Sequence[Entry], old: Listing | None, merges: bool) -> Listing | None:
    """None where the entries' own selectors say as much. `merges` keeps all that `old` lists."""
    whys = {omission.why for omission in test.left_out}
    checked = union([test.passed, *test.failed().values()])
    # Of samples that did not run, a new listing would claim that they pass.
    pending = [each for each in test.left_out if each.why not in _ON_REQUEST | _NEVER_RUN]
    is_cut_short = any(entry.awaits(pending) for entry in entries)
    if old is None and (is_cut_short or test.problems):
        return None
    is_partial = bool(whys & _ON_REQUEST)
    is_deeper = old is not None and is_partial and not old.is_partial
    new = Listing(is_partial=is_partial and not is_deeper)
    selected = {
        outcome: union(entry.selector.within(checked) for entry in entries if outcome in entry.outcome)
        for outcome in {outcome for entry in entries for outcome in entry.outcome}
    }
    for symptom, samples in _by_symptom(test, entries).items():
        # That all of a part of the test failed says nothing of the rest.
        is_all = samples is None or not (is_cut_short or difference(selected[symptom.outcome], samples))
        new.samples[symptom] = None if is_all or samples is None else _shortened(samples, checked)
    if old and (merges or is_cut_short or is_deeper or test.problems):
        return _merged(old, new) if merges or unlisted(test, entries, old) else old
    is_needless = all(not samples or new.samples.get(Symptom(o), {}) is None for o, samples in selected.items())
    return None if is_needless else new


def unlisted(test: Test, entries: Sequence[Entry], listing: Listing | None) -> Samples:
    """The failures that the entries describe and the listing rules out."""
    if listing is None:
        return {}
    described = ((group, _expected(group, entries)) for group in test.failures)
    return union(difference(own, listing.allows(group, own)) for group, own in described)


def _expected(group: FailureGroup, entries: Sequence[Entry]) -> Samples:
    return union(entry.expected_of(group) for entry in entries)


def _by_symptom(test: Test, entries: Sequence[Entry]) -> dict[Symptom, Samples | None]:
    """Inaccurate values get a bound. Inside a small one, any sample may move."""
    groups: dict[tuple[str, str, float | None], list[tuple[FailureGroup, Samples]]] = {}
    borderline = _BORDERLINE.get(test.dtype, _BORDERLINE_OTHERWISE)
    for group in test.failures:
        if samples := _expected(group, entries):
            limit = next(
                (each for each in (borderline, NEAR) if group.off_by is not None and group.off_by <= each), None
            )
            groups.setdefault((group.outcome, group.kind, limit), []).append((group, samples))
    found: dict[Symptom, Samples | None] = {}
    # Where two get one bound, that for any sample comes last and stays.
    for (outcome, kind, limit), members in sorted(groups.items(), key=lambda item: item[0][2] == borderline):
        bound = limit and _rounded_up(2 * max(group.off_by or 0 for group, _ in members))
        found[Symptom(outcome, kind, bound)] = None if limit == borderline else union(own for _, own in members)
    return found


def _rounded_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that the file seldom changes."""
    if not value:
        return 0.0
    steps = (float(f"{digit}e{math.floor(math.log10(value))}") for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= value)


def _shortened(samples: Samples, checked: Samples) -> Samples:
    return {case: EVERY_CALL if calls == checked[case] else calls for case, calls in samples.items()}


def _merged(old: Listing, new: Listing) -> Listing:
    merged = Listing(dict(old.samples), old.is_partial and new.is_partial)
    for symptom, samples in new.samples.items():
        before = merged.samples.get(symptom, {})
        if before is None or samples is None:
            merged.samples[symptom] = None
        else:
            both = union([before, samples]).items()
            merged.samples[symptom] = {c: EVERY_CALL if calls >= EVERY_CALL else calls for c, calls in both}
    return merged
