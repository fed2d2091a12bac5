"""What a worker is asked to check, and how it can fail to finish."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opinfo import names
from opinfo.comparison.findings import Comparison
from opinfo.errors import Unavailable
from opinfo.expect.entries import Entry
from opinfo.outcomes import Fault


@dataclass(frozen=True)
class Job:
    """One test, or the rest of one after its process was lost."""

    record: str
    dtype: str
    cases: names.Patterns = ()
    entries: tuple[Entry, ...] = ()
    large: bool = False
    all_samples: bool = False
    quick: bool = False
    bad_indices: bool = False
    max_crashes: int | None = None
    first_row: int = 0
    # Several processes share a test by each taking every so-manyth row.
    row_step: int = 1
    # Whether the CPU takes the backend's place, to learn whether a crash needs the backend.
    on_cpu_alone: bool = False
    # The samples that cost an earlier process its life, and so are not run again. None stands for a pass.
    settled: Mapping[str, Fault | None] = field(default_factory=dict)
    # The samples that found too little memory in an earlier process. Now their outcome stands.
    retried: frozenset[str] = frozenset()
    # Whether the device is probed after every sample, to learn which one breaks it.
    is_careful: bool = False
    # Whether the test has crashed too often, so that all that is not settled is left out.
    is_stopped: bool = False


class Unusable(Unavailable):
    """The backend says that it is available, and its device does not work. That is never a reason to skip it."""


class DeviceLost(Exception):
    """A sample left the device unusable for this process."""

    def __init__(self, sample: str, comparison: Comparison, cause: str = "") -> None:
        super().__init__(sample, comparison, cause)
        self.sample, self.comparison, self.cause = sample, comparison, cause


class Doubt(DeviceLost):
    """The device is unusable, and may have been so before this sample."""


class Exhausted(DeviceLost):
    """Memory ran out, and earlier samples may have taken it."""
