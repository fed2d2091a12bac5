"""The lines of a script that fail while a finding holds."""

import math
from collections.abc import Iterator
from typing import Any

from opinfo.comparison import findings as found
from opinfo.tools.repro.script import Script, host_tensor
from opinfo.tools.source import Code, literal

_FLATTEN = "torch.utils._pytree.tree_flatten"


def assertion(script: Script, finding: found.Finding) -> Iterator[str]:
    expected, outputs = script.sample.expected, script.outputs()
    assert expected is not None
    match finding:
        case found.WrongValues(subject=subject, first=[element, *_]):
            tensor = _expression(script, subject)
            if subject.role in ("result", "output") and "Tensor" not in expected.cpu.structure:
                tensor = f"torch.tensor({tensor}, dtype={expected.cpu.leaves[subject.number].dtype})"
            got = f"{tensor}.cpu(){list(element.position) if element.position else ''}.item()"
            yield f"got, expected = {got}, {literal(element.expected)}"
            yield f'assert {_agreement(element.expected, element.allowed or 0)}, f"got {{got}}, expected {{expected}}"'
        case found.WrongProperty(subject=subject, name=name):
            tensor = _expression(script, subject)
            yield f"assert {tensor}.{name} == {finding.expected}, {tensor}.{name}"
        case found.WrongDevice():
            yield f"assert {outputs[finding.output]}.device.type == {finding.expected.type!r}"
        case found.WrongAliasing():
            one, other = (
                f"{t}.untyped_storage()._cdata" for t in (outputs[finding.output], script.names[finding.tensor])
            )
            yield f"assert {one} {'==' if finding.must_share else '!='} {other}"
        case found.WrongStrides():
            strides = "tuple(s if n > 1 else 0 for n, s in zip(t.shape, t.stride()))"
            yield f"strides = [{strides} for t in [{', '.join(outputs)}]]"
            yield f"assert strides == {finding.expected}, strides"
        case found.SideEffect():
            yield from _unchanged(script, finding)
        case found.Invalid():
            yield f"assert {_on_host(script, script.record.check or script.record.invariants)} is not False"
        case found.MissingGradient():
            yield f"assert {_expression(script, finding.subject)} is not None"
        case found.Unbacked():
            yield f"{_expression(script, finding.subject)}.untyped_storage()[-1]"
        case _:
            count = len(expected.cpu.leaves) - len(script.sample.inputs.mutated) * script.has_several
            yield f"assert len({_FLATTEN}(result)[0]) == {count}, result"


def _expression(script: Script, subject: found.Subject) -> str:
    if subject.role == "gradient":
        return f"{script.operands[subject.number]}.grad"
    if subject.role == "invariant":
        return f"{_FLATTEN}({_on_host(script, script.record.invariants)})[0][{subject.number}]"
    return script.outputs()[subject.number]


def _on_host(script: Script, function: Any) -> str:
    """A record's `check` or `invariants`, applied as opinfo applies them."""
    widen = ".to({0}.dtype if 'int' in str({0}.dtype) else torch.promote_types({0}.dtype, torch.float64))"
    suffix = widen if script.record.accuracy != "exact" and function is script.record.invariants else ""
    outputs = [f"{each}.cpu(){suffix.format(each)}" for each in script.outputs()]
    hosts = [f"{name}_before{suffix.format(name)}" for name in script.operands]
    result = literal(tuple(map(Code, outputs))) if script.has_several else outputs[0]
    return f"{script.definitions.expression(function)}({', '.join([result, *script.arguments(hosts, 'cpu')])})"


def _unchanged(script: Script, finding: found.SideEffect) -> Iterator[str]:
    name, stored = script.names[finding.tensor], script.stored[finding.tensor]
    geometry = stored.geometry
    if finding.what == "storage":
        yield f"assert {name}.untyped_storage().nbytes() >= {len(stored.bits)}, {name}.untyped_storage().nbytes()"
    elif finding.what in ("metadata", "strides"):
        place = (geometry.strides, geometry.offset) if geometry else (stored.values.stride(), 0)
        facts = ("shape", "stride()", "storage_offset()", "dtype", "requires_grad")
        yield f"after = {', '.join(f'{name}.{fact}' for fact in facts)}"
        before = (stored.shape, *place, stored.values.dtype, finding.tensor in script.sample.requires_grad)
        yield f"assert after == {before}, after"
    else:
        yield f"before, after = {host_tensor(stored.buffer)}, {name}{'_base' * bool(geometry)}.cpu()"
        if geometry and finding.what == "guards":
            view = f"as_strided({geometry.shape}, {geometry.strides}, {geometry.offset})"
            yield f"before.{view}.copy_(after.{view})  # the view itself may change"
        yield "torch.testing.assert_close(after.detach(), before, rtol=0, atol=0, equal_nan=True)"


def _agreement(expected: complex, allowed: float) -> str:
    if expected != expected:
        return "got != got"
    if expected == 0 and isinstance(expected, float) and not allowed:
        return "repr(got) == repr(expected)"  # the sign of the zero may be the point
    return f"abs(got - expected) <= {allowed:.3g}" if 0 < allowed < math.inf else "got == expected"
