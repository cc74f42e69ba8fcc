name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Lint, import layers, types and tests, installed as on a contributor's machine.
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  tests:
    name: ${{ matrix.os }}, ${{ matrix.versions.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        versions:
          - name: oldest, PyQt5
            python: "3.12"
            packages: --requirement .ci/oldest.txt
          - name: newest, PyQt6
            python: ""  # An empty python-version selects python-version-file.
            packages: PyQt6 PyQt6-WebEngine
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.versions.python }}
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: setup.py
      - run: tools/system-libraries.sh
      - run: python -m pip install --editable ".[dev]" ${{ matrix.versions.packages }}
      - run: python -m pytest --numprocesses auto --dist worksteal
