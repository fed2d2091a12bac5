"""The checker of single kernel calls, on backends that are the CPU with one kernel replaced."""

import warnings

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opinfo import Backend
from opinfo.execute import Device
from opinfo.tools.calls.checker import CallChecker
from opinfo.worker.health import noting_warnings
from opinfo.worker.progress import Progress

aten = torch.ops.aten


class Replacing(TorchDispatchMode):
    def __init__(self, kernels):
        super().__init__()
        self.kernels = kernels

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return self.kernels.get(func, func)(*args, **(kwargs or {}))


class Replaced(Backend):
    name = device = "cpu"


def checked(kernels, code, **options):
    """The verdicts that are not a pass, each as its kernel, outcome and kind."""
    device, calls = Device(Replaced(), Progress()), []
    torch.manual_seed(0)
    x = torch.randn(6, 8)
    checker = CallChecker(device, lambda call, _: calls.append(call), **options)
    with noting_warnings(device.warnings), Replacing(kernels), checker:
        code(x)
    assert calls
    return [(c.op, c.outcome, c.comparison.fault.kind) for c in calls if c.comparison.fault]


def adds_past_its_view(x, y):
    x.as_strided((1,), (1,), 0).add_(1)
    return x.add_(y)


def falls_back(x):
    warnings.warn("falling back to the CPU", stacklevel=1)
    return x.exp()


def last_of_ties(x, dim=-1, descending=False, stable=False):
    values, indices = x.flip(dim).sort(dim=dim, descending=descending, stable=True)
    return values, x.size(dim) - 1 - indices


def missing(*args, **kwargs):
    raise NotImplementedError("no kernel")


def batch_norm(x):
    return torch.nn.functional.batch_norm(x, torch.zeros(8), torch.ones(8), training=True)


def forgets_running_mean(x, weight, bias, mean, *rest):
    return aten.native_batch_norm(x, weight, bias, mean.clone(), *rest)


@pytest.mark.parametrize(
    ("overload", "kernel", "code", "outcome", "kind"),
    [
        (aten.mm.default, lambda a, b: a @ b * 1.001, lambda x: (x @ x.t()).exp().sum(), "mismatch", "values"),
        (aten.t.default, lambda a: a.t().clone(), lambda x: x @ x.t(), "mismatch", "aliasing"),
        (aten.t.default, lambda a: a.view(8, 6), lambda x: x @ x.t(), "mismatch", "values"),
        (aten.add_.Tensor, adds_past_its_view, lambda x: x[1:].add_(x[0].clone()), "mismatch", "side_effect"),
        (aten.neg.out, lambda a, out: out.copy_(a), lambda x: torch.neg(x, out=x), "mismatch", "values"),
        (aten.neg.default, lambda a: a.neg_().clone(), torch.neg, "mismatch", "side_effect"),
        (aten.rand_like.default, lambda a, **_: a.double(), torch.rand_like, "mismatch", "metadata"),
        (aten.exp.default, falls_back, torch.exp, "fallback", ""),
        (aten.sort.stable, last_of_ties, lambda x: x.round().sort(stable=True), "mismatch", "values"),
        (aten.native_batch_norm.default, forgets_running_mean, batch_norm, "mismatch", "values"),
        (aten.mm.default, lambda a, b: a, lambda x: x @ x, "no_error", ""),
        (
            aten.gelu_backward.default,
            lambda grad, x, **_: aten.gelu_backward(grad, x) * 1.5,
            lambda x: (torch.nn.functional.gelu(x.requires_grad_()).sum() * 1e-8).backward(),
            "mismatch",
            "values",
        ),
    ],
)
def test_only_the_wrong_kernel_is_blamed(overload, kernel, code, outcome, kind):
    assert checked({overload: kernel}, code) == [(str(overload.overloadpacket), outcome, kind)]


def test_answers_that_are_right_in_another_way_pass():
    kernels = {
        aten.sort.default: last_of_ties,
        aten.mm.default: lambda a, b: a.flip(1) @ b.flip(0),
        aten.empty_like.default: lambda a, **_: torch.full_like(a, 5),
        aten.rand_like.default: lambda a, **_: 1 - torch.rand_like(a),
        aten._to_copy.default: lambda a, dtype: a.clamp(0, 255).to(dtype),
    }

    def code(x):
        return x.round().sort(), x @ x.t(), torch.empty_like(x), torch.rand_like(x), (x * 1000).to(torch.uint8)

    assert checked(kernels, code) == []


def test_checking_draws_no_random_numbers():
    drawn = []
    checked({}, lambda x: drawn.extend([torch.rand(3), torch.rand(3)]))
    torch.manual_seed(0)
    torch.randn(6, 8)
    assert torch.equal(torch.stack(drawn), torch.stack([torch.rand(3), torch.rand(3)]))


def test_it_can_carry_on_past_missing_kernels():
    results, running = [], []

    def code(x):
        results.extend([x, x.exp().neg_()])

    kernels = {aten.exp.default: missing, aten.neg_.default: missing}
    found = checked(kernels, code, carries_on=True, on_running=running.append)
    assert found == [("aten.exp", "unsupported", ""), ("aten.neg_", "unsupported", "")]
    assert torch.equal(results[1], -results[0].exp())
    assert running == ["aten.exp", None, "aten.neg_", None]
    with pytest.raises(NotImplementedError):
        checked(kernels, code)
