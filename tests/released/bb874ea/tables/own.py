import torch

from opinfo import Case, OpInfo, T

MATRIX = Case("matrix", T(3, 4), T(3, 4))

MAXIMUM = OpInfo(
    "maximum",
    variant="own",
    dtypes=[torch.float32, torch.float16, torch.int32, torch.int16],
    cases=[
        MATRIX,
        MATRIX._with(name="renamed"),
        Case("literal", T(values=[1, 5]), T(values=[2, 3])).gives([2, 5]),
        Case("declared", T(2, 3, layout="transposed"), T(3, low=0, high=9)).without("scalar", reason="An example."),
        Case("unequal", T(2), T(3)).raises(RuntimeError),
    ],
)
