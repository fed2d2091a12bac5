"""What a worker is asked to check, and how it can fail to finish."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opinfo import names
from opinfo.expectations import Entry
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
    # Where several processes are offered the job: a file, and whichever creates it does the work.
    claim: Path | None = None
    # The samples that cost an earlier process its life, and so are not run again. None stands for a pass.
    settled: Mapping[str, Fault | None] = field(default_factory=dict)


class DeviceLost(Exception):
    """A sample left the device unusable for this process."""

    def __init__(self, sample: str, fault: Fault | None) -> None:
        super().__init__(sample, fault)
        self.sample, self.fault = sample, fault
