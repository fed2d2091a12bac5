"""No command replaces a file that holds a person's work."""

import pytest
import torch

import opinfo
from opinfo.errors import BadInput
from opinfo.output import Output
from opinfo.table import catalogue


@pytest.fixture(params=["out.py", "out.md", "out.html", "out"])
def path(request, tmp_path):
    return tmp_path / "new folder" / request.param


def write(path, text="x = 1\n\ny = 'é'\n", writer="opinfo repro"):
    return Output(path, writer).write(text)


@pytest.mark.parametrize("text", ["", "x = 1", "x = 1\n\n\n", "a\r\nb\r", "a\r\r\nb", "\udc80"])
def test_unedited_output_is_replaced(path, text):
    write(path, text)
    assert write(path, "z = 2\n") == path and path.read_text().startswith("z = 2\n")
    assert list(path.parent.iterdir()) == [path]


def test_other_line_ends_are_no_edit(path):
    path.write_bytes(write(path).read_bytes().replace(b"\n", b"\r\n"))
    assert write(path) == path


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + b"mine\n",
        lambda text: b"mine\n" + text,
        lambda text: text.replace(b"1", b"2", 1),
        lambda text: text.rpartition(b"\n\n")[0],
        lambda text: b"\xff\xfemine",
    ],
)
def test_an_edited_file_is_kept(path, edit):
    edited = edit(write(path).read_bytes())
    early = Output(path, "opinfo repro")
    path.write_bytes(edited)
    with pytest.raises(BadInput, match=r"exists.*choose another name"):
        write(path)
    # An edit during a long run costs neither the edit nor the run.
    beside = [early.write("first"), early.write("second")]
    assert [each.read_text().split()[0] for each in beside] == ["first", "second"] and path.read_bytes() == edited


def test_another_commands_file_is_kept(path):
    write(path, writer="opinfo.capture()")
    with pytest.raises(BadInput, match="exists"):
        write(path)


def test_a_path_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    for path in (tmp_path, write(tmp_path / "file") / "below.py"):
        with pytest.raises(BadInput):
            Output(path, "opinfo repro")


def test_capture_keeps_a_good_table(tmp_path):
    table = tmp_path / "model.py"
    for function in (torch.abs, torch.neg):
        with opinfo.capture(table):
            function(torch.ones(2))
    good = table.read_text()
    assert '"neg"' in good and '"abs"' not in good
    with pytest.raises(ZeroDivisionError), opinfo.capture(table):
        raise ZeroDivisionError
    with pytest.warns(UserWarning, match="saw no call"), opinfo.capture(table):
        torch.rand(2)
    with pytest.raises(RuntimeError, match="must match"), opinfo.capture(table):
        torch.ones(2) + torch.ones(3)
    assert table.read_text() == good

    with pytest.warns(UserWarning, match="changed meanwhile"), opinfo.capture(table):
        table.write_text(f"{good}# Mine.\n")
        torch.abs(torch.ones(2))
    for place, op in ((tmp_path, "neg"), (tmp_path / "_model_3.py", "abs")):
        assert op in {each.record.name for each in catalogue.load((place,)).values() if not each.is_bundled}

    table.write_text(good.replace("T(2", "T(5"))
    with pytest.raises(BadInput, match="edited"), opinfo.capture(table):
        pass
