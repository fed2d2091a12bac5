"""What both sets of kernels are made of."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

F16, BF16, F32 = "float16", "bfloat16", "float32"
# float32 has several times the samples of a half dtype, most of them the same values in another layout or call.
PLAIN_CALLS = ("*/contiguous/*", "*/expanded*/function")


class Kernel(NamedTuple):
    record: str  # as `--op` takes it; a final dot leaves out the variants
    dtype: str
    # By ATen operator, or "*" for all: a function of the real kernel and its arguments.
    replaces: Mapping[str, Callable]
    cases: tuple[str, ...] = ()
    device: Mapping[str, object] = {}  # what the adapter says of its device


@cache
def note_use():
    """Tell the test that the kernel has had a say in some result."""
    if path := os.environ.get("KERNEL_USED"):
        Path(path).touch()


def is_float(value):
    return isinstance(value, Tensor) and value.is_floating_point()


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def cast(args, dtype):
    return [arg.to(dtype) if is_float(arg) else arg for arg in args]


@cache
def out_names(overload):
    return {argument.name for argument in overload._schema.arguments if argument.is_out}


@cache
def is_pointwise(overload):
    return torch.Tag.pointwise in overload.tags


def replacing_values(aten, formula, merge):
    """The real kernel checks the arguments and lays out the result, and then `formula` gives the values.

    It gets the functional operator and the arguments. It returns a tensor for each output, in any dtype and shape, or
    None to leave one alone. Calls that mix dtypes or have no elements stay the CPU's.
    """
    operator = getattr(torch.ops.aten, aten)

    def kernel(real, *args, **kwargs):
        tensors = [arg for arg in args if is_float(arg) or (isinstance(arg, Tensor) and is_pointwise(real))]
        if len({tensor.dtype for tensor in tensors}) != 1 or not all(is_float(t) and t.numel() for t in tensors):
            return real(*args, **kwargs)
        is_mutable = real._schema.is_mutable
        saved = [arg.clone() if is_mutable and isinstance(arg, Tensor) else arg for arg in args]
        result = real(*args, **kwargs)
        outputs = as_tuple(result)
        options = {name: value for name, value in kwargs.items() if name not in out_names(real)}
        dtypes = {tensors[0].dtype, options.pop("dtype", None), *(y.dtype for y in outputs[:1] if y is not None)}
        if len(dtypes - {None}) > 1 or any(y is not None and not y.numel() for y in outputs[:1]):
            return result
        for output, value in zip(outputs, as_tuple(formula(operator, *saved, **options)), strict=False):
            if is_float(output) and value is not None:
                note_use()
                output.copy_(merge(output, value.to(output.dtype).reshape(output.shape)))
        return result

    return {aten: kernel, f"{aten}_": kernel}


def in_float32(function):
    """A formula that widens its operands, as GPU kernels do, and has no use for the real operator."""
    return lambda _, *args, **kwargs: function(*cast(args, torch.float32), **kwargs)


def widened(operator, *args, **kwargs):
    return operator(*cast(args, torch.float32), **dict(zip(kwargs, cast(kwargs.values(), torch.float32), strict=True)))


def exactly(operator, *args, **kwargs):
    return operator(*cast(args, torch.float64), **kwargs)


def stepped(x, steps):
    """`steps` representable numbers further from zero. Zeros, subnormals and what would overflow stay."""
    bits = x.contiguous().view(torch.int32 if x.dtype == torch.float32 else torch.int16)
    moved = (bits + steps).to(bits.dtype).view(x.dtype)
    return torch.where(x.isfinite() & moved.isfinite() & (x.abs() >= torch.finfo(x.dtype).tiny), moved, x)


def as_rows(x, dim=None):
    """With the reduced dimensions as one, the last."""
    if not x.dim() or dim is None or dim in ([], ()):
        return x.reshape(-1)
    dims = [dim] if isinstance(dim, int) else list(dim)
    return x.movedim(dims, list(range(-len(dims), 0))).flatten(-len(dims))


def reducing(function):
    """A formula for a reduction, from a function that reduces the last dimension in float32."""
    return lambda _, x, dim=None, keepdim=False, **options: function(as_rows(x.float(), dim), **options)


def along_dim(function):
    """A formula for a scan or a softmax, from a function that works along the last dimension in float32."""

    def formula(_, x, dim, *rest):
        return function(torch.atleast_1d(x.float()).movedim(dim, -1)).movedim(-1, dim)

    return formula


def running_sum(x):
    """One term after another in the dtype of `x`. torch's own cumsum accumulates in a wider one."""
    array = x.numpy(force=True)
    return torch.from_numpy(array.cumsum(-1, dtype=array.dtype))


def sequential_sum(x):
    return running_sum(x)[..., -1]


def in_blocks(x, size, fill=0.0):
    return torch.nn.functional.pad(x, (0, -x.shape[-1] % size), value=fill).unflatten(-1, (-1, size))


def layer_norm(normalize):
    """A formula for `native_layer_norm`, from a function of float32 rows and eps."""

    def formula(_, x, shape, weight, bias, eps):
        y = normalize(x.float().flatten(-len(shape)), eps).reshape(x.shape)
        y = y if weight is None else y * weight.float()
        return y if bias is None else y + bias.float()

    return formula


def attention(attend):
    """A formula for the fused kernel, from a function of float32 scores, float32 values and the operands' dtype."""

    def formula(_, query, key, value, dropout_p=0.0, is_causal=False, *, attn_mask=None, scale=None):
        key, value = (x.float().repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value))
        scores = query.float() @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
        if is_causal:
            scores = scores.masked_fill(torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1), -torch.inf)
        return attend(scores if attn_mask is None else scores + attn_mask, value, query.dtype)

    return formula


FLASH = "_scaled_dot_product_flash_attention_for_cpu"
SDPA = "nn.functional.scaled_dot_product_attention"
