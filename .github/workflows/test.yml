# Untried: actionlint passes, but GitHub has not run this file.
name: Test

on:
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.command }} on Node ${{ matrix.node }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: "20", command: bash .ci/run }
          - { node: "20", command: npm run test:release }
          - { node: current, command: npm test }
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: node:${{ matrix.node }}-bookworm
      # Some tests make mount and network namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: ${{ matrix.command }}
