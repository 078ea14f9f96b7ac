# Builds the wheels and the sdist, and keeps them as artifacts. It publishes nothing.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      # Its settings are in pyproject.toml.
      - run: pipx run cibuildwheel==4.4.0 --output-dir dist
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: cpu
          path: dist

  # It holds nothing of Python's, so one build serves every version.
  cuda:
    needs: cpu
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: cuda
          create-args: >-
            --channel conda-forge cuda-version=13.0 cuda-nvcc-impl libcublas-dev libcusolver-dev
            libcusparse-dev
      - uses: actions/download-artifact@v5
        with:
          name: cpu
          path: dist
      - run: scripts/build-wheels.sh cuda
      - run: scripts/test-wheels.sh
      - uses: actions/upload-artifact@v4
        with:
          name: cuda
          path: dist/matstack_cuda13-*.whl
