# docs/gpu-runners.md explains how to attach runners to this.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: 17 3 * * * # A runner's driver can change without a commit.
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  reference:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    container: ${{ matrix.image }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Checks, image: 'debian:12', command: .ci/run}
          - {name: Archive and subproject, image: 'debian:12', command: .ci/run sources}
          - {name: Bare Ubuntu, image: 'ubuntu:24.04', command: ./run conformance && ./run test}
          - {name: CUDA 12.8, image: 'nvidia/cuda:12.8.1-devel-ubuntu24.04', command: .ci/run compilers}
          - {name: CUDA 13.2, image: 'nvidia/cuda:13.2.0-devel-ubuntu24.04', command: .ci/run compilers}
    steps:
      - name: Install Git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: ${{ matrix.command }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: Reports of ${{ matrix.name }}
          path: |
            build/reports
            build-ci/plain/reports
          if-no-files-found: ignore

  gpu:
    name: ${{ matrix.gpu }}, shard ${{ matrix.shard }}
    # Code from a fork never runs on our own machines.
    if: >-
      vars.GPU_RUNNERS != '' &&
      (github.event_name != 'pull_request' ||
       github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: [self-hosted, gpu, '${{ matrix.gpu }}']
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        gpu: ${{ fromJSON(vars.GPU_RUNNERS) }}
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build
        run: |
          meson setup build --prefix "$PWD/build/graphlet" -Dshard=${{ matrix.shard }}/2
          meson install -C build --quiet
          tar -czf build/graphlet.tar.gz -C build graphlet
      - run: meson test -C build --setup gpu --suite gpu --print-errorlogs
      - if: ${{ !cancelled() && matrix.shard == 1 }}
        run: ./run conformance --subject cuda-core --driver cuda --out build/reports/cuda-core
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard.${{ matrix.gpu }}.${{ matrix.shard }}
          path: |
            build/graphlet.tar.gz
            build/reports/tests/gpu.shard

  report:
    name: ${{ matrix.gpu }}, report
    needs: gpu
    if: ${{ !cancelled() && needs.gpu.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        gpu: ${{ fromJSON(vars.GPU_RUNNERS) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: shard.${{ matrix.gpu }}.*
          path: shards
      - name: Merge, and compare with the baseline
        run: |
          shopt -s globstar # A lone artifact gets no folder of its own.
          programs=(shards/**/graphlet.tar.gz)
          tar -xzf "${programs[0]}"
          scripts/report-shards graphlet/bin/graphlet-cts conformance/baselines report \
            shards/**/reports/tests/gpu.shard >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: Report of ${{ matrix.gpu }}
          path: report
