"""The lines of a script that fail while a fault is there."""

import math
import re
from typing import Any

from opinfo.outcomes import Fault
from opinfo.repro.call_source import CallSource, host_tensor
from opinfo.source import Code, literal


class FaultSource(CallSource):
    def on_host(self, function: Any) -> str:
        """A record's `check` or `invariants`, applied as opinfo applies them."""
        widen = ".to({0}.dtype if 'int' in str({0}.dtype) else torch.promote_types({0}.dtype, torch.float64))"
        suffix = widen if self.record.accuracy != "exact" and function is self.record.invariants else ""
        outputs = [f"{each}.cpu(){suffix.format(each)}" for each in self.outputs()]
        hosts = [f"{name}_before{suffix.format(name)}" for name in self.operands]
        result = literal(tuple(map(Code, outputs))) if self.has_several else outputs[0]
        return f"{self.definitions.expression(function)}({', '.join([result, *self.arguments(hosts, 'cpu')])})"

    def check(self, fault: Fault) -> None:
        sample, message, expected = self.sample, fault.message.partition("\n")[0], self.sample.expected
        assert expected is not None
        number = re.match(r"output (\d+)|gradient of operand (\d+)", message)
        output = int(number[1]) if number and number[1] else 0
        is_gradient = message.startswith("gradient")
        subject = f"{self.operands[int(number[2])]}.grad" if number and is_gradient else self.outputs()[output]
        wrong = (sample.gradient if is_gradient and sample.gradient else expected).last_wrong
        if "elements differ" in message and wrong:
            if message.startswith("invariant"):
                subject = f"torch.utils._pytree.tree_flatten({self.on_host(self.record.invariants)})[0][{wrong.output}]"
            elif "Tensor" not in expected.cpu.structure:
                subject = f"torch.tensor({subject}, dtype={expected.cpu.leaves[output].dtype})"
            element = f"{subject}.cpu(){list(wrong.position) if wrong.position else ''}.item()"
            self.lines.append(f"got, expected = {element}, {literal(wrong.expected)}")
            self.lines.append(
                f'assert {_agreement(wrong.expected, wrong.allowed)}, f"got {{got}}, expected {{expected}}"'
            )
        elif kind := re.search(r"(shape|dtype) is .*, expected (.*)", message):
            self.lines.append(f"assert {subject}.{kind[1]} == {kind[2]}, {subject}.{kind[1]}")
        elif "share memory" in message:
            other = (
                self.operands[int(index[1])] if (index := re.search(r"operand (\d+)", message)) else self.extras[output]
            )
            relation = "!=" if "must not" in message else "=="
            self.lines.append(f"assert {subject}.untyped_storage()._cdata {relation} {other}.untyped_storage()._cdata")
        elif "changed the strides" in message:
            outs = zip(self.extras, sample.extras, strict=True)
            self.lines += [f"assert {n}.stride() == {s.geometry.strides}, {n}.stride()" for n, s in outs if s.geometry]
        elif "strides" in message:
            strides = (
                f"tuple(s if n > 1 else 0 for n, s in zip(t.shape, t.stride())) for t in [{', '.join(self.outputs())}]"
            )
            self.lines.append(f"strides = [{strides}]\nassert strides == {sample.strides}, strides")
        elif message.startswith("the call"):
            self.unchanged(message)
        elif "seed" in message or "in a row" in message:
            self.reseed(message)
        elif "check" in message or "valid answer" in message:
            self.lines.append(f"assert {self.on_host(self.record.check or self.record.invariants)} is not False")
        elif "is on" in message:
            self.lines.append(f"assert {subject}.device.type == {message.rpartition(' ')[2].partition(':')[0]!r}")
        else:
            count = len(expected.cpu.leaves) - len(self.sample.inputs.mutated) * self.has_several
            self.lines.append(f"assert len(torch.utils._pytree.tree_flatten(result)[0]) == {count}, result")

    def unchanged(self, message: str) -> None:
        found = re.search(r"operand (\d+)", message)
        for index in [int(found[1])] if found else range(len(self.operands), len(self.names)):
            name, geometry = self.names[index], self.stored[index].geometry
            self.lines.append(
                f"before, after = {host_tensor(self.stored[index].buffer)}, {name}{'_base' * bool(geometry)}.cpu()"
            )
            if geometry and "outside" in message:
                view = f"as_strided({geometry.shape}, {geometry.strides}, {geometry.offset})"
                self.lines.append(f"before.{view}.copy_(after.{view})  # the view itself may change")
            self.lines.append("torch.testing.assert_close(after.detach(), before, rtol=0, atol=0, equal_nan=True)")

    def reseed(self, message: str) -> None:
        seed = self.sample.inputs.seed + ("different seeds" in message)
        self.lines.append(f"first = {self.outputs()[0]}.cpu().clone()")
        self.lines += [] if "in a row" in message else [f"torch.manual_seed({seed})"]
        self.lines.append(f"result = {self.call(self.operands)}")
        self.lines.append(
            f"assert {'' if 'same seed' in message else 'not '}torch.equal({self.outputs()[0]}.cpu(), first)"
        )

    def body(self, fault: Fault) -> None:
        if fault.outcome == "fallback":
            self.definitions.lines["warnings"] = "import warnings"
            pattern = f"(?is).*({self.backend.fallback_warning})"
            self.lines += ["torch.set_warn_always(True)", f'warnings.filterwarnings("error", {pattern!r})']
        self.place()
        if fault.outcome == "mismatch" and (self.record.check or self.record.invariants):
            self.lines += [f"{name}_before = {name}.detach().cpu().clone()" for name in self.operands]
        if self.sample.expected is None and fault.outcome == "no_error":
            self.lines += ["try:", f"    {self.call(self.operands)}", "except Exception as error:"]
            self.lines += [
                '    print("refused:", error)',
                "else:",
                '    raise AssertionError("the call must be refused")',
            ]
            return
        self.run()
        if fault.outcome == "mismatch":
            self.check(fault)
        elif fault.stage == "readback":
            self.lines += [f"{each}.cpu()" for each in self.outputs() + self.names]


def _agreement(expected: complex, allowed: float) -> str:
    if expected != expected:
        return "got != got"
    if expected == 0 and isinstance(expected, float) and not allowed:
        return "repr(got) == repr(expected)"  # the sign of the zero may be the point
    return f"abs(got - expected) <= {allowed:.3g}" if 0 < allowed < math.inf else "got == expected"
