name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  campaign:
    name: Soundness campaign, and every scenario on native servers
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: make nightly
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: campaign
          path: results/runs

  official-images:
    name: LocalStack and RabbitMQ from their official images
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build
      - run: bin/checker suite 'sqs-*' 'rabbitmq-*' --runtime docker --parallel 1
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: official-images
          path: results/runs

  # Opt in by reading both licences (see docs/servicebus.md) and, if you accept
  # them, setting these two repository variables to Y.
  servicebus-emulator:
    name: Microsoft's Service Bus emulator
    if: vars.ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA == 'Y' && vars.ONCECHECK_ACCEPT_SQL_SERVER_EULA == 'Y'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA: ${{ vars.ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA }}
      ONCECHECK_ACCEPT_SQL_SERVER_EULA: ${{ vars.ONCECHECK_ACCEPT_SQL_SERVER_EULA }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build
      - run: bin/checker suite 'servicebus-*' --runtime docker --parallel 1
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: servicebus-emulator
          path: results/runs
