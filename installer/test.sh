#!/usr/bin/env bash
# Installs what is missing, builds everything and runs every test, with no display. Arguments go to CMake.
set -euo pipefail
# shellcheck source=installer/setup.sh
source "$(dirname "$0")/setup.sh"

install_missing locales # one test runs in a German locale
build_target all -DQUANTLOUPE_TESTS=ON "$@"
env -u DISPLAY -u WAYLAND_DISPLAY ctest --test-dir "$build" --output-on-failure --parallel "$(getconf _NPROCESSORS_ONLN)"
