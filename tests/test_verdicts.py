"""Nothing that is broken is green, and nothing that was planned goes uncounted."""

import re

import pytest
import torch
from helpers import NEG_TABLE, ROOT, neg_backend, verdicts

from opinfo.errors import BadInput
from opinfo.outcomes import Why
from opinfo.plan import names_in, plan, rows_in
from opinfo.table import catalogue, dtypes
from opinfo.worker.runner import Runner

CULPRIT = "second/offset/function"
IMPORTS = "import os, torch\nfrom opinfo import Case, OpInfo, T\n"


@pytest.fixture
def toy(folder):
    table = folder.write("neg.py", NEG_TABLE)

    def run(misbehaviour, **more):
        adapter = folder.write("toy.py", neg_backend(misbehaviour, **more))
        return verdicts(backends=adapter, samples=table, ops="neg.small", dtypes="float32")[0]

    return run


@pytest.fixture
def own(folder):
    def run(text, backend="cpu", **more):
        table = folder.write("own.py", IMPORTS + re.sub(r"(?m)^ {8}", "", text))
        return verdicts(backends=backend, samples=table, only_samples=True, dtypes="float32", **more)[0]

    return run


@pytest.mark.parametrize(
    ("misbehaviour", "outcome", "stage", "words"),
    [
        ("r = -tensors[0]; __import__('weakref').finalize(r, os.abort); return r", "crash", "release", "SIGABRT"),
        ("r = -tensors[0]; tensors[0].untyped_storage().resize_(0); return r", "mismatch", "call", "freed or shrank"),
        ("r = -tensors[0]; tensors[0].unsqueeze_(0); return r", "mismatch", "call", "its shape, strides"),
        ("r = -tensors[0]; tensors[0].as_strided_((3,), (0,)); return r", "mismatch", "call", "its shape, strides"),
        ("r = -tensors[0]; r.untyped_storage().resize_(4); return r", "mismatch", "call", "storage is too small"),
    ],
)
def test_damage_is_blamed_on_the_sample_that_did_it(toy, misbehaviour, outcome, stage, words):
    (failure,) = toy(misbehaviour).failures
    assert (failure.sample, failure.outcome, failure.stage) == (CULPRIT, outcome, stage) and words in failure.message


def test_a_crash_that_the_reference_alone_does_not_have_is_the_backends(folder):
    trips = "op=lambda x: os.abort() if hasattr(os, 'damaged') and len(x) == 4 else -x, inplace=False"
    table = folder.write("neg.py", "\n    import os" + NEG_TABLE.replace("inplace=False", trips))
    adapter = folder.write("toy.py", neg_backend("os.damaged = True", when="len(tensors[0]) == 3"))
    (verdict,) = verdicts(backends=adapter, samples=table, ops="neg.small", dtypes="int32")
    assert verdict.status == "failed" and Why.CPU_CRASHED not in {left.why for left in verdict.left_out}
    assert {(f.sample.partition("/")[0], f.outcome) for f in verdict.failures} == {("second", "crash")}


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("index out of range", "passed"),
        ("CUDA error: device-side assert triggered", "passed"),
        ("INTERNAL ASSERT FAILED", "failed"),
        ("an illegal memory access was encountered", "failed"),
        ("VK_ERROR_DEVICE_LOST", "failed"),
    ],
)
def test_a_device_fault_is_no_refusal(folder, own, message, status):
    adapter = folder.write("toy.py", neg_backend(f"raise RuntimeError({message!r})", when="True"))
    table = 'S = OpInfo("select", cases=[Case("bad", T(3), 0, 5).raises(IndexError)])'
    assert own(table, adapter).status == status


def test_a_verdict_does_not_depend_on_the_generators_state(own):
    table = 'NOISY = OpInfo("noisy", op=lambda x: x + torch.rand(()), cases=[Case("row", T(3))])'
    first = own(table).failures
    torch.rand(5)
    assert first and own(table).failures == first


def test_a_misspelt_operator_fails(own):
    verdict = own('S = OpInfo("sofmax", cases=[Case("row", T(3), 0)])')
    assert verdict.status == "failed" and "own.py" in verdict.problems[0] and "'softmax'" in verdict.problems[0]


def test_an_operator_that_the_adapter_registers_can_be_selected_by_sample(folder, own):
    setup = """
        def setup(self):
            self.library = torch.library.Library("late", "DEF")
            self.library.define("negate(Tensor x) -> Tensor")
            self.library.impl("negate", torch.neg, "CPU")
    """
    adapter = folder.write("toy.py", neg_backend("pass") + setup)
    verdict = own('LATE = OpInfo("ops.late.negate", cases=[Case("row", T(3))])', adapter, cases="row/gaps/function")
    assert verdict.status == "passed"


BROKEN_FORMS = """
        def broken(x):
            raise RuntimeError("this form is broken")

        def negate(x, out=None):
            return -x if out is None else broken(x)

        NEGATE = OpInfo("negate", op=negate, method=broken, cases=[Case("row", T(3))])
"""


def test_a_form_that_the_cpu_has_and_fails_in_is_red_there_and_counted_elsewhere(folder, own):
    failed = {failure.sample for failure in own(BROKEN_FORMS).failures}
    assert failed >= {"row/contiguous/out", "row/contiguous/method"}
    elsewhere = own(BROKEN_FORMS, folder.write("toy.py", neg_backend("pass")))
    assert failed <= {left.name for left in elsewhere.left_out if "this form is broken" in left.detail}


def test_a_gradient_whose_reference_runs_out_of_memory_fails(own):
    verdict = own("""
        class Hungry(torch.autograd.Function):
            forward = staticmethod(lambda context, x: x * 2)
            backward = staticmethod(lambda context, grad: torch.empty(2**60))

        HUNGRY = OpInfo("hungry", op=Hungry.apply, cases=[Case("row", T(3))])
    """)
    assert verdict.status == "failed" and "ran out of memory" in verdict.problems[0]
    assert ("row/contiguous/backward", Why.MEMORY) in {left[:2] for left in verdict.left_out}


LAST_AMONG_TIES = """
    import torch
    from opinfo import Backend

    class Toy(Backend):
        name, device = "toy", "cpu"

        def run(self, function, tensors):
            (x,), (values, first) = tensors, function(*tensors)
            last = x.shape[1] - 1 - x.flip(1).max(1).indices
            return x.gather(1, {gradient_goes_to}[:, None])[:, 0], last
"""


@pytest.mark.parametrize(("gradient_goes_to", "status"), [("last", "passed"), ("first", "failed")])
def test_a_gradient_must_follow_the_backends_own_choice_among_ties(folder, own, gradient_goes_to, status):
    adapter = folder.write("toy.py", LAST_AMONG_TIES.format(gradient_goes_to=gradient_goes_to))
    table = """
        def invariants(result, x, dim):
            return result[0], x.gather(dim, result[1][:, None])

        MAX = OpInfo("max", invariants=invariants, cases=[Case("ties", T(values=[[1, 5, 5], [2, 2, 0]]), 1)])
    """
    assert own(table, adapter, cases="ties/contiguous/backward").status == status


FAKE = """
        @torch.library.custom_op("own::{name}", mutates_args=())
        def twice(x: torch.Tensor) -> torch.Tensor:
            return (x * 2).contiguous()

        twice.register_fake(lambda x: {fake})
        twice.register_autograd(lambda context, grad: {gradient})
        TWICE = OpInfo("ops.own.{name}", cases=[Case("row", T(3, 4))])
"""


@pytest.mark.parametrize(
    ("name", "fake", "gradient", "kinds"),
    [
        ("right", "x.new_empty(x.shape)", "grad * 2", set()),
        ("strides", "torch.empty_like(x)", "grad * 2", {"strides"}),
        ("gradient", "x.new_empty(x.shape)", "None if grad.is_meta else grad * 2", {"gradient"}),
    ],
)
def test_meta_is_held_to_strides_and_to_having_a_gradient(own, name, fake, gradient, kinds):
    verdict = own(FAKE.format(name=name, fake=fake, gradient=gradient), "meta")
    assert verdict.passed and {failure.kind for failure in verdict.failures} == kinds


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ops": ("neg", "linalg.svd"), "dtypes": "int8"}, "--op=linalg.svd selects no test"),
        ({"ops": "linalg.svd", "dtypes": ("float32", "int8")}, "--dtype=int8 selects no test"),
        ({"ops": "neg", "cases": ("matrix", "vectr")}, "did you mean 'vector'"),
        ({"ops": "neg", "cases": ("matrix", "vector+nann")}, "did you mean 'nan'"),
        ({"ops": "neg", "cases": ("matrix", "vector/contiguous/functon")}, "did you mean 'function'"),
        ({"ops": "neg", "cases": ("matrix", "vector/transposed/function")}, "selects no sample"),
    ],
)
def test_each_option_must_select_something(options, words):
    with pytest.raises(BadInput, match=re.escape(words)):
        verdicts(backends="cpu", **options)


@pytest.mark.parametrize(
    ("selectors", "words"),
    [
        ('cases = "vector+nann"', "did you mean 'nan'"),
        ('cases = ["vector", "*+nann"]', "did you mean 'nan'"),
        ('cases = "vector/transposd/function"', "did you mean 'transposed'"),
        ('cases = "*/backwards"', "backwards"),
        ('layouts = "gaps@7"', "no row has an operand 7"),
        ('layouts = "gaps@x"', "selects no sample"),
        ('calls = "backward"\ndtypes = "int8"', "selects no sample"),
        ('cases = "vector"\nlayouts = "channels_last"', "selects no sample"),
        ('when = { torch = "two" }', "not a version"),
        ("off_by = -1", "`off_by` needs"),
    ],
)
def test_an_entry_that_could_never_apply_is_refused(folder, selectors, words):
    file = folder.write("entries.toml", f'[[xfail]]\nop = "neg"\n{selectors}\noutcome = "mismatch"\nreason = "Known."')
    with pytest.raises(BadInput, match=f"entries.toml.*number 1.*{words}"):
        verdicts(backends="cpu", ops="abs", expect=file)


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("backends/*.toml")), ROOT / ".ci/vulkan.toml"], ids=lambda p: p.stem
)
def test_each_bundled_entry_selects_something(folder, path):
    copy = folder.write("copy.toml", re.sub(r"(?m)^when = .*|^strict_on = \[[^]]*]", "", path.read_text()))
    assert verdicts(backends="cpu", ops="neg", dtypes="int8", cases="0d", expect=copy)


@pytest.mark.parametrize("backend", ["cpu", "meta"])
def test_every_planned_sample_has_one_outcome_or_one_reason(backend):
    for verdict in verdicts(backends=backend, ops=("add", "sort", "nn.functional.dropout"), dtypes="float16"):
        record, dtype = catalogue.load()[verdict.record].record, dtypes.BY_NAME[verdict.dtype]
        planned = [name for row in rows_in(record, dtype) for name in names_in(plan(record, row, dtype))]
        assert sorted(verdict.accounted_for()) == sorted(planned) and not verdict.problems


@pytest.mark.parametrize("times", [0, 2])
def test_a_sample_that_opinfo_loses_or_doubles_fails_the_run(folder, monkeypatch, times):
    take = Runner._take
    monkeypatch.setattr(Runner, "_take", lambda *a: [take(*a) for _ in range(times if a[1].name == CULPRIT else 1)])
    table = folder.write("neg.py", NEG_TABLE)
    (verdict,) = verdicts(backends="cpu", samples=table, ops="neg.small", dtypes="float32", isolation="none")
    assert verdict.status == "failed" and f"{CULPRIT} has {times}" in verdict.problems[0]


@pytest.mark.parametrize("has_own_entry", [True, False], ids=["own", "bundled"])
def test_an_entry_is_stale_only_on_the_tables_that_it_was_written_for(folder, has_own_entry):
    table = 'S = OpInfo("nn.functional.softsign", variant="model", cases=[Case("row", T(3, low=0, high=9))])'
    file = folder.write("own.toml", '[[xfail]]\nop = "nn.functional.softsign"\noutcome = "error"\nreason = "Known."')
    selection = {"samples": folder.write("model.py", IMPORTS + table), "only_samples": True, "dtypes": "int8"}
    (verdict,) = verdicts(backends="cpu", expect=(str(file),) if has_own_entry else (), **selection)
    assert verdict.passed_under_xfail and verdict.status == "passed"


def test_show_gives_each_row_its_place_and_its_samples(folder):
    folder.write("neg.py", NEG_TABLE)
    done = folder.opinfo("show", "neg.small", "--samples=neg.py", "--case=second")
    (verdict,) = verdicts(backends="cpu", samples=folder.path / "neg.py", ops="neg.small", dtypes="float32")
    calls = [name.partition("/")[2] for name in verdict.accounted_for() if name.startswith("second")]
    assert 'Case("second", T(3))  (neg.py:12)' in done.stdout and "first" not in done.stdout, done.stdout
    assert sorted(done.stdout.partition("second: ")[2].split()) == sorted(calls)
