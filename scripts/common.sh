# shellcheck shell=bash
# What the scripts share. Source it: . "$(dirname "$0")/common.sh"
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${WEFT_JOBS:-$(getconf _NPROCESSORS_ONLN)}

# What the library's optional parts and the examples are built with.
build_packages=(g++ cmake ninja-build libxsimd-dev libeigen3-dev libzip-dev libmetis-dev
  libdlpack-dev libopenmpi-dev openmpi-bin libcxxopts-dev libstb-dev libtinyobjloader-dev
  nlohmann-json3-dev pybind11-dev python3-dev python3-numpy)

# need_packages [PACKAGE...]: installs whichever of these and of the build packages are missing.
need_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query > /dev/null; then
    echo "Not Debian or Ubuntu; assuming the equivalents of: ${build_packages[*]} $*" >&2
    return
  fi
  for package in "${build_packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# need_conda_packages PREFIX PACKAGE...: makes a conda-forge environment there, unless one exists.
need_conda_packages() {
  local prefix=$1
  shift
  [[ ! -d $prefix/conda-meta ]] || return 0
  if ! command -v micromamba > /dev/null; then
    echo "micromamba is needed to install these from conda-forge: $*" >&2
    return 1
  fi
  echo "Installing from conda-forge into $prefix: $*" >&2
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

# configure PRESET [CMAKE_OPTION...]: configures build/PRESET.
configure() {
  cmake -S "$root" --log-level=WARNING --preset "$@" > /dev/null
}

# build PRESET [TARGET...]: builds those targets, or all, in a configured build/PRESET.
build() {
  local preset=$1
  shift
  cmake --build "$root/build/$preset" -j "$jobs" --target "${@:-all}" -- -k 0
}

# run_tests PRESET [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$root/build/$1" -j "$jobs" --output-on-failure --no-tests=error "${@:2}"
}

# test_subset PRESET 'PATH;...' [CMAKE_OPTION...]: builds and runs those parts of tests/, with
# warnings as errors. The build folder is build/PRESET unless $folder names another.
test_subset() {
  local name=${folder:-$1}
  configure "$1" -B "$root/build/$name" -DWEFT_WERROR=ON -DWEFT_BUILD_EXAMPLES=OFF \
    -DWEFT_TESTS="$2" "${@:3}" && build "$name" && run_tests "$name"
}

# run_each COMMAND NAME...: runs the command on each name, whatever fails, and reports their times.
run_each() {
  local name start outcome summary=() status=0
  for name in "${@:2}"; do
    echo "=== $name"
    start=$SECONDS outcome=passed
    "$1" "$name" || outcome=FAILED status=1
    summary+=("$(printf '%-16s %s in %4d s' "$name" $outcome $((SECONDS - start)))")
  done
  printf '=== %s\n' "${summary[@]}"
  return $status
}
