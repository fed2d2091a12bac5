from opinfo.plugin import test_op  # noqa: F401
