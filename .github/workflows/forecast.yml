# Runs a pull request and its base, and writes the metrics, the settings and the comparison to the job summary.
# It requires no DVC remote and no secret. To do the same on any machine: foreproof ci main
name: forecast

on: pull_request

permissions:
  contents: read

concurrency:
  group: forecast-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2  # the pull request as merged, and its first parent, which is the base
          persist-credentials: false

      - uses: astral-sh/setup-uv@v10.3.3  # this action has no tag for a major version
        with:
          python-version: "3.14"

      - name: Install foreproof
        run: |
          if [ -f uv.lock ]; then
            uv sync --frozen --no-dev
          else
            uv venv
            uv pip install --compile-bytecode -r requirements.txt
          fi

      - name: Cache the compiled kernels
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/foreproof/kernels
          key: kernels-${{ runner.os }}-${{ hashFiles('uv.lock', 'requirements.txt', 'src/foreproof/kernels/*.py') }}

      - name: Compare with the base
        env:
          FOREPROOF_CACHE: ${{ runner.temp }}/foreproof
        run: |
          git tag --force base HEAD^1
          .venv/bin/foreproof ci base
