name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night hands its trend on to the next.
concurrency: nightly

env:
  NIGHTS: results/runs/nights

jobs:
  # Shards merge only if they had the same program, date and seeds, so those are settled once.
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    outputs:
      night: ${{ steps.night.outputs.night }}
      seed: ${{ steps.night.outputs.seed }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: make build
      - uses: actions/upload-artifact@v7
        with:
          name: checker
          path: bin/checker
          retention-days: 14
          overwrite: true
      - id: night
        run: |
          night=$(date -u +%F)
          printf '%s\n' "night=$night" "seed=${night//-/}00" >>"$GITHUB_OUTPUT"

  docker:
    name: Official images, shard ${{ matrix.shard }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/suite
        with:
          name: docker-${{ matrix.shard }}
          night: ${{ needs.plan.outputs.night }}
          seed: ${{ needs.plan.outputs.seed }}
          arguments: sqs-* rabbitmq-* postgres-* --runtime docker --shard ${{ matrix.shard }}/${{ strategy.job-total }} --seeds 3 --parallel 2 --budget 45m

  builtin:
    name: Simulator
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/suite
        with:
          name: builtin
          night: ${{ needs.plan.outputs.night }}
          seed: ${{ needs.plan.outputs.seed }}
          arguments: --runtime builtin --seeds 10 --parallel 12 --budget 45m

  # Opt in by reading both licences (see docs/servicebus.md) and, if you accept
  # them, setting these two repository variables to Y.
  servicebus-emulator:
    name: Microsoft's Service Bus emulator
    needs: plan
    if: vars.ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA == 'Y' && vars.ONCECHECK_ACCEPT_SQL_SERVER_EULA == 'Y'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA: ${{ vars.ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA }}
      ONCECHECK_ACCEPT_SQL_SERVER_EULA: ${{ vars.ONCECHECK_ACCEPT_SQL_SERVER_EULA }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/suite
        with:
          name: servicebus-emulator
          night: ${{ needs.plan.outputs.night }}
          seed: ${{ needs.plan.outputs.seed }}
          arguments: servicebus-* --runtime docker --parallel 1 --budget 45m

  report:
    needs: [plan, docker, builtin, servicebus-emulator]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read
    env:
      NIGHT: ${{ needs.plan.outputs.night }}
    steps:
      - name: Fetch the last 60 nights from the latest run that has them
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir -p "$NIGHTS"
          runs=$(gh run list --workflow nightly.yml --branch "$GITHUB_REF_NAME" --status completed --limit 20 --json databaseId --jq '.[].databaseId')
          for run in $runs; do
            gh run download "$run" --name trend --dir "$NIGHTS" && break
          done
          find "$NIGHTS" -mindepth 1 -maxdepth 1 | sort | head -n -60 | xargs -r rm -r
      - uses: actions/download-artifact@v8
        with:
          name: checker
          path: bin
      - uses: actions/download-artifact@v8
        with:
          pattern: suite-*
          merge-multiple: true
          path: ${{ env.NIGHTS }}
      - if: contains(needs.*.result, 'failure')
        run: echo "**A job failed.** A suite that left no record is not counted below." >>"$GITHUB_STEP_SUMMARY"
      - name: Merge the shards
        run: |
          chmod +x bin/checker
          status=0
          bin/checker report "$NIGHTS" --night "$NIGHT" --out "$NIGHTS/index" || status=$?
          cat "$NIGHTS/index/summary.md" >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: ${{ env.NIGHTS }}
          retention-days: 30
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: trend
          path: |
            ${{ env.NIGHTS }}/*/*/suite.json
            ${{ env.NIGHTS }}/*/*/journal.jsonl
          overwrite: true

  one-machine:
    name: Native servers, the slow tests and the soundness campaign
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v3
      - run: make nightly
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: one-machine
          path: results/runs
          retention-days: 14
          overwrite: true
