"""The side that runs samples: a backend that has been set up, in whichever process."""

import platform
import sys
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from opinfo.adapters import Adapter
from opinfo.backend import Compiler
from opinfo.errors import BadInput, Unavailable, summarize
from opinfo.execute import PlainCpu
from opinfo.table import catalogue
from opinfo.table.catalogue import Table
from opinfo.table.forms import forms_of
from opinfo.worker.bad_indices import check_declaration
from opinfo.worker.batching import BatchRunner
from opinfo.worker.health import Health, Trouble
from opinfo.worker.job import Job, Unusable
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
    bad_indices: bool = False  # for every job, also those that tools make
    runner: type[Runner] = Runner  # for a backend that is no compiler
    # Any dispatch mode or compiler imports this, at a second for each new process. Forks inherit it.
    preload: tuple[str, ...] = ("torch._dynamo",)
    shares_temporary_files: bool = False  # for code that keeps its caches among them

    def tables(self) -> dict[str, Table]:
        return catalogue.load(self.folders)


class Host:
    def __init__(self, setup: Setup, progress: Progress, is_replaceable: bool = True) -> None:
        self.backend, self.progress = setup.adapter.make(), progress
        self.setup, self.tables = setup, setup.tables()
        failure = Unavailable
        try:
            self.backend.setup()
            failure = Unusable
            torch.device(self.backend.device)
            described = {key: str(value) for key, value in self.backend.describe().items()}
        except Unavailable:
            raise
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) == setup.adapter.path]
            where = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
            raise failure(f"{where}{summarize(error)}") from error
        check_declaration(self.backend)
        self.health = Health(self.backend, is_replaceable)
        forms_of.cache_clear()  # the setup may have registered operators that the parent looked for
        self.environment = {"device": self.backend.device} | described | machine_facts()

    def require_transfer(self) -> None:
        self.health.require_transfer()

    def adopt_probe(self, kernel: str) -> Trouble | None:
        return self.health.adopt(kernel)

    def runner(self, job: Job) -> Runner:
        if job.record not in self.tables:
            raise BadInput(f"the tables changed during the run: {job.record} is gone")
        backend = PlainCpu() if job.on_cpu_alone else self.backend
        health = Health(backend) if job.on_cpu_alone else self.health
        kind = BatchRunner if isinstance(backend, Compiler) else self.setup.runner
        job = replace(job, bad_indices=self.setup.bad_indices)
        return kind(backend, self.progress, self.tables[job.record], job, health)
