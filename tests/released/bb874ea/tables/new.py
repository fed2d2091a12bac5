# A starting table for neg. Add rows where arguments meet and where sizes pass a kernel's tiles.

from opinfo import COMPLEX, FLOATS, INTS, Case, OpInfo, T

RECORD = OpInfo(
    "neg",
    variant="mine",
    dtypes=FLOATS | COMPLEX | INTS,
    accuracy="exact",
    cases=[
        Case("matrix", T(5, 7)).exhaustive(),
        Case("square", T(5, 5)),
        Case("vector", T(67)),
        Case("3d", T(2, 3, 5)),
        Case("4d", T(2, 3, 5, 7)),
        Case("5d", T(2, 3, 3, 4, 5)),
        Case("0dim", T()),
        Case("empty", T(0, 3)),
        Case("empty_batch", T(0, 3, 5, 7)),
        Case("size_1", T(1, 1)),
        Case("wide", T(2, 1025)),
    ],
)
