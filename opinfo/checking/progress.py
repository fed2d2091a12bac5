"""What a process is doing right now, in memory that can outlive it."""

import ctypes


class Progress(ctypes.Structure):
    _fields_ = (("ticks", ctypes.c_uint64), ("stage", ctypes.c_char * 32), ("sample", ctypes.c_char * 400))
    ticks: int
    stage: bytes
    sample: bytes

    def begin(self, sample: str) -> None:
        self.stage = b"reference"
        self.sample = sample.encode()
        self.ticks += 1
