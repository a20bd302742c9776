#!/usr/bin/env bash
# Builds the .deb and the archive into build/packages. Needs Debian, or a system that derives from it.
set -euo pipefail
# shellcheck source=installer/setup.sh
source "$(dirname "$0")/setup.sh"

umask 022
install_missing dpkg-dev file
build_target all
cpack --config "$build/CPackConfig.cmake"
