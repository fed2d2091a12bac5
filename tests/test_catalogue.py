"""The bundled tables agree with the pinned torch."""

import ast
import re
import warnings

import torch
from helpers import ROOT

from opinfo import ALL
from opinfo.reference import supports
from opinfo.table import catalogue
from opinfo.table.forms import forms_of

RECORDS = [table.record for table in catalogue.load().values()]


def test_there_are_500_operators_and_torch_has_each():
    assert len({record.name for record in RECORDS if not record.name.startswith(("ops.", "_"))}) >= 500
    assert [record.id for record in RECORDS if not forms_of(record)] == []


def test_each_records_dtypes_are_those_that_the_cpu_supports():
    small = [record for record in RECORDS if not all(row.is_large for row in record.cases)]
    with warnings.catch_warnings(action="ignore"):
        supported = {record: {dtype for dtype in ALL if supports(record, dtype)} for record in small}
    assert {r.id: found ^ set(r.dtypes) for r, found in supported.items() if found != set(r.dtypes)} == {}


def test_every_core_aten_overload_is_observed_or_unreachable(folder):
    done = folder.opinfo("coverage")
    core = done.stdout.partition("Other ATen")[0]
    observed, total = map(int, re.search(r"Core ATen: (\d+) of (\d+)", core).groups())
    assert "missing" not in core and observed + core.count("unreachable:") == total == 193, core


def test_tables_and_adapters_import_only_public_names():
    for path in [*ROOT.glob("samples/*.py"), *ROOT.glob("backends/*.py")]:
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        assert not [node.module for node in imports if re.match(r"opinfo\.|torch\.testing", node.module or "")], path


def test_the_pinned_torch_is_the_one_that_the_tables_describe():
    assert {table.other_torch for table in catalogue.load().values()} == {None}, torch.__version__
