"""The report page, used in a real browser as a person uses it."""

import json
import shlex
from contextlib import closing

import pytest
from browser import EXECUTABLE, Browser
from helpers import NEG_TABLE, checked, neg_backend
from made_up_runs import PLAIN, record

from opinfo.commands import report

pytestmark = pytest.mark.skipif(not EXECUTABLE, reason="needs chromium or google-chrome on PATH")

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> `` | $details <!-- é"
CONV = "nn.functional.conv2d"
KNOWN = '[[xfail]]\nop = "roll"\ndtypes = "int8"\noutcome = "crash"\nreason = "Divides by zero."\n'
GOOD = {PLAIN: "pass"}
WORLD = {
    ("cpu", "add", "int8"): GOOD,
    ("cpu", "roll", "int8"): {PLAIN: "crash"},
    ("npu", "add", "int8"): {PLAIN: f"error: {HOSTILE}", "c/gaps/out": "pass"},
    ("npu", "add", "float16"): GOOD | {"a+inf/contiguous/function": "mismatch: expected inf, got nan"},
    ("npu", "add", "float32"): {f"row{n}/gaps/out": f"mismatch: off by {n}" for n in range(20)},
    ("npu", "addmm", "int8"): {PLAIN: "unsupported: the dtype cannot be inferred"},
    ("npu", "addmm", "float16"): {PLAIN: "fallback", "bad/contiguous/function": "no_error"},
    ("npu", CONV, "float16"): {"bad/contiguous/function": "no_error", PLAIN: "mismatch: far off"},
    ("npu", CONV, "float32"): GOOD | {"bad/contiguous/function": "no_error"},
    ("npu", "roll", "int8"): {PLAIN: "crash"},
    ("npu", "roll", "float32"): GOOD,
}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser


def page_of(results):
    assert report.main([str(results), "-o", str(results.with_suffix(".html"))]) == 0
    return results.with_suffix(".html").as_uri()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "known.toml").write_text(KNOWN)
    record(folder / "r.jsonl", WORLD, toml=folder / "known.toml")
    return page_of(folder / "r.jsonl")


@pytest.fixture
def page(chromium, address):
    chromium.open(address)
    yield chromium
    assert not chromium.errors


def cell(test):
    return f'td[title^="{test}:"]'


def cells(page, key="title.split(':')[0]"):
    return page.value(f"[...document.querySelectorAll('td[class]:not(.dim)')].map((each) => each.{key})")


def classes(page, selector):
    return page.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.classList[1])")


def test_it_opens_on_the_causes_worst_first(page):
    kinds = classes(page, ".cause .swatch")
    assert kinds[:6] == ["wrong", "wrong", "special", "error", "unchecked", "unchecked"]
    assert set(kinds[6:]) == {"fallback", "missing"}
    assert page.value("byId('causes').getBoundingClientRect().top < Math.min(innerHeight, byId('scroller').offsetTop)")
    page.click("#more")
    assert page.texts(".cause .tag") == ["unexpected"] * 8 + ["known"] * 2
    page.click(".cause")
    assert page.texts("#detail .message") == ["off by 0"]
    page.click("#detail .tests a")
    assert page.texts("#detail h2") == ["add in float32 on npu"]


def test_it_says_plainly_what_can_be_trusted(page):
    assert dict(zip(cells(page), cells(page, "className"), strict=True)) == {
        "add-cpu-int8": "passed",
        "add-npu-int8": "error",
        "add-npu-float16": "special",
        "add-npu-float32": "wrong",
        "addmm-npu-int8": "missing",
        "addmm-npu-float16": "fallback",
        f"{CONV}-npu-float16": "wrong",
        f"{CONV}-npu-float32": "unchecked",
        "roll-cpu-int8": "crash known",
        "roll-npu-int8": "crash known",
        "roll-npu-float32": "passed",
    }
    assert page.texts(".run .badge") == ["known faults only", "failed"]
    page.type("#search", "conv2d in half")
    assert page.texts("#answers b") == ["No. It gives wrong results."]
    page.click("#answers a")
    assert classes(page, "#detail h3 .swatch") == ["wrong", "unchecked"]
    page.click("#clear")
    page.click(cell("roll-npu-int8"))
    assert page.texts("#detail .answer b, .reason") == ["No. It crashes or hangs.", "Known fault. Divides by zero."]
    assert page.texts(".command pre")[0].endswith(f"--case={PLAIN} --runxfail")


def test_each_sample_has_its_message_and_command(page):
    page.click(cell("add-npu-float32"))
    page.value("document.querySelector('.samples').focus()")
    page.press(*["ArrowDown"] * 19)
    for _ in ("as chosen", "from its address"):
        assert page.texts(".message") == ["off by 19"]
        assert (
            page.texts(".command pre")[0] == "opinfo run --backend=npu --op=add --dtype=float32 --case=row19/gaps/out"
        )
        page.open(page.value("location.href"))


def test_a_message_stays_text(page):
    page.click(cell("add-npu-int8"))
    assert page.texts(".message") == [HOSTILE]
    page.type("#search", HOSTILE)
    assert cells(page) == ["add-npu-int8"]
    assert page.value("[document.title, document.images.length]") == ["opinfo report", 0]


def test_search(page):
    convolutions = [f"{CONV}-npu-float16", f"{CONV}-npu-float32"]
    additions = ["add-cpu-int8", "add-npu-int8", "add-npu-float16", "add-npu-float32"]
    wanted = {
        "inf": ["add-npu-float16"],
        "infer": ["addmm-npu-int8"],
        "opinfo": [],
        "F.conv2d": convolutions,
        "torch.nn.functional.conv2d": convolutions,
        "conv": convolutions,
        "aten::add": additions,
        "aten.add.Tensor": additions,
        "torch.add fp16": ["add-npu-float16"],
        "ADD torch.float16": ["add-npu-float16", "addmm-npu-float16"],
        "roll on cpu": ["roll-cpu-int8"],
        "add-npu-int8": ["add-npu-int8"],
        f"FAILED test_op[{CONV}-npu-float32] - 1 of 2": convolutions[1:],
        "row7/gaps/out": ["add-npu-float32"],
        "off by 13": ["add-npu-float32"],
        "divides by zero": ["roll-cpu-int8", "roll-npu-int8"],
        "constructor ([\\": [],
    }
    found = {}
    for text in wanted:
        page.type("#search", text)
        found[text] = cells(page)
    assert found == wanted


def test_the_address_holds_the_view_and_back_returns_to_the_one_before(page):
    def view():
        fields = page.value("[byId('search').value, byId('dtype').value, byId('unexpected').checked]")
        return fields, cells(page), page.texts("[aria-pressed=true], .cause .title, #detail:not([hidden]) h2")

    views = [view()]
    for step in (
        lambda: page.type("#search", *"add"),
        lambda: page.click("#kind-error"),
        lambda: (page.value("byId('dtype').focus()"), page.press("ArrowDown")),
        lambda: page.click("#unexpected"),
        lambda: page.click(cell("add-npu-int8")),
    ):
        step()
        assert view() not in views
        views.append(view())
    shared = page.value("location.href")
    for earlier in reversed(views[:-1]):
        page.value("new Promise((done) => { addEventListener('popstate', () => done()); history.back(); })")
        assert view() == earlier
    page.open(shared)
    assert view() == views[-1]


def test_an_address_of_an_earlier_release_or_of_another_run(page, address):
    page.open(f"{address}#add-npu-int8")
    assert page.texts("#detail h2") == ["add in int8 on npu"]
    page.open(f"{address}#backend=gone&dtype=gone&kinds=gone&cell=gone&cause=99")
    assert len(cells(page)) == len(WORLD) and page.value("byId('detail').hidden")


def test_the_keyboard(page):
    page.click("#to-matrix")
    page.press("Tab", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown", "Enter")
    assert page.value("document.activeElement.textContent") == f"{CONV} in float16 on npu"
    page.press(*["Tab"] * 4, "Enter")
    page.wait_for("document.activeElement.textContent === 'Copied'")
    assert page.value("navigator.clipboard.readText()") == page.texts(".command pre")[0]
    page.press("Escape")
    assert page.value("[byId('detail').hidden, document.activeElement.title]") == [
        True,
        f"{CONV}-npu-float16: wrong results",
    ]


def test_a_phone(page, address):
    page.open(address, width=360, height=640)
    fits = "Math.max(document.documentElement.scrollWidth, byId('detail').scrollWidth) <= 360"
    assert page.value(fits) and page.value("byId('scroller').clientHeight >= 200")
    page.click(cell("add-npu-int8"))
    assert page.texts(".message") == [HOSTILE] and page.value(fits)
    page.click(".close")
    page.click(cell("roll-npu-float32"))
    assert page.texts("#detail h2") == ["roll in float32 on npu"]


def test_a_killed_run(page, tmp_path):
    record(tmp_path / "r.jsonl", WORLD, killed_after=1)
    page.open(page_of(tmp_path / "r.jsonl") + "#cell=roll-cpu-int8")
    assert page.texts(".badge") == ["incomplete"] * 2 and "finished 1 of 11 tests" in page.texts("#gaps")[0]
    assert page.texts("#detail .answer b") == ["Unknown. The run ended before this test did."]


def test_a_copied_command_runs(page, folder):
    folder.write("my tables/neg.py", NEG_TABLE)
    folder.write("toy.py", neg_backend("return tensors[0]", when="tensors[0].shape == (3,)"))
    folder.opinfo("run", "--backend=toy.py", "--samples=my tables", "--only-samples", "--results=r.jsonl")
    page.open(page_of(folder.path / "r.jsonl"))
    page.click(".cause")
    page.click(".copy")
    page.wait_for("document.activeElement.textContent === 'Copied'")
    done = folder.python("-m", *shlex.split(page.value("navigator.clipboard.readText()")))
    assert (done.returncode, checked(done.stdout)) == (1, 1), done.stdout
    assert page.texts(".message")[0].splitlines()[0] in done.stdout
