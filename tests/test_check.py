"""`opinfo.check`, called as its users call it."""

import ctypes
import re
import runpy
import time

import pytest
import torch
import torch.nn.functional as F
from expecttest import assert_expected_inline
from torch import nn

import opinfo
from opinfo import T
from opinfo.errors import BadInput


def check(*args, dtypes="float32", **options):
    return opinfo.check(*args, dtypes=dtypes, **options)


def wrong(*args, **options):
    with pytest.raises(AssertionError) as caught:
        check(*args, **options)
    return caught.value.report


def titles(*args, **options):
    return [cause.title for cause in wrong(*args, **options).causes]


def at_most(length, function):
    """Keeps a test quick."""

    def limited(x, *args, **kwargs):
        if max(x.shape) > length:
            raise ValueError("too long")
        return function(x, *args, **kwargs)

    return limited


LIMIT = 1024


def limited_sum(x):
    return x[:LIMIT].float().sum().to(x.dtype)


def test_a_cause_is_shrunk_and_its_script_passes_once_the_kernel_is_mended(monkeypatch):
    (cause,) = wrong(limited_sum, torch.sum, T("N")).causes
    assert_expected_inline(
        re.sub(r"at \[\].*|/.*", "...", str(cause)),
        """\
wrong values when N is 1025, not 1024
   limited_sum(float32[1025])
   1 of 1 elements differ
     ...
   script: ...""",
    )
    monkeypatch.setattr("sys.path", [])
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda *_, **__: None)
    with pytest.raises(AssertionError, match="expected"):
        runpy.run_path(cause.script)
    monkeypatch.setitem(globals(), "LIMIT", None)
    runpy.run_path(cause.script)


def test_a_right_kernel_hears_what_was_checked_and_what_it_refused(capsys):
    def doubled(x, *, factor):
        assert x.is_contiguous(), "needs a contiguous x"
        if len(x) & (len(x) - 1) or len(x) > 64 or x.dtype == torch.bfloat16:
            raise ValueError("takes powers of two to 64" if x.dtype != torch.bfloat16 else "no bfloat16")
        return x.detach() * factor

    report = opinfo.check(doubled, lambda x, factor: x * factor, T("N"), kwargs={"factor": 2}, thorough=True)
    assert capsys.readouterr().out == f"{report}\n"
    assert_expected_inline(
        str(report),
        """\
doubled is right in 37 samples.
Checked:
  37 samples in float32, float16, with the accuracy of an elementwise result
  N at 7 sizes from 1 to 64
  the layouts offset
Refused:
  gaps, expanded: AssertionError: needs a contiguous x
  N=3, N=5, N=6, N=9 and 30 more: ValueError: takes powers of two to 64
  bfloat16, offset: ValueError: no bfloat16
Not checked:
  backward, since its results do not require grad
  what also=('infinities', 'mixed', 'scalars', 'empty') would add""",
    )
    assert titles(doubled, lambda x, factor: x * factor, T("N"), kwargs={"factor": 2}, dtypes=["fp32", "bf16"]) == [
        "it refuses bfloat16, which `dtypes` asks for"
    ]


def test_a_stumble_is_no_refusal_and_refusing_everything_is_no_pass():
    assert titles(lambda x: x.view(-1, 2).neg().view(-1), torch.neg, torch.randn(8))[0].startswith("raises an error")
    assert titles(at_most(0, torch.neg), torch.neg, T(2)) == ["it refuses every call"]


class Squared(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, shift):
        assert len(x) < 9
        ctx.save_for_backward(x)
        return x * x + shift

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * x * (2.2 if x.dtype == torch.bfloat16 else 2), None


def test_backward_runs_in_every_dtype_and_a_missing_gradient_counts_if_it_was_asked_for():
    def reference(x, shift):
        return x * x + shift

    assert titles(Squared, reference, T("N"), T("N", grad=False), dtypes=None) == [
        "wrong values in the gradient of x only in bfloat16"
    ]
    assert titles(Squared, reference, T("N"), T("N")) == ["wrong values in the gradient of shift"]
    report = check(Squared.apply, reference, torch.randn(4), torch.randn(4))
    assert "the gradient of shift, since backward gives none" in report.not_checked


def unwritten_tail(x):
    out = torch.empty_like(x)
    out[:32] = -x[:32]
    return out


def overrunning(x):
    out = torch.empty(len(x))
    ctypes.memset(out.data_ptr(), 0, 4 * len(x) + 4)
    return out.copy_(-x)


@pytest.mark.parametrize(
    "kernel, title",
    [
        (unwritten_tail, "wrong values when N is 33, not 32"),
        (overrunning, "writes past the end of a tensor"),
        (lambda x: x.detach().neg_().clone(), "changes memory that it must not"),
        (lambda x: -x.as_strided(x.shape, [1]), "wrong values only with gaps between elements"),
        (lambda x: ctypes.string_at(0) if len(x) > 8 else -x, "crashes when N is 9, not 8"),
        (lambda x: time.sleep(60) if len(x) == 2 else -x, "hangs"),
    ],
    ids=["unwritten", "overrun", "input", "strides", "crash", "hang"],
)
def test_each_kind_of_fault_is_named(kernel, title):
    (found,) = titles(at_most(70, kernel), torch.neg, T("N", grad=False), timeout=3 if title == "hangs" else 60)
    assert found.startswith(title)


def test_accuracy_follows_a_reference_that_casts_inside():
    def reference(x):
        return torch.sin(x.float() * torch.arange(len(x)).float() / 3).to(x.dtype)

    def reordered(x):
        return torch.sin(x.float() / 3 * torch.arange(len(x))).to(x.dtype).detach()

    assert check(at_most(600, reordered), reference, T("N"), dtypes=[torch.float32, torch.bfloat16]).ok
    assert titles(lambda x: reordered(x) * 1.0001, reference, T("N"))[0].startswith("inaccurate values")
    assert check(at_most(8, lambda x: reordered(x) * 1.0001), reference, T("N"), ulps=2048).ok


def test_a_tie_may_fall_otherwise_only_where_torch_leaves_it_open():
    def last_largest(x):
        return len(x) - 1 - x.flip(0).argmax()

    assert check(at_most(40, last_largest), lambda x: x.topk(1).indices[0], T("N")).ok
    assert wrong(at_most(40, last_largest), torch.argmax, T("N"))


def test_infinities_are_sent_only_on_request():
    kernel = at_most(8, lambda x: x.detach() * (x > 0))
    assert check(kernel, F.relu, T("N")).ok
    assert "inf" in titles(kernel, F.relu, T("N"), also=["infinities"])[0]


def test_real_tensors_keep_what_ties_their_sizes_and_values_together():
    def reference(table, ids, halves, width):
        return {"rows": table[ids].reshape(-1, width).log() * halves.repeat(2), "count": ids.max()}

    def kernel(table, ids, halves, width):
        assert max(*table.shape, len(ids)) < 70 and width == table.shape[1]
        return reference(table, ids.clamp(max=31), halves, width)

    found = titles(kernel, reference, torch.rand(10, 12) + 1, torch.tensor([3, 9, 1, 0, 3]), torch.randn(6), 12)
    assert "when table.size(0) is 33, not 32" in found[0]


class Scaled(nn.Module):
    def __init__(self, uses_weight=True):
        super().__init__()
        self.gain, self.uses_weight = nn.Parameter(torch.ones(4)), uses_weight

    def forward(self, x):
        assert len(x) < 9
        return F.layer_norm(x, [4], self.gain if self.uses_weight else None)


def test_modules_share_their_parameters_which_are_not_left_at_one():
    module, reference = Scaled(), nn.LayerNorm(4, bias=False)
    reference.weight.data.fill_(3)
    assert "the gradients of x, gain" in str(check(module, reference, T("B", "N")))
    assert module.gain.grad is None and module.gain.tolist() == [1] * 4
    assert wrong(Scaled(uses_weight=False), reference, T("B", 4))


def test_a_bundled_table_stands_in_for_the_reference():
    rows = at_most(40, lambda x: x.softmax(-1))
    assert check(lambda x: rows(x), like="F.softmax").samples > 50
    assert wrong(lambda x, dim: rows(x), like="softmax")


@pytest.mark.parametrize(
    "args, options, message",
    [
        ((torch.neg,), {}, "give either a reference"),
        ((torch.neg, torch.neg), {}, "give the arguments of one call"),
        ((torch.neg, T(3)), {}, "the reference must be a function"),
        ((nn.ReLU, torch.neg, T(3)), {}, "an instance of a module"),
        ((torch.mm, torch.mm, T(2, 3), T(2, 3)), {}, r"the reference fails .* shapes \(2, 3\), \(2, 3\)"),
        ((F.dropout, F.dropout, T(64)), {}, "the reference is random"),
        ((torch.neg, torch.neg, {"x": T(3)}), {}, "not in a dict"),
        ((torch.neg,), {"like": "sofmax"}, "did you mean 'softmax'"),
        ((torch.neg, torch.neg, T(3)), {"also": ["infinity"]}, "did you mean 'infinities'"),
        ((torch.neg, torch.neg, T(3)), {"dtypes": ["float33"]}, "unknown dtype"),
    ],
)
def test_a_mistake_in_the_call_is_not_the_kernels(args, options, message):
    with pytest.raises(BadInput, match=message):
        check(*args, **options)


def test_a_script_with_threads_gets_a_new_interpreter_and_runs_only_once(folder):
    folder.write(
        "operators.py",
        """
        from concurrent.futures import ThreadPoolExecutor
        import torch

        pool = ThreadPoolExecutor()
        library = torch.library.Library("mine", "DEF")
        library.define("negate(Tensor x) -> Tensor")
        library.impl("negate", torch.neg, "CPU")
        """,
    )
    script = """
        import opinfo, operators, torch

        print("started")
        operators.pool.submit(int).result()

        def kernel(x):
            assert len(x) < 4
            return operators.pool.submit(torch.ops.mine.negate, x).result() * (1 if len(x) < 3 else 2)

        try:
            opinfo.check(kernel, lambda x: -x, opinfo.T("N", grad=False), dtypes="float32")
        except AssertionError as error:
            print(error)
    """
    done = folder.python(folder.write("script.py", script))
    assert done.stdout.count("started") == 1 and "kernel is wrong: wrong values when N is 3, not 2" in done.stdout
    assert "in this process" not in done.stdout


@pytest.mark.skipif(not hasattr(torch.library, "custom_op"), reason="came with torch 2.4")
def test_opcheck_runs_on_a_custom_operator():
    @torch.library.custom_op("test_check::negate", mutates_args=())
    def negate(x: torch.Tensor) -> torch.Tensor:
        assert len(x) < 9
        return -x

    negate.register_fake(lambda x: x.new_empty(len(x) + 1))
    assert "opcheck fails test_faketensor" in titles(negate, torch.neg, T("N"))
