name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  newest-libraries:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[dev]"
      - if: runner.os == 'Linux' && matrix.python == '3.11'
        run: ruff check . && ruff format --check . && mypy && sphinx-build -W -q -c docs . build/site
      - run: pytest -n 2 --dist worksteal -m "not slow"
      - run: pytest -n 2 --dist worksteal -m slow
  lowest-libraries:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python scripts/check_install.py "$RUNNER_TEMP/venv" --test --lowest
      - name: Draw with plain pygame, which other libraries install over pygame-ce
        run: |
          "$RUNNER_TEMP/venv/bin/python" -m pip install pygame
          "$RUNNER_TEMP/venv/bin/pytest" tests/test_ttt_envs/render/test_frames.py -m "not slow"
