name: pull request

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Tests and lint
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v3
      - name: Let Chromium make its sandbox
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  official-images:
    name: A short suite on the official images
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: make build
      - name: Run the suite
        run: |
          status=0
          bin/checker suite sqs-standard sqs-delete-first rabbitmq-quorum rabbitmq-no-confirms postgres-two-phase \
            --runtime docker --budget 15m --out results/runs/pull-request || status=$?
          cat results/runs/pull-request/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: results/runs/pull-request
          retention-days: 14
          overwrite: true
