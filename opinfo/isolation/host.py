"""The side that runs samples: a backend that has been set up, in whichever process."""

import platform
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import torch

from opinfo import catalogue
from opinfo.adapters import Adapter
from opinfo.backend import Compiler
from opinfo.checking.batching import BatchRunner
from opinfo.checking.dataless import DatalessRunner
from opinfo.checking.job import Job
from opinfo.checking.progress import Progress
from opinfo.checking.runner import Runner
from opinfo.errors import BadInput, Unavailable, summarize


def machine_facts() -> dict[str, str]:
    """What `when` can test on every backend, beside what the backend says of itself."""
    return {
        "torch": str(torch.__version__),
        "python": platform.python_version(),
        "platform": sys.platform,
        "machine": platform.machine(),
    }


@dataclass(frozen=True)
class Setup:
    """All that a new process needs to become a host."""

    adapter: Adapter
    folders: tuple[Path, ...] = ()


class Host:
    def __init__(self, setup: Setup, progress: Progress) -> None:
        self.backend, self.progress = setup.adapter.make(), progress
        self.tables = catalogue.load(setup.folders)
        try:
            self.backend.setup()
            torch.device(self.backend.device)
            described = {key: str(value) for key, value in self.backend.describe().items()}
        except Unavailable:
            raise
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) == setup.adapter.path]
            where = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
            raise Unavailable(f"{where}{summarize(error)}") from error
        self.environment = {"device": self.backend.device} | described | machine_facts()

    def runner(self, job: Job) -> Runner:
        if job.record not in self.tables:
            raise BadInput(f"the tables changed during the run: {job.record} is gone")
        kind = BatchRunner if isinstance(self.backend, Compiler) else Runner
        return (kind if self.backend.has_data else DatalessRunner)(
            self.backend, self.progress, self.tables[job.record], job
        )
