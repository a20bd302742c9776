name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test-and-package:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Keep what clang-tidy has passed
        uses: actions/cache@v4
        with:
          path: ~/.cache/quantloupe-tidy
          key: tidy-${{ github.sha }}
          restore-keys: tidy-
      - run: .ci/run
      - run: installer/package.sh
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/packages/*.deb
            build/packages/*.tar.gz
          if-no-files-found: error
