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
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  # Stale rows, or a study with no results, stop this job and leave the published site as it is.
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
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make report ARGS="--mode replay --strict"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4

  # Runs once the repository variable GPU_RUNNER holds a runner's label; never on a pull request,
  # whose code would run on that machine.
  gpu:
    if: vars.GPU_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.GPU_RUNNER }}
    concurrency: gpu
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make report ARGS="--mode measure"
      - run: make test ARGS="-m gpu"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: measured
          path: |
            runs
            site
