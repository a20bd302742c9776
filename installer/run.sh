#!/usr/bin/env bash
# Installs what is missing, builds Quantloupe and starts it with the given arguments; with none, on the demo.
set -euo pipefail
# shellcheck source=installer/setup.sh
source "$(dirname "$0")/setup.sh"

build_target quantloupe
if (($#)); then
    exec "$build/quantloupe" "$@"
elif [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then
    exec "$build/quantloupe" --demo
fi

models=$(mktemp -d)
trap 'rm -r "$models"' EXIT
results="$build/demo-results"
"$build/quantloupe" demo "$models" >/dev/null
"$build/quantloupe" compare "$models"/{original,w4,mixed} --no-cache --csv "$results/tensors.csv" --plots "$results"
printf '\nThere is no display for the window. tensors.csv and the heatmap, overview.png, are in %s\n' "$results"
