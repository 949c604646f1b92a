# Builds each platform package, and keeps its tarball if the device's tests pass there.
# Untried: actionlint passes, but GitHub has not run this file. Only the linux-x64 package has ever been built.
name: Platform packages

on:
  pull_request:
    paths:
      - packages/backend-cpu/**
      - tools/scripts/src/native/**
      - tools/scripts/src/release/**
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.platform }}${{ matrix.untried && ' (untried)' || '' }}
    strategy:
      fail-fast: false
      matrix:
        # Building in Debian 12 is what sets the oldest glibc that the packages load on.
        include:
          - { platform: linux-x64, untried: false, runner: ubuntu-24.04, image: "node:20-bookworm" }
          - { platform: linux-arm64, untried: true, runner: ubuntu-24.04-arm, image: "node:20-bookworm" }
          - { platform: darwin-arm64, untried: true, runner: macos-15, image: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    # A release goes ahead without an untried platform that fails.
    continue-on-error: ${{ matrix.untried }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        uses: ./.github/actions/prepare
      - if: runner.os == 'macOS'
        uses: actions/setup-node@v5
        with:
          node-version: 20
          package-manager-cache: false
      - if: runner.os == 'macOS'
        run: |
          brew install onednn highway eigen libomp
          echo "CMAKE_PREFIX_PATH=$(brew --prefix libomp)" >> "$GITHUB_ENV"
      - run: npm run pack:release -- --platform-only tarballs
      # Not `npm test`, which also builds the opt-in addons, and those are for Linux.
      - run: |
          npm run haft -- doctor
          node_modules/.bin/vitest run packages/haft/test/conformance
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: tarballs/*.tgz
          if-no-files-found: error
