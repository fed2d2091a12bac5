"""The shortcuts that make a start quick change nothing else."""

import pytest

ASKS_FOR_MODULES = """
    import inspect

    def own():
        return inspect.currentframe()

    borrowed = {"__name__": "inspect", "inspect": inspect}
    exec("frame = inspect.currentframe()", borrowed)
    for thing in (own(), own, borrowed["frame"]):
        print(getattr(inspect.getmodule(thing), "__name__", None))
"""


def test_frames_belong_to_the_same_modules_as_in_a_plain_import(folder):
    folder.write("asks.py", ASKS_FOR_MODULES)
    plain = folder.python("-c", "import asks")
    quick = folder.python("-c", "from opinfo.startup import import_quickly; import_quickly('asks')")
    assert plain.returncode == 0 and quick.stdout == plain.stdout


@pytest.mark.parametrize("module", ["json", "no_such_module"])
def test_the_interpreter_is_left_as_it_was(folder, module):
    script = f"""
        import contextlib, gc, inspect
        from opinfo.startup import import_quickly

        before = inspect.getmodule
        with contextlib.suppress(ImportError):
            import_quickly({module!r})
        print(gc.isenabled(), inspect.getmodule is before)
    """
    assert folder.python(folder.write("script.py", script)).stdout == "True True\n"


def test_a_spawned_worker_begins_without_torch(folder):
    assert folder.python("-c", "import sys, opinfo.isolation.entry; print('torch' in sys.modules)").stdout == "False\n"
