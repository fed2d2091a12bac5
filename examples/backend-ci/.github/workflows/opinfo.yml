# Checks the backend of npu.py against npu.toml in four shards, and merges them into a report.
name: opinfo

on: [push, pull_request]

permissions:
  contents: read

env:
  # Change this to where pip can get your copy of opinfo. Pin a commit: new tables find new failures.
  OPINFO: git+https://github.com/OWNER/opinfo@COMMIT

jobs:
  operators:
    runs-on: self-hosted # change this to a runner that has the device
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.15" } # or the one that your torch needs
      - run: pip install "$OPINFO" . # the dot is your extension
      - run: opinfo run --backend=npu.py --shard=${{ matrix.shard }}/${{ strategy.job-total }} --results=results/${{ matrix.shard }}.jsonl
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results-${{ matrix.shard }}
          path: results

  summary:
    needs: operators
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v6
        with: { python-version: "3.15" }
      - run: pip install --no-deps "$OPINFO" packaging # reading results needs no torch
      - uses: actions/download-artifact@v7
        with: { pattern: results-*, path: results, merge-multiple: true }
      - run: opinfo report results >> "$GITHUB_STEP_SUMMARY"
      - run: opinfo report results -o report.html
      - uses: actions/upload-artifact@v6
        with: { name: report, path: report.html }
