# Attaches the built package to the release of each version tag, so that installing it needs no Rust.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  pack:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Check that the tag is the package's version
        run: |
          version="v$(node --print 'require("./package.json").version')"
          [ "$GITHUB_REF_NAME" = "$version" ] || { echo "package.json has $version, not $GITHUB_REF_NAME." >&2; exit 1; }
      - run: rustup update stable
      - run: npm pack
      - name: Try the package as a user would
        run: |
          npm install --prefix "$RUNNER_TEMP/trial" ./weightroom-*.tgz
          "$RUNNER_TEMP/trial/node_modules/.bin/weightroom" check tests/fixtures/checkpoints/tf1-adam
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: weightroom-*.tgz
          if-no-files-found: error

  # Apart from the build, so that no dependency's code runs with a token that can write.
  attach:
    needs: pack
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: package
      # A release that was made in GitHub's own form is there already.
      - run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
      - run: gh release upload "$GITHUB_REF_NAME" weightroom-*.tgz --clobber
