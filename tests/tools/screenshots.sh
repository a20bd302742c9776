#!/usr/bin/env bash
# Takes the pictures of the README and the manual, under Xvfb.
# usage: screenshots.sh OUT_DIR [FOLDER | MODEL...]     Without models, it opens the demo.
# SIZE is the screen (1366x768), SCALE its pixel ratio (1) and THEME light or dark. BUDGET is typed into Summary and Plan.
# PATIENCE is the seconds to wait for each measurement (10). TABS lists the pictures to take; the default is all.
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

wants() { [[ " ${TABS:-$1} " == *" $1 "* ]]; }
click() { xdotool mousemove --window "$window" $(($1)) $(($2 * scale)) click 1 mousemove 0 0; }
enter_budget() {
    [[ -v BUDGET ]] || return 0
    click "$1 * scale" "$2"
    xdotool type "$BUDGET"
    xdotool key Return
}

eval "$(xdotool getwindowgeometry --shell "$window")"
right=$((WIDTH - 100 * scale))
# Return opens what a folder's list has ticked. Measure output error and Measure harm are at the top right of their tabs.
xdotool key Return
sleep 20
if wants summary; then
    click "$right" 122
    sleep "$patience"
    enter_budget 180 190
    shoot summary
fi
xdotool key ctrl+2
if wants overview; then
    sleep 1
    click "$right" 113
    sleep "$patience"
    shoot overview
fi
xdotool key ctrl+3
if wants tensor; then
    shoot tensor
    click "$right" 203 # the first of the largest errors
    shoot weights
fi
tab=3
for name in compare overrides plan table findings; do
    tab=$((tab + 1))
    wants "$name" || continue
    xdotool key "ctrl+$tab"
    if [[ $name == plan ]]; then
        sleep "$patience"
        enter_budget 810 113
    fi
    shoot "$name"
done
