"""Kernels whose values are a little off. Each must fail.

All are right about infinities, NaN, the sign of zero, shapes and errors, so only the small error can give them away.
"""

import math

import torch
import torch.nn.functional as F

from .kernel import (
    BF16,
    F16,
    F32,
    FLASH,
    PLAIN_CALLS,
    SDPA,
    Kernel,
    along_dim,
    as_rows,
    as_tuple,
    attention,
    cast,
    in_blocks,
    in_float32,
    is_float,
    layer_norm,
    note_use,
    reducing,
    replacing_values,
    running_sum,
    sequential_sum,
    stepped,
    widened,
)


def where_finite(right, wrong):
    return torch.where(right.isfinite() & wrong.isfinite() & (right != wrong), wrong, right)


def wrong(record, dtype, aten, formula):
    return Kernel(record, dtype, replacing_values(aten, formula, where_finite), PLAIN_CALLS if dtype == F32 else ())


def dtype_of(args):
    return next(filter(is_float, args)).dtype


# Errors that all elements share.


def changed(change, compute=widened):
    """`change` gets each unrounded output and the dtype that it is stored in."""

    def formula(operator, *args, **kwargs):
        outputs = as_tuple(compute(operator, *args, **kwargs))
        return [change(output, dtype_of(args)) if is_float(output) else None for output in outputs]

    return formula


def times(factor):
    return changed(lambda y, dtype: y * factor)


def off_by(ulps):
    return changed(lambda y, dtype: stepped(y.to(dtype), ulps))


def toward_zero(y, dtype):
    rounded = y.to(dtype)
    return torch.where(rounded.abs() > y.abs(), stepped(rounded, -1), rounded)


def with_noise(ulps):
    """Up or down as a bit of the result says, so that the mean error is none."""

    def change(y, dtype):
        rounded = y.to(dtype).contiguous()
        return stepped(rounded, (rounded.view(torch.int16) & 1) * 2 * ulps - ulps)

    return changed(change)


truncated = changed(toward_zero)
rounded_upward = changed(lambda y, dtype: torch.where(y.to(dtype) < y, stepped(y.to(dtype), y.sign().short()), y))


def first_only(formula):
    return lambda *args, **kwargs: formula(*args, **kwargs)[0]


def only_output(index, formula):
    return lambda *args, **kwargs: [y if i == index else None for i, y in enumerate(formula(*args, **kwargs))]


def in_backward(formula):
    return lambda *args, **kwargs: formula(*args, **kwargs) if torch._C._current_graph_task_id() >= 0 else None


def larger_key_gradient(real, *args, **kwargs):
    note_use()
    query, key, value = real(*args, **kwargs)
    return query, key.copy_(where_finite(key, key * 1.05)), value


# Too few bits.


def with_bits(x, bits):
    """A float32 tensor, rounded to this many bits after the point."""
    dropped = 23 - bits
    return ((x.contiguous().view(torch.int32) + (1 << dropped - 1)) >> dropped << dropped).view(torch.float32)


def inputs_with_bits(bits):
    def formula(operator, *args, **kwargs):
        return operator(*[with_bits(a.float(), bits) if is_float(a) else a for a in args], **kwargs)

    return formula


def result_with_bits(bits):
    return changed(lambda y, dtype: with_bits(y, bits))


def converting(convert):
    def kernel(real, x, **kwargs):
        result = real(x, **kwargs)
        if x.dtype == torch.float32 and result.dtype in (torch.float16, torch.bfloat16):
            note_use()
            result.copy_(where_finite(result, convert(x, result.dtype)))
        return result

    return {"_to_copy": kernel}


def ties_away(x, dtype):
    return stepped(x, 1).to(dtype)


# Accumulators in the half dtype.


def accumulated(terms, dtype):
    total = torch.zeros((), dtype=dtype)
    for term in terms:
        total = (total + term).to(dtype)
    return total


def product_in_half(tile=1, most_steps=64):
    """The accumulator is rounded after each tile of the inner dimension. Long ones get larger tiles, to save time."""

    def formula(_, a, b):
        size = max(tile, math.ceil(a.shape[-1] / most_steps))
        tiles = zip(a.float().split(size, -1), b.float().split(size, max(b.dim() - 2, 0)), strict=True)
        return accumulated((left @ right for left, right in tiles), a.dtype)

    return formula


def convolution_in_half(operator, x, weight, bias, *options):
    """The accumulator is rounded after each of up to nine shares of the weights."""
    count = min(weight[0].numel(), 9)
    share = (torch.arange(weight[0].numel()) % count).view(weight.shape[1:])
    wide, weight, bias = cast((x, weight, bias), torch.float32)
    parts = (operator(wide, weight * (share == i), None if i else bias, *options) for i in range(count))
    return accumulated(parts, x.dtype)


def lanes_in_half(x):
    """Each of 32 lanes keeps its sum in float16, and the lanes are added in float32."""
    return sequential_sum(in_blocks(x, 32).mT.half()).float().sum(-1)


def tree_in_bfloat16(x):
    while x.shape[-1] > 1:
        x = in_blocks(x, 2).sum(-1).bfloat16().float()
    return x


def softmax_summing_in_half(x):
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / lanes_in_half(powers)[..., None]


# Lost terms.


def without_term(x, position, longer_than, fill=0.0):
    """`position` runs from 0, the first term of the last dimension, to 1, the last."""
    length = x.shape[-1]
    return x.index_fill(-1, torch.tensor(round(position * (length - 1))), fill) if length > longer_than else x


def sum_without(position, longer_than=1000):
    return reducing(lambda x: without_term(x, position, longer_than).sum(-1))


def product_without(position, longer_than=256):
    return in_float32(lambda a, b: without_term(a, position, longer_than) @ b)


def softmax_without_last(x):
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / without_term(powers, 1, 1000).sum(-1, keepdim=True)


def attention_without_last_key(scores, value, dtype):
    return without_term(scores, 1, 1000, -math.inf).softmax(-1) @ value


def variance(function):
    return reducing(lambda x, correction=None: function(x, 1 if correction is None else correction))


def biased_when_long(x, correction):
    return x.var(-1, correction=0 if x.shape[-1] > 32 else correction)


def variance_from_squares(x, correction):
    length = x.shape[-1]
    return (x.square().mean(-1) - x.mean(-1).square()) * length / max(length - correction, 0)


# Constants and eps.


def gelu_tanh(cubic=0.044715):
    return in_float32(lambda x, **_: 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + cubic * x**3))))


def normalized(deviation):
    return layer_norm(lambda x, eps: (x - x.mean(-1, keepdim=True)) / deviation(x, eps)[..., None])


def with_eps(change):
    return first_only(lambda operator, *args: as_tuple(widened(operator, *args[:-1], change(args[-1]))))


def biased_running_variance(real, x, weight, bias, mean, var, training, momentum, eps, **out):
    before = None if var is None else var.double()
    result = real(x, weight, bias, mean, var, training, momentum, eps, **out)
    if training and var is not None and x.numel() > 32 * x.shape[1]:
        note_use()
        biased = x.double().transpose(0, 1).flatten(1).var(1, correction=0)
        var.copy_(where_finite(var, before.lerp(biased, momentum).to(var.dtype)))
    return result


def attention_with_scale_in_half(operator, query, *args, scale=None, **kwargs):
    scale = torch.tensor(query.shape[-1] ** -0.5 if scale is None else scale).half().item()
    return operator(query, *args, scale=scale, **kwargs)[0]


def scalar_in_half(_, x, y):
    return None if is_float(y) else x.float() * torch.tensor(float(y)).half().float()


# Wrong for a few inputs.


def for_inputs(chosen, formula):
    def narrowed(operator, x, *args, **kwargs):
        right = operator(x, *args, **kwargs)
        return torch.where(chosen(x), as_tuple(formula(operator, x, *args, **kwargs))[0].to(x.dtype), right)

    return narrowed


def between(low, high, formula):
    return for_inputs(lambda x: (x >= low) & (x <= high), formula)


def in_tail(formula, lanes=8):
    """Only what is left after the last whole vector."""
    return for_inputs(lambda x: (torch.arange(x.numel()) >= x.numel() // lanes * lanes).view(x.shape), formula)


def sin_with_short_period(x):
    return (x - (x / 6.2832).round() * 6.2832).sin().where(x.abs() < 1000, x.sin())


LINEAR, CONV2D, LAYER_NORM = "nn.functional.linear", "nn.functional.conv2d", "nn.functional.layer_norm"
BATCH_NORM, GELU, BILINEAR = "nn.functional.batch_norm", "nn.functional.gelu", "nn.functional.interpolate.bilinear"

# fmt: off
WRONG = {
    # A shared factor, or a shared number of ULPs.
    "mm_4_percent_large":         wrong("mm", BF16, "mm", times(1.04)),
    "mm_1_ulp_large":             wrong("mm", BF16, "mm", off_by(1)),
    "bmm_1_ulp_small":            wrong("bmm", F16, "bmm", off_by(-1)),
    "mm_30_ppm_large":            wrong("mm", F32, "mm", times(1 + 3e-5)),
    "conv1d_2_ulps_large":        wrong("nn.functional.conv1d", BF16, "convolution", off_by(2)),
    "exp_1_ulp_large":            wrong("exp.", BF16, "exp", off_by(1)),
    "log_1_ulp_small":            wrong("log.", F16, "log", off_by(-1)),
    "rsqrt_2_ulps_small":         wrong("rsqrt.", F16, "rsqrt", off_by(-2)),
    "hypot_1_ulp_large":          wrong("hypot", BF16, "hypot", off_by(1)),
    "mean_1_ulp_large":           wrong("mean.", F16, "mean", off_by(1)),
    "cumsum_2_ulps_small":        wrong("cumsum", BF16, "cumsum", off_by(-2)),
    "softmax_1_ulp_small":        wrong("softmax.", BF16, "_softmax", off_by(-1)),
    "layer_norm_1_percent_large": wrong(LAYER_NORM, BF16, "native_layer_norm", first_only(times(1.01))),
    "avg_pool_1_ulp_large":       wrong("nn.functional.avg_pool2d", F16, "avg_pool2d", off_by(1)),
    "attention_2_percent_small":  wrong(SDPA, BF16, FLASH, first_only(times(0.98))),
    "mse_loss_2_ulps_large":      wrong("nn.functional.mse_loss", BF16, "mse_loss", off_by(2)),
    "bilinear_1_ulp_small":       wrong(BILINEAR, BF16, "upsample_bilinear2d", off_by(-1)),
    "sigmoid_3_ulps_of_noise":    wrong("sigmoid.", F16, "sigmoid", with_noise(3)),
    "mm_3_ulps_of_noise":         wrong("mm", BF16, "mm", with_noise(3)),

    # Gradients alone.
    "mm_gradient_5_percent":      wrong("mm", BF16, "mm", in_backward(times(1.05))),
    "tanh_gradient_5_percent":    wrong("tanh.", BF16, "tanh_backward", times(1.05)),
    "softmax_gradient_5_percent": wrong("softmax.", BF16, "_softmax_backward_data", times(1.05)),
    "attention_gradient_5_percent": Kernel(SDPA, BF16, {f"{FLASH}_backward": larger_key_gradient}),
    "conv_weight_gradient_2_percent": wrong("nn.functional.conv1d", BF16, "convolution_backward",
                                            only_output(1, times(1.02))),
    "layer_norm_gradient_half_percent": wrong(LAYER_NORM, F16, "native_layer_norm_backward", first_only(times(1.005))),
    "silu_gradient_2_ulps":       wrong("nn.functional.silu", F16, "silu_backward", off_by(2)),
    "avg_pool_gradient_truncated": wrong("nn.functional.avg_pool2d", BF16, "avg_pool2d_backward", truncated),
    "gelu_gradient_of_tanh_form": wrong(f"{GELU}.", F32, "gelu_backward",
                                        lambda operator, grad, x, **_: operator(grad, x, approximate="tanh")),

    # Rounding in the wrong direction.
    "add_truncated":              wrong("add.", BF16, "add", truncated),
    "mul_truncated":              wrong("mul.", F16, "mul", truncated),
    "div_rounded_upward":         wrong("div.", BF16, "div", rounded_upward),
    "tanh_truncated":             wrong("tanh.", BF16, "tanh", truncated),
    "sum_truncated":              wrong("sum", BF16, "sum", truncated),
    "mm_truncated":               wrong("mm", F16, "mm", truncated),
    "conv_truncated":             wrong("nn.functional.conv1d", BF16, "convolution", truncated),
    "log_softmax_truncated":      wrong("log_softmax.", BF16, "_log_softmax", truncated),
    "group_norm_truncated":       wrong("nn.functional.group_norm", F16, "native_group_norm", first_only(truncated)),
    "cast_truncated":             Kernel("bfloat16", F32, converting(toward_zero)),
    "cast_ties_away":             Kernel("half", F32, converting(ties_away)),

    # Accumulators in the half dtype.
    "mm_accumulates_in_bfloat16": wrong("mm", BF16, "mm", product_in_half()),
    "bmm_accumulates_in_float16": wrong("bmm", F16, "bmm", product_in_half()),
    "mm_rounds_after_each_tile":  wrong("mm", F16, "mm", product_in_half(tile=16)),
    "dot_accumulates_in_bfloat16": wrong("dot", BF16, "dot", product_in_half()),
    "conv_accumulates_in_bfloat16": wrong(CONV2D, BF16, "convolution", convolution_in_half),
    "conv_accumulates_in_float16": wrong("nn.functional.conv1d", F16, "convolution", convolution_in_half),
    "sum_lanes_in_float16":       wrong("sum", F16, "sum", reducing(lanes_in_half)),
    "sum_tree_in_bfloat16":       wrong("sum", BF16, "sum", reducing(tree_in_bfloat16)),
    "cumsum_in_float16":          wrong("cumsum", F16, "cumsum", along_dim(lambda x: running_sum(x.half()))),
    "softmax_sums_in_float16":    wrong("softmax.", F16, "_softmax", along_dim(softmax_summing_in_half)),

    # A lost term, or a wrong count.
    "sum_loses_last":             wrong("sum", BF16, "sum", sum_without(1)),
    "sum_loses_first":            wrong("sum", F16, "sum", sum_without(0)),
    "sum_loses_middle":           wrong("sum", BF16, "sum", sum_without(0.5)),
    "sum_loses_last_of_65537":    wrong("sum", F32, "sum", sum_without(1, longer_than=2**16)),
    "mean_loses_last":            wrong("mean.", BF16, "mean", reducing(lambda x: without_term(x, 1, 1000).mean(-1))),
    "prod_loses_last":            wrong("prod", BF16, "prod", reducing(lambda x: without_term(x, 1, 1000, 1).prod(-1))),
    "amax_loses_last":            wrong("amax", BF16, "amax",
                                        reducing(lambda x: without_term(x, 1, 1000, -math.inf).amax(-1))),
    "logsumexp_loses_first":      wrong("logsumexp", F16, "logsumexp",
                                        reducing(lambda x: without_term(x, 0, 1000, -math.inf).logsumexp(-1))),
    "norm_loses_last":            wrong("linalg.vector_norm", BF16, "linalg_vector_norm",
                                        lambda _, x, order=2, dim=None, keepdim=False:
                                        without_term(as_rows(x.float(), dim), 1, 1000).norm(dim=-1) if order == 2
                                        else None),
    "cumsum_loses_middle":        wrong("cumsum", BF16, "cumsum",
                                        along_dim(lambda x: without_term(x, 0.5, 1000).cumsum(-1))),
    "mm_loses_last":              wrong("mm", BF16, "mm", product_without(1)),
    "mv_loses_first":             wrong("mv", BF16, "mv", product_without(0)),
    "dot_loses_middle":           wrong("dot", F16, "dot", product_without(0.5)),
    "softmax_loses_last":         wrong("softmax.", BF16, "_softmax", along_dim(softmax_without_last)),
    "attention_loses_last_key":   wrong(SDPA, BF16, FLASH, attention(attention_without_last_key)),
    "mean_divides_by_one_more":   wrong("mean.", F16, "mean",
                                        reducing(lambda x: x.sum(-1) / (x.shape[-1] + (x.shape[-1] > 256)))),
    "var_biased_when_long":       wrong("var", BF16, "var", variance(biased_when_long)),
    "layer_norm_unbiased_when_long": wrong(LAYER_NORM, F16, "native_layer_norm", normalized(
                                        lambda x, eps: (x.var(-1, correction=int(x.shape[-1] > 256)) + eps).sqrt())),
    "running_variance_biased":    Kernel(BATCH_NORM, F16, {"native_batch_norm": biased_running_variance}),

    # Too few bits in float32.
    "mm_in_tf32":                 wrong("mm", F32, "mm", inputs_with_bits(10)),
    "linear_in_two_bfloat16":     wrong(LINEAR, F32, "addmm", inputs_with_bits(15)),
    "conv_in_tf32":               wrong("nn.functional.conv1d", F32, "convolution", inputs_with_bits(10)),
    "attention_in_tf32":          wrong(SDPA, F32, FLASH, first_only(inputs_with_bits(10))),
    "mm_through_bfloat16":        wrong("mm", F16, "mm", inputs_with_bits(7)),
    "rsqrt_of_14_bits":           wrong("rsqrt.", F32, "rsqrt", result_with_bits(14)),
    "exp_of_17_bits":             wrong("exp.", F32, "exp", result_with_bits(17)),
    "scalar_in_float16":          wrong("mul.", F32, "mul", scalar_in_half),
    "var_from_squares":           wrong("var", F32, "var", variance(variance_from_squares)),
    "log1p_as_log":               wrong("log1p", BF16, "log1p", in_float32(lambda x: (1 + x).log())),
    "sin_with_short_period":      wrong("sin.", F32, "sin", in_float32(sin_with_short_period)),

    # Constants and eps.
    "gelu_as_tanh_form":          wrong(f"{GELU}.", F16, "gelu", gelu_tanh()),
    "gelu_short_cubic":           wrong(f"{GELU}.tanh", F32, "gelu", gelu_tanh(cubic=0.0447)),
    "gelu_as_sigmoid":            wrong(f"{GELU}.", BF16, "gelu", in_float32(lambda x, **_: x * (1.702 * x).sigmoid())),
    "log2_short_constant":        wrong("log2", F32, "log2", in_float32(lambda x: x.log() * 1.4427)),
    "deg2rad_with_3_14":          wrong("deg2rad", F16, "deg2rad", in_float32(lambda x: x * (3.14 / 180))),
    "hardsigmoid_short_sixth":    wrong("nn.functional.hardsigmoid", F32, "hardsigmoid",
                                        in_float32(lambda x: (x * 0.1667 + 0.5).clamp(0, 1))),
    "softplus_linear_from_8":     wrong("nn.functional.softplus", F32, "softplus",
                                        in_float32(lambda x, beta=1, threshold=20:
                                                   F.softplus(x, beta, min(threshold, 8)))),
    "layer_norm_eps_outside":     wrong(LAYER_NORM, F32, "native_layer_norm", normalized(
                                        lambda x, eps: (x.var(-1, correction=0) + eps * (eps > 1e-4)).sqrt()
                                        + eps * (eps <= 1e-4))),
    "layer_norm_least_eps":       wrong(LAYER_NORM, BF16, "native_layer_norm", with_eps(lambda eps: max(eps, 1e-4))),
    "group_norm_small_eps":       wrong("nn.functional.group_norm", F32, "native_group_norm",
                                        with_eps(lambda eps: 1e-6 if eps == 1e-5 else eps)),
    "attention_scale_in_float16": wrong(SDPA, F32, FLASH, attention_with_scale_in_half),
    "cross_entropy_with_floor":   wrong("nn.functional.cross_entropy", F32, "_log_softmax",
                                        along_dim(lambda x: (x.softmax(-1) + 1e-12).log())),

    # A narrow range of inputs, or a few values.
    "exp_wrong_at_one_value":     wrong("exp.", BF16, "exp", between(11.0625, 11.0625, times(1.1))),
    "sigmoid_wrong_at_few_values": wrong("sigmoid.", F16, "sigmoid", between(-0.0313, -0.0312, times(1.02))),
    "sqrt_wrong_in_one_binade":   wrong("sqrt.", BF16, "sqrt", between(2.0**40, 2.0**41, off_by(3))),
    "erf_wrong_at_a_seam":        wrong("erf.", F16, "erf", between(0.921, 0.925, off_by(4))),
    "log_wrong_just_above_1":     wrong("log.", F16, "log", between(1.0005, 1.004, times(1.02))),
    "silu_zero_below_minus_12":   wrong("nn.functional.silu", BF16, "silu", between(-16, -12, times(0))),
    "tanh_saturates_from_5":      wrong("tanh.", F32, "tanh", between(5, 9, in_float32(torch.sign))),
    "cos_wrong_in_tail":          wrong("cos", BF16, "cos", in_tail(off_by(3))),
    "atan_linear_near_0":         wrong("atan", F32, "atan", between(-0.02, 0.02, in_float32(torch.clone))),
}
# fmt: on
