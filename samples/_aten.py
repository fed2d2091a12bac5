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
    "_thnn_fused_lstm_cell": [2],
    "_thnn_fused_gru_cell": [1],
    "_linalg_det": [1, 2],
    "_linalg_slogdet": [2, 3],
    "_linalg_solve_ex": [1, 2],
}

# Kernels that read such an output, so that the CPU's would misread it.
READ_PRIVATE_OUTPUTS = {
    "log_sigmoid_backward",
    "_ctc_loss_backward",
    "_thnn_fused_lstm_cell_backward_impl",
    "_thnn_fused_gru_cell_backward",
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


def _biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def _lstm_cell(input_gates: Any, hidden_gates: Any, cx: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    i, f, g, o = (_biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cy = f * cx + i * g
    return o * cy.tanh(), cy, torch.cat([i, f, g, o], 1)


def _lstm_cell_backward(grad_hy: Any, grad_cy: Any, cx: Any, cy: Any, workspace: Any, has_bias: bool) -> Any:
    i, f, g, o = workspace.chunk(4, 1)
    grad_hy = torch.zeros_like(cy) if grad_hy is None else grad_hy
    grad_c = _biased(grad_hy * o * (1 - cy.tanh() ** 2), grad_cy)
    parts = grad_c * g * i * (1 - i), grad_c * cx * f * (1 - f), grad_c * i * (1 - g * g)
    gates = torch.cat([*parts, grad_hy * cy.tanh() * o * (1 - o)], 1)
    return gates, grad_c * f, gates.sum(0) if has_bias else None


def _gru_cell(input_gates: Any, hidden_gates: Any, hx: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    ir, iz, new = _biased(input_gates, input_bias).chunk(3, 1)
    hr, hz, hn = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    r, z = (ir + hr).sigmoid(), (iz + hz).sigmoid()
    n = (new + r * hn).tanh()
    return n + z * (hx - n), torch.cat([r, z, n, hx, hn], 1)


def _gru_cell_backward(grad_hy: Any, workspace: Any, has_bias: bool) -> Any:
    r, z, n, hx, hn = workspace.chunk(5, 1)
    grad_n = grad_hy * (1 - z) * (1 - n * n)
    shared = grad_n * hn * r * (1 - r), grad_hy * (hx - n) * z * (1 - z)
    gates = torch.cat([*shared, grad_n], 1), torch.cat([*shared, grad_n * r], 1)
    return *gates, grad_hy * z, *(each.sum(0) if has_bias else None for each in gates)


# Kernels that torch asks of other devices, and that the CPU lacks.
ON_THE_CPU = {
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_cell_backward,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
}
