"""The shapes that elementwise operators of two tensors share. A table is named for its highest rank or length."""

import torch

from opinfo import FLOATS, Case, T

from ._dtypes import TILED

# fmt: off
# For operators that few models call.
BINARY_TO_5D = [
    Case("vector",             T(67),               T(67)).exhaustive(),
    Case("0d_other",           T(19),               T()).exhaustive(),
    Case("0d_input",           T(),                 T(5)),
    Case("5d_broadcast_both",  T(2, 3, 1, 2, 5),    T(3, 2, 2, 1)),
    Case("length_1025",        T(1025),             T(1025)),
    Case("empty",              T(0),                T(1)),
    Case("mismatched",         T(2, 3),             T(2)).raises(RuntimeError),
]
BINARY_TO_6D = [
    Case("vector",             T(67),               T(67)).exhaustive(),
    Case("0d_other",           T(19),               T()).exhaustive(),
    Case("0d_input",           T(),                 T(7)),
    Case("0d_both",            T(),                 T()),
    Case("other_on_cpu",       T(5),                T(on_cpu=True)),
    Case("4d",                 T(2, 3, 2, 5),       T(2, 3, 2, 5)),
    Case("6d_broadcast_both",  T(2, 1, 3, 1, 2, 1), T(3, 1, 2, 2, 3)),
    Case("length_1025",        T(1025),             T(1025)),
    Case("empty",              T(0),                T(1)),
    Case("mismatched",         T(2, 3),             T(2)).raises(RuntimeError),
]
# For operators that most models call.
BINARY_TO_65537 = [
    Case("vector",             T(67),               T(67)).exhaustive(),
    Case("0d_other",           T(19),               T()).exhaustive(),
    Case("0d_input",           T(),                 T(7)),
    Case("0d_both",            T(),                 T()),
    Case("other_on_cpu",       T(5),                T(on_cpu=True)),
    Case("4d",                 T(2, 3, 2, 5),       T(2, 3, 2, 5)),
    Case("6d_broadcast_both",  T(2, 1, 3, 1, 2, 1), T(3, 1, 2, 2, 3)),
    Case("length_1025",        T(1025),             T(1025)),
    Case("empty",              T(0),                T(1)),
    Case("mismatched",         T(2, 3),             T(2)).raises(RuntimeError),
    Case("input_on_cpu",       T(on_cpu=True),      T(5)),
    Case("one_element_other",  T(5),                T(1)),
    Case("row",                T(17, 33),           T(33)),
    Case("length_65537",       T(65537),            T(65537)).only(TILED),
]
# Further rows for the four operations of arithmetic, which backends specialise the most.
BROADCAST_PATTERNS = [
    Case("square",             T(4, 4),             T(4, 4)),
    Case("column",             T(5, 7),             T(5, 1)),
    Case("outer",              T(5, 1),             T(1, 5)),
    Case("per_channel",        T(2, 5, 3, 2),       T(5, 1, 1)),
    Case("5d_input_broadcast", T(1, 3, 1, 2, 3),    T(2, 3, 2, 2, 3)),
    Case("empty_middle",       T(2, 0, 3),          T(2, 1, 3)),
    Case("rows_32769",         T(32769, 2),         T(32769, 1)).only(torch.float32),
    Case("length_2_24",        T(2**24 + 1),        T(1)).only(torch.float32).large(),
]
# Drawn values meet in only some of these pairs.
EDGES = [0.0, -0.0, 1.0, -1.0, float("inf"), -float("inf"), float("nan")]
EDGE_PAIRS = Case("edge_pairs", T(7, 1, values=EDGES, grad=False), T(values=EDGES, grad=False)).only(FLOATS)
# For records that pass one tensor as both operands.
SAME_OPERAND = [Case("matrix", T(5, 7)).exhaustive()]
# fmt: on
