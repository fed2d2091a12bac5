# docs/ci.md explains these jobs. examples/backend-ci has a shorter workflow for a backend's own repository.
name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash # on Windows too

jobs:
  framework:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version, cache: pip }
      - run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers libvulkan1
      - run: make lint # which also makes .venv
      - run: .venv/bin/pytest tests --ignore=tests/test_ops.py -n auto

  windows:
    runs-on: windows-2025
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version }
      - run: pip install . torch==2.13.0
      - run: opinfo run --backend=cpu --backend=meta --op=flip --op=roll --op=tril --op=neg --results=results.jsonl
      - run: opinfo report results.jsonl -o report.html
      - run: pytest tests/test_survival.py --backend=cpu -k "can_be_xfailed or unusable_device or keeps_hanging"

  operators:
    name: ${{ matrix.name }} ${{ matrix.shard }}/${{ matrix.shards }}
    runs-on: ${{ matrix.os || 'ubuntu-24.04' }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: cpu, backend: cpu, shard: 1, shards: 2, install: torch==2.13.0 }
          - { name: cpu, backend: cpu, shard: 2, shards: 2, install: torch==2.13.0 }
          - { name: cpu-newest, backend: cpu, shard: 1, shards: 1, install: torch==2.16.0, python: "3.15" }
          - { name: vulkan, backend: vulkan, shard: 1, shards: 4, install: torch==2.13.0 torchvulkan==0.2.1 }
          - { name: vulkan, backend: vulkan, shard: 2, shards: 4, install: torch==2.13.0 torchvulkan==0.2.1 }
          - { name: vulkan, backend: vulkan, shard: 3, shards: 4, install: torch==2.13.0 torchvulkan==0.2.1 }
          - { name: vulkan, backend: vulkan, shard: 4, shards: 4, install: torch==2.13.0 torchvulkan==0.2.1 }
          # The expectations of MPS are unconfirmed, so its failures show in the report and do not fail the job.
          - { name: mps, backend: mps, shard: 1, shards: 2, install: torch==2.13.0, os: macos-15, survey: true }
          - { name: mps, backend: mps, shard: 2, shards: 2, install: torch==2.13.0, os: macos-15, survey: true }
          # The expectations were made on Linux, so the same holds for Windows. The `windows` job must pass.
          - { name: cpu-windows, backend: cpu, shard: 1, shards: 1, install: torch==2.13.0, os: windows-2025, survey: true }
          # torch 2.0 has faults that the expectations do not list. These operators show that opinfo works there.
          - name: cpu-oldest
            backend: cpu
            shard: 1
            shards: 1
            python: "3.11"
            install: torch==2.0.0 numpy<2
            select: --op=expand --op=flip --op=roll --op=tril --op=neg --op=cos
    env:
      INSTALL: ${{ matrix.install }}
      SELECT: ${{ matrix.select }}
      SURVEY: ${{ matrix.survey }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "${{ matrix.python }}", python-version-file: .python-version }
      - if: matrix.backend == 'vulkan'
        run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers libvulkan1
      - name: Install
        run: |
          read -ra packages <<< "$INSTALL"
          pip install . "${packages[@]}"
      - name: Check the operators
        timeout-minutes: 170 # less than the job's, so that what was finished is still uploaded
        run: |
          read -ra selection <<< "$SELECT"
          status=0
          opinfo run --backend=${{ matrix.backend }} --shard=${{ matrix.shard }}/${{ matrix.shards }} -n auto \
            --results=results/${{ matrix.name }}-${{ matrix.shard }}.jsonl "${selection[@]}" || status=$?
          if [ "$SURVEY" = true ] && [ "$status" = 1 ]; then status=0; fi
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results-${{ matrix.name }}-${{ matrix.shard }}
          path: results

  summary:
    needs: operators
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version }
      - run: pip install --no-deps . packaging # reading results needs no torch
      - uses: actions/download-artifact@v7
        with: { pattern: results-*, path: results, merge-multiple: true }
      - run: opinfo report results >> "$GITHUB_STEP_SUMMARY"
      - run: opinfo report results -o report.html
      - uses: actions/upload-artifact@v6
        with: { name: report, path: report.html }
