"""Results files of runs that never happened, for testing what reads them. The real code applies the expectations."""

from dataclasses import asdict
from pathlib import Path

from opinfo import ids, names
from opinfo.expect import file as expectations_file
from opinfo.expect.failing import FailingList
from opinfo.expect.judging import Xfails
from opinfo.outcomes import Blame, Failure, LeftOut, Verdict, Why
from opinfo.results.expect.catalogue import Catalogue
from opinfo.results.reading import Record
from opinfo.results.writing import Writer

PLAIN = "a/contiguous/function"


def record(path, world, *, toml=None, only=lambda backend, name, dtype: True, shard=None, digest="d", torch="2.13.0",
           version="1.0", killed_after=None):  # fmt: skip
    """Write the results of a run of `world`, and return its verdicts.

    `world` maps (backend, record, dtype) to {sample: fate}. A fate is "pass", a `Why`, an outcome, or
    "outcome: message", and an outcome may be followed by " in KERNEL".
    A record is "op" or "op.variant". `toml` stands for a file given with --expect.
    """
    entries = expectations_file.read(Path(toml)) if toml and Path(toml).exists() else []
    catalogue = _catalogue(world)
    backends = sorted({backend for backend, _, _ in world})
    environment = {"device": "a device", "torch": torch, "driver": version}
    _check_names(entries, catalogue)
    lists = {str(toml): FailingList(Path(toml))} if toml else {}
    plan = [key for key in world if only(*key)]
    plan = plan[shard[0] - 1 :: shard[1]] if shard else plan

    writer = Writer(Path(path), started="2030-01-01T00:00:00+00:00", shard=shard, selection={})
    writer.line("plan", tests=[f"{name}-{backend}-{dtype}" for backend, name, dtype in plan])
    writer.line("catalogue", digest=digest, records=catalogue)
    holding, numbers, verdicts = {}, {}, []
    for backend in backends:
        holding[backend] = [entry for entry in entries if entry.holds_on(backend, environment)]
        files = {"own_file": f"{backend}.toml", "shared_files": [str(toml)] if toml else []}
        xfails = [asdict(entry) for entry in holding[backend]]
        numbers[backend] = writer.backend({"name": backend, "environment": environment, **files, "xfails": xfails})
    for backend, name, dtype in plan[:killed_after]:
        verdict = _verdict(backend, name, dtype, world[backend, name, dtype])
        own = [entry for entry in holding[backend] if entry.selects_test(verdict.op, name, dtype)]
        Xfails(own, lists, name, dtype, backend).apply(verdict)
        writer.test(verdict, numbers[backend])
        verdicts.append(verdict)
    if killed_after is None:
        writer.line("end", exit_status=0, seconds=1)
    writer.close()
    return verdicts


def _catalogue(world):
    dtypes, rows = {}, {}
    for (_, name, dtype), fates in world.items():
        dtypes.setdefault(name, set()).add(dtype)
        rows.setdefault(name, set()).update(map(ids.row_of, fates))
    return {n: [n.partition(".")[0], " ".join(sorted(dtypes[n])), " ".join(sorted(rows[n]))] for n in dtypes}


def _check_names(entries, catalogue):
    """A real run refuses an operator or a row that the tables lack."""
    known = Catalogue(
        {name: Record(op, dtypes.split(), rows.split()) for name, (op, dtypes, rows) in catalogue.items()}
    )
    for entry in entries:
        assert all(known.selected_by((op,)) for op in entry.op)
        rows = {row for name in known.selected_by(entry.op) for row in known.records[name].rows}
        names.require_known("case", entry.selector.rows, rows)


def _verdict(backend, name, dtype, fates):
    op, _, variant = name.partition(".")
    rerun = [f"--backend={backend}", f"--op={name}", f"--dtype={dtype}"]
    verdict = Verdict(op=op, variant=variant, backend=backend, dtype=dtype, rerun=rerun)
    verdict.rows = sorted(set(map(ids.row_of, fates)))
    for sample, fate in fates.items():
        outcome, _, message = fate.partition(": ")
        outcome, _, kernel = outcome.partition(" in ")
        if isinstance(fate, Why):
            verdict.left_out.append(LeftOut(sample, fate))
        elif outcome == "pass":
            verdict.passed.append(sample)
        else:
            failure = Failure(sample, f"torch.{op}(x)", outcome, "call", message or f"a {outcome}")
            verdict.failures.append(failure._replace(blame=Blame(kernel, PLAIN) if kernel else None))
    return verdict
