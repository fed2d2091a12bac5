"""From what people type for an operator or a dtype to the name that opinfo uses. Needs no torch."""

import re
from collections.abc import Collection, Iterator

from opinfo import names
from opinfo.errors import BadInput, unknown

# Where a bare name is looked for, in this order.
_HOMES = ("", "nn.functional.", "linalg.", "special.", "fft.", "signal.windows.", "nn.", "optim.", "ops.aten.")
# What may stand before a name without being part of it. The report's search uses these patterns too.
PREFIX = r"^(torch\.)?(ops\.)?(aten\.|aten::|F\.|(nn\.)?functional\.|Tensor\.|_C\._nn\.)?"
DTYPE_ALIASES = {
    "half": "float16", "float": "float32", "double": "float64", "cfloat": "complex64", "cdouble": "complex128",
    "byte": "uint8", "char": "int8", "short": "int16", "int": "int32", "long": "int64",
} | {
    name.replace(long, short): name
    for long, short in (("float", "fp"), ("float", "f"), ("int", "i"), ("uint", "u"), ("complex", "c"))
    for name in names.DTYPES
    if long in name
}  # fmt: skip


def dtype(text: str) -> str:
    """`float16` for `fp16`, `half` or `torch.float16`. What names no dtype is returned for the caller to refuse."""
    name = text.strip().lower().removeprefix("torch.")
    name = DTYPE_ALIASES.get(name, name)
    return name if names.matches((name,), *names.DTYPES) else text


def operator(text: str, known: Collection[str]) -> str:
    """The name or glob that selects among `known` what `F.pad`, `torch.neg` or `aten.add.Tensor` means."""
    for name in readings(text):
        if name in known or (names.is_glob(name) and names.matches((name,), *known)):
            return name
    # Without its prefix, which would otherwise decide what is near.
    nearest = unknown("op", re.sub(PREFIX, "", text), known).partition("; ")[2]
    raise BadInput(f"unknown op {text!r}; {nearest}" if nearest else unknown("op", text, known))


def readings(text: str) -> Iterator[str]:
    """What it may mean, the most literal first."""
    yield text
    name = text.strip().removesuffix("()").removeprefix("torch.")
    name = re.sub(r"^(ops\.)?(\w+)::", r"ops.\2.", name)
    name = re.sub(r"^aten\.", "ops.aten.", name)
    name = re.sub(r"^(F|functional)\.", "nn.functional.", name)
    yield from (name, f"torch.{name}", f"ops.{name}")
    if name.startswith("ops."):
        yield from (f"{name}.default", f"torch.{name}.default")
    bare = re.sub(PREFIX, "", name)
    stems = [bare]
    if name.startswith("ops.aten."):  # less its overload; `_softmax` is the kernel of `softmax`
        kernel = bare.partition(".")[0]
        stems += [kernel, re.sub(r"^(linalg|special|fft)_", r"\1.", kernel), kernel.removeprefix("_")]
    elif custom := re.fullmatch(r"(?:ops\.)?(\w+\.\w+)\.\w+", name):
        yield f"ops.{custom[1]}"
    # torch.special and torch.linalg repeat some of torch's own functions.
    stems += [re.sub(r"^(linalg|special)\.", "", stem) for stem in stems]
    # A record checks its operator in place too.
    stems += [stem.removesuffix("_") for stem in stems] + [f"{stem}_" for stem in stems]
    yield from (home + stem for stem in dict.fromkeys(stems) for home in _HOMES)
