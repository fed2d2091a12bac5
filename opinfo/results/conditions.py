"""Plain words for what sets a cause's samples apart from those that pass."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum, auto
from functools import cache

from opinfo.names import DTYPES
from opinfo.results.triggers import Trigger


class Family(Enum):
    """A kernel that fails under two of these has two faults. Within one, it mostly has one."""

    LAYOUT = auto()
    SPECIAL_VALUES = auto()
    PROMOTION = auto()
    EMPTY = auto()
    OVERLAP = auto()
    OUT = auto()
    OTHER = auto()  # sizes, arguments, ordinary values, or nothing at all


# What a kernel's operands must be like for it to fail: the keys of `Blame.needs`.
NEEDS = {
    "expanded": (Family.LAYOUT, "has stride 0"),
    "permuted": (Family.LAYOUT, "is transposed or permuted"),
    "gaps": (Family.LAYOUT, "has gaps between its elements"),
    "offset": (Family.LAYOUT, "has a storage offset"),
    "conj": (Family.LAYOUT, "is a conjugate view"),
    "nonfinite": (Family.SPECIAL_VALUES, "holds NaN or infinity"),
    "overlap": (Family.OVERLAP, "shares memory with the output"),
    "mixed": (Family.PROMOTION, "has another dtype"),
    "empty": (Family.EMPTY, "is empty"),
}
# The same, for a layout, or for the option of a check, where nothing was tried.
_LAYOUTS = {
    "expanded": {"expanded"},
    "expanded_last": {"expanded"},
    "transposed": {"permuted"},
    "permuted": {"permuted"},
    "channels_last": {"permuted"},
    "gaps": {"gaps"},
    "sliced": {"gaps", "offset"},
    "offset": {"offset"},
    "transposed_offset": {"permuted", "offset"},
    "channels_last_offset": {"permuted", "offset"},
    "channels_last_slice": {"permuted", "gaps", "offset"},
    "summed": {"expanded"},
    "overlap": {"overlap"},
    "input": {"overlap"},
    "conj": {"conj"},
    "conj_transposed": {"conj", "permuted"},
}
# By a regular expression for the derivation. Any other is named as in its samples' ids.
_DERIVATIONS = {
    "nan": (Family.SPECIAL_VALUES, "on NaN"),
    "inf": (Family.SPECIAL_VALUES, "on infinities"),
    "special": (Family.SPECIAL_VALUES, "on NaN, infinities and zeros"),
    "extreme|wide": (Family.SPECIAL_VALUES, "on huge values"),
    "tiny": (Family.SPECIAL_VALUES, "on tiny values"),
    "every": (Family.SPECIAL_VALUES, "on a few values of the dtype"),
    "ties": (Family.OTHER, "on equal values and zeros"),
    "scaled": (Family.OTHER, "on values around 100"),
    "shifted": (Family.OTHER, "on values far from 0"),
    "first|last|signs": (Family.OTHER, "on long reductions"),
    "|".join(DTYPES): (Family.PROMOTION, "with operands of different dtypes"),
    "(negative_)?(int|float)|zero|true|complex": (Family.PROMOTION, "with a Python scalar as an operand"),
    "empty(_last)?|size[0-9]+=0": (Family.EMPTY, "when an operand is empty"),
    "0dim": (Family.OTHER, "when an operand is 0-dim"),
    "dim_too_(high|low)": (Family.OTHER, "when `dim` is out of range"),
    "longer": (Family.OTHER, "when the operands' sizes do not fit"),
    "all=(.+)": (Family.PROMOTION, r"on operands of \1"),
    "rank=(.+)": (Family.OTHER, r"with \1 dimensions"),
    "broadcast|unbatched": (Family.OTHER, "when a batch is broadcast"),
    "(.+=.+)": (Family.OTHER, r"with \1"),
}
# As in `Check.phrase`, which needs torch. Any other check is named as in its samples' ids.
_CHECKS = {
    "autocast": "under autocast",
    "chain": "in a chain of operators",
    "deterministic": "under use_deterministic_algorithms",
    "dirty": "with NaN in freed memory",
    "forward": "in forward mode",
    "leak": "in a loop of calls",
    "restore": "from a restored generator",
    "second": "in the gradient of the gradient",
    "threads": "with several CPU threads",
    "backward": "in backward",
    "inplace": "in place",
    "method": "as a method",
    "operator": "as a Python operator",
    "out": "with out=",
    "repeat": "after a call on other values",
    "reseed": "when reseeded",
}
_MOST_ALTERNATIVES = 3


@cache
def _derivation(name: str) -> tuple[Family, str]:
    for pattern, (family, phrase) in _DERIVATIONS.items():
        if found := re.fullmatch(pattern, name):
            return family, found.expand(phrase)
    return Family.OTHER, f"in the cases +{name}"


def _needs_of(trigger: Trigger, needs: tuple[str, ...] | None) -> frozenset[str]:
    """What was tried on the kernel itself outranks what the ids suggest."""
    return frozenset(_LAYOUTS.get(trigger.layout, ()) if needs is None else NEEDS.keys() & needs)


@cache
def family_of(trigger: Trigger, needs: tuple[str, ...] | None) -> Family:
    if needed := _needs_of(trigger, needs):
        return NEEDS[min(needed)][0]
    family = _derivation(trigger.derivation)[0] if trigger.derivation else Family.OTHER
    return Family.OUT if family is Family.OTHER and trigger.check == "out" else family


def _operand_is(alternatives: Collection[frozenset[str]]) -> str:
    """Each alternative is enough for a failure, so one that holds another says nothing new."""
    least = {needs for needs in alternatives if not any(other < needs for other in alternatives)}
    phrases = sorted(" and ".join(words for need, (_, words) in NEEDS.items() if need in needs) for needs in least)
    is_layout = all(NEEDS[need][0] is Family.LAYOUT for needs in least for need in needs)
    if len(phrases) > 2 and is_layout:
        return "when an operand is not contiguous" + " or has a storage offset" * (frozenset(["offset"]) in least)
    return f"when an operand {' or '.join(phrases)}"


def describe(evidence: Iterable[tuple[Trigger, tuple[str, ...] | None, int]], where_rows_fail: str) -> str:
    """From each trigger, with the needs of its kernel and the number of its samples."""
    operands: dict[frozenset[str], None] = {}
    phrases: Counter[str] = Counter()
    checks, sizes = set(), set()
    for trigger, needs, count in evidence:
        checks.add(trigger.check)
        if own := _needs_of(trigger, needs):
            operands[own] = None
        elif trigger.derivation and (size := re.fullmatch(r"(?:size\d+|batch)=([1-9]\d*)", trigger.derivation)):
            sizes.add(int(size[1]))
        elif trigger.derivation:
            phrases[_derivation(trigger.derivation)[1]] += count
        else:
            phrases[where_rows_fail] += count
    if "" in phrases:  # it takes nothing
        alternatives = []
    else:
        alternatives = [_operand_is(operands)] if operands else []
        alternatives += [phrase for phrase, _ in phrases.most_common()] + ([_at_sizes(sorted(sizes))] if sizes else [])
    if len(alternatives) > _MOST_ALTERNATIVES:
        alternatives[_MOST_ALTERNATIVES:] = ["in other cases"]
    check = checks.pop() if len(checks) == 1 else ""
    return " ".join(filter(None, [check and _CHECKS.get(check, f"in the check `{check}`"), ", or ".join(alternatives)]))


def _at_sizes(sizes: list[int]) -> str:
    *others, last = (f"{size:,}" for size in sizes)
    if len(others) < _MOST_ALTERNATIVES:
        return "when a dimension has size " + " or ".join(filter(None, [", ".join(others), last]))
    return "at some sizes" if sizes[0] == 1 else f"when a dimension has a size from {others[0]} to {last}"
