"""NVIDIA GPUs, and AMD's under a ROCm build, with every reduced-precision default turned off."""

import os

import torch

from opinfo import Backend, Unavailable


class Cuda(Backend):
    name = "cuda"
    device = "cuda"
    by_default = True
    # ROCm's kernels are often built without assertions, and then read or write wherever an index points.
    bad_indices = "unchecked" if torch.version.hip else "assert"
    script = """\
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False"""

    def setup(self) -> None:
        if not torch.backends.cuda.is_built():
            raise Unavailable("this torch was built without CUDA; install a CUDA build")
        # Either could turn TF32 back on behind the flags below.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # without which cuBLAS refuses to be deterministic
        if not torch.cuda.is_available():
            raise Unavailable("no GPU was found; check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES")
        torch.backends.cudnn.allow_tf32 = False
        matmul = torch.backends.cuda.matmul
        matmul.allow_tf32 = False
        matmul.allow_fp16_reduced_precision_reduction = False
        matmul.allow_bf16_reduced_precision_reduction = False

    def describe(self) -> dict[str, str]:
        return {"device": torch.cuda.get_device_name(self.device), "cuda": str(torch.version.cuda or torch.version.hip)}
