"""Each check of an area fails on a planted fault, and writes a script that fails while that fault is there."""

import multiprocessing
import os
import sys
import traceback

import pytest
from helpers import NEG_TABLE, ROOT, verdicts

from opinfo.commands import repro
from opinfo.errors import BadInput
from opinfo.outcomes import Why

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

PLANTED = ROOT / "tests/planted_areas.py"
# The operator, the call that shows the fault, and what its failure says.
FAULTS = [
    ("forgets_to_cast", "mm", "autocast_bfloat16", "dtype is torch.float32, expected torch.bfloat16"),
    ("widens_too_late", "nn.functional.mse_loss", "autocast_bfloat16", "elements differ"),
    ("casts_what_is_not_listed", "tanh", "autocast", "dtype is torch.bfloat16, expected torch.float32"),
    ("wrong_derivatives", "exp", "second", "second derivative by operand 0"),
    ("wrong_derivatives", "exp", "forward", "tangent of output 0"),
    ("adds_to_old_memory", "mm", "dirty_backward", "got nan"),
    ("reads_a_whole_vector", "dot", "dirty", "got nan"),
    ("races", "sum", "deterministic", "other bits in a second call"),
    ("leaks", "exp", "leak", "grows by 268 bytes a call"),
    ("saves_only_the_seed", "rand", "restore", "saved and restored"),
    ("does_not_wait", "exp", "chain", "weighted sum of output 0"),
]
MISCOMPILER = """
    import os
    import torch
    from opinfo import bundled_backend

    SOURCE = '''
    import os

    @torch._dynamo.register_backend
    def miscompile(graph, examples):
        def keeps_a_size(x):
            return x.sum() / 35

        def fuses_wrongly(x):
            return -x.mean()

        for node in [each for each in graph.graph.nodes if each.target is torch.mean]:
            is_fused = node.args[0].op != "placeholder"
            wrong = fuses_wrongly if is_fused else keeps_a_size
            node.target = wrong if os.environ["PLANT"] == wrong.__name__ else node.target
        graph.recompile()
        return graph
    '''

    class Planted(bundled_backend("compile")):
        def __init__(self):
            super().__init__("miscompile")

        def setup(self):
            import torch._dynamo

            exec(SOURCE, globals())
            super().setup()
            self.script = SOURCE + self.script
"""
PRINTS = """
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from opinfo import Backend

    class Prints(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func is torch.ops.aten.exp.default:
                repr(args[0])
            return func(*args, **(kwargs or {}))

    class Toy(Backend):
        name, device, context = "toy", "cpu", lambda self: Prints()
"""
MEAN_TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    def record(variant, *args, **more):
        cases = [Case("row", *args)]
        return OpInfo("mean", variant=variant, dtypes=[torch.float32], accuracy="accumulated", cases=cases, **more)

    def by_size(x):
        return torch.stack([each.sum() for each in x])

    RECORDS = [record("all", T(5, 7, low=1, high=2)), record("unrolled", T(5, 7), op=by_size)]
"""


def _run_script(text, plant):
    os.environ["PLANT"] = plant
    try:
        exec(text, {"__name__": "__main__"})
    except AssertionError:
        os._exit(1)
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(2)


def exit_code(text, plant):
    """In a fork, which has imported torch."""
    process = multiprocessing.get_context("fork").Process(target=_run_script, args=(text, plant))
    process.start()
    process.join()
    return process.exitcode


@pytest.fixture
def run(monkeypatch):
    def one(plant, op, *cases, backend=PLANTED, **settings):
        monkeypatch.setenv("PLANT", plant)
        op = op if settings else f"{op}."
        (verdict,) = verdicts(backends=backend, ops=op, dtypes="float32", cases=cases, **settings)
        assert not verdict.problems
        return verdict

    return one


@pytest.fixture
def holds_only_with(monkeypatch, folder):
    def check(plant, *selection):
        monkeypatch.setattr(repro, "_fails", lambda text: exit_code(text, plant) == 1)
        assert repro.main([*selection, "--dtype=float32", "--shrink-for=0.1", f"-o={folder.path}/bug.py"]) == 0
        text = (folder.path / "bug.py").read_text()
        assert "NOT CONFIRMED" not in text and "import opinfo" not in text, text
        assert exit_code(text, "") == 0, text

    return check


@pytest.mark.parametrize(("plant", "op", "call", "says"), FAULTS)
def test_a_planted_fault(run, holds_only_with, plant, op, call, says):
    failures = run(plant, op, f"*/*/{call}").failures
    assert failures and says in failures[0].message
    holds_only_with(plant, f"--backend={PLANTED}", f"--op={op}.", f"--case={failures[0].sample}")


def test_no_alarm_without_a_fault(monkeypatch):
    monkeypatch.setenv("PLANT", "")
    ops, cases = zip(*((f"{op}.", f"*/*/{call}") for _, op, call, _ in FAULTS), strict=True)
    found = verdicts(backends=PLANTED, ops=ops, cases=cases, dtypes="float32")
    assert {verdict.status for verdict in found} == {"passed"}


@pytest.mark.parametrize(("plant", "call"), [("fuses_wrongly", "chain"), ("keeps_a_size", "dynamic")])
def test_a_planted_miscompile(folder, run, holds_only_with, plant, call):
    import torch._dynamo  # noqa: F401  (once, and not in each worker)

    adapter, table = folder.write("planted.py", MISCOMPILER), folder.write("mean.py", MEAN_TABLE)
    verdict = run(plant, "mean.all", "row/*/chain", "row/*/dynamic", backend=adapter, samples=table)
    (failure,) = verdict.failures
    assert failure.sample.endswith(call) and len(verdict.passed) == 1
    holds_only_with(plant, f"--backend={adapter}", f"--samples={table}", "--op=mean.all", f"--case={failure.sample}")


def test_a_program_for_each_size_is_no_pass(folder, run):
    table = folder.write("mean.py", MEAN_TABLE)
    verdict = run("", "mean.unrolled", "row/*/dynamic", backend="compile:eager", samples=table)
    assert not verdict.checked and "it compiled a new program for each size" in {
        each.detail for each in verdict.left_out
    }


def test_a_cache_that_fills_up_is_no_leak(run):
    assert run("caches", "exp", "*/*/leak").status == "passed"


def test_a_kernel_may_refuse_to_be_deterministic(run):
    verdict = run("says_it_races", "sum", "rows/*/deterministic")
    assert not verdict.checked and any("no deterministic kernel" in each.detail for each in verdict.left_out)


@pytest.mark.parametrize("plain", [(), ("vector/contiguous/function",)])
def test_a_wrong_plain_call_fails_once(run, plain):
    verdict = run("always_wrong", "exp", *plain, "vector/*/chain", "vector/*/dirty", "vector/*/second")
    assert [failure.sample for failure in verdict.failures] == list(plain) and not verdict.passed
    assert sum(each.why == Why.PLAIN_FAILS for each in verdict.left_out) == 3


def test_an_error_in_forward_mode_leaves_autograd_as_it_was(folder, run):
    import torch._dynamo  # noqa: F401  (every dispatch mode imports it, and forks inherit it)

    verdict = run("", "exp", "vector/*/forward", "vector/*/dirty_backward", backend=folder.write("toy.py", PRINTS))
    assert [failure.sample for failure in verdict.failures] == ["vector/contiguous/forward"]
    assert verdict.passed == ["vector/contiguous/dirty_backward"]


def adapter_with(folder, line):
    return folder.write("toy.py", f"from opinfo import *\nclass Toy(Backend):\n  name, device = 'toy', 'cpu'\n  {line}")


def test_what_a_backend_lacks_is_counted(folder):
    table = folder.write("neg.py", NEG_TABLE.replace("inplace=False", 'area="foreach"'))
    adapter = adapter_with(folder, "areas = AREAS - {'foreach', 'chains'}")
    found = verdicts(backends=adapter, samples=table, ops=("exp.", "neg.small"), dtypes="float32", cases="*/*/[cf]*")
    exp, foreach = sorted(found, key=lambda verdict: verdict.op)
    assert not foreach.checked and {each.detail for each in foreach.left_out} == {"area foreach"}
    assert ("vector/offset/chain", Why.CANNOT_HOLD, "area chains") in exp.left_out
    assert "vector/contiguous/forward" in exp.passed


def test_an_adapter_states_its_own_casts(folder, run):
    adapter = adapter_with(folder, "autocast = {'tanh': 'lower'}")
    (failure,) = run("", "tanh", "*/*/autocast*", backend=adapter).failures
    assert "expected torch.bfloat16" in failure.message


@pytest.mark.parametrize("line", ["areas = ['chain']", "areas = 'chains'", "autocast = {'mm': 'half'}"])
def test_a_mistaken_adapter_is_refused(folder, line):
    with pytest.raises(BadInput, match=rf"toy.py: Toy.{line.split()[0]} must be"):
        verdicts(backends=adapter_with(folder, line), ops="exp.")
