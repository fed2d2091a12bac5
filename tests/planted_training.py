"""The CPU with one of torch's functions replaced, which the variable PLANT names: a fault, or another right kernel."""

import os
from typing import NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.overrides import TorchFunctionMode

from opinfo import Backend


class Planted(NamedTuple):
    record: str
    dtype: str
    function: object
    replacement: object
    rows: str = ""  # those that must fail, and no others


def launch_ends_with_last_tensor(add_, tensors, *others, **options):
    """The last launch is made after the last chunk of the last tensor, which an empty one does not have."""
    return add_(tensors, *others, **options) if tensors[-1].numel() else tensors


def one_launch_only(neg_, tensors):
    return neg_(tensors[:110])


def scalars_skip_empties(mul, tensors, other):
    if isinstance(other, list) and len(other) == len(tensors) and not isinstance(other[0], torch.Tensor):
        other = [other[sum(bool(each.numel()) for each in tensors[:index])] for index in range(len(tensors))]
    return mul(tensors, other)


def updates_a_contiguous_copy(adam_, params, *others, **options):
    copies = [each if each.is_contiguous() else each.clone() for each in params]
    return adam_(copies, *others, **options)


def forgets_the_maximum(adam_, params, grads, means, squares, maxima, *others, **options):
    return adam_(params, grads, means, squares, [each.zero_() for each in maxima], *others, **options)


def betas_in(dtype):
    def kernel(adam_, *args, beta1, beta2, **options):
        beta1, beta2 = torch.tensor([beta1, beta2], dtype=dtype).tolist()
        return adam_(*args, beta1=beta1, beta2=beta2, **options)

    return kernel


def ignores_found_inf(adam_, *args, **options):
    return adam_(*args, **options | {"found_inf": None})


def no_gradient_through_cell(lstm, *args):
    output, state, cell = lstm(*args)
    return output, state, cell.detach() + 0 * cell


def steps_in_float32(lstm, *args):
    def widened(value):
        if isinstance(value, list):
            return [widened(each) for each in value]
        return value.float() if isinstance(value, torch.Tensor) and value.is_floating_point() else value

    return tuple(each.to(args[0].dtype) for each in lstm(*map(widened, args)))


def heads_take_turns(attend, query, key, value, *others, enable_gqa=False, **options):
    key, value = (each.repeat(1, query.size(1) // each.size(1), 1, 1) for each in (key, value))
    return attend(query, key, value, *others, **options)


def scaling_result_by(change):
    def kernel(scaled_mm, *args, scale_result=None, **options):
        return scaled_mm(*args, scale_result=None if scale_result is None else change(scale_result), **options)

    return kernel


def cast_forgets_offset(copy_, destination, source):
    if destination.dtype != source.dtype:
        source = source.as_strided(source.shape, source.stride(), 0)
    return copy_(destination, source)


STAGING = {}


def one_staging_buffer(to, source, *args, **options):
    """A copy that does not block reads the buffer only when its result is read."""
    moved = to(source, *args, **options)
    return STAGING.setdefault((moved.shape, moved.dtype), moved).copy_(moved) if "non_blocking" in options else moved


def refuses(*args, **options):
    raise RuntimeError("the kernel did not start")


SDPA = "nn.functional.scaled_dot_product_attention"
# fmt: off
FAULTS = {
    "foreach_last_empty": Planted("_foreach_add.", "float32", torch._foreach_add_, launch_ends_with_last_tensor,
                                  "with_empties empties_scalar empties_scalar_list empties_tensor"),
    "foreach_one_launch": Planted("_foreach_neg", "float32", torch._foreach_neg_, one_launch_only, "tensors_111"),
    "foreach_scalars":    Planted("_foreach_mul", "float32", torch._foreach_mul, scalars_skip_empties,
                                  "empties_scalar_list scalar_list_layouts"),
    "adam_strided":       Planted("optim.Adam.fused", "float32", torch._fused_adam_, updates_a_contiguous_copy,
                                  "dense_layouts"),
    "adam_amsgrad":       Planted("optim.Adam.fused", "float64", torch._fused_adam_, forgets_the_maximum, "amsgrad"),
    "adam_half_betas":    Planted("optim.Adam.fused", "bfloat16", torch._fused_adam_, betas_in(torch.bfloat16),
                                  "defaults"),
    "scaler_never_skips": Planted("amp.GradScaler.fused", "float32", torch._fused_adam_, ignores_found_inf, "adam"),
    "lstm_cell_gradient": Planted("nn.LSTM", "float64", torch.lstm, no_gradient_through_cell, "each_dtype"),
    "grouped_heads":      Planted(f"{SDPA}.language_model", "float16", attention, heads_take_turns,
                                  "decode_grouped decode_padding_mask decode_draft_of_4 prefill_causal_grouped"),
    "scale_result":       Planted("_scaled_mm.to_float8", "float32", torch._scaled_mm,
                                  scaling_result_by(torch.ones_like), "scale_result"),
    "chosen_kernel":      Planted(f"{SDPA}.efficient", "float32", attention, refuses, "causal decode_grouped"),
    "cast_offset":        Planted("copy_.to_host", "float32", torch.Tensor.copy_, cast_forgets_offset,
                                  "cast_offsets cast_into_gaps cast_from_gaps"),
    "staging_reused":     Planted("to.non_blocking_to_device", "int64", torch.Tensor.to, one_staging_buffer,
                                  "small transposed cast"),
}
RIGHT = {
    "adam_float32_betas": Planted("optim.Adam.fused", "float32", torch._fused_adam_, betas_in(torch.float32)),
    "lstm_wide_steps":    Planted("nn.LSTM", "bfloat16", torch.lstm, steps_in_float32),
    "multiplied_result":  Planted("_scaled_mm.to_float8", "float32", torch._scaled_mm,
                                  scaling_result_by(torch.reciprocal)),
}
# fmt: on


class Replacing(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        planted = (FAULTS | RIGHT)[os.environ["PLANT"]]
        if function != planted.function:
            return function(*args, **(kwargs or {}))
        open(os.environ["PLANT_FIRED"], "w").close()
        return planted.replacement(function, *args, **(kwargs or {}))


class OneReplaced(Backend):
    name = "replaced"
    device = "cpu"

    def context(self):
        return Replacing()
