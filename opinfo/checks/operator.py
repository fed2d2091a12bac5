"""`a + b`."""

from opinfo.checks.menu import For
from opinfo.checks.method import Method
from opinfo.sample import Sample
from opinfo.table.forms import forms_of
from opinfo.table.records import Case, OpInfo, T


class Operator(Method):
    name, phrase = "operator", "as a Python operator"
    plain_uses = For.ERROR_ROWS | For.PROMOTION

    def applies(self, record: OpInfo, row: Case) -> bool:
        return self.name in forms_of(record) and not row.kwargs and all(type(arg) is T for arg in row.args[2:])

    def title(self, sample: Sample) -> str:
        return f"operator.{getattr(sample.function, '__name__', sample.inputs.record.name)}"
