"""Kernels that are right in other ways than the CPU's, as those of GPUs are. Each must pass."""

import math

import torch
from torch import Tensor

from .kernel import (
    BF16,
    F16,
    F32,
    FLASH,
    SDPA,
    Kernel,
    along_dim,
    as_tuple,
    attention,
    cast,
    exactly,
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

LOG2_E, LN_2 = math.log2(math.e), math.log(2)
# float32 has several times the samples of a half dtype, most of them the same values in another layout or call.
PLAIN_CALLS = ("*/contiguous/[fb]*", "*/expanded*/function")


def values(aten, formula):
    return replacing_values(aten, formula, lambda cpus, own: own)


def right(record, dtype, aten, formula):
    return Kernel(record, dtype, values(aten, formula), PLAIN_CALLS if dtype == F32 or record == SDPA else ())


# Other orders of summation.


def pairwise_sum(x):
    while x.shape[-1] > 1:
        x = in_blocks(x, 2).sum(-1)
    return x[..., 0]


def warp_sum(x):
    """Each of 32 lanes strides through the row, and then they add up as a tree."""
    return pairwise_sum(sequential_sum(in_blocks(x, 32).mT))


def atomic_sum(x):
    """Blocks add their sums to the total as they finish, here from last to first."""
    return sequential_sum(in_blocks(x, 256).sum(-1).flip(-1))


def doubling_scan(combine):
    def scan(x):
        for power in range((x.shape[-1] - 1).bit_length()):
            step = 2**power
            x = torch.cat([x[..., :step], combine(x[..., :-step], x[..., step:])], -1)
        return x

    return along_dim(scan)


def sequential_product(a, b):
    return sequential_sum(a.unsqueeze(-2) * b.mT.unsqueeze(-3))


def split_k(a, b):
    size = math.ceil(a.shape[-1] / 4)
    return sum(left @ right for left, right in zip(a.split(size, -1), b.split(size, -2), strict=True))


def convolution_by_taps(operator, x, weight, bias, *options):
    """The taps in reverse: the image and the kernel are mirrored, where that gives the same windows."""
    stride, _, _, is_transposed, *_ = options
    if is_transposed or set(stride) != {1}:
        return widened(operator, x, weight, bias, *options)
    dims = list(range(2, x.dim()))
    return widened(operator, x.flip(dims), weight.flip(dims), bias, *options).flip(dims)


# Softmax and attention.


def softmax_summing_with(total):
    def softmax(x):
        powers = (x - x.amax(-1, keepdim=True)).exp()
        return powers / total(powers)[..., None]

    return along_dim(softmax)


def finite_or_zero(highest):
    return highest.masked_fill(highest == -math.inf, 0)


def online_statistics(x):
    """Each block has its own maximum, and its sum is rescaled when the blocks meet."""
    blocks = in_blocks(x, 64, -math.inf)
    own, highest = blocks.amax(-1), x.amax(-1, keepdim=True)
    sums = (blocks - finite_or_zero(own)[..., None]).exp().sum(-1)
    return highest, sequential_sum(sums * (own - highest).exp())[..., None]


def online_softmax(x):
    highest, total = online_statistics(x)
    return ((x - highest) * LOG2_E).exp2() * total.reciprocal()


def online_log_softmax(x):
    highest, total = online_statistics(x)
    return x - highest - total.log()


def flash(scores, value, dtype):
    """Blocks of keys with a running maximum. Probabilities are rounded to the operands' dtype for the product."""
    highest, total, result = torch.tensor(-math.inf), 0, 0
    size = max(16, math.ceil(scores.shape[-1] / 8))
    for block, rows in zip(scores.split(size, -1), value.split(size, -2), strict=True):
        before, highest = highest, torch.maximum(highest, block.amax(-1, keepdim=True))
        powers, rescale = (((x - finite_or_zero(highest)) * LOG2_E).exp2() for x in (block, before))
        total = total * rescale + powers.sum(-1, keepdim=True)
        result = result * rescale + powers.to(dtype).float() @ rows
    return result * total.masked_fill(total == 0, 1).reciprocal()


def with_rounded_softmax(scores, value, dtype):
    """Probabilities are normalised first, and then rounded for the product."""
    return torch.ops.aten._safe_softmax(scores, -1).to(dtype).float() @ value


def softmax_gradient_from_rounded_product(_, grad, output, dim, dtype):
    """CUDA multiplies the two in a kernel of its own."""
    product = (grad * output).float()
    return product - output.float() * product.sum(dim, keepdim=True)


# Variance and norms.


def two_pass_moments(x):
    mean = warp_sum(x) / x.shape[-1]
    return mean, warp_sum((x - mean[..., None]).square())


def welford_moments(x):
    """The mean and the sum of squared deviations, by merging neighbours in a tree."""
    count, mean, squares = torch.ones(x.shape[-1]), x, x - x
    while count.numel() > 1:
        (n, m), (a, b), (s, t) = (in_blocks(each, 2).unbind(-1) for each in (count, mean, squares))
        count, delta = n + m, (b - a).where(m > 0, 0)
        mean, squares = a + delta * (m / count), s + t + delta * delta * (n * m / count)
    return mean[..., 0], squares[..., 0]


def variance(moments, finish=lambda x: x):
    def reduce(x, correction=None):
        return finish(moments(x)[1] / max(x.shape[-1] - (1 if correction is None else correction), 0))

    return reducing(reduce)


def normalized(moments):
    def normalize(x, eps):
        mean, squares = moments(x)
        return (x - mean[..., None]) * (squares / x.shape[-1] + eps).rsqrt()[..., None]

    return layer_norm(normalize)


def wide_layer_norm(real, x, shape, weight, bias, eps, **out):
    result = real(x, shape, weight, bias, eps, **out)
    if out or x.dtype.itemsize != 2:
        return result
    note_use()
    y, mean, rstd = widened(real, x, shape, weight, bias, eps)
    return result[0].copy_(y), mean, rstd


def wide_batch_norm(real, x, weight, bias, *rest, **out):
    """The saved statistics are float32, and in evaluation they are the running ones."""
    result = real(x, weight, bias, *rest, **out)
    if out or x.dtype == torch.float64:
        return result
    note_use()
    is_training = {"_native_batch_norm_legit_no_training": False, "_batch_norm_with_update": True}.get(
        real.overloadpacket.__name__, rest[-3]
    )
    if is_training:
        var, mean = torch.var_mean(x.float().transpose(0, 1).flatten(1), 1, correction=0)
    else:
        mean, var = (each.to(torch.float32, copy=True) for each in rest[:2])
    return result[0], mean, (var + rest[-1]).rsqrt(), *result[3:]


def wide_backward(weight_at):
    """Takes float32 statistics, whatever the dtype of the rest."""

    def kernel(real, *args):
        grad, weight = args[0], args[weight_at]
        wide = [arg.contiguous() if is_float(arg) else arg for arg in args]
        gradients = (exactly if grad.dtype == torch.float64 else widened)(real, *wide)
        # Without a weight, autograd casts the gradient of the bias.
        return *cast(gradients[:1], grad.dtype), *cast(gradients[1:], torch.float32 if weight is None else weight.dtype)

    return kernel


WIDE_LAYER_NORM = {"native_layer_norm": wide_layer_norm, "native_layer_norm_backward": wide_backward(5)}
WIDE_BATCH_NORM = {
    "native_batch_norm": wide_batch_norm,
    "_native_batch_norm_legit": wide_batch_norm,
    "_native_batch_norm_legit_no_training": wide_batch_norm,
    "native_batch_norm_backward": wide_backward(2),
}


# Other formulas.


def within_ulps(most):
    """Up to this far from the rounded exact result, as a GPU's float32 library is. Exact results stay exact."""

    def formula(operator, *args, **kwargs):
        exact = exactly(operator, *args, **kwargs)
        rounded = exact.float().contiguous()
        steps = rounded.view(torch.int32) % (2 * most + 1) - most
        # A function that has reached its bound, such as 1, does not pass it.
        return stepped(rounded, steps * ((rounded != exact) & (rounded.abs() != 1)))

    return formula


def by_reciprocal(a, b, rounding_mode=None):
    """Where the reciprocal would leave the normal range, GPUs scale the operands first."""
    if rounding_mode:
        return None
    b = torch.as_tensor(b, dtype=torch.float32)
    return torch.where((b.abs() > 2.0**-126) & (b.abs() < 2.0**126), a * b.reciprocal(), a / b)


def sigmoid_by_tanh(x):
    """Further left, the sum would cancel."""
    return torch.where(x > -1, 0.5 + 0.5 * (0.5 * x).tanh(), x.exp() / (1 + x.exp()))


def tanh_by_exp(x):
    return torch.where(x.abs() < 0.55, x.tanh(), (1 - 2 / ((2 * x.abs()).exp() + 1)).copysign(x))


def pow_by_exp2(_, x, y):
    """For positive finite operands. The other cases go by the rules."""
    x, y = (torch.as_tensor(each, dtype=torch.float32) for each in (x, y))
    return torch.where((x > 0) & x.isfinite() & y.isfinite(), (y * x.log2()).exp2(), x.pow(y))


def silu_by_exp2(x):
    return x / (1 + (-x * LOG2_E).exp2())


def pool_by_reciprocal(operator, x, *options):
    """The sum of a window times the reciprocal of its divisor."""
    defaults = ([], 0, False, True, None)
    summing = (*options, *defaults[len(options) - 1 :])[:5]
    ones = torch.ones(x.shape)
    return operator(x.float(), *summing, 1) * (operator(ones, *options) / operator(ones, *summing, 1))


def separable(operator, x, size, align_corners, scale_h=None, scale_w=None):
    """Along the height and then the width, with float32 between."""
    line = torch.ops.aten.upsample_linear1d
    tall = line(x.float().mT.flatten(1, 2), size[:1], align_corners, scale_h).unflatten(1, (x.shape[1], -1)).mT
    result = line(tall.flatten(1, 2), size[1:], align_corners, scale_w).unflatten(1, (x.shape[1], -1))
    # Whether an infinity with a weight of 0 gives NaN is another matter.
    return result if x.isfinite().all() else None


# Rounding between steps, as torch's own composites and its CUDA kernels do.


def bias_after_rounding(operator, x, weight, bias, *options):
    y = widened(operator, x, weight, None, *options).to(x.dtype)
    return y if bias is None else y + bias.view(-1, *[1] * (y.dim() - 2))


def addmm_in_two_kernels(_, bias, a, b, beta=1, alpha=1):
    return (a.float() @ b.float()).to(a.dtype) + bias if beta == alpha == 1 else None


# Properties of a device.


def flushed(x):
    is_affected = is_float(x) and x.dtype in (torch.float32, torch.bfloat16)
    return torch.where(x.abs() < torch.finfo(x.dtype).tiny, x * 0, x) if is_affected else x


def flushing(record, dtype, aten):
    def formula(operator, *args, **kwargs):
        operands = list(map(flushed, args))
        torch.set_flush_denormal(True)  # for the steps between
        try:
            result = operator(*operands, **kwargs)
        finally:
            torch.set_flush_denormal(False)
        return flushed(result)

    return right(record, dtype, aten, formula)._replace(device={"flushes_subnormals": True})


def flushing_special(name):
    return flushing(f"special.{name}", F32, f"special_{name}")


def to_absolute_error(operator, x):
    """Rounded to a multiple of 2^-11, which leaves room for the rounding to float16."""
    return (operator(x.double()) * 2**11).round() / 2**11


def low_by_a_constant(operator, x):
    return (operator(x.double()) - 0.9 * 2**-11).clamp(min=-1)


def with_vulkans_bounds(record, dtype, formula):
    """Both functions are off, so each one's gradient is too."""
    kernel = right(record, dtype, "sin", formula)
    device = {"absolute_errors": {"sin": 2**-11, "cos": 2**-11}}
    return kernel._replace(replaces=kernel.replaces | values("cos", formula), device=device)


class DeviceError(Exception):
    pass


def refusing(real, *args, **kwargs):
    try:
        return real(*args, **kwargs)
    except NotImplementedError:
        raise
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        note_use()
        raise DeviceError("invalid argument") from error


def in_32_bits(real, *args, **kwargs):
    """Every int64 that reaches the device, or is made on it, keeps its low half."""
    note_use()
    result = real(*args, **kwargs)
    for output in () if real.is_view else as_tuple(result):
        if isinstance(output, Tensor) and output.dtype == torch.int64 and not output.equal(output.int().long()):
            output.copy_(output.int())
    return result


def with_own_errors(record):
    return Kernel(record, F16, {"*": refusing}, device={"refusals": (DeviceError,)})


def with_narrow_int64(record):
    return Kernel(record, "int64", {"*": in_32_bits}, device={"int64_bits": 32})


CONV1D, LAYER_NORM, GELU = "nn.functional.conv1d", "nn.functional.layer_norm.", "nn.functional.gelu"

# fmt: off
RIGHT = {
    # Other orders of summation, all in float32.
    "sum_sequential":             right("sum", F32, "sum", reducing(sequential_sum)),
    "sum_sequential_of_halves":   right("sum", F16, "sum", reducing(sequential_sum)),
    "sum_pairwise":               right("sum", F32, "sum", reducing(pairwise_sum)),
    "sum_atomic":                 right("sum", F32, "sum", reducing(atomic_sum)),
    "mean_by_warps":              right("mean.", F32, "mean", reducing(lambda x: warp_sum(x) * (1 / x.shape[-1]))),
    "prod_reversed":              right("prod", F16, "prod", reducing(lambda x: x.flip(-1).prod(-1))),
    "cumsum_sequential":          right("cumsum", F32, "cumsum", along_dim(running_sum)),
    "cumsum_doubling":            right("cumsum", F32, "cumsum", doubling_scan(torch.add)),
    "logcumsumexp_doubling":      right("logcumsumexp", F32, "logcumsumexp", doubling_scan(torch.logaddexp)),
    "mm_sequential":              right("mm", F32, "mm", in_float32(sequential_product)),
    "mm_split_k":                 right("mm", F16, "mm", in_float32(split_k)),
    "bmm_reversed":               right("bmm", F16, "bmm", in_float32(lambda a, b: a.flip(-1) @ b.flip(-2))),
    "dot_sequential":             right("dot", F32, "dot", in_float32(lambda a, b: sequential_sum(a * b))),
    "mv_by_warps":                right("mv", F32, "mv", in_float32(lambda a, b: warp_sum(a * b))),
    "conv_taps_reversed":         right(CONV1D, F32, "convolution", convolution_by_taps),

    # Softmax and attention.
    "softmax_sequential":         right("softmax.", F32, "_softmax", softmax_summing_with(sequential_sum)),
    "softmax_online":             right("softmax.", F32, "_softmax", along_dim(online_softmax)),
    "softmax_online_of_halves":   right("softmax.", F16, "_softmax", along_dim(online_softmax)),
    "log_softmax_online":         right("log_softmax.", BF16, "_log_softmax", along_dim(online_log_softmax)),
    "cross_entropy_online":       right("nn.functional.cross_entropy.", F32, "_log_softmax",
                                        along_dim(online_log_softmax)),
    "softmax_gradient_in_steps":  right("softmax.", BF16, "_softmax_backward_data",
                                        softmax_gradient_from_rounded_product),
    "flash_bfloat16":             right(SDPA, BF16, FLASH, attention(flash)),
    "flash_float32":              right(SDPA, F32, FLASH, attention(flash)),
    "attention_rounds_softmax":   right(SDPA, F16, FLASH, attention(with_rounded_softmax)),

    # Variance and norms.
    "var_two_pass":               right("var", F32, "var", variance(two_pass_moments)),
    "std_welford":                Kernel("std", F32, values("std", variance(welford_moments, torch.sqrt))),
    "layer_norm_welford":         right(LAYER_NORM, F32, "native_layer_norm", normalized(welford_moments)),
    "layer_norm_two_pass":        right(LAYER_NORM, F16, "native_layer_norm", normalized(two_pass_moments)),
    "layer_norm_wide":            Kernel(LAYER_NORM, BF16, WIDE_LAYER_NORM),
    "native_layer_norm_wide":     Kernel("native_layer_norm", F16, WIDE_LAYER_NORM),
    "batch_norm_wide":            Kernel("nn.functional.batch_norm", F16, WIDE_BATCH_NORM),
    "native_batch_norm_wide":     Kernel("native_batch_norm", BF16, WIDE_BATCH_NORM),
    "batch_norm_saves_in_eval":   Kernel("_native_batch_norm_legit", F32, WIDE_BATCH_NORM),
    "batch_norm_no_training_wide": Kernel("_native_batch_norm_legit_no_training", F16, WIDE_BATCH_NORM),

    # Fused multiply-add, or one rounding where the CPU has several.
    "addcmul_fused":              right("addcmul", F32, "addcmul", exactly),
    "lerp_rounds_once":           right("lerp", F32, "lerp", lambda _, *args: exactly(torch.lerp, *args)),
    "add_alpha_in_float32":       right("add.", BF16, "add", widened),
    "tanh_gradient_rounds_once":  right("tanh.", F32, "tanh_backward", exactly),
    "logsumexp_rounds_once":      right("logsumexp", BF16, "logsumexp", widened),
    "mse_loss_rounds_once":       right("nn.functional.mse_loss", BF16, "mse_loss", widened),
    "nll_loss_sums_in_float32":   right("nn.functional.nll_loss", BF16, "nll_loss_forward", widened),
    "logit_loss_rounds_once":     right("nn.functional.binary_cross_entropy_with_logits", F16,
                                        "binary_cross_entropy_with_logits", widened),
    "bicubic_in_float32":         right("nn.functional.interpolate.bicubic", F16, "upsample_bicubic2d", widened),
    "pool_gradient_rounds_once":  right("nn.functional.avg_pool2d", BF16, "avg_pool2d_backward", widened),

    # Other formulas, in float32.
    "exp_by_exp2_of_bfloat16":    right("exp.", BF16, "exp", in_float32(lambda x: (x * LOG2_E).exp2())),
    "exp_by_exp2":                right("exp.", F16, "exp", in_float32(lambda x: (x * LOG2_E).exp2())),
    "log_by_log2":                right("log.", F32, "log", in_float32(lambda x: x.log2() * LN_2)),
    "sigmoid_by_tanh":            right("sigmoid.", F32, "sigmoid", in_float32(sigmoid_by_tanh)),
    "tanh_by_exp":                right("tanh.", F32, "tanh", in_float32(tanh_by_exp)),
    "tan_as_quotient":            right("tan", F32, "tan", in_float32(lambda x: x.sin() / x.cos())),
    "div_by_reciprocal":          right("div.", F32, "div", in_float32(by_reciprocal)),
    "pow_by_exp2":                right("pow", F16, "pow", pow_by_exp2),
    "silu_by_exp2":               right("nn.functional.silu", F16, "silu", in_float32(silu_by_exp2)),
    "gelu_by_erfc":               right(f"{GELU}.", BF16, "gelu",
                                        in_float32(lambda x, **_: 0.5 * x * (-x * 0.5**0.5).erfc())),
    "gelu_by_erf":                right(f"{GELU}.", F16, "gelu",
                                        in_float32(lambda x, **_: 0.5 * x * (1 + (x * 0.5**0.5).erf()))),
    "avg_pool_by_reciprocal":     right("nn.functional.avg_pool2d", F32, "avg_pool2d", pool_by_reciprocal),
    "bilinear_separable":         right("nn.functional.interpolate.bilinear", BF16, "upsample_bilinear2d", separable),

    # A float32 library that is one or two ULPs off.
    "exp_within_2_ulps":          right("exp.", F32, "exp", within_ulps(2)),
    "rsqrt_within_2_ulps":        right("rsqrt.", F32, "rsqrt", within_ulps(2)),
    "sin_within_1_ulp":           right("sin.", F32, "sin", within_ulps(1)),
    "atan2_within_2_ulps":        right("atan2", F32, "atan2", within_ulps(2)),
    "erf_within_2_float32_ulps":  right("erf.", F16, "erf", within_ulps(2)),
    "sqrt_1_ulp_low":             right("sqrt.", F32, "sqrt", in_float32(lambda x: stepped(x.sqrt(), -1))),

    # Rounding between steps.
    "conv_bias_after_rounding":   right(CONV1D, BF16, "convolution", bias_after_rounding),
    "conv_transpose_bias_after":  right("nn.functional.conv_transpose1d", F16, "convolution", bias_after_rounding),
    "linear_bias_after_rounding": right("nn.functional.linear", BF16, "addmm", addmm_in_two_kernels),
    "swiglu_in_steps":            right("swiglu", F16, "silu", widened),
    "swiglu_by_sigmoid":          right("swiglu", F32, "silu", in_float32(lambda x: x * x.sigmoid())),

    # Properties that the adapter states.
    "flushing_mul":               flushing("mul.", F32, "mul"),
    "flushing_div":               flushing("div.", BF16, "div"),
    "flushing_log":               flushing("log.", BF16, "log"),
    "flushing_ceil":              flushing("ceil", F32, "ceil"),
    "flushing_nextafter":         flushing("nextafter", F32, "nextafter"),
    "flushing_floor_divide":      flushing("floor_divide", F32, "floor_divide"),
    "flushing_bessel_k1":         flushing_special("modified_bessel_k1"),
    "flushing_scaled_bessel_k0":  flushing_special("scaled_modified_bessel_k0"),
    "flushing_scaled_bessel_k1":  flushing_special("scaled_modified_bessel_k1"),
    "sin_to_11_bits":             with_vulkans_bounds("sin.", F32, to_absolute_error),
    "cos_to_11_bits":             with_vulkans_bounds("cos", F16, to_absolute_error),
    "cos_low_by_a_constant":      with_vulkans_bounds("cos", F32, low_by_a_constant),
    "own_errors_in_mm":           with_own_errors("mm"),
    "own_errors_in_cat":          with_own_errors("cat"),
    "own_errors_in_gather":       with_own_errors("gather"),
    "narrow_int64_add":           with_narrow_int64("add."),
    "narrow_int64_prod":          with_narrow_int64("prod"),
    "narrow_int64_maximum":       with_narrow_int64("maximum"),
    "narrow_int64_gather":        with_narrow_int64("gather"),
}
# fmt: on
