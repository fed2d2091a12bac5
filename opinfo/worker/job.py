"""What a worker is asked to check, and how it can fail to finish."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opinfo import names
from opinfo.compare.findings import Comparison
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
    first_row: int = 0
    # Several processes share a test by each taking every so-manyth row.
    row_step: int = 1
    # Whether the CPU takes the backend's place, to learn whether a crash needs the backend.
    on_cpu_alone: bool = False
    # The samples that cost an earlier process its life, and so are not run again. None stands for a pass.
    settled: Mapping[str, Fault | None] = field(default_factory=dict)


class DeviceLost(Exception):
    """A sample left the device unusable for this process."""

    def __init__(self, sample: str, comparison: Comparison) -> None:
        super().__init__(sample, comparison)
        self.sample, self.comparison = sample, comparison
