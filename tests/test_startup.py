"""The shortcuts that make a start quick change nothing else."""

import pytest


@pytest.mark.parametrize("module", ["json", "no_such_module"])
def test_the_interpreter_is_left_as_it_was(folder, module):
    script = f"""
        import contextlib, gc
        from opinfo.startup import import_quickly

        with contextlib.suppress(ImportError):
            import_quickly({module!r})
        print(gc.isenabled())
    """
    assert folder.python(folder.write("script.py", script)).stdout == "True\n"


def test_a_spawned_worker_begins_without_torch(folder):
    assert folder.python("-c", "import sys, opinfo.worker.entry; print('torch' in sys.modules)").stdout == "False\n"
