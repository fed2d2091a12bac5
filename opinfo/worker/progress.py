"""What a process is doing right now, in memory that can outlive it."""

import ctypes


class Progress(ctypes.Structure):
    _fields_ = (
        ("ticks", ctypes.c_uint64),
        ("stage", ctypes.c_char * 32),
        ("sample", ctypes.c_char * 400),
        ("last_called", ctypes.c_char * 400),
        ("may_abort", ctypes.c_char * 400),
        ("has_passed", ctypes.c_bool),
    )
    ticks: int
    stage: bytes
    sample: bytes
    last_called: bytes  # the last sample of this test that reached the backend
    may_abort: bytes  # a sample that the device may refuse by aborting
    has_passed: bool  # whether any sample of this test has

    def clear(self) -> None:
        """Or the next test's sample of the same name could get the blame."""
        self.sample = self.last_called = self.may_abort = b""

    def begin(self, sample: str) -> None:
        self.stage = b"reference"
        self.sample = sample.encode()
        self.ticks += 1

    def begin_call(self) -> None:
        self.stage = b"context"
        self.last_called = self.sample
