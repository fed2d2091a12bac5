"""For checks that make the operator one step of a longer function, the sample's `around`.

Such a function uses torch alone, so that a compiler can trace it and `opinfo repro` can copy it into a script.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opinfo.comparison.findings import Subject
from opinfo.operands import values
from opinfo.operands.inputs import Inputs
from opinfo.table.records import OpInfo, T

_NO_DOMAIN = OpInfo("factor", cases=())


def leaves_of(returned: Any) -> list[Any]:
    return [leaf for leaf in torch.utils._pytree.tree_flatten(returned)[0] if leaf is not None]


def factors(inputs: Inputs, likes: Sequence[torch.Tensor], low: float, high: float) -> list[torch.Tensor]:
    """Tensors of the same shapes and dtypes, with values of their own."""
    return [
        values.build(T(*like.shape, low=low, high=high), _NO_DOMAIN, like.dtype, inputs.seed, 6 + 7 * index)
        for index, like in enumerate(likes)
    ]


def titled(titles: Sequence[str]) -> list[Subject]:
    return [Subject("output", number, title) for number, title in enumerate(titles)]
