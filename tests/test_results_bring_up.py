"""Follows docs/bring-up.md, and then the workflow that it copies."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

# There is no NPU, so the page's adapter gets the CPU, and faults.
STAND_IN = """device = "cpu"

    def run(self, function, tensors):
        if not tensors[0].is_floating_point():
            raise NotImplementedError("no integers yet")
        result = function(*tensors)
        return result + 1 if tensors[0].storage_offset() and result.dim() == 2 else result
"""


def test_the_page_leads_to_a_green_sharded_job(folder):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/bring-up.md").read_text(), re.DOTALL)
    assert len(commands) <= 5
    install, write_adapter, run, expect, copy_workflow = commands
    assert install == "pip install ../opinfo\n"

    (folder.path / "opinfo").symlink_to(ROOT)
    folder.write("bin/opinfo", f'#!/bin/sh\nexec "{sys.executable}" -m opinfo "$@"\n').chmod(0o755)
    repository = folder.write("repository/torch_npu.py", "").parent
    environment = os.environ | {
        "PATH": f"{folder.path / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTEST_ADDOPTS": "--op=fliplr --op=flipud --dtype=int8 --dtype=float16",
        "PYTEST_XDIST_AUTO_NUM_WORKERS": "0",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }

    def shell(command, status=0):
        done = subprocess.run(command, shell=True, cwd=repository, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    shell(write_adapter.replace('device = "npu"\n', STAND_IN))
    shell(run, status=1)
    not_implemented, faults = shell(expect).split("\nNot implemented (")[1].split("\nWrong results")
    assert all(word in not_implemented for word in ("unsupported on npu", "fliplr", "flipud"))
    assert "fliplr at stage call: wrong values" in faults
    shell(copy_workflow)

    workflow = (repository / ".github/workflows/opinfo.yml").read_text()
    shards = re.search(r"shard: \[(.*)\]", workflow)[1].split(", ")
    job, *summary = re.findall(r"- run: (opinfo .*)", workflow)
    for shard in shards:
        shell(job.replace("${{ matrix.shard }}", shard).replace("${{ strategy.job-total }}", str(len(shards))))
    for command in summary:
        shell(command)
    assert "| `npu` | **green** | 4 | 0 |" in (repository / "summary.md").read_text(encoding="utf-8")
    assert (repository / "report.html").exists()
    assert shell("opinfo expect results") == "npu.toml: nothing to change\n"
    assert "0 broke, 0 fixed, 0 changed, 0 no longer run" in shell("opinfo diff first.jsonl results")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflows_are_clean():
    workflows = [ROOT / ".github/workflows/ci.yml", ROOT / "examples/backend-ci/.github/workflows/opinfo.yml"]
    done = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
