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
      - name: Install what the next step unpacks with
        run: apt-get update -qq && apt-get install -y -qq bzip2 ca-certificates
      - name: Install GCC 16 and CMake 4.4, which Debian 12 lacks
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: --channel conda-forge gxx_impl_linux-64=16 cmake=4.4
      - name: Use them with Debian's libraries
        run: |
          tools="$MAMBA_ROOT_PREFIX/envs/tools"
          printf '#!/bin/sh\nexec %s --sysroot=/ "$@"\n' "$tools/bin/x86_64-conda-linux-gnu-g++" >/usr/local/bin/c++
          chmod +x /usr/local/bin/c++
          ln -s "$tools"/bin/{cmake,ctest,cpack} /usr/local/bin
          ln -s "$tools"/lib/{libstdc++.so.6,libgcc_s.so.1} /usr/local/lib
          ldconfig
        shell: bash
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
