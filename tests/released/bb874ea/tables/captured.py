# Written by opinfo.capture(): the distinct calls of a model, without its data.

import torch

from opinfo import DEVICE, Case, OpInfo, T

AS_CALLED = dict.fromkeys(["values", "scalar", "mixed", "errors", "layouts", "expanded", "out"], "Not what the model does.")

RECORDS = [
    OpInfo(
        "ones",
        variant="captured",
        accuracy="exact",
        dtypes={torch.float32},
        without=AS_CALLED,
        cases=[
            Case("call_1", 2, 4, device=DEVICE),
        ],
    ),
    OpInfo(
        "nn.functional.linear",
        variant="captured",
        accuracy="accumulated",
        dtypes={torch.float32},
        without=AS_CALLED,
        cases=[
            Case("call_1", T(2, 4, grad=False), T(3, 4), T(3)),
        ],
    ),
    OpInfo(
        "nn.functional.relu",
        variant="captured",
        accuracy="elementwise",
        dtypes={torch.float32},
        without=AS_CALLED,
        cases=[
            Case("call_1", T(2, 3), inplace=False),
        ],
    ),
]
