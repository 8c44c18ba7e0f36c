name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # Each archive has the Lambda's package, and the command for one platform. The action installs the wheel beside it.
  dist:
    strategy:
      matrix:
        # The command needs a glibc as new as its builder's, so the oldest runner builds it.
        runner: [ubuntu-22.04, macos-14]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup default 1.95 && rustup target add x86_64-unknown-linux-gnu
      # The action finds its release by the version in Cargo.toml.
      - run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      # Nobody waits for this build, so it optimises every crate.
      - run: CARGO_PROFILE_RELEASE_OPT_LEVEL=s make dist
      - run: |
          name="fivetran-lineage-$GITHUB_REF_NAME-$(uname -s)-$(uname -m)"
          cp dist/*.whl .
          mv dist "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: |
            fivetran-lineage-*.tar.gz
            fivetran_lineage-*.whl

  publish:
    needs: dist
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum fivetran-lineage-*.tar.gz fivetran_lineage-*.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes fivetran-lineage-*.tar.gz fivetran_lineage-*.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
