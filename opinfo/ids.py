"""The id of a sample, `ROW[+DERIVATION[@N]]/LAYOUT[@N]/CHECK[_OPTION][@N]`. Needs no torch.

Files and options hold ids as text, and this is the only code that parses or prints one.
"""

from functools import cache
from typing import NamedTuple

# The layouts that leave the operands as the row describes them.
PLAIN_LAYOUTS = ("contiguous", "declared")


def _at(name: str, operand: int | None) -> str:
    return name if operand is None else f"{name}@{operand}"


def split_operand(text: str) -> tuple[str, int | None]:
    name, _, operand = text.partition("@")
    return (name, int(operand)) if operand.isdecimal() else (text, None)


class CaseId(NamedTuple):
    row: str
    derivation: str = ""  # such as nan, float16 or longer
    operand: int | None = None  # the one that the derivation changed

    def __str__(self) -> str:
        return _at(f"{self.row}+{self.derivation}", self.operand) if self.derivation else self.row


class Call(NamedTuple):
    """How a case is called: the part of an id that follows the case. `call` and `parse_call` make one."""

    text: str  # LAYOUT/CHECK
    layout: str
    laid_out: int | None  # the one operand that has the layout
    check: str
    option: str  # the check's own, such as the layout of an `out=` tensor
    operand: int | None  # the one that the check is about

    @property
    def is_plain(self) -> bool:
        return self.layout in PLAIN_LAYOUTS

    @property
    def name(self) -> str:
        """The check with its option, such as `out_gaps`."""
        return f"{self.check}_{self.option}" if self.option else self.check

    @property
    def layout_names(self) -> tuple[str, str]:
        """What selects its layout: without the operand, and with it."""
        return self.layout, _at(self.layout, self.laid_out)

    @property
    def call_names(self) -> tuple[str, str]:
        return self.name, _at(self.name, self.operand)


@cache
def call(layout: str, check: str, option: str = "", *, laid_out: int | None = None, operand: int | None = None) -> Call:
    unnamed = Call("", layout, laid_out, check, option, operand)
    return unnamed._replace(text=f"{unnamed.layout_names[1]}/{unnamed.call_names[1]}")


@cache
def parse_call(text: str) -> Call:
    first, _, second = text.partition("/")
    (layout, laid_out), (name, operand) = split_operand(first), split_operand(second)
    check, _, option = name.partition("_")
    return Call(text, layout, laid_out, check, option, operand)


def parse_case(text: str) -> CaseId:
    row, _, derived = text.partition("+")
    return CaseId(row, *split_operand(derived))


class SampleId(NamedTuple):
    case: CaseId
    call: Call

    def __str__(self) -> str:
        return join(str(self.case), self.call.text)


def join(case: str, call: str) -> str:
    return f"{case}/{call}"


def split(text: str) -> tuple[str, str]:
    """The case and the call of a sample, or of a pattern. The call is empty if it names none."""
    case, _, call = text.partition("/")
    return case, call


def parse(text: str) -> SampleId:
    case, call = split(text)
    return SampleId(parse_case(case), parse_call(call))


def row_of(text: str) -> str:
    """The row behind a case, a sample or a pattern for either."""
    return parse_case(split(text)[0]).row


def derived_part(case: str) -> str:
    """What follows the `+` in a case or a pattern for one."""
    return case.partition("+")[2]


def word_of(part: str) -> str:
    """A derivation, layout or call, or a pattern for one, without its operand."""
    return part.partition("@")[0]
