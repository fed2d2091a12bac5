"""What the checker of single kernel calls must know of ATen's kernels, beyond their schemas and the records.

Kernels are named without `aten.` and without the `_` of their in-place forms.
"""

from typing import Any

import torch

# The record that says how accurate a kernel is, where their names differ by more than a prefix or a suffix.
RECORD_OF = {
    "_to_copy": "to",
    "copy": "to",
    "_unsafe_view": "view",
    "resize": "empty",
    "resize_as": "empty",
    "_efficientzerotensor": "empty",
    "max_pool2d_with_indices": "nn.functional.max_pool2d",
    "max_pool3d_with_indices": "nn.functional.max_pool3d",
    "_unique2": "unique",
    "rsub": "sub",
    "_linalg_solve_ex": "linalg.solve",
}

# Outputs that only the same device's backward kernel reads, and that each device fills in its own way.
PRIVATE_OUTPUTS = {
    "log_sigmoid_forward": [1],
    "nll_loss_forward": [1],
    "nll_loss2d_forward": [1],
    "multilabel_margin_loss_forward": [1],
    "_ctc_loss": [1],
    "_embedding_bag": [1, 2, 3],
    "_embedding_bag_forward_only": [1, 2, 3],
    "_batch_norm_with_update": [3],
    "_batch_norm_no_update": [3],
    "mkldnn_rnn_layer": [3],
    "_linalg_det": [1, 2],
    "_linalg_slogdet": [2, 3],
    "_linalg_solve_ex": [1, 2],
}

# Kernels that read such an output, so that the CPU's would misread it.
READ_PRIVATE_OUTPUTS = {
    "log_sigmoid_backward",
    "_ctc_loss_backward",
    "_embedding_bag_backward",
    "_embedding_bag_dense_backward",
    "_embedding_bag_per_sample_weights_backward",
}


def _cannot_hold(dtype: torch.dtype | None, source: Any) -> bool:
    if dtype is None or dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return False
    if not isinstance(source, torch.Tensor) or not (source.is_floating_point() or source.is_complex()):
        return False
    values, limits = source.real.double(), torch.iinfo(dtype)
    return not ((values > limits.min - 1.0) & (values < limits.max + 1.0)).all()


def _writes_twice(arguments: dict[str, Any]) -> bool:
    if arguments.get("accumulate"):
        return False
    target = arguments["self"]
    places = torch.ops.aten.index(torch.arange(target.numel()).view(target.shape), arguments["indices"])
    return bool(places.unique().numel() < places.numel())


def _repeats_an_index(arguments: dict[str, Any]) -> bool:
    index = torch.atleast_1d(arguments["index"])
    dim = arguments["dim"] if index.dim() > 1 else 0
    return not arguments.get("reduce") and bool((index.sort(dim).values.diff(dim=dim) == 0).any())


# Given a call's arguments by name, whether PyTorch leaves its values open.
IS_UNDEFINED = {
    "_to_copy": lambda arguments: _cannot_hold(arguments["dtype"], arguments["self"]),
    "copy": lambda arguments: _cannot_hold(arguments["self"].dtype, arguments["src"]),
    "index_put": _writes_twice,
    "_index_put_impl": _writes_twice,
    "index_copy": _repeats_an_index,
    "scatter": lambda arguments: "src" in arguments and _repeats_an_index(arguments),
}
