"""What is to be checked, as far as the arguments and the reference tell. The kernel is never called here."""

import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch.utils._pytree import tree_flatten

from opinfo.errors import BadInput, summarize
from opinfo.operands.inputs import Inputs
from opinfo.operands.memory import bits
from opinfo.result import Result
from opinfo.table import dtypes
from opinfo.table.catalogue import validate_row
from opinfo.table.records import Case, Function, OpInfo, T
from opinfo.tools.check import modules
from opinfo.tools.check.example import Example, as_given, example_of, within_range
from opinfo.tools.check.precision import Widening
from opinfo.tools.check.sizes import Sizes, Values, found_sizes, named_sizes, starting_values
from opinfo.tools.check.steps import Step, Tracing

USUAL_DTYPES = (torch.float32, torch.float16, torch.bfloat16)


@dataclass(frozen=True)
class Subject:
    record: OpInfo  # without rows
    dtypes: tuple[torch.dtype, ...]  # the lead first
    sizes: Sizes
    starts: list[Values]  # that the reference takes
    labels: list[str]  # of the operands
    # The operands whose gradient the user has asked for. A kernel may give none to another.
    promised: frozenset[int] = frozenset()
    rows: list[Case] = field(default_factory=list)  # that run as they are
    device: str | None = None
    reduces: bool = True  # whether an element of the result may depend on many
    is_table: bool = False  # whether the rows are those of a bundled table, of which a kernel may take few
    notes: list[str] = field(default_factory=list)

    def accepts(self, case: Case) -> bool:
        return accepts(self.record, case, self.dtypes[0])


def _evaluate(record: OpInfo, case: Case, dtype: torch.dtype) -> Result:
    assert record.reference is not None
    inputs = Inputs(record, case, dtype)
    return inputs.evaluate(record.reference, inputs.tensors)


def error_of(record: OpInfo, case: Case, dtype: torch.dtype) -> Exception | None:
    try:
        _evaluate(record, case, dtype)
    except Exception as error:
        return error
    return None


def accepts(record: OpInfo, case: Case, dtype: torch.dtype) -> bool:
    return error_of(record, case, dtype) is None


@dataclass(frozen=True)
class Applied:
    """`apply` takes no keywords, so they are put in the order of `forward`."""

    function: type[torch.autograd.Function]

    @property
    def __signature__(self) -> inspect.Signature:
        parameters = list(inspect.signature(self.function.forward).parameters.values())
        has_context = "setup_context" not in vars(self.function)
        return inspect.Signature(parameters[has_context:])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = self.__signature__.bind(*args, **kwargs)
        bound.apply_defaults()
        return self.function.apply(*bound.args)


def callable_of(kernel: Any, has_keywords: bool, role: str = "kernel") -> Function:
    for each in (kernel, getattr(kernel, "__self__", None)):
        if isinstance(each, type) and issubclass(each, torch.autograd.Function):
            return Applied(each) if has_keywords else each.apply
    if not callable(kernel) or isinstance(kernel, type):
        wanted = "a function, an autograd.Function, a custom operator or an instance of a module"
        raise BadInput(f"the {role} must be {wanted}, not {kernel if isinstance(kernel, type) else type(kernel)}")
    function: Function = kernel
    return function


def name_of(kernel: Any) -> str:
    kernel = kernel.__self__ if isinstance(getattr(kernel, "__self__", None), type) else kernel  # `Function.apply`
    name = getattr(kernel, "__name__", None) or getattr(getattr(kernel, "func", None), "__name__", None)
    name = name or getattr(kernel, "_name", None) or type(kernel).__name__
    return "kernel" if name == "<lambda>" else re.sub(r"\W", "_", str(name), flags=re.ASCII)


def _parameters_of(function: Any) -> list[str]:
    if schema := getattr(getattr(function, "_opoverload", function), "_schema", None):
        return [argument.name for argument in schema.arguments]
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD and each.name != "ctx"]


def labels_of(kernel: Any, reference: Any, row: Case) -> list[str]:
    """The operands' names in a signature."""
    names = _parameters_of(kernel) or _parameters_of(getattr(kernel, "__self__", None)) or _parameters_of(reference)
    names += [f"arg{index}" for index in range(len(names), len(row.args))]
    found: list[str] = []
    for name, value in [*zip(names, row.args, strict=False), *row.kwargs.items()]:
        found += [name] if type(value) is T else [f"{name}[{n}]" for n in range(len(Case("", value).operands))]
    return found


@dataclass(frozen=True)
class _Flattened:
    function: Function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        returned = self.function(*args, **kwargs)
        return tree_flatten(dict(sorted(returned.items())) if isinstance(returned, dict) else returned)[0]


def subject_of(
    kernel: Any, reference: Any, args: Sequence[Any], kwargs: Mapping[str, Any], asked: Collection[torch.dtype]
) -> Subject:
    example = example_of(args, kwargs)
    labels = labels_of(kernel, reference, example.row)
    op, function, slots = modules.with_state(
        callable_of(kernel, bool(kwargs)), callable_of(reference, bool(kwargs), "reference")
    )
    example = modules.with_operands(example, slots) if slots else example
    labels += [slot.name for slot in slots]
    if not example.row.operands:
        raise BadInput('give the arguments of one call after the reference: tensors, or descriptions like T("B", "N")')
    validate_row(example.row)
    record = OpInfo(name_of(kernel), cases=(), op=op, reference=Widening(function), method=False, inplace=False)
    tested = list(asked) or _default_dtypes(example)
    sizes = named_sizes(example.row)
    starts = [each for each in starting_values(sizes) if any(accepts(record, sizes.case(each), d) for d in tested)]
    if not starts:
        _blame_reference(record, sizes.case(starting_values(sizes)[0]), tested[0])
    row, notes = sizes.case(starts[0]), list[str]()
    for dtype in tested.copy():
        if error := error_of(record, row, dtype):
            if asked:
                _blame_reference(record, row, dtype)
            tested.remove(dtype)
            notes.append(f"{dtypes.name_of(dtype)}, in which the reference raises {summarize(error)}")
    record, row, reduces = _studied(record, row, tested[0], example.given, len(row.operands) - len(slots))
    if sizes.each:
        sizes = replace(sizes, row=row)
    else:
        sizes = found_sizes(row, labels, lambda case: accepts(record, case, tested[0]))
        starts = [sizes.of(row)]
    leaves = [leaf for leaf in tree_flatten((args, dict(kwargs)))[0] if isinstance(leaf, torch.Tensor | T)]
    unflagged = {index for index, leaf in enumerate(leaves) if not getattr(leaf, "requires_grad", True)}
    promised = frozenset(range(len(row.operands))) - unflagged
    rows = _as_given(row, example, tested, len(slots))
    return Subject(record, tuple(tested), sizes, starts, labels, promised, rows, example.device, reduces, notes=notes)


def _default_dtypes(example: Example) -> list[torch.dtype]:
    if all(operand.dtype for operand in example.row.operands):
        return [torch.float32]  # which no operand has, so one pass is enough
    if example.dtype is None or example.dtype in USUAL_DTYPES:
        return list(USUAL_DTYPES)
    return [*USUAL_DTYPES, example.dtype] if example.dtype is torch.float64 else [example.dtype]


def _blame_reference(record: OpInfo, row: Case, dtype: torch.dtype) -> None:
    error, shapes = error_of(record, row, dtype), ", ".join(str(operand.shape) for operand in row.operands)
    assert error is not None
    where = f"on CPU tensors of {dtypes.name_of(dtype)} with shapes {shapes}"
    raise BadInput(f"the reference fails {where}: {summarize(error)}") from error


def _as_given(row: Case, example: Example, tested: Sequence[torch.dtype], slots: int) -> list[Case]:
    """The user's own tensors, in their dtype."""
    if all(tensor is None for tensor in example.given[: len(example.given) - slots]):
        return []
    operands = [o if t is None else as_given(o, t) for o, t in zip(row.operands, example.given, strict=True)]
    return [row.derive(operands).only(example.dtype if example.dtype and example.dtype in tested else tested[0])]


def _studied(
    record: OpInfo, row: Case, dtype: torch.dtype, given: Sequence[torch.Tensor | None], first_state: int
) -> tuple[OpInfo, Case, bool]:
    """With the reference's accuracy, values that it is defined for and the operands that it changes; and `reduces`."""
    assert record.op is not None and isinstance(record.reference, Widening)
    inputs, function = Inputs(record, row, dtype), record.reference.function
    tensors = [tensor.clone() for tensor in inputs.tensors]
    args, kwargs = inputs.bind(tensors, "cpu")
    with Tracing() as trace:
        returned = function(*args, **kwargs)
    if isinstance(returned, dict):
        record = replace(record, op=_Flattened(record.op), reference=Widening(_Flattened(function)))
    step = Step.loosest(trace.steps or [Step("accumulated")])
    record = replace(record, accuracy=step.accuracy, ulps=step.ulps, cancels=step.accuracy == "elementwise")
    operands = [
        operand.replace(mutated=operand.mutated or bits(before) != bits(after))
        for operand, before, after in zip(row.operands, inputs.tensors, tensors, strict=True)
    ]
    for index in range(first_state, len(operands)):
        if operands[index].grad:
            is_read = _depends_on(inputs, function, index)
            operands[index] = modules.varied(operands[index]) if is_read else operands[index].replace(grad=False)
    row = _within_domain(record, row.derive(operands), dtype, given)
    first, second = (_evaluate(record, row, dtype).leaves for _ in range(2))
    if not first:
        raise BadInput("the reference returns no tensor or number, and changes none of its arguments")
    if list(map(bits, first)) != list(map(bits, second)):
        raise BadInput("the reference is random; pass its random numbers as an argument, or call eval() on a module")
    return record, row, trace.reduces or step.accuracy == "accumulated"


def _depends_on(inputs: Inputs, function: Function, index: int) -> bool:
    tensors = [tensor.clone() for tensor in inputs.tensors]
    tensors[index] += 1
    results = inputs.call_on(function, tensors), inputs.evaluate(function, inputs.tensors)
    return list(map(bits, results[0].leaves)) != list(map(bits, results[1].leaves))


def _within_domain(record: OpInfo, row: Case, dtype: torch.dtype, given: Sequence[torch.Tensor | None]) -> Case:
    """The first choice of ranges on which the reference gives no NaN."""

    def bounded(chosen: Collection[int], low: float, high: float) -> Case:
        pairs = enumerate(zip(row.operands, given, strict=True))
        return row.derive(
            [
                o if i not in chosen else o.replace(low=low, high=high) if t is None else within_range(o, t)
                for i, (o, t) in pairs
            ]
        )

    free = [i for i, o in enumerate(row.operands) if o.is_free and dtype in dtypes.FLOATS and all(o.shape)]
    for low, high in ((0.25, 4.0), (0.05, 0.95), (1.25, 4.0)):
        for chosen in ([], *([index] for index in free), free):
            case = bounded(chosen, low, high)
            if accepts(record, case, dtype) and not any(x.isnan().any() for x in _evaluate(record, case, dtype).leaves):
                return case
    raise BadInput('the reference gives NaN on made-up values; bound them, as in T("N", low=0, high=1)')
