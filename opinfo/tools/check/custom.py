"""`torch.library.opcheck` on a custom operator: its schema, its registrations and its fake kernel."""

from typing import Any

import torch

from opinfo.tools.check.hosting import subject_in
from opinfo.tools.check.sizes import Values
from opinfo.tools.check.survey import placed
from opinfo.worker.host import Host


def overload_of(kernel: Any) -> torch._ops.OpOverload | None:
    kernel = getattr(kernel, "_opoverload", kernel)
    if isinstance(kernel, torch._ops.OpOverloadPacket) and len(names := kernel.overloads()) == 1:
        kernel = getattr(kernel, names[0])
    return kernel if isinstance(kernel, torch._ops.OpOverload) and kernel.namespace != "aten" else None


def _has_fake_kernel(operator: torch._ops.OpOverload) -> bool:
    return bool(getattr(torch._library.utils, "has_fake_kernel", lambda _: True)(operator))


def opcheck(host: Host, values: Values, has_backward: bool) -> tuple[dict[str, str], list[str]]:
    """Runs in the worker. By test, why it fails; and what was not checked."""
    operator = overload_of(subject_in(host).record.op)
    assert operator is not None
    if not hasattr(torch.library, "opcheck"):
        return {}, [f"opcheck, which torch {torch.__version__} lacks"]
    tests, has_fake = ["test_schema", *["test_autograd_registration"] * has_backward], _has_fake_kernel(operator)
    tests += ["test_faketensor", "test_aot_dispatch_dynamic"] * has_fake
    with placed(host, values, with_grad=has_backward) as (inputs, tensors):
        args, kwargs = inputs.bind(tensors, host.backend.device)
        results = torch.library.opcheck(operator, tuple(args), dict(kwargs), test_utils=tests, raise_exception=False)
    failures = {test: str(result).strip() for test, result in results.items() if isinstance(result, Exception)}
    return failures, [] if has_fake else ["opcheck's tests for torch.compile, since it has no fake kernel"]
