"""What sets failing samples apart from their neighbours in a test, as far as their ids tell."""

from collections.abc import Container
from functools import cache
from typing import NamedTuple

from opinfo import ids
from opinfo.sample_sets import NO_CALLS, Calls, Samples, plainness

_PLAIN_CHECK = "function"


class Trigger(NamedTuple):
    """The parts of a sample's id without which it does not fail. All are empty where the row fails as it stands."""

    derivation: str = ""
    layout: str = ""
    check: str = ""


def by_trigger(failed: Samples, passed: Container[str]) -> dict[Trigger, Samples]:
    """`failed` holds all the samples of one test that show one symptom, and `passed` the cases that pass any call."""
    underived = {row: _by_call(calls) for row, calls in failed.items() if not ids.derived_part(row)}
    seen = {trigger for triggers in underived.values() for trigger in triggers}
    found: dict[Trigger, Samples] = {}
    for case, calls in failed.items():
        row, derivation, _ = _parse_case(case)
        # Where a case or a row has not run, it shows nothing, and the rows that have run speak for it.
        if Trigger() in (underived.get(row, ()) if row in passed or row in failed else seen):
            found.setdefault(Trigger(), {})[case] = calls
            continue
        for trigger, own in _by_call(calls).items():
            # Layouts and checks take turns, so another row may be the one to show that they alone are enough.
            if derivation and not (any(trigger) and trigger in seen):
                trigger = trigger._replace(derivation=derivation) if case in passed else Trigger(derivation)
            samples = found.setdefault(trigger, {})
            samples[case] = samples[case] | own if case in samples else own
    return found


_parse_case = cache(ids.parse_case)


@cache
def _by_call(calls: Calls) -> dict[Trigger, Calls]:
    """For the failing calls of one case."""
    triggers = {text: _of_call(ids.parse_call(text)) for text in sorted(calls, key=plainness)}
    present = set(triggers.values())
    found: dict[Trigger, Calls] = {}
    for text, full in triggers.items():
        simpler = (Trigger(), Trigger(check=full.check), Trigger(layout=full.layout), full)
        trigger = next(each for each in simpler if each in present)
        found[trigger] = found.get(trigger, NO_CALLS) | {text}
    return found


def _of_call(call: ids.Call) -> Trigger:
    # A check's option is mostly the layout of its own tensor, as in `out_gaps`.
    layout = call.option if call.is_plain else call.layout
    return Trigger(layout=layout, check="" if call.check == _PLAIN_CHECK else call.check)
