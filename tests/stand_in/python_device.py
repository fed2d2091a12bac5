"""A torch device written in Python. Its tensors are plain ones, and its kernels run the CPU's on hidden memory."""

from functools import partial
from numbers import Number

import torch
from torch.utils._pytree import tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
_META = torch._C.DispatchKeySet(torch._C.DispatchKey.Meta)
# These have no CPU kernel of their own, and their generic ones ask a device for operators that the CPU lacks.
_GENERIC = ["aten::copy_", "aten::convolution", "aten::convolution_backward"]
_libraries = []  # a library's kernels last as long as it does


def install(name, kernel):
    """`kernel(op, args, kwargs)` gets each call, and may hand it on to `on_host`."""
    _setup_privateuseone_for_python_backend(name)
    library = torch.library.Library("aten", "IMPL")
    for qualified in [*torch._C._dispatch_get_registrations_for_dispatch_key("CPU"), *_GENERIC]:
        namespace, _, full_name = qualified.partition("::")
        if namespace == "aten":
            packet, _, overload = full_name.partition(".")
            op = getattr(getattr(aten, packet), overload or "default")
            library.impl(op, partial(lambda op, /, *args, **kwargs: kernel(op, args, kwargs), op), "PrivateUse1")
    _libraries.append(library)


def call(op, args, kwargs):
    """A number that torch had wrapped in a tensor reaches Python bare, and may need another overload."""
    pairs = zip(args, op._schema.arguments, strict=False)
    has_number = any(isinstance(value, Number) and str(argument.type) == "Tensor" for value, argument in pairs)
    return (op.overloadpacket if has_number else op)(*args, **kwargs)


def _point(tensor, storage, like):
    """A device storage holds no bytes, and carries a CPU storage that does."""
    point = partial(aten.set_.source_Storage_storage_offset.redispatch, _META, tensor, storage)
    if storage.nbytes() < storage.host.nbytes():  # this makes it grow
        point(0, [storage.host.nbytes() // like.element_size()], [1])
    point(like.storage_offset(), like.shape, like.stride())


def _with_bits_of(tensor, like):
    torch._C._set_conj(tensor, like.is_conj())
    torch._C._set_neg(tensor, like.is_neg())
    return tensor


def on_host(op, args, kwargs, run):
    """Let `run(op, args, kwargs)` work on CPU views of the tensors, and give its results back to the device."""
    pairs, storages = {}, {}

    def lower(value):
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if isinstance(value, torch.UntypedStorage):
            storages[value.host._cdata] = value
            return value.host
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in pairs:
            host = value
            if not value.is_cpu:
                geometry = value.storage_offset(), value.shape, value.stride()
                host = torch.empty(0, dtype=value.dtype).set_(lower(value.untyped_storage()), *geometry)
                _with_bits_of(host, value)
            pairs[id(value)] = value, host
        return pairs[id(value)][1]

    def storage_for(host):
        memory = host.untyped_storage()
        if memory._cdata not in storages:
            storages[memory._cdata] = torch._C._acc.create_empty_tensor((0,), host.dtype).untyped_storage()
            storages[memory._cdata].host = memory
        return storages[memory._cdata]

    def lift(value):
        if not isinstance(value, torch.Tensor):
            return value
        for tensor, host in pairs.values():
            if host is value:
                return tensor
        if value._is_zerotensor():  # it has no memory to point at
            value = torch.zeros(value.shape, dtype=value.dtype)
        tensor = torch._C._acc.create_empty_tensor((0,), value.dtype)
        _point(tensor, storage_for(value), value)
        return _with_bits_of(tensor, value)

    result = run(op, *tree_map(lower, (args, kwargs)))
    if op._schema.is_mutable:  # it may have resized or restrided a tensor
        for tensor, host in pairs.values():
            if tensor is not host:
                _point(tensor, storage_for(host), host)
    return tree_map(lift, result)
