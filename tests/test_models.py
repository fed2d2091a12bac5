"""`opinfo.compare` on small models: on the CPU with some kernels replaced, and on Vulkan."""

import copy
import importlib.util
import re
import warnings

import pytest
import torch
from expecttest import assert_expected_inline
from helpers import verdicts
from torch import nn
from torch.nn import functional as F

from opinfo import adapters, compare
from opinfo.errors import BadInput

aten = torch.ops.aten

ADAPTER = """
    import os
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from opinfo import Backend

    class Replacing(TorchDispatchMode):
        _should_skip_dynamo = classmethod(lambda cls: False)

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            return Toy.kernels.get(func, func)(*args, **(kwargs or {}))

    class Toy(Backend):
        name, device = "toy", "cpu"
        # It loses the terms after the first 64.
        kernels = {torch.ops.aten.mm.default: lambda a, b: a[:, :64] @ b[:64]}

        def setup(self):
            assert getattr(Toy, "set_up_in", None) != os.getpid(), "set up twice"
            Toy.set_up_in = os.getpid()

        def context(self):
            return Replacing()
"""


@pytest.fixture
def toy(folder):
    """Makes a backend with these kernels."""
    backend = adapters.for_backend(str(folder.write("toy.py", ADAPTER))).make()

    def having(kernels):
        type(backend).kernels = kernels
        return backend

    torch.manual_seed(0)
    return having


class Language(nn.Module):
    def __init__(self, vocabulary=100):
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, 16)
        self.body = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.LayerNorm(16))
        self.head = nn.Linear(16, vocabulary, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids):
        return self.head(self.body(self.tokens(ids)))


IDS = torch.arange(12).view(2, 6)
# Right, and not as the CPU is.
OTHER_ORDER = {
    aten.mm.default: lambda a, b: a.flip(1) @ b.flip(0),
    aten.addmm.default: lambda bias, a, b: a.flip(1) @ b.flip(0) + bias,
    aten.sigmoid.default: lambda x: x.double().sigmoid().to(x.dtype),
}
TANH_THAT_CANCELS = {aten.tanh.default: lambda x: 1 - 2 / ((2 * x).exp() + 1)}


def blamed(calls):
    return [(call.op, call.module, call.is_backward) for call in calls]


def test_a_wrong_backward_call_is_traced_to_its_module_and_saved(folder):
    model, adapter = Language(), folder.write("toy.py", ADAPTER)
    assert compare(model, IDS, backend=adapter).ok
    result = compare(model, IDS, backend=adapter, train=True)
    assert not result.ok and not result
    assert blamed(result.wrong) == [("aten.mm", "head", True)]
    assert result.wrong[0].source == f"{__file__}:{Language.forward.__code__.co_firstlineno + 1}"
    errors = {each.name: each for each in result.gradients}
    assert errors["body.0.weight"].error > 0.1 and 0 < errors["body.0.weight"].cpu_error < 1e-5

    ((table, script),) = result.save(folder.path / "bugs")
    assert result.wrong[0].save(folder.path / "bugs") == (table, script)
    failed, passed = (verdicts(backends=each, samples=table.parent, only_samples=True) for each in (adapter, "cpu"))
    assert [failure.sample for failure in failed[0].failures] == ["head/contiguous/function"]
    assert passed[0].checked and not passed[0].failures
    # The script must fail, and pass once the kernel is mended.
    both = """
        import pathlib, runpy, sys, torch
        try:
            runpy.run_path(sys.argv[1])
        except AssertionError as error:
            print(error)
        torch.utils._python_dispatch._pop_mode()
        toy = pathlib.Path("toy.py")
        toy.write_text(toy.read_text().replace("a[:, :64] @ b[:64]", "a.flip(1) @ b.flip(0)"))
        runpy.run_path(sys.argv[1])
    """
    done = folder.python(folder.write("both.py", both), script)
    assert done.returncode == 0 and "not close" in done.stdout, done.stdout


def test_the_report(toy):
    def missing(*args):
        raise NotImplementedError("no kernel for layer norm")

    def falls_back(*args):
        warnings.warn("embedding falls back to the CPU", stacklevel=1)
        return aten.embedding(*args)

    kernels = {aten.native_layer_norm.default: missing, aten.embedding.default: falls_back, **TANH_THAT_CANCELS}
    result = compare(Language(), IDS, backend=toy(kernels | {aten.mm.default: lambda a, b: a @ b * 1.001}))
    text = re.sub(r"-?\d+\.\d+(e[-+]\d+)?|\de-\d+", "X", re.sub(r"\S+\.py:\d+", "FILE:LINE", str(result)))
    text = re.sub(r"\n +at \[.*|(?<=differ), all.*|\d+ of (?=1200)", "", text)
    assert_expected_inline(
        text,
        """\
Language on toy: NOT ok. 11 calls: 1 wrong, 1 missing, 1 on the CPU, 1 inaccurate.

Wrong calls, in order:
  call 10: aten.mm in head
    FILE:LINE
    aten.mm.default(T(12, 16), T(16, 100, strides=(1, 16))) in float32
    1200 elements differ

Missing kernels:
  aten.native_layer_norm: 1 call, first in body.2: NotImplementedError: no kernel for layer norm

Kernels that fall back to the CPU:
  aten.embedding: 1 call, first in tokens: embedding falls back to the CPU

Inaccurate, but not enough to be wrong:
  aten.tanh: 1 call, first in body.1: off by up to X

Relative error against float64      toy      CPU
  output                        X  X""",
    )


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag, self.lstm, self.gru = nn.EmbeddingBag(20, 8, mode="max"), nn.LSTM(8, 8), nn.GRU(8, 8)

    def forward(self, ids):
        x = self.gru(self.lstm(self.bag(ids)[:, None])[0])[0]
        return {"scores": F.logsigmoid(x), "best": x.round().topk(2)}


class Padded(nn.Module):
    """Without gradients, torch makes a nested tensor of its batch."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 1).eval()

    def forward(self, x):
        return self.encoder(x, src_key_padding_mask=torch.arange(5) >= torch.tensor([[5], [3]]))


def convolutional():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Dropout(), nn.Flatten()]
    return nn.Sequential(*layers, nn.utils.parametrizations.weight_norm(nn.Linear(200, 300)), nn.Sigmoid())


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize(
    ("make", "batch"),
    [
        (Language, lambda: IDS),
        (lambda: Language(5000).bfloat16(), lambda: IDS),
        (Recurrent, lambda: IDS),
        (convolutional, lambda: torch.randn(4, 3, 12, 12)),
        (lambda: nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval(), lambda: torch.randn(2, 5, 16)),
        (Padded, lambda: torch.randn(2, 5, 16)),
    ],
)
def test_a_healthy_model_is_ok_and_left_unchanged(toy, make, batch, train):
    backend, model, inputs = toy(OTHER_ORDER), make(), batch()
    before, random_state, mode = copy.deepcopy(model.state_dict()), torch.get_rng_state(), model.training
    result = compare(model, inputs, backend=backend, train=train)
    assert result.ok and not result.inaccurate and result.outputs and bool(result.gradients) == train, result
    assert all(re.search("is random|not a strided", call.message) for call in result.unchecked), result
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(each.grad is None for each in model.parameters()) and model.training == mode
    assert torch.equal(torch.get_rng_state(), random_state)


def test_an_inaccuracy_is_wrong_only_where_the_model_feels_it(toy):
    backend, x = toy(TANH_THAT_CANCELS), torch.randn(300)
    for model in (lambda x: (x * x).tanh(), lambda x: x + (x * 1e-7).tanh()):
        unfelt = compare(model, x, backend=backend)
        assert unfelt.ok and [call.op for call in unfelt.inaccurate] == ["aten.tanh"]
    for scale in (1e-4, 1e-7):
        assert [call.op for call in compare(torch.tanh, x * scale, backend=backend).wrong] == ["aten.tanh"]


def test_a_long_sum_in_turn_is_only_inaccurate(toy):
    def in_turn(x, dims):
        return torch.from_numpy(x.numpy().cumsum(1)[:, -1].copy())

    # As in the gradient of a language model's last layer: one large term, and then many that it swamps.
    terms = torch.cat([torch.ones(2, 1), torch.rand(2, 50_000) * 1e-8], 1)
    result = compare(lambda x: x.sum(1), terms, backend=toy({aten.sum.dim_IntList: in_turn}))
    assert result.ok and len(result.inaccurate) == 1 and result.outputs[0].is_felt


@pytest.mark.parametrize("error", [lambda x: x * 1e-4, lambda x: F.one_hot(torch.tensor(x.numel() - 1)).view_as(x)])
def test_a_large_result_is_not_let_off(toy, error):
    backend = toy({aten.mm.default: lambda a, b: a @ b + error(a @ b)})
    assert blamed(compare(Language(20_000), IDS, backend=backend).wrong) == [("aten.mm", "head", False)]


def test_a_difference_that_no_kernel_explains_is_not_ok(toy):
    class Doubling(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return func(*args, **(kwargs or {})) * 2 if func is torch.tanh else func(*args, **(kwargs or {}))

    backend = toy({})
    backend.context = Doubling
    result = compare(torch.tanh, torch.randn(5), backend=backend)
    assert not result.ok and not result.wrong and "no call that was compared explains" in str(result)
    assert not compare(lambda x: x, torch.randn(5), backend=toy({})).ok


def test_a_loss_and_keywords(toy):
    backend = toy({aten._log_softmax_backward_data.default: lambda grad, *_: grad.clone()})
    options = {"backend": backend, "train": True, "kwargs": {"ids": IDS}}
    result = compare(Language(), loss=lambda out: F.cross_entropy(out.flatten(0, 1), IDS.flatten()), **options)
    assert blamed(result.wrong) == [("aten._log_softmax_backward_data", "", True)]


def test_mistakes_are_the_users(toy):
    with pytest.raises(IndexError):
        compare(Language(5), IDS, backend=toy({}))
    with pytest.raises(BadInput, match="requires grad"):
        compare(torch.neg, IDS, backend=toy({}), train=True)
    for backend, words in (("vulcan", "did you mean 'vulkan'"), ("inductor", "capture"), ("meta", "capture")):
        with pytest.raises(BadInput, match=words):
            compare(Language(), IDS, backend=backend)


@pytest.mark.skipif(not importlib.util.find_spec("torchvulkan"), reason="needs torchvulkan")
def test_on_vulkan(folder):
    script = """
        import torch
        from opinfo import compare

        torch.ones(1, requires_grad=True).sum().backward()  # before the device exists
        for words in (100, 70_000):
            model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh(), torch.nn.Linear(4, words))
            result = compare(model, torch.randn(2, 4), backend="vulkan", train=True)
            print(result.ok, [(call.op, call.module) for call in result.wrong])
        result = compare(lambda x: x * x, torch.rand(3, dtype=torch.complex64), backend="vulkan")
        print([call.op for call in result.fallbacks])
        # The CPU stands in for each missing kernel, so that the run finds the next.
        for layer in (torch.nn.LSTM(4, 4), torch.nn.GRU(4, 4)):
            result = compare(layer, torch.randn(3, 2, 4), backend="vulkan", train=True)
            missing = {call.op for call in result.missing}
            print(result.ok, len(missing), max(each.error for each in result.outputs + result.gradients) < 1e-5)
    """
    done = folder.python(folder.write("model.py", script))
    lines = [line for line in done.stdout.splitlines() if not line.startswith("opinfo:")]
    assert lines == ["True []", "False [('aten.mm', '2')]", "['aten.mul']", *["False 2 True"] * 2], done.stdout
