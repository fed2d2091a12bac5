"""The bundled adapters for torch.compile, ExecuTorch and meta, on tiny tables."""

from importlib.util import find_spec

import pytest
from helpers import verdicts

from opinfo import bundled_backend
from opinfo.commands import list as list_command
from opinfo.errors import BadInput

TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    def breaks_on_three(x):
        if len(x) == 3:
            torch._dynamo.graph_break()
        if len(x) == 5:
            raise ValueError("too long")
        return -x

    def record(name, variant, *cases, **options):
        without = dict.fromkeys(["values", "layouts", "out", "errors", "mixed", "scalar"], "Keeps the test small.")
        plain = {"dtypes": [torch.float32], "without": without, "inplace": False, "method": False}
        return OpInfo(name, variant=variant, cases=cases, **plain | options)

    def on_meta(wrong):
        return lambda x: wrong(x) if x.is_meta else x.clone()

    ROWS = [Case("two", T(2)), Case("three", T(3)), Case("four", T(4))]
    INDEX = T(values=[9], dtype=torch.int64)
    RECORDS = [
        record("neg", "rows", *ROWS),
        record("neg", "broken", *ROWS, Case("five", T(5)).raises(ValueError), op=breaks_on_three),
        record("neg", "unreached", Case("three", T(3)).raises(IndexError), op=lambda x: breaks_on_three(x)[7]),
        record("neg", "mixed", *ROWS, op=lambda x: x.cumsum(0) if len(x) == 3 else -x, accuracy="accumulated"),
        record("neg", "branching", ROWS[0], op=lambda x: -x if x.sum() > 0 else x + 1),
        record("cat", "listed", Case("pair", [T(2), T(3)])),
        record("max", "named", Case("rows", T(2, 3), 1)),
        record("mm", "refused", Case("mixed", T(2, 3), T(3, 2, dtype=torch.float16)).raises(RuntimeError)),
        record("t", "view", Case("matrix", T(2, 3))),
        record("clone", "shape", ROWS[0], op=on_meta(lambda x: x[1:].clone())),
        record("clone", "dtype", ROWS[0], op=on_meta(lambda x: x.double())),
        record("clone", "alias", ROWS[0], op=on_meta(lambda x: x)),
        record("clone", "lax", ROWS[0].raises(IndexError), op=lambda x: x if x.is_meta else x[7]),
        record("index_select", "beyond", Case("beyond", T(3), 0, INDEX).raises(IndexError, RuntimeError)),
        record("nonzero", "values", ROWS[0]),
    ]
"""
MISCOMPILER = """
    import torch
    from opinfo import bundled_backend

    def miscompile(graph, examples):
        for node in graph.graph.nodes:
            if node.target is torch.neg and node.meta["example_value"].shape == (3,):
                node.target = torch.clone
        graph.recompile()
        return graph

    class Planted(bundled_backend("compile")):
        def __init__(self):
            super().__init__("miscompile")

        def setup(self):
            torch._dynamo.register_backend(miscompile)
            super().setup()
"""
OWN_DELEGATE = """
    from opinfo import bundled_backend

    class Own(bundled_backend("executorch")):
        name = "own"
        runtime = "{runtime}"

        def partitioner(self):
            from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

            return XnnpackPartitioner()
"""
needs_executorch = pytest.mark.skipif(not find_spec("executorch"), reason="needs the executorch extra")


@pytest.fixture
def run(folder):
    import torch._dynamo  # noqa: F401  (once, and not in each worker)

    table = folder.write("tiny.py", TABLE)

    def by_record(backend, *ops, **settings):
        found = verdicts(backends=backend, samples=table, ops=ops, run_xfail=True, **settings)
        assert not any(verdict.problems for verdict in found)
        return {verdict.variant: verdict for verdict in found}

    return by_record


def blamed(verdict):
    return {failure.sample.partition("/")[0]: (failure.outcome, failure.stage) for failure in verdict.failures}


def test_a_planted_miscompile_is_blamed_on_its_row_alone(folder, run):
    verdict = run(folder.write("planted.py", MISCOMPILER), "neg.rows")["rows"]
    assert blamed(verdict) == {"three": ("mismatch", "call")}
    assert {"two/contiguous/function", "four/contiguous/backward"} <= set(verdict.passed)


def test_a_graph_break_is_neither_a_pass_nor_a_refusal(run):
    found = run("compile:aot_eager", "neg.broken", "neg.unreached")
    assert blamed(found["broken"]) == blamed(found["unreached"]) == {"three": ("fallback", "capture")}
    assert "graph break" in found["broken"].failures[0].message
    assert {"two/contiguous/backward", "five/contiguous/function"} <= set(found["broken"].passed)


def test_building_a_calls_arguments_breaks_no_graph(run):
    verdict = run("compile:eager", "cat.listed", all_samples=True)["listed"]
    assert not verdict.failures and "pair/contiguous/repeat" in verdict.passed


@pytest.mark.parametrize("setting", ["disable = True", "recompile_limit = 0"])
def test_running_eagerly_is_not_a_pass(folder, run, setting):
    adapter = f"""
        import torch
        from opinfo import bundled_backend

        class Eager(bundled_backend("compile")):
            def __init__(self):
                super().__init__("eager")

            def setup(self):
                super().setup()
                torch._dynamo.config.{setting}
    """
    verdict = run(folder.write("eager.py", adapter), "neg.rows")["rows"]
    assert not verdict.passed and {failure.outcome for failure in verdict.failures} == {"fallback"}, verdict.failures


def test_inductor_runs_forward_and_backward(run):
    verdict = run("inductor", "neg.rows")["rows"]
    assert not verdict.failures and {"two/contiguous/function", "two/contiguous/backward"} <= set(verdict.passed)


@pytest.mark.parametrize(("backend", "words"), [("compile:nonesuch", "aot_eager"), ("meta:1", "after a colon")])
def test_a_bad_argument_is_one_clear_error(run, backend, words):
    with pytest.raises(BadInput, match=words):
        run(backend, "neg.rows")


def test_meta_is_held_to_shapes_dtypes_aliasing_and_errors(run):
    found = run("meta", "neg.rows", "clone.shape", "clone.dtype", "clone.alias", "clone.lax")
    assert not found["rows"].failures and "two/contiguous/backward" in found["rows"].passed
    for variant, words in {"shape": "shape is", "dtype": "dtype is", "alias": "share", "lax": "must raise"}.items():
        assert words in found[variant].failures[0].message


def test_meta_leaves_out_what_depends_on_values(run):
    found = run("meta", "index_select.beyond", "nonzero.values")
    for variant, detail in {"beyond": "the error depends on values", "values": "the result depends on values"}.items():
        assert not found[variant].checked and detail in {left.detail for left in found[variant].left_out}


@needs_executorch
def test_executorch_names_the_stage_and_leaves_aliasing_out(run):
    found = run("executorch", "neg.branching", "t.view")
    assert blamed(found["branching"])["two"][1] == "export"
    assert found["view"].passed == ["matrix/contiguous/function"]
    assert found["view"].without_views == 1


@needs_executorch
def test_executorch_returns_named_tuples_and_refuses_in_its_own_way(run):
    found = run("executorch", "max.named", "mm.refused")
    assert found["named"].passed == ["rows/contiguous/function"]
    assert found["refused"].passed == ["mixed/contiguous/function"]


@needs_executorch
def test_a_users_partitioner_must_delegate(folder, run):
    verdict = run(folder.write("own.py", OWN_DELEGATE.format(runtime="XnnpackBackend")), "neg.mixed")["mixed"]
    assert [(f.sample, f.outcome) for f in verdict.failures] == [("three/contiguous/function", "fallback")]
    assert "cumsum" in verdict.failures[0].message and len(verdict.passed) == 2
    with pytest.raises(BadInput, match="built without NoSuchBackend"):
        run(folder.write("absent.py", OWN_DELEGATE.format(runtime="NoSuchBackend")), "neg.mixed")


def test_list_prints_the_operators_that_the_expectations_cover(capsys):
    def listed(*arguments):
        assert list_command.main(list(arguments)) == 0
        return {line.split()[0] for line in capsys.readouterr().out.splitlines()}

    assert listed("--covered-by=xnnpack", "--dtype=lead") == set(bundled_backend("inductor").covered)
    assert listed("--covered-by=inductor", "--op=abs", "--op=digamma") == {"abs"}
    assert listed("--covered-by=meta", "--op=abs", "--op=digamma") == {"abs", "digamma"}
    with pytest.raises(BadInput, match="no expectations file"):
        listed("--covered-by=compile:eager")
