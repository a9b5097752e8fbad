# shellcheck shell=bash
# What the checks share.
# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
cd "$root" || exit

# files PATTERN...: the matching files that are in git, or about to be.
files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# The include folders of the optional libraries, as system ones, and the tests' stand-in for CUDA.
dependency_flags() {
  pkg-config --cflags-only-I eigen3 mpi-cxx python3 | sed -E 's/(^| )-I/ -isystem/g' | tr '\n' ' '
  echo " -DWEFT_CUDA_STAND_IN -isystem$root/tests/gpu/host_threads"
}
