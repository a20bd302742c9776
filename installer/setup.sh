# shellcheck shell=bash
# Shared by the scripts here and .ci/run. Says what it does on stderr, so that stdout is the program's alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build="$root/build"

# GCC 16 and CMake 4.4 are newer than Debian 12's, and must be on the PATH already.
build_packages=(binutils libc6-dev ninja-build qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev
    libqcustomplot-dev libtbb-dev libjemalloc-dev libhwy-dev libdnnl-dev nlohmann-json3-dev libsimdjson-dev
    fonts-dejavu-core)

have_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

install_missing() {
    have_apt || return 0
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            exit 2
        fi
        as_root=(sudo)
    fi
    echo "Installing: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# usage: build_target TARGET [CMAKE_OPTION...]
build_target() {
    local target=$1 log
    shift
    if ! command -v cmake >/dev/null; then
        echo "Building needs GCC 16 and CMake 4.4 on the PATH." >&2
        exit 2
    fi
    install_missing "${build_packages[@]}"
    if (($#)) || [[ ! -f $build/build.ninja ]]; then
        if ! log=$(cmake -S "$root" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release "$@" 2>&1); then
            echo "$log" >&2
            have_apt || cat >&2 <<LIST

There is no apt here. Install these with their development files, then run this again:
  GCC 16, CMake 4.4 and Ninja
  Qt 6.4 or later (Widgets, PrintSupport, Svg, Test) and a font
  QCustomPlot 2.1 built for Qt 6, oneTBB, oneDNN 2.6 or later, Highway 1.0, nlohmann_json 3.11 and simdjson 3.0
  optionally jemalloc, which speeds up models of many tensors
On Debian they are: ${build_packages[*]}
LIST
            exit 2
        fi
    fi
    # Ninja's default of more jobs than cores only costs memory here.
    cmake --build "$build" --target "$target" --parallel "$(getconf _NPROCESSORS_ONLN)" >&2
}
