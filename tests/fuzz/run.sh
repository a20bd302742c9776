#!/usr/bin/env bash
# Fuzzes each parser on a core of its own, and prints a line for each.
# usage: run.sh BUILD_DIR [SECONDS [TARGET...]]     BUILD_DIR is configured with QUANTLOUPE_FUZZ.
# Corpora and logs stay in BUILD_DIR/fuzz. An input that fails is written to tests/fixtures/fuzz, where it is a test.
set -euo pipefail
build=$(realpath "$1")
seconds=${2:-600}
targets=("${@:3}")
((${#targets[@]})) || targets=(safetensors gguf torch importance manifest config log csv report)
kept=$(realpath "$(dirname "$0")/../fixtures/fuzz")

fuzz() {
    local corpus=$build/fuzz/$1 outcome=clean
    mkdir -p "$corpus"
    FUZZ_TARGET=$1 FUZZ_SEEDS=$corpus "$build/tests/quantloupe_fuzz" "$corpus" -max_total_time="$seconds" -timeout=20 \
        -rss_limit_mb=2048 -entropic_scale_per_exec_time=1 -artifact_prefix="$kept/$1-" -report_slow_units=60 \
        2>"$corpus.log" || outcome=FAILED
    echo "$1: $outcome, $(grep '^#' "$corpus.log" | grep cov: | tail -1)"
    [[ $outcome == clean ]]
}
export -f fuzz
export build seconds kept
printf '%s\n' "${targets[@]}" | xargs -P "${JOBS:-$(nproc)}" -I{} bash -c 'fuzz {}'
