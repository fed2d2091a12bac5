"""The baseline: every sample of PyTorch's private op_db, run twice on the CPU and compared as PyTorch's tests do."""

import atexit
from typing import Any

from torch.testing._internal import common_device_type, common_methods_invocations, common_utils

# Uninitialised results cannot be compared, and jiterator needs CUDA.
OPERATORS = [
    op
    for op in common_methods_invocations.op_db
    if not op.name.startswith(("empty", "new_empty", "resize", "jiterator"))
]
done: list[None] = []
atexit.register(lambda: print(len(done), "samples compared"))


class TestOpDb(common_utils.TestCase):  # type: ignore[misc]
    @common_device_type.ops(OPERATORS)  # type: ignore[untyped-decorator]
    def test_twice(self, device: str, dtype: Any, op: Any) -> None:
        for sample in op.sample_inputs(device, dtype):
            self.assertEqual(*[op(sample.input, *sample.args, **sample.kwargs) for _ in range(2)])
            done.append(None)


common_device_type.instantiate_device_type_tests(TestOpDb, globals(), only_for="cpu")
