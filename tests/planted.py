"""An adapter for the CPU with one ATen operator replaced, as the variable PLANT says.

FAULTS must each be caught by the bundled tables. DIFFERENCES are right answers that are not the CPU's, and must pass.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo import Backend


class Plant(NamedTuple):
    op: str
    aten: str
    kernel: Callable  # takes the real kernel, then its arguments
    shows_in: str = ""  # a glob that some failing sample must match
    dtype: str = "float32"
    outcome: str = "mismatch"
    says: str = ""


def as_if_dense(x):
    return x.as_strided(x.shape, torch.empty(x.shape).stride()) if x.numel() else x


def misread(when, operand=0, how=as_if_dense):
    def kernel(real, *args, **kwargs):
        args = list(args)
        if isinstance(args[operand], torch.Tensor) and when(args[operand]):
            args[operand] = how(args[operand])
        return real(*args, **kwargs)

    return kernel


def from_start(x):
    return x.as_strided(x.shape, x.stride(), 0)


def is_permuted(x):
    return not x.is_contiguous() and 0 not in x.stride()


def is_channels_last(x):
    return x.dim() == 4 and not x.is_contiguous() and x.is_contiguous(memory_format=torch.channels_last)


def writes_densely(real, x, *args, **kwargs):
    result = real(x.clone(), *args, **kwargs)
    if 0 not in x.stride():
        as_if_dense(x).copy_(result)
    return x


def adds_to_out(real, *args, out=None):
    if out is None or not out.numel():
        return real(*args) if out is None else real(*args, out=out)
    stale = out * 0
    return real(*args, out=out).add_(stale)


def restrides_out(real, x, out=None):
    return real(x) if out is None else real(x, out=out.as_strided_(out.shape, torch.empty(out.shape).stride()))


def ignores_overlap(real, x, out=None):
    return real(x) if out is None else real(x.clone(), out=out)


def clobbers_input(real, x, *args, **kwargs):
    result = real(x, *args, **kwargs)
    if x.is_contiguous():
        x.detach().zero_()
    return result


def overruns(real, x):
    real(x)
    if x.storage_offset():
        x.as_strided((1,), (1,), x.storage_offset() - 1).zero_()
    return x


def reuses_buffer(real, x, *args, buffers={}, **kwargs):  # noqa: B006
    result = real(x, *args, **kwargs)
    return result if kwargs else buffers.setdefault((result.shape, result.dtype), result).copy_(result).detach()


def through(dtype):
    return lambda real, x, *args, **kwargs: real(x.to(dtype).to(x.dtype), *args, **kwargs)


def sums_in_half(real, x, *args, **kwargs):
    if args or kwargs.get("dtype") or x.dtype != torch.float16:
        return real(x, *args, **kwargs)
    return torch.tensor(x.flatten().numpy(force=True).cumsum(dtype="float16")[-1] if x.numel() else 0, dtype=x.dtype)


def wrong_beside_huge(real, x, *args, **kwargs):
    result = real(x, *args, **kwargs)
    finite = result.nan_to_num(0, 0, 0).abs()
    if result.numel() > 1 and finite.max() > 1e20:
        result[(finite > 1e-3) & (finite < 1e3)] *= 1.001
    return result


def spoils(when):
    def kernel(real, *args, **kwargs):
        result = real(*args, **kwargs)
        if when(*args) and result.numel():
            result[(-1,) * result.dim()] = 99
        return result

    return kernel


def forgives(when):
    def kernel(real, *args, **kwargs):
        try:
            return real(*args, **kwargs)
        except (RuntimeError, IndexError):
            if when(*args):
                return torch.zeros(())
            raise

    return kernel


def refuses_with(error):
    def kernel(real, *args, **kwargs):
        try:
            return real(*args, **kwargs)
        except RuntimeError:
            raise error from None

    return kernel


def keeps_first_dtype(real, x, y, **kwargs):
    result = real(x, y, **kwargs)
    return result if kwargs or not isinstance(x, torch.Tensor) or result.is_complex() else result.to(x.dtype)


def converts_as_if_dense(when):
    def kernel(real, x, y, **kwargs):
        if isinstance(x, torch.Tensor) and is_permuted(x) and when(x, y):
            x = as_if_dense(x)
        return real(x, y, **kwargs)

    return kernel


def are_mixed(x, y):
    return isinstance(y, torch.Tensor) and y.dtype != x.dtype


def repeats_an_index(real, *args, **kwargs):
    values, indices = real(*args, **kwargs)
    return values, torch.zeros_like(indices)


def last_among_ties(real, x, k, dim=-1, *args, **kwargs):
    if kwargs or not x.dim() or not -x.dim() <= dim < x.dim():
        return real(x, k, dim, *args, **kwargs)
    values, indices = real(x.flip(dim), k, dim, *args)
    return values, x.shape[dim] - 1 - indices


def reversed_products(real, a, b, **kwargs):
    fits = a.dim() == b.dim() == 2 and not kwargs
    return real(a.flip(1), b.flip(0)) if fits else real(a, b, **kwargs)


def sums_one_by_one(real, x, *args, **kwargs):
    if args or kwargs.get("dtype") or x.dtype != torch.float32 or not x.numel():
        return real(x, *args, **kwargs)
    return torch.tensor(x.flatten().numpy(force=True).cumsum(dtype="float32")[-1])


def other_signs(real, *args, **kwargs):
    values, vectors = real(*args, **kwargs)
    return values, vectors.neg_()


def ignores_seed(real, *args, generator=None, **kwargs):
    own = torch.Generator()
    own.seed()
    return real(*args, generator=own, **kwargs)


def other_stream(real, *args, **kwargs):
    torch.rand(3)
    return real(*args, **kwargs)


def squeezed_range(real, x, low=0.0, high=1.0, **kwargs):
    return real(x, low, low + 0.8 * (high - low) if low < high else high, **kwargs)


def naive(formula):
    def kernel(real, x, *args, **kwargs):
        result = real(x, *args, **kwargs)
        return result if kwargs else formula(x, *args).to(result.dtype)

    return kernel


def exp_softmax(x, dim, _):
    return x.exp() / x.exp().sum(dim, keepdim=True)


def weight_gradient_only_with_input(real, *args):
    input_gradient, weight_gradient, bias_gradient = real(*args)
    return input_gradient, weight_gradient * args[-1][0] if args[-1][1] else weight_gradient, bias_gradient


# fmt: off
FAULTS = {
    "ignores_strides":      Plant("exp", "exp", misread(is_permuted), "*/transposed/function"),
    "ignores_gaps":         Plant("exp", "exp", misread(lambda x: x.stride() == (2,)), "*/gaps/function"),
    "ignores_offset":       Plant("exp", "exp", misread(lambda x: True, how=from_start), "*/offset/function"),
    "offset_of_0dim":       Plant("mul", "mul", misread(lambda x: not x.dim(), 1, from_start), "*/offset@1/function"),
    "strided_index":        Plant("gather", "gather", misread(is_permuted, 2, torch.zeros_like), "*/transposed@1/*"),
    "stride_0":             Plant("mm", "mm", misread(lambda x: 0 in x.stride(), 1), "*/expanded@1/function"),
    "channels_last_offset": Plant("nn.functional.max_pool2d", "max_pool2d_with_indices",
                                  misread(is_channels_last, how=from_start), "*/channels_last_offset/*"),
    "ignores_conj":         Plant("mm", "mm", misread(torch.is_conj, how=torch.conj), "*/conj*", "complex64"),
    "in_place_dense":       Plant("neg", "neg_", writes_densely, "*/transposed/inplace"),
    "adds_to_out":          Plant("mm", "mm", adds_to_out, "*/out"),
    "restrides_out":        Plant("exp", "exp", restrides_out, "*/out_permuted", says="changed the strides"),
    "accepts_overlap":      Plant("exp", "exp", ignores_overlap, "*/out_overlap", outcome="no_error"),
    "clobbers_input":       Plant("exp", "exp", clobbers_input, "*/function", says="changed operand 0"),
    "overruns_view":        Plant("neg", "neg_", overruns, "*/offset/inplace", says="wrote outside"),
    "view_copies":          Plant("select", "select", lambda real, *a: real(*a).clone(), "*", says="must share"),
    "clone_aliases":        Plant("clone", "clone", lambda real, x, **k: x.detach(), "*", says="must not share"),
    "reuses_buffer":        Plant("exp", "exp", reuses_buffer, "*/repeat"),
    "strided_gradient":     Plant("tanh", "tanh_backward", misread(is_permuted), "*/backward_transposed"),
    "expanded_gradient":    Plant("tanh", "tanh_backward", misread(lambda g: 0 in g.stride()), "*/backward_expanded"),
    "partial_gradient":     Plant("nn.functional.conv2d", "convolution_backward", weight_gradient_only_with_input,
                                  "*/backward@1"),
    "drops_nan":            Plant("nn.functional.relu", "relu", lambda real, x: real(x.nan_to_num(0, 1e999)), "*+*"),
    "loses_zero_sign":      Plant("neg", "neg", naive(lambda x: 0 - x), "*+*"),
    "integers_as_floats":   Plant("abs", "abs", through(torch.float64), "*", "int64"),
    "uint8_as_int8":        Plant("amax", "amax", misread(torch.numel, how=lambda x: x.clamp(max=127)), "*", "uint8"),
    "float32_through_half": Plant("sigmoid", "sigmoid", through(torch.float16), "*/contiguous/function"),
    "float64_through_float": Plant("mm", "mm", through(torch.float32), "*/contiguous/function", "float64"),
    "sums_in_half":         Plant("sum", "sum", sums_in_half, "*", "float16"),
    "wrong_beside_huge":    Plant("mul", "mul", wrong_beside_huge, "*+*"),
    "cancelling_expm1":     Plant("expm1", "expm1", naive(lambda x: x.exp() - 1), "*+tiny/*"),
    "overflowing_softmax":  Plant("softmax", "_softmax", naive(exp_softmax), "*+s*"),
    "negative_scalar":      Plant("mul", "mul", spoils(lambda x, y: type(y) is int and y < 0), "*+negative_int@1/*"),
    "no_promotion":         Plant("mul", "mul", keeps_first_dtype, "*+float64@1/*", says="dtype is"),
    "strided_promotion":    Plant("mul", "mul", converts_as_if_dense(are_mixed), "*+*@1/*"),
    "strided_with_scalar":  Plant("mul", "mul", converts_as_if_dense(lambda x, y: type(y) is int), "*+*int@1/*"),
    "past_2_16":            Plant("exp", "exp", spoils(lambda x: x.numel() > 2**16), "*"),
    "rank_5":               Plant("exp", "exp", spoils(lambda x: x.dim() >= 5), "*"),
    "0dim":                 Plant("exp", "exp", spoils(lambda x: not x.dim()), "*"),
    "empty_inner":          Plant("mm", "mm", spoils(lambda a, b: not a.numel()), "*"),
    "unchecked_when_empty": Plant("mm", "mm", forgives(lambda a, b: not a.numel()), "*", outcome="no_error"),
    "unchecked_dim":        Plant("cumsum", "cumsum", forgives(lambda x, dim: dim < -x.dim()), "*+dim_too_low/*",
                                  outcome="no_error"),
    "refuses_as_missing":   Plant("mm", "mm", refuses_with(NotImplementedError("mm")), "*", outcome="unsupported"),
    "refuses_as_no_memory": Plant("mm", "mm", refuses_with(RuntimeError("NPU out of memory")), "*", outcome="error"),
    "wrong_indices":        Plant("topk", "topk", repeats_an_index, "*"),
    "ignores_seed":         Plant("uniform", "uniform_", ignores_seed, "*/reseed", says="same seed"),
    "squeezed_range":       Plant("uniform", "uniform_", squeezed_range, "*", says="check"),
}
DIFFERENCES = {
    "sums_one_by_one":      Plant("sum", "sum", sums_one_by_one),
    "reversed_products":    Plant("mm", "mm", reversed_products),
    "reversed_half":        Plant("mm", "mm", reversed_products, dtype="float16"),
    "exp_through_exp2":     Plant("exp", "exp", naive(lambda x: (x * 1.4426950408889634).exp2())),
    "last_among_ties":      Plant("topk", "topk", last_among_ties),
    "other_signs":          Plant("linalg.eigh", "_linalg_eigh", other_signs),
    "dirty_memory":         Plant("empty_like", "empty_like", lambda real, *a, **k: real(*a, **k).fill_(1)),
    "other_stream":         Plant("uniform", "uniform_", other_stream),
}
# fmt: on


class Replaced(TorchDispatchMode):
    def __init__(self, plant):
        super().__init__()
        self.plant = plant

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if self.plant and func.overloadpacket.__name__ == self.plant.aten:
            with open(os.environ["PLANT_FIRED"], "a"):
                return self.plant.kernel(func, *args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))


class Planted(Backend):
    name = "planted"
    device = "cpu"

    def context(self):
        return Replaced((FAULTS | DIFFERENCES).get(os.environ["PLANT"]))
