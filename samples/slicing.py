"""Taking one index or a range of a dimension, and writing one into a copy."""

from functools import partial
from typing import Any

import torch

from opinfo import Case, OpInfo, T

from ._casts import storable
from ._dtypes import TILED
from ._indices import at
from ._moving import along, replaced

END = 2**63 - 1  # what `x[1:]` passes as its end


def numpy_select(x: Any, dim: int, index: int) -> Any:
    return x[along(x, dim, index)]


def numpy_narrow(x: Any, dim: int, start: Any, length: int) -> Any:
    return x[along(x, dim, slice(start, None))][along(x, dim, slice(length))]


def numpy_slice(x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return x[along(x, dim, slice(start, end, step))]


def numpy_slice_scatter(x: Any, src: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return replaced(x, along(x, dim, slice(start, end, step)), src)


# fmt: off
SELECT = [
    Case("depth_small",      T(3, 5, 7),          dim=0,  index=1),
    Case("height_small",     T(3, 5, 7),          dim=1,  index=3).exhaustive(),
    Case("width_small",      T(3, 5, 7),          dim=2,  index=6),
    Case("1d",               T(7),                dim=0,  index=5),
    Case("negative",         T(3, 5, 7),          dim=-2, index=-2),
    Case("empty",            T(3, 0, 5),          dim=2,  index=1),
    Case("index_too_high",   T(3, 5, 7),          dim=1,  index=5).raises(IndexError),
    Case("index_too_low",    T(3, 5, 7),          dim=0,  index=-4).raises(IndexError),
    Case("0d",               T(),                 dim=0,  index=0).raises(IndexError),
]
SELECT_RANKS_AND_SIZES = [
    Case("depth_medium",     T(13, 9, 11),        dim=0,  index=10),
    Case("height_medium",    T(13, 9, 11),        dim=1,  index=5),
    Case("width_medium",     T(13, 9, 11),        dim=2,  index=7),
    Case("depth_large",      T(67, 33, 35),       dim=0,  index=66).only(TILED),
    Case("height_large",     T(33, 67, 35),       dim=1,  index=41).only(TILED),
    Case("width_large",      T(33, 35, 67),       dim=2,  index=65).only(TILED),
    Case("2d_row",           T(5, 7),             dim=0,  index=0),
    Case("2d_column",        T(5, 7),             dim=-1, index=-7),
    Case("size_1",           T(3, 1, 5),          dim=1,  index=0),
    Case("4d_batch",         T(3, 5, 2, 3),       dim=0,  index=2),
    Case("4d_channel",       T(2, 7, 2, 3),       dim=1,  index=5),
    Case("4d_height",        T(2, 5, 3, 2),       dim=2,  index=1),
    Case("4d_width",         T(2, 5, 2, 3),       dim=3,  index=-1),
    Case("5d_first",         T(3, 2, 2, 3, 2),    dim=-5, index=1),
    Case("6d_last",          T(2, 1, 3, 2, 2, 3), dim=5,  index=2),
    Case("past_2_31",        T(2**21 + 1, 1024),  dim=0,  index=-1).only(torch.uint8).large(),
    Case("empty_dim",        T(3, 0, 5),          dim=1,  index=0).raises(IndexError),
]
NARROW = [
    Case("middle",           T(3, 7, 5),          dim=1,  start=2,  length=3).exhaustive(),
    Case("1d",               T(9),                dim=0,  start=0,  length=5),
    Case("negative",         T(5, 7),             dim=-1, start=-4, length=4),
    Case("whole",            T(5, 3),             dim=0,  start=0,  length=5),
    Case("nothing_at_end",   T(5, 3),             dim=0,  start=5,  length=0),
    Case("empty",            T(0, 5),             dim=1,  start=1,  length=2),
    Case("4d_channels",      T(2, 7, 2, 3),       dim=1,  start=1,  length=5),
    Case("5d_first",         T(3, 2, 2, 3, 2),    dim=0,  start=1,  length=2),
    Case("past_the_end",     T(5, 3),             dim=0,  start=3,  length=3).raises(RuntimeError),
    Case("negative_length",  T(5, 3),             dim=0,  start=1,  length=-1).raises(RuntimeError),
    Case("start_too_low",    T(5, 3),             dim=0,  start=-6, length=1).raises(IndexError, RuntimeError),
    Case("0d",               T(),                 dim=0,  start=0,  length=1).raises(RuntimeError),
]
TENSOR_START = Case("tensor_start", T(5, 7),      dim=1,  start=at(2), length=3)
SLICE = [
    Case("middle",           T(3, 7, 5),          dim=1,  start=2,    end=5).exhaustive(),
    Case("defaults",         T(5, 3)),
    Case("1d_step",          T(11),               dim=0,  start=1,    end=10,  step=2),
    Case("open_end",         T(5, 7),             dim=1,  start=3,    end=END),
    Case("open_end_step",    T(7, 5),             dim=0,  start=1,    end=END, step=3),
    Case("negative",         T(5, 7),             dim=-1, start=-5,   end=-1),
    Case("clamped",          T(5, 7),             dim=0,  start=-9,   end=9,   step=2),
]
SLICE_EDGES = [
    Case("step_past_end",    T(5, 7),             dim=1,  start=2,    end=None, step=9),
    Case("start_after_end",  T(5, 7),             dim=1,  start=4,    end=2),
    Case("start_past_end",   T(5, 7),             dim=0,  start=8),
    Case("empty",            T(3, 0, 5),          dim=2,  start=1,    end=3),
    Case("4d_channels",      T(2, 9, 2, 3),       dim=1,  start=3,    end=8),
    Case("4d_height_step",   T(2, 3, 5, 3),       dim=2,  start=None, end=5,   step=2),
    Case("6d_last",          T(2, 1, 3, 2, 2, 5), dim=5,  start=1,    end=4,   step=2),
    Case("width_65537",      T(2, 65537),         dim=1,  start=1,    end=END).only(TILED),
    Case("zero_step",        T(5, 7),             dim=0,  step=0).raises(RuntimeError),
    Case("negative_step",    T(5, 7),             dim=0,  step=-1).raises(RuntimeError),
    Case("0d",               T()).raises(IndexError),
]
SELECT_SCATTER = [
    Case("height",           T(3, 5, 2),       T(3, 2),       dim=1,  index=3).exhaustive(),
    Case("1d",               T(7),             T(),           dim=0,  index=0),
    Case("negative",         T(5, 7),          T(5),          dim=-1, index=-2),
    Case("empty",            T(0, 3),          T(0),          dim=1,  index=1),
    Case("5d_first",         T(3, 2, 2, 3, 2), T(2, 2, 3, 2), dim=0,  index=2),
    Case("index_too_high",   T(5, 7),          T(7),          dim=0,  index=5).raises(IndexError),
    Case("src_broadcast",    T(5, 7),          T(1),          dim=0,  index=1).raises(RuntimeError),
]
SLICE_SCATTER = [
    Case("middle",           T(3, 7, 2),       T(3, 3, 2),    dim=1,  start=2,  end=5).exhaustive(),
    Case("defaults",         T(5, 3),          T(5, 3)),
    Case("open_end_step",    T(7, 5),          T(2, 5),       dim=0,  start=1,  end=END, step=3),
    Case("negative_step_2",  T(5, 7),          T(5, 3),       dim=-1, start=-6, end=-1,  step=2),
    Case("clamped",          T(9),             T(5),          dim=0,  start=-20, end=20, step=2),
    Case("nothing",          T(5, 7),          T(5, 0),       dim=1,  start=4,  end=2),
    Case("4d_height",        T(2, 3, 5, 3),    T(2, 3, 2, 3), dim=2,  start=3),
    Case("src_broadcast",    T(5, 7),          T(1, 7),       dim=0,  start=1,  end=3).raises(RuntimeError),
    Case("zero_step",        T(5, 7),          T(5, 7),       dim=0,  step=0).raises(RuntimeError),
]

RECORDS = [
    OpInfo("select",         cases=SELECT + SELECT_RANKS_AND_SIZES, signed_zeros=True, oracle=numpy_select),
    OpInfo("select_copy",    cases=SELECT,                          signed_zeros=True, oracle=numpy_select),
    OpInfo("narrow",         cases=[*NARROW, TENSOR_START],         signed_zeros=True, oracle=numpy_narrow),
    OpInfo("narrow_copy",    cases=NARROW,                          signed_zeros=True, oracle=numpy_narrow),
    OpInfo("slice",          cases=SLICE + SLICE_EDGES,             signed_zeros=True,
           op=lambda *args, **kwargs: torch.ops.aten.slice.Tensor(*args, **kwargs), oracle=numpy_slice),
    OpInfo("slice_copy",     cases=SLICE,                           signed_zeros=True, oracle=numpy_slice),
    OpInfo("select_scatter", cases=SELECT_SCATTER, defined=partial(storable, 1),
           signed_zeros=True, oracle=lambda x, src, dim, index: replaced(x, along(x, dim, index), src)),
    OpInfo("slice_scatter",  cases=SLICE_SCATTER,                   signed_zeros=True, oracle=numpy_slice_scatter,
           defined=partial(storable, 1)),
]
# fmt: on
