"""ExecuTorch's XNNPACK delegate."""

from typing import Any

from .executorch import ExecuTorch


class Xnnpack(ExecuTorch):
    name = "xnnpack"
    runtime = "XnnpackBackend"

    def partitioner(self) -> Any:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        return XnnpackPartitioner()
