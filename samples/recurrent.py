"""`nn.RNN`, `nn.GRU`, `nn.LSTM` and their cells, through the calls that the modules make with their weights."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from opinfo import FLOATS, HALVES, Case, OpInfo, T

from ._sparing import SINGLE, as_written, once

# cuDNN refuses a state or a weight that is not contiguous.
Dense = partial(T, low=-1, high=1, layout="contiguous")


def weights(
    gates: int, inputs: int, hidden: int, layers: int = 1, directions: int = 1, bias: bool = True, projected: int = 0
) -> list[T]:
    """In the order of the module's `parameters()`, and like those smaller in a wide layer."""
    found, outputs, rows, bound = [], projected or hidden, gates * hidden, 1.5 / hidden**0.5
    for layer in range(layers):
        shapes: list[tuple[int, ...]] = [(rows, directions * outputs if layer else inputs), (rows, outputs)]
        shapes += [(rows,), (rows,)] * bias + [(projected, hidden)] * bool(projected)
        found += [Dense(*shape, low=-bound, high=bound) for shape in shapes * directions]
    return found


# fmt: off
def layer_rows(gates: int, states: int) -> list[Case]:
    """The input is (steps, batch, features), and each state (layers * directions, batch, hidden size)."""
    def h(*shape: int) -> list[T]:
        return [Dense(*shape) for _ in range(states)]

    w = partial(weights, gates)
    two_layers = T(3, 2, 4), h(2, 2, 3), w(4, 3, layers=2)
    return [
        Case("one_layer",           T(3, 2, 4),  h(1, 2, 5),  w(4, 5)).only(SINGLE),
        as_written(Case("each_dtype", T(3, 2, 4), h(1, 2, 3), w(4, 3)), HALVES, torch.float64),
        *map(as_written, [
            Case("no_bias",         T(2, 3, 4),  h(2, 3, 3),  w(4, 3, layers=2, bias=False), layers=2, bias=False),
            Case("batch_first",     T(2, 3, 4),  h(1, 2, 5),  w(4, 5), batch_first=True),
            Case("both_ways",       T(3, 2, 4),  h(2, 2, 3),  w(4, 3, directions=2), bidirectional=True),
            Case("two_layers_both_ways", T(3, 2, 2), h(4, 2, 3), w(2, 3, layers=2, directions=2),
                 layers=2, bidirectional=True),
            Case("packed",          T(4, 3, 2),  h(2, 3, 3),  w(2, 3, directions=2), bidirectional=True,
                 lengths=[4, 2, 1]),
            Case("ones",            T(1, 1, 1),  h(1, 1, 1),  w(1, 1)),
            Case("hidden_65",       T(2, 3, 17), h(1, 3, 65), w(17, 65)),
            # The outputs that take no part get no gradient at all, which is not one of zeros.
            Case("output_alone",    *two_layers, layers=2, returns=0),
            Case("state_alone",     *two_layers, layers=2, returns=1),
        ]),
        *once(FLOATS, [
            Case("steps_33",        T(33, 1, 2), h(1, 1, 3),  w(2, 3)).only(SINGLE),
            Case("eval",            *two_layers, layers=2, dropout=0.5, train=False),
            Case("drop_everything", *two_layers, layers=2, dropout=1.0).only(SINGLE),
        ]),
    ]


LSTM = [
    *layer_rows(gates=4, states=2),
    *map(as_written, [
        Case("cell_alone",  T(3, 2, 4), [Dense(2, 2, 3), Dense(2, 2, 3)], weights(4, 4, 3, layers=2),
             layers=2, returns=2),
        Case("projected",   T(3, 2, 4), [Dense(4, 2, 2), Dense(4, 2, 3)],
             weights(4, 4, 3, layers=2, directions=2, projected=2), layers=2, bidirectional=True),
    ]),
]


def cell_rows(gates: int, states: int) -> list[Case]:
    """The input is (batch, features), and each state (batch, hidden size)."""
    def h(*shape: int) -> list[T]:
        return [T(*shape, low=-1, high=1) for _ in range(states)]

    w = partial(weights, gates)
    return [
        Case("batch",                 T(2, 4),  h(2, 5),  w(4, 5)).only(SINGLE),
        as_written(Case("each_dtype", T(2, 4),  h(2, 3),  w(4, 3)), HALVES, torch.float64),
        as_written(Case("no_bias",    T(3, 2),  h(3, 3),  w(2, 3, bias=False))),
        as_written(Case("hidden_65",  T(1, 17), h(1, 65), w(17, 65))),
    ]


LSTM_CELL = [
    *cell_rows(gates=4, states=2),
    as_written(Case("state_alone",    T(2, 4), [Dense(2, 3), Dense(2, 3)], weights(4, 4, 3), returns=0)),
    as_written(Case("cell_alone",     T(2, 4), [Dense(2, 3), Dense(2, 3)], weights(4, 4, 3), returns=1)),
]
PACKING = [
    Case("sorted",                    T(4, 3, 2), [4, 2, 2]).only(SINGLE, torch.int64),
    as_written(Case("unsorted",       T(4, 3, 2), [1, 4, 2], enforce_sorted=False)),
    as_written(Case("batch_first",    T(3, 4),    [3, 1, 2], enforce_sorted=False, batch_first=True)),
]
# fmt: on


def layer(
    function: Any,
    x: Tensor,
    state: list[Tensor],
    params: list[Tensor],
    *,
    layers: int = 1,
    bias: bool = True,
    dropout: float = 0.0,
    train: bool = True,
    bidirectional: bool = False,
    batch_first: bool = False,
    lengths: list[int] | None = None,
    returns: int | None = None,
) -> Any:
    arguments = state if len(state) > 1 else state[0], params, bias, layers, dropout, train, bidirectional
    if lengths is None:
        outputs = function(x, *arguments, batch_first)
    else:
        packed = pack_padded_sequence(x, torch.tensor(lengths))
        data, *last = function(packed.data, packed.batch_sizes, *arguments)
        outputs = pad_packed_sequence(PackedSequence(data, packed.batch_sizes))[0], *last
    return outputs if returns is None else outputs[returns]


def cell(function: Any, x: Tensor, state: list[Tensor], params: list[Tensor], returns: int | None = None) -> Any:
    outputs = function(x, state if len(state) > 1 else state[0], *params)
    return outputs if returns is None else outputs[returns]


def pack_and_pad(x: Tensor, lengths: list[int], batch_first: bool = False, **options: Any) -> tuple[Tensor, Tensor]:
    packed = pack_padded_sequence(x, torch.tensor(lengths), batch_first, **options)
    return packed.data, pad_packed_sequence(packed, batch_first, padding_value=-1)[0]


UNCHECKED = "the module checks this before the call"
FIELDS: dict[str, Any] = {
    "area": "recurrent",
    "dtypes": FLOATS,
    "accuracy": "accumulated",
    "domain": (-2, 2),
    "ulps": 64,  # each step passes the error of its gates on to the next
    "without": {
        "mixed": UNCHECKED,
        **dict.fromkeys(["errors", "sizes", "batches", "arguments"], UNCHECKED),
        "inf": "whether an infinity meets its negative depends on which products are summed first",
        "shifted": "a gate is then a small difference of large sums",
    },
}
RECTIFIED: dict[str, Any] = {
    **FIELDS,
    "without": FIELDS["without"] | {"nan": "cuDNN does not promise to pass it through a ReLU"},
}

# fmt: off
RECORDS = [
    OpInfo("nn.RNN",                     cases=layer_rows(1, 1), op=partial(layer, torch.rnn_tanh),     **FIELDS),
    OpInfo("nn.RNN", variant="relu",     cases=layer_rows(1, 1), op=partial(layer, torch.rnn_relu),     **RECTIFIED),
    OpInfo("nn.GRU",                     cases=layer_rows(3, 1), op=partial(layer, torch.gru),          **FIELDS),
    OpInfo("nn.LSTM",                    cases=LSTM,             op=partial(layer, torch.lstm),         **FIELDS),
    OpInfo("nn.RNNCell",                 cases=cell_rows(1, 1),  op=partial(cell, torch.rnn_tanh_cell), **FIELDS),
    OpInfo("nn.RNNCell", variant="relu", cases=cell_rows(1, 1),  op=partial(cell, torch.rnn_relu_cell), **FIELDS),
    OpInfo("nn.GRUCell",                 cases=cell_rows(3, 1),  op=partial(cell, torch.gru_cell),      **FIELDS),
    OpInfo("nn.LSTMCell",                cases=LSTM_CELL,        op=partial(cell, torch.lstm_cell),     **FIELDS),
    OpInfo("nn.utils.rnn.pack_padded_sequence", cases=PACKING, dtypes={SINGLE, torch.int64}, area="recurrent",
           op=pack_and_pad),
]
# fmt: on
