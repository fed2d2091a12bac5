"""Between host and device: copies of views, copies that do not block, and saving and loading.

`copy_` and `to` have the plain transfers, in one layout at a time. Here the two sides differ in all they can.
"""

import copy
import io
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opinfo import ALL, BOOL, DEVICE, Case, OpInfo, T, other_dtype

from ._dtypes import TILED
from ._sparing import SINGLE, once
from .copies import numpy_copy

# One of each width, since an offset is counted in bytes somewhere.
WIDTHS = TILED | BOOL | {torch.complex64}

# fmt: off
# The destination, the source, and the dtypes to try. Each row is tried in both directions.
BETWEEN_VIEWS = [
    Case("offsets",            T(19, offset=5),                       T(19, offset=2)).only(ALL),
    Case("offset_and_gaps",    T(3, 5, offset=7),                     T(3, 5, strides=(12, 2), offset=1)).only(WIDTHS),
    Case("gaps_and_offset",    T(3, 5, strides=(11, 2), offset=3),    T(3, 5, offset=4)).only(WIDTHS),
    Case("column_to_column",   T(7, strides=(5,), offset=2),          T(7, strides=(3,), offset=1)).only(WIDTHS),
    Case("transposed_to_slice", T(5, 7, layout="sliced"),             T(5, 7, layout="transposed_offset")).only(WIDTHS),
    Case("alike_with_gaps",    T(3, 5, layout="sliced"),              T(3, 5, layout="sliced")).only(WIDTHS),
    Case("two_orders",         T(2, 3, 2, 5, layout="channels_last_offset"), T(2, 3, 2, 5, layout="permuted"))
        .only(TILED),
    Case("one_element",        T(offset=3),                           T(offset=1)).only(WIDTHS),
    Case("expanded",           T(3, 5, offset=1),                     T(3, 5, strides=(0, 1), offset=2)).only(TILED),
    Case("cast_offsets",       T(19, offset=5, dtype=other_dtype),    T(19, offset=2, low=0, high=100)).only(WIDTHS),
    Case("cast_into_gaps",     T(3, 5, layout="gaps", dtype=other_dtype), T(3, 5, offset=3, low=0, high=100))
        .only(TILED),
    Case("cast_from_gaps",     T(3, 5, offset=3),
         T(3, 5, layout="sliced", dtype=torch.uint8, high=100))
        .only(TILED),
    Case("conjugate",          T(3, 5, offset=1),                     T(3, 5, layout="conj_transposed"))
        .only(torch.complex64),
    # Past a page of memory, at both ends of which the view starts and stops.
    Case("past_a_page",        T(65537, offset=4099),                 T(65537, offset=1)).only(torch.uint8, SINGLE),
]
# fmt: on


def directed(row: Case, to_host: bool) -> Case:
    destination, source = row.args
    args = destination.replace(mutated=True, on_cpu=to_host), source.replace(on_cpu=not to_host)
    return (row.returns_on_cpu() if to_host else row).replace(args=args).once()


def host(*shape: int, **options: Any) -> T:
    return T(*shape, on_cpu=True, **options)


def three(*shape: int, **options: Any) -> list[T]:
    return [T(*shape, **options) for _ in range(3)]


# fmt: off
UPLOADS = once(TILED, [
    Case("small",              three(19, on_cpu=True),                        DEVICE),
    Case("transposed",         three(5, 7, on_cpu=True, layout="transposed"), DEVICE),
    Case("cast",               three(19, on_cpu=True, low=0, high=100),       DEVICE, dtype=torch.float16),
    Case("megabyte",           three(2**18 + 1, on_cpu=True),                 DEVICE).only(SINGLE),
    Case("pinned",             three(2**16 + 1, on_cpu=True),                 DEVICE, pins=True).only(SINGLE),
])
DOWNLOADS = [row.returns_on_cpu() for row in once(TILED, [
    Case("small",              three(19)),
    Case("transposed",         three(5, 7, layout="transposed")),
    Case("cast",               three(19, low=0, high=100), dtype=torch.float16),
    Case("megabyte",           three(2**18 + 1)).only(SINGLE),
])]
SAVED = [
    Case("matrix",             T(3, 5)).once(),
    *once(TILED, [
        Case("0d",             T()),
        Case("empty",          T(2, 0)),
        Case("offset",         T(19, offset=3)),
        Case("sliced",         T(3, 5, layout="sliced")),
        Case("channels_last",  T(2, 3, 2, 5, layout="channels_last")),
        Case("length_65537",   T(65537)).only(SINGLE),
    ]),
]
MAPPED = once(TILED, [
    Case("to_host",            T(3, 5, layout="transposed_offset"),    "cpu").returns_on_cpu(),
    Case("to_device",          host(3, 5, layout="transposed_offset"), DEVICE),
])
SHARED = once(TILED, [Case("matrix", T(4, 5))])
# fmt: on


def upload(sources: list[Tensor], device: str, pins: bool = False, **options: Any) -> list[Tensor]:
    """Each copy is made from a temporary, whose memory the next one takes."""
    temporary = Tensor.pin_memory if pins else Tensor.clone
    return [temporary(each).to(device, non_blocking=True, copy=True, **options) for each in sources]


def download(sources: list[Tensor], **options: Any) -> list[Tensor]:
    arriving = [each.clone().to("cpu", non_blocking=True, copy=True, **options) for each in sources]
    sources[0].cpu()  # a copy that blocks waits for all before it, on any device
    return [each.clone() for each in arriving]


def arrived(sources: list[Tensor], *_: Any, dtype: torch.dtype | None = None, **__: Any) -> list[Tensor]:
    return [each.to(dtype or each.dtype) for each in sources]


def reloaded(saved: Any, device: str | None = None) -> Any:
    file = io.BytesIO()
    torch.save(saved, file)
    file.seek(0)
    return torch.load(file, map_location=device)


def written_through_a_view(duplicate: Any, x: Tensor) -> Any:
    """Tensors that share memory still do afterwards, as tied weights must."""
    whole, row = duplicate([x, x[1]])
    row.zero_()
    return whole


def without_second_row(x: Any) -> Any:
    return np.where(np.arange(len(x))[:, None] == 1, 0, x)


NO_PINNING = "Cannot access accelerator|no pinned memory allocator|no NVIDIA driver|aten::_pin_memory"
FIELDS: dict[str, Any] = {"area": "transfers", "signed_zeros": True}

# fmt: off
RECORDS = [
    OpInfo("copy_", variant="to_device", cases=[directed(row, False) for row in BETWEEN_VIEWS], oracle=numpy_copy,
           **FIELDS),
    OpInfo("copy_", variant="to_host",   cases=[directed(row, True) for row in BETWEEN_VIEWS],  oracle=numpy_copy,
           **FIELDS),
    OpInfo("to", variant="non_blocking_to_device", cases=UPLOADS,   dtypes=TILED, op=upload,   reference=arrived,
           may_lack=NO_PINNING, **FIELDS),
    OpInfo("to", variant="non_blocking_to_host",   cases=DOWNLOADS, dtypes=TILED, op=download, reference=arrived,
           **FIELDS),
    OpInfo("load",                       cases=SAVED + MAPPED, op=reloaded, oracle=lambda x, device=None: x, **FIELDS),
    OpInfo("load", variant="shared",     cases=SHARED, dtypes=TILED, op=partial(written_through_a_view, reloaded),
           oracle=without_second_row, **FIELDS),
    OpInfo("__deepcopy__",               cases=SHARED, dtypes=TILED, op=partial(written_through_a_view, copy.deepcopy),
           oracle=without_second_row, **FIELDS),
]
# fmt: on
