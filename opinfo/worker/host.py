"""The side that runs samples: a backend that has been set up, in whichever process."""

import platform
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import torch

from opinfo.adapters import Adapter
from opinfo.backend import Compiler
from opinfo.errors import BadInput, Unavailable, summarize
from opinfo.execute import PlainCpu
from opinfo.table import catalogue
from opinfo.table.forms import forms_of
from opinfo.worker.batching import BatchRunner
from opinfo.worker.job import Job
from opinfo.worker.progress import Progress
from opinfo.worker.runner import Runner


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
        forms_of.cache_clear()  # the setup may have registered operators that the parent looked for
        self.environment = {"device": self.backend.device} | described | machine_facts()

    def runner(self, job: Job) -> Runner:
        if job.record not in self.tables:
            raise BadInput(f"the tables changed during the run: {job.record} is gone")
        backend = PlainCpu() if job.on_cpu_alone else self.backend
        kind = BatchRunner if isinstance(backend, Compiler) else Runner
        return kind(backend, self.progress, self.tables[job.record], job)
