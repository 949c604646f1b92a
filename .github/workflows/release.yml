# While changesets are waiting, keeps a pull request open that turns them into versions. Once that is merged, publishes
# the packages whose versions are new. It does neither until the repository has the variable NPM_REGISTRY, with a
# registry's address, and the secret NPM_TOKEN.
# Untried: actionlint passes and `npm run test:release` runs these commands on loopback, but GitHub has not run this file.
name: Release

on:
  push:
    branches: [main]

concurrency: release

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  version:
    if: vars.NPM_REGISTRY != ''
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    outputs:
      waiting: ${{ steps.changesets.outputs.hasChangesets }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          package-manager-cache: false
      - run: npm run pnpm -- install --frozen-lockfile
      - id: changesets
        uses: changesets/action@v1
        with:
          version: node_modules/.bin/changeset version
          title: Version the packages
          commit: Version the packages
        env:
          GITHUB_TOKEN: ${{ github.token }}

  platforms:
    if: needs.version.outputs.waiting == 'false'
    needs: version
    uses: ./.github/workflows/platforms.yml

  publish:
    needs: platforms
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - uses: actions/download-artifact@v5
        with:
          path: tarballs
          merge-multiple: true
      - run: npm run pack:release -- tarballs
      - name: Publish
        shell: bash
        env:
          REGISTRY: ${{ vars.NPM_REGISTRY }}
          TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          address=${REGISTRY#*:}
          npm config set "${address%/}/:_authToken" "$TOKEN"
          npm run publish:release -- tarballs "$REGISTRY"
