import warnings

import torch

from opinfo import ALL, COMPLEX, Backend


class Npu(Backend):
    name = "npu"
    device = "cpu"
    dtypes = ALL - COMPLEX

    def describe(self):
        return {"device": "stand-in", "driver": "1.2"}

    def run(self, function, tensors):
        if any(tensor.dtype == torch.int16 for tensor in tensors):
            raise NotImplementedError("no kernel for int16")
        if any(tensor.dtype == torch.float16 for tensor in tensors):
            warnings.warn("falling back to the CPU", stacklevel=1)
        result = function(*tensors)
        is_misread = tensors[0].dtype == torch.int32 and tensors[0].storage_offset() and result is not tensors[0]
        return result + 1 if is_misread else result
