"""The bundled `mps` adapter, on a device that has the habits of MPS. `--backend tests/stand_in/metal.py` runs it."""

import os
import warnings

import psutil
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from opinfo import bundled_backend

from . import python_device

aten = torch.ops.aten

# They move values and compute nothing, so subnormals pass through them.
_COPIES = {aten.copy_, aten.fill_, aten._local_scalar_dense}
# Their results reach the host, so they wait for the device.
_SYNCHRONIZING = {aten._local_scalar_dense, aten.equal, aten.nonzero}
# By operator, the position of the indices that only the kernel looks at.
_INDICES = {aten.index: 1, aten._index_put_impl_: 1, aten.gather: 2, aten.scatter: 2, aten.index_select: 2}
_NO_KERNEL = {aten.frexp, aten.heaviside, aten.mode, aten.put_, aten.linalg_eig}
_ALWAYS_ON_CPU = {aten._linalg_svd}
# An operator, the dtypes that it lacks, and how it says so.
_LACKS = [
    (aten.convolution, {torch.int64}, "Convolution is supported only for Floating types"),
    (aten.linalg_cholesky_ex, {torch.complex64}, "linalg.cholesky: MPS only supports floats"),
    (aten.lgamma, {torch.int8}, "Failed to create function state object for: lgamma_char_float"),
    (
        aten.cummax,
        {torch.bool},
        "Trying to convert Bool to the MPS backend but it does not have support for that dtype.",
    ),
    (aten.avg_pool2d, {torch.int64}, "avg_pool2d is only supported for floating types"),
    (aten.var, {torch.complex64}, "var is not supported for complex types"),
]


def _saturated(source, dtype):
    limits = torch.iinfo(dtype)
    wide = (source.real if source.is_complex() else source).double().nan_to_num(0.0)
    return wide.to(dtype).masked_fill(wide >= limits.max, limits.max).masked_fill(wide <= limits.min, limits.min)


def _is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


class Kernels:
    def __init__(self, environment):
        self._may_fall_back = environment.get("PYTORCH_ENABLE_MPS_FALLBACK", "0") != "0"
        self._has_warned = set()
        self._pending = None

    def __call__(self, op, args, kwargs):
        packet = op.overloadpacket
        if packet in _NO_KERNEL and not self._may_fall_back:
            raise NotImplementedError(f"The operator '{op.name()}' is not currently implemented for the MPS device.")
        if packet in _NO_KERNEL or packet in _ALWAYS_ON_CPU:
            self._warn_once(op)
        for lacking, dtypes, message in _LACKS:
            if packet is lacking and args[0].dtype in dtypes:
                raise RuntimeError(message)
        is_transfer = packet is aten.copy_ and args[0].is_cpu != getattr(args[1], "is_cpu", True)
        if packet in _SYNCHRONIZING or (is_transfer and args[0].is_cpu):
            self._synchronize()
        if not is_transfer:
            self._check_devices(packet, args, kwargs)
        result = python_device.on_host(op, args, kwargs, self.run)
        for tensor in _tensors_in(result):
            if not tensor.is_cpu and tensor.dtype in (torch.float64, torch.complex128):
                raise TypeError(
                    "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64."
                )
        return result

    def _check_devices(self, packet, args, kwargs):
        operands = args[::2] if packet in (aten.index, aten._index_put_impl_) else (args, kwargs)
        if any(tensor.is_cpu and tensor.dim() for tensor in _tensors_in(operands)):
            raise RuntimeError("Expected all tensors to be on the same device, but found mps:0 and cpu!")

    def _warn_once(self, op):
        if op not in self._has_warned or torch.is_warn_always_enabled():
            self._has_warned.add(op)
            text = "is not currently supported on the MPS backend and will fall back to run on the CPU."
            warnings.warn(f"The operator '{op.name()}' {text}", stacklevel=1)

    def _synchronize(self):
        pending, self._pending = self._pending, None
        if pending:
            raise torch.AcceleratorError(pending)

    def run(self, op, args, kwargs):
        """On CPU tensors."""
        packet = op.overloadpacket
        if packet is aten.copy_ and isinstance(args[1], torch.Tensor):
            target, source = args[:2]
            if _is_inexact(source) and not _is_inexact(target) and target.dtype != torch.bool:
                return op(target, _saturated(source, target.dtype))
        torch.set_flush_denormal(packet not in _COPIES)
        try:
            return python_device.call(op, args, kwargs)
        except (IndexError, RuntimeError) as error:
            if packet not in _INDICES or "out of bounds" not in str(error):
                raise
            # The call returns something, and the error waits.
            at = _INDICES[packet]
            result = op(*args[:at], tree_map_only(torch.Tensor, torch.zeros_like, args[at]), *args[at + 1 :], **kwargs)
            self._pending = str(error)
            return result
        finally:
            torch.set_flush_denormal(False)


def _tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


class Metal(bundled_backend("mps")):
    device = "metal"
    script = None
    kernels = Kernels

    def setup(self):
        # torch reads the environment as it loads, which is before any adapter's code in this process.
        python_device.install(self.device, self.kernels(psutil.Process(os.getpid()).environ()))
        torch.backends.mps.is_built = torch.backends.mps.is_available = lambda: True
        torch.backends.mps.get_name = lambda: "Stand-in"
        super().setup()
