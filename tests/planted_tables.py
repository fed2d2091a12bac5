"""An adapter like planted.py's, for what PyTorch leaves open: undefined results, ties and random streams.

DIFFERENCES use that freedom and must pass. FAULTS go just beyond it. `shows_in` selects the samples that are run.
"""

import math
import os

import torch
from planted import Plant, Replaced

from opinfo import Backend

aten = torch.ops.aten

# Undefined results.


def wraps_count(real, x, count, **kwargs):
    dtype = torch.result_type(x, count)
    is_bool = dtype == torch.bool or torch.as_tensor(count).dtype == torch.bool
    return real(x, count if is_bool else count & (torch.iinfo(dtype).bits - 1), **kwargs)


def shifts_before_promoting(real, x, count, **kwargs):
    is_narrow = isinstance(x, torch.Tensor) and x.dtype == torch.int32 and x.dim() == 2
    return real(x, count & 31 if is_narrow else count, **kwargs)


def saturated(source, dtype, low=0):
    if isinstance(source, torch.Tensor) and dtype == torch.uint8 and source.dtype.is_floating_point:
        return source.clamp(low, 255)
    return source


def saturates(position, low=0):
    def kernel(real, *args, **kwargs):
        args = list(args)
        args[position] = saturated(args[position], args[0].dtype, low)
        return real(*args, **kwargs)

    return kernel


def garbage_where(is_undefined):
    def kernel(real, *args, **kwargs):
        spoiled = is_undefined(*args) if args[0].is_floating_point() and args[0].numel() else None
        result = real(*args, **kwargs)
        return result if spoiled is None else result.masked_fill_(spoiled, 7)

    return kernel


def outside_polar(limit):
    def is_undefined(magnitude, angle):
        is_valid = angle.is_floating_point() and magnitude.shape == angle.shape
        return ~(magnitude >= limit) | angle.isinf() if is_valid else None

    return garbage_where(is_undefined)


def refuses_overlap(real, size, stride, **kwargs):
    result = real(size, stride, **kwargs)
    places = torch.arange(result.untyped_storage().nbytes()).as_strided(size, stride)
    if places.unique().numel() < places.numel():
        raise RuntimeError("overlapping")
    return result


def leaks_imaginary_parts(real, x, dims, norm, size, **kwargs):
    """As a library does that packs two real transforms into a complex one: right for a Hermitian signal only."""
    rest = aten._fft_c2c(x, dims[:-1], 0, False) if dims[:-1] else x
    ends = [k for k in {0, size // 2 * (1 - size % 2)} if k < x.shape[dims[-1]]]
    leak = rest.index_select(dims[-1], torch.tensor(ends)).imag.abs().max()
    return real(x, dims, norm, size, **kwargs).add_(float(leak > 1e-4 * rest.abs().max()))


def drops_highest_frequency(real, x, dims, norm, size, **kwargs):
    is_there = size % 2 == 0 and size // 2 < x.shape[dims[-1]]
    return real(x.index_fill(dims[-1], torch.tensor(size // 2), 0) if is_there else x, dims, norm, size, **kwargs)


def searches_from_the_middle(real, x, boundaries, **kwargs):
    """Stops at the first equal boundary that it meets."""
    result = real(x, boundaries, **kwargs)
    if (boundaries[1:] == boundaries[:-1]).any():
        result.add_(1)
    return result


def sums_repeated_indices(real, x, indices, values, accumulate=False):
    real(x, indices, -torch.zeros_like(values), accumulate)
    return real(x, indices, values, True)


# Ties.


def nudged(x, direction):
    """In float64, with ties broken in favour of later elements, or of earlier ones."""
    return x.double() + direction * 1e-14 * torch.arange(x.numel()).view(x.shape)


def last_maximum(real, x, *args, **kwargs):
    values, indices = real(x, *args, **kwargs)
    if x.is_floating_point() and x.numel() and x.abs().max() < 200:
        wide = [each.double() if isinstance(each, torch.Tensor) else each for each in args]
        later = real(nudged(x, 1), *wide)[1]
        rank = 3 if "3d" in str(real) else 2
        is_tied = x.flatten(-rank).gather(-1, later.flatten(-rank)).view(values.shape) == values
        indices.copy_(later.where(is_tied, indices))
    return values, indices


def between_two_ties(first_share, last_share):
    def kernel(real, gradient, x, *args):
        first, last = args[-1], last_maximum(aten.max_pool2d_with_indices, x, *args[:-1])[1]
        wide, is_tied = gradient.double(), first != last
        shares = wide.where(~is_tied, wide * first_share), wide * last_share * is_tied
        parts = [real(share, x.double(), *args[:-1], at) for share, at in zip(shares, (first, last), strict=True)]
        return sum(parts).to(x.dtype)

    return kernel


def next_to_the_maximum(real, gradient, x, *args):
    """Only where there is a tie, and to an element that is in none."""
    first, last = args[-1], last_maximum(aten.max_pool2d_with_indices, x, *args[:-1])[1]
    least = aten.max_pool2d_with_indices(-x, *args[:-1])[1]
    return real(gradient, x, *args[:-1], least.where(first != last, first))


def to_an_equal_element_anywhere(real, gradient, x, *args):
    planes, indices = x.flatten(-2), args[-1].flatten(-2)
    is_equal = planes.gather(-1, indices)[..., None] == planes[..., None, :]
    return real(gradient, x, *args[:-1], is_equal.byte().argmax(-1).view(args[-1].shape))


def last_in_the_bag(real, weight, *args):
    *outputs, chosen = real(weight, *args)
    return *outputs, real(nudged(weight, 1), *args)[-1] if args[3:4] == (2,) else chosen


# Generators. Each takes a shape and gives float64 numbers.


def uniform(shape):
    return torch.rand(shape, dtype=torch.float64)


def bits(count):
    return lambda shape: (uniform(shape) * 2**count).floor() / 2**count


def repeating(period):
    return lambda shape: uniform(period).repeat(math.prod(shape) // period + 1)[: math.prod(shape)].view(shape)


def sticky(shape):
    """One element in twenty is close to the one before it."""
    draws = uniform(math.prod(shape))
    return ((draws.roll(1) + uniform(draws.shape) / 100) % 1).where(uniform(draws.shape) < 0.05, draws).view(shape)


def by_inversion(shape):
    return torch.special.ndtri(bits(23)(shape) + 2**-24)


def by_box_muller(shape):
    radius, angle = (1 - torch.rand(shape)).log().mul(-2).sqrt(), torch.rand(shape) * 2 * math.pi
    return radius * angle.cos()


def sum_of_uniforms(shape):
    return sum(torch.rand(shape) for _ in range(12)) - 6


def truncated(x, dtype):
    rounded = x.to(dtype)
    return rounded.where(rounded.abs() <= x.abs(), rounded.nextafter(torch.zeros_like(rounded)))


def drawn_by(generator):
    """For a factory."""

    def kernel(real, *args, **kwargs):
        result = real(*args, **kwargs)
        return result.copy_(truncated(generator(result.shape), result.dtype))

    return kernel


def times(factor):
    return lambda real, *args, **kwargs: real(*args, **kwargs).mul_(factor)


def with_argument(position, change):
    return lambda real, *args, **kwargs: real(*args[:position], change(args[position]), *args[position + 1 :], **kwargs)


def flips_by(generator):
    return lambda real, x, p=0.5, **kwargs: real(x, p, **kwargs).copy_(generator(x.shape) < p)


def integers_by(draw):
    def kernel(real, low, high, *args, **kwargs):
        result = real(low, high, *args, **kwargs)
        return result.copy_(low + draw(result.shape, high - low))

    return kernel


def remainder_of(count):
    return integers_by(lambda shape, span: (uniform(shape) * 2**count).long() % span)


def sorted_keys(generator):
    return lambda real, n, **kwargs: real(n, **kwargs).copy_(generator((n,)).argsort(stable=True))


def swaps(partner):
    def kernel(real, n, **kwargs):
        order = list(range(n))
        for place, fraction in enumerate(uniform(n).tolist()):
            other = partner(place, n, fraction)
            order[place], order[other] = order[other], order[place]
        return real(n, **kwargs).copy_(torch.tensor(order))

    return kernel


def by_gumbel(real, weights, count, replacement=False, **kwargs):
    result = real(weights, count, replacement, **kwargs)
    if replacement:
        return result
    return result.copy_((weights.double().log() - (-uniform(weights.shape).log()).log()).topk(count).indices)


def later_draws_ignore_weights(real, weights, count, replacement=False, **kwargs):
    result = real(weights, count, replacement, **kwargs)
    if not replacement and count > 1:
        result[..., 1:] = real((weights > 0).float().scatter(-1, result[..., :1], 0), count - 1)
    return result


def favours_the_first(weights):
    return weights.double() * (1 + 0.05 * (torch.arange(weights.shape[-1]) == 0))


POOL, DROPOUT, MANY = "nn.functional.max_pool2d", "nn.functional.dropout.", "many_*"
POOL_BACKWARD, GRADIENTS = "max_pool2d_with_indices_backward", "*/backward*"

# fmt: off
DIFFERENCES = {
    "right_shift_wraps":    Plant("bitwise_right_shift", "bitwise_right_shift", wraps_count, dtype="int32"),
    "left_shift_wraps":     Plant("bitwise_left_shift", "bitwise_left_shift", wraps_count, dtype="int8"),
    "setitem_saturates":    Plant("__setitem__", "copy_", saturates(1), dtype="uint8"),
    "scatter_saturates":    Plant("slice_scatter", "slice_scatter", saturates(1), dtype="uint8"),
    "fill_saturates":       Plant("masked_fill", "masked_fill", saturates(2), "tensor_value", "uint8"),
    "polar_outside":        Plant("polar", "polar", outside_polar(0)),
    "mvlgamma_outside":     Plant("mvlgamma", "mvlgamma", garbage_where(lambda x, p: x <= (p - 1) / 2)),
    "refuses_overlap":      Plant("empty_strided", "empty_strided", refuses_overlap),
    "irfft_leaks":          Plant("fft.irfft", "_fft_c2r", leaks_imaginary_parts, dtype="complex64"),
    "hfft2_leaks":          Plant("fft.hfft2", "_fft_c2r", leaks_imaginary_parts, dtype="complex64"),
    "irfftn_leaks":         Plant("fft.irfftn", "_fft_c2r", leaks_imaginary_parts),
    "istft_leaks":          Plant("istft", "_fft_c2r", leaks_imaginary_parts, dtype="complex64"),
    "equal_boundaries":     Plant("bucketize", "bucketize", searches_from_the_middle, dtype="bfloat16"),
    "repeated_indices":     Plant("index_put.", "index_put_", sums_repeated_indices, "0d_value"),
    "masked_out_zero":      Plant("masked.log_softmax", "_log_softmax",
                                  lambda real, *args: real(*args).masked_fill(args[0] == -math.inf, -1e30),
                                  "rows/*"),

    "last_tie":             Plant(POOL, "max_pool2d_with_indices", last_maximum, GRADIENTS),
    "last_tie_bfloat16":    Plant(POOL, "max_pool2d_with_indices", last_maximum, GRADIENTS, "bfloat16"),
    "last_tie_1d":          Plant("nn.functional.max_pool1d", "max_pool2d_with_indices", last_maximum, GRADIENTS),
    "last_tie_3d":          Plant("nn.functional.max_pool3d", "max_pool3d_with_indices", last_maximum, GRADIENTS),
    "last_tie_adaptive":    Plant("nn.functional.adaptive_max_pool2d", "adaptive_max_pool2d", last_maximum, GRADIENTS),
    "last_tie_fractional":  Plant("nn.functional.fractional_max_pool2d", "fractional_max_pool2d", last_maximum,
                                  GRADIENTS),
    "shared_tie":           Plant(POOL, POOL_BACKWARD, between_two_ties(0.5, 0.5), GRADIENTS),
    "shared_tie_float16":   Plant(POOL, POOL_BACKWARD, between_two_ties(0.5, 0.5), GRADIENTS, "float16"),
    "last_in_the_bag":      Plant("nn.functional.embedding_bag", "_embedding_bag", last_in_the_bag,
                                  "*max*/backward*", "bfloat16"),

    "rand_23_bits":         Plant("rand.", "rand", drawn_by(bits(23))),
    "rand_10_bits":         Plant("rand.", "rand", drawn_by(bits(10)), dtype="float16"),
    "rand_7_bits":          Plant("rand.", "rand", drawn_by(bits(7)), dtype="bfloat16"),
    "normal_by_inversion":  Plant("randn.", "randn", drawn_by(by_inversion)),
    "normal_truncated":     Plant("randn.", "randn", drawn_by(by_box_muller), dtype="bfloat16"),
    "exponential_above_0":  Plant("exponential", "exponential_",
                                  lambda real, x, rate: real(x, rate).clamp_(2**-8 / rate), MANY, "bfloat16"),
    "mask_in_bfloat16":     Plant(DROPOUT, "bernoulli_", flips_by(bits(7)), dtype="bfloat16"),
    "randint_scaled":       Plant("randint", "randint", integers_by(lambda shape, n: (bits(24)(shape) * n).long()),
                                  MANY, "int64"),
    "randperm_by_sorting":  Plant("randperm", "randperm", sorted_keys(bits(24)), dtype="int64"),
    "multinomial_gumbel":   Plant("multinomial", "multinomial", by_gumbel, dtype="bfloat16"),
}
FAULTS = {
    "shift_not_promoted":   Plant("bitwise_right_shift", "bitwise_right_shift", shifts_before_promoting,
                                  "past_the_width", "int32"),
    "setitem_clamps_at_1":  Plant("__setitem__", "copy_", saturates(1, low=1), "steps", "uint8"),
    "polar_of_zero":        Plant("polar", "polar", outside_polar(1e-30), "vector"),
    "mvlgamma_near_pole":   Plant("mvlgamma", "mvlgamma", garbage_where(lambda x, p: x < p / 2), "vector"),
    "irfft_drops_highest":  Plant("fft.irfft", "_fft_c2r", drops_highest_frequency, dtype="complex64"),
    "masked_kept_wrong":    Plant("masked.log_softmax", "_log_softmax", times(1.001), "rows/*/function"),
    "masked_gradient":      Plant("masked.log_softmax", "_log_softmax_backward_data", times(1.001), GRADIENTS),

    "not_the_maximum":      Plant(POOL, POOL_BACKWARD, next_to_the_maximum, GRADIENTS),
    "every_tie_gets_all":   Plant(POOL, POOL_BACKWARD, between_two_ties(1, 1), GRADIENTS),
    "ties_lose_a_tenth":    Plant(POOL, POOL_BACKWARD, between_two_ties(0.45, 0.45), GRADIENTS, "bfloat16"),
    "tie_gets_less_than_0": Plant(POOL, POOL_BACKWARD, between_two_ties(1.5, -0.5), GRADIENTS),
    "tie_in_another_window": Plant(POOL, POOL_BACKWARD, to_an_equal_element_anywhere, "plain+ties/*/backward*"),

    "rand_8_bits":          Plant("rand.", "rand", drawn_by(bits(8)), MANY),
    "rand_8_bits_float16":  Plant("rand.", "rand", drawn_by(bits(8)), MANY, "float16"),
    "rand_5_bits_bfloat16": Plant("rand.", "rand", drawn_by(bits(5)), MANY, "bfloat16"),
    "rand_18_bits":         Plant("rand_like", "rand_like", drawn_by(bits(18)), MANY),
    "rand_24_bits_float64": Plant("rand.", "rand", drawn_by(bits(24)), MANY, "float64"),
    "rand_repeats":         Plant("rand.", "rand", drawn_by(repeating(2**16)), MANY, "bfloat16", says="correlated"),
    "rand_sticks":          Plant("rand.", "rand", drawn_by(sticky), MANY, says="1 apart"),
    "sum_of_uniforms":      Plant("randn.", "randn", drawn_by(sum_of_uniforms), MANY),
    "sum_of_uniforms_half": Plant("randn.", "randn", drawn_by(sum_of_uniforms), MANY, "float16"),
    "normal_clipped":       Plant("randn.", "randn", drawn_by(lambda size: by_inversion(size).clamp(-3.5, 3.5)), MANY),
    "mask_repeats":         Plant(DROPOUT, "bernoulli_", flips_by(repeating(2**16)), MANY, says="correlated"),
    "mask_of_8_bits":       Plant(DROPOUT, "bernoulli_", flips_by(bits(8)), MANY),
    "randint_of_8_bits":    Plant("randint", "randint", remainder_of(8), MANY, "uint8"),
    "randint_of_16_bits":   Plant("randint", "randint", remainder_of(16), MANY, "int64"),
    "randint_3_percent":    Plant("randint", "randint",
                                  integers_by(lambda shape, n: (uniform(shape) ** 1.03 * n).long()), MANY, "int64"),
    "randperm_coarse_keys": Plant("randperm.", "randperm", sorted_keys(bits(16)), dtype="int64"),
    "swaps_with_any":       Plant("randperm.", "randperm", swaps(lambda i, n, u: int(u * n)), dtype="int64"),
    "never_stays":          Plant("randperm.repeated", "randperm", swaps(lambda i, n, u: int(u * i)), dtype="int64"),
    "multinomial_favours":  Plant("multinomial", "multinomial", with_argument(0, favours_the_first), MANY),
    "later_draws_uniform":  Plant("multinomial", "multinomial", later_draws_ignore_weights, MANY),
}
# Each is off by 3%, and is planted in the widest and in the narrowest dtype that users run.
THREE_PERCENT = {
    "rand":                 Plant("rand.", "rand", times(0.97)),
    "uniform":              Plant("uniform", "uniform_", times(0.97)),
    "randn":                Plant("randn.", "randn", times(1.03)),
    "randn_like":           Plant("randn_like", "randn_like", times(0.97)),
    "normal":               Plant("normal.", "normal", times(1.03)),
    "normal_in_place":      Plant("normal.in_place", "normal_", times(1.03)),
    "exponential":          Plant("exponential", "exponential_", times(1.03)),
    "cauchy":               Plant("cauchy", "cauchy_", times(1.03)),
    "log_normal":           Plant("log_normal", "log_normal_", with_argument(2, lambda std: std * 1.03)),
    "geometric":            Plant("geometric", "geometric_", with_argument(1, lambda p: p * 0.97)),
    "poisson":              Plant("poisson", "poisson", with_argument(0, lambda rate: rate * 1.03)),
    "bernoulli":            Plant("bernoulli.", "bernoulli", with_argument(0, lambda p: p * 0.97)),
    "keeps_too_few":        Plant(DROPOUT, "bernoulli_", with_argument(1, lambda p: p * 0.97)),
    "drops_too_few":        Plant(DROPOUT, "bernoulli_", with_argument(1, lambda p: 1 - (1 - p) * 0.97)),
    "dropout_scale":        Plant(DROPOUT, "div_", times(1.03)),
    "too_few_planes":       Plant("nn.functional.dropout2d.", "bernoulli_", with_argument(1, lambda p: p * 0.97)),
    "alpha_keeps_too_few":  Plant("nn.functional.alpha_dropout.", "bernoulli_", with_argument(1, lambda p: p * 0.97)),
}
# fmt: on
for name, plant in THREE_PERCENT.items():
    FAULTS |= {f"{name}_{dtype}": plant._replace(shows_in=MANY, dtype=dtype) for dtype in ("float32", "bfloat16")}


class Planted(Backend):
    name = "planted"
    device = "cpu"

    def context(self):
        return Replaced((FAULTS | DIFFERENCES)[os.environ["PLANT"]])
