"""`opinfo coverage` with a backend."""

import re

from opinfo.commands import coverage

# `mm` is wrong only with an inner size of 7, which only a backward pass has, beside `t`.
ADAPTER = """
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from opinfo import Backend

    class Faulty(TorchDispatchMode):
        _should_skip_dynamo = classmethod(lambda cls: False)

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func is torch.ops.aten.exp.default:
                raise NotImplementedError("no kernel")
            result = func(*args, **(kwargs or {}))
            return result + 1 if func is torch.ops.aten.mm.default and args[0].size(1) == 7 else result

    class Toy(Backend):
        name, device = "toy", "cpu"

        def context(self):
            return Faulty()
"""
TABLE = """
    import torch
    from opinfo import Case, OpInfo, T

    SMALL = {"variant": "small", "dtypes": [torch.float32], "accuracy": "accumulated"}
    SMALL["without"] = dict.fromkeys(["sizes", "long", "batches", "values"], "Keeps the test small.")
    RECORDS = [
        OpInfo("mm", cases=[Case("square", T(3, 3), T(3, 3)), Case("wide", T(2, 3), T(3, 7))], **SMALL),
        OpInfo("exp", cases=[Case("vector", T(3))], **SMALL),
    ]
"""


def test_only_the_kernel_at_fault_is_wrong(folder, capsys):
    adapter, table = folder.write("toy.py", ADAPTER), folder.write("table.py", TABLE)
    assert coverage.main([f"--backend={adapter}", f"--samples={table}", "--only-samples", "-v"]) == 0
    output = capsys.readouterr().out

    def names(text, heading):
        return re.search(rf"  {heading}: \d+\n((?:    .*\n)+)", text)[1].split()

    overloads = output.partition("toy, by overload")[2]
    assert names(overloads, "wrong") == ["mm"] and names(overloads, "not implemented") == ["exp"]
    assert "t" in names(overloads, "passes")
    reached, registered = map(int, re.search(r"toy: the samples reach (\d+) of (\d+) registered", output).groups())
    rest = names(output, "not reached")
    assert len(rest) == registered - reached and "sin" in rest
    assert not {"mm", "mm.out", "as_strided"} & set(rest)
