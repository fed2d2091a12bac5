"""Distances between all pairs of rows."""

from math import inf

from opinfo import Case, OpInfo, T

from ._dtypes import FULL_FLOATS
from ._normalising import cdist, pdist
from ._products import UNCHECKED

TIED = "the largest of equal differences has no one gradient"
UNORDERED = "PyTorch does not say whether a NaN difference counts as non-zero, or as the largest"
BY_PRODUCT = "|x|^2 + |y|^2 - 2xy, which PyTorch documents for these sizes, cancels for near points"
ALWAYS_MM, NEVER_MM = "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"

# fmt: off
CDIST = [
    Case("euclidean",        T(5, 3),        T(4, 3)).exhaustive(),
    Case("p_0",              T(3, 5),        T(4, 5),        p=0.0).without("nan", "inf", reason=UNORDERED),
    Case("p_half",           T(3, 5),        T(1, 5),        p=0.5),
    Case("p_1_batch",        T(2, 3, 5),     T(2, 4, 5),     p=1.0),
    Case("p_3_broadcast",    T(2, 1, 3, 2),  T(3, 2, 2),     p=3.0),
    Case("p_inf",            T(3, 5),        T(4, 5),        p=inf).without("expanded", reason=TIED)
        .without("nan", reason=UNORDERED),
    Case("same_points",      T(values=[[1, 2], [0, 3]]), T(values=[[1, 2], [1, 3], [0, 3]]), p=1.5),
    Case("rows_33",          T(33, 7),       T(26, 7)).only(FULL_FLOATS)
        .without("shifted", "ties", "inf", "expanded", reason=BY_PRODUCT),
    Case("by_product",       T(2, 3, 7),     T(4, 7),        compute_mode=ALWAYS_MM).only(FULL_FLOATS)
        .without("shifted", "ties", "inf", "expanded", reason=BY_PRODUCT),
    Case("rows_33_direct",   T(33, 2),       T(26, 2),       compute_mode=NEVER_MM),
    Case("features_1025",    T(2, 1025),     T(3, 1025)),
    Case("rows_0",           T(0, 3),        T(4, 3)).without("mixed", reason=UNCHECKED),
    Case("features_0",       T(2, 0),        T(4, 0),        p=1.0).without("mixed", reason=UNCHECKED),
    Case("feature_mismatch", T(2, 3),        T(2, 4)).raises(RuntimeError),
    Case("negative_p",       T(2, 3),        T(2, 3),        p=-1.0).raises(RuntimeError),
]

PDIST = [
    Case("euclidean",        T(5, 3)).exhaustive(),
    Case("p_0",              T(4, 5),        p=0.0).without("nan", "inf", reason=UNORDERED),
    Case("p_1_rows_33",      T(33, 2),       p=1.0),
    Case("p_1.5",            T(3, 513),      p=1.5),
    Case("p_3",              T(4, 5),        p=3.0),
    Case("p_inf",            T(4, 5),        p=inf).without("expanded", reason=TIED)
        .without("nan", reason=UNORDERED),
    Case("one_row",          T(1, 3)).only(FULL_FLOATS),
    Case("features_0",       T(3, 0, grad=False)),
    Case("batch",            T(2, 3, 4)).raises(RuntimeError),
    Case("negative_p",       T(3, 4),        p=-1.0).raises(RuntimeError),
]
# fmt: on

RECORDS = [
    OpInfo("cdist", cases=CDIST, dtypes=FULL_FLOATS, accuracy="accumulated", oracle=cdist),
    OpInfo("nn.functional.pdist", cases=PDIST, dtypes=FULL_FLOATS, accuracy="accumulated", oracle=pdist),
]
