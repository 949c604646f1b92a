name: Prepare
description: Installs what Haft's own commands cannot, in a Debian container.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        apt-get update
        apt-get install --yes --no-install-recommends cmake g++ iproute2 make pkg-config
        # The runner owns the checkout, and the container's root runs git on it.
        git config --global --add safe.directory '*'
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
