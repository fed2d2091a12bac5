"""How a sample failed, without what differs between the samples of one fault."""

import re
from functools import lru_cache
from typing import NamedTuple

from opinfo.outcomes import NEAR, Failure, FailureGroup

# Outcomes that say only that a backend lacks something. Every other failure is a fault.
UNIMPLEMENTED = ("unsupported", "fallback")
LETHAL = ("crash", "timeout")
# At these stages no operator has been called yet.
BEFORE_THE_CALL = {
    "context": "entering the backend's context",
    "transfer": "copying a tensor to the device",
    "view": "taking a view on the device",
}
# A message's shapes, numbers, addresses, dtypes and quoted words.
_PARTICULARS = re.compile(
    r"\([-\d, ]*\)|\[[-\d, ]*\]|0x[\da-f]+|(?<![A-Za-z_])-?\d[\d.e+-]*|torch\.\w+|'\w+'"
    r"|(c10::)?\b(Bool|Byte|Char|Short|Int|Long|Half|BFloat16|Float|Double|Complex\w*"
    r"|bool|u?int\d+|b?float\d*|double|complex\d*|(un)?signed|char|short|long|int|half)\b"
)


class Symptom(NamedTuple):
    outcome: str
    stage: str
    kind: str  # of a mismatch
    is_near: bool  # whether wrong values are only inaccurate
    gist: str  # of an error's message, or of the one that was not raised


def symptom_of(failure: Failure | FailureGroup) -> Symptom:
    gist = "" if failure.outcome in ("mismatch", *LETHAL) else _gist(failure.message)
    is_near = failure.off_by is not None and failure.off_by <= NEAR
    return Symptom(failure.outcome, failure.stage, failure.kind, is_near, gist)


@lru_cache(maxsize=65536)
def _gist(message: str) -> str:
    return " ".join(re.findall(r"[\w:.]+", _PARTICULARS.sub("", message.partition("\n")[0])))
