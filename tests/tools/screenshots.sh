#!/usr/bin/env bash
# Takes the pictures of the README and the manual, under Xvfb.
# usage: screenshots.sh OUT_DIR [REFERENCE A B]     Without models, it opens the demo.
# SIZE is the screen (1366x768), SCALE its pixel ratio (1) and THEME light or dark. BUDGET is typed into Plan.
# PATIENCE is the seconds to wait for harm, and again for the plan (10).
# Needs Debian's xvfb, openbox, xdotool and imagemagick, and a built program.
set -euo pipefail
out=$1
shift
program="$(dirname "$0")/../../build/quantloupe"
scale=${SCALE:-1}
patience=${PATIENCE:-10}
home=$(mktemp -d)
trap 'kill $(jobs -p); wait; rm -r "$home"' EXIT

Xvfb -displayfd 3 -screen 0 "${SIZE:-1366x768}x24" 3>"$home/display" 2>/dev/null &
until [[ -s $home/display ]]; do sleep 0.1; done
DISPLAY=":$(<"$home/display")"
export DISPLAY XDG_CONFIG_HOME=$home XDG_CACHE_HOME=$home XDG_RUNTIME_DIR=$home QT_SCALE_FACTOR=$scale
mkdir -p "$home/quantloupe" "$out"
printf '[General]\ntheme=%s\n' "${THEME:-light}" >"$home/quantloupe/quantloupe.conf"
openbox >/dev/null 2>&1 &
sleep 1
"$program" "${@:---demo}" &
sleep 4
window=$(xdotool getactivewindow)

shoot() {
    sleep 1
    import -window "$window" -strip "PNG24:$out/$1.png"
}

# Measure harm is at the top right of the overview, and also measures output error.
eval "$(xdotool getwindowgeometry --shell "$window")"
xdotool mousemove --window "$window" $((WIDTH - 100 * scale)) $((113 * scale)) click 1 mousemove 0 0
sleep "$patience"
shoot overview
xdotool key ctrl+2
shoot tensor
# The first of the largest errors lies at a fixed distance from the window's right edge.
xdotool mousemove --window "$window" $((WIDTH - 100 * scale)) $((203 * scale)) click 1 mousemove 0 0
shoot weights
tab=3
for name in compare overrides plan table findings models; do
    xdotool key "ctrl+$((tab++))"
    [[ $name == plan ]] && sleep "$patience"
    if [[ $name == plan && -v BUDGET ]]; then
        xdotool mousemove --window "$window" $((810 * scale)) $((113 * scale)) click 1 type "$BUDGET"
        xdotool key Return mousemove 0 0
    fi
    shoot "$name"
done
