name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: bash .ci/run

  # Stale rows, or a study with no results, stop this job and leave the published site as it is.
  # It needs Settings > Pages > Source to be GitHub Actions, which no workflow's own token can set.
  publish:
    needs: test
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: make report ARGS="--mode replay --strict"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v5

  # Runs once the repository variable GPU_RUNNER holds a runner's label; never on a pull request,
  # whose code would run on that machine.
  gpu:
    if: vars.GPU_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.GPU_RUNNER }}
    concurrency: gpu
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
        with:
          # A persistent runner keeps its home, where a second download would find the first.
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: make report ARGS="--mode measure"
      - run: make test ARGS="-m gpu"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: measured
          path: |
            runs
            site
