#!/usr/bin/env bash
# Compiles each header alone under Clang, which parses the faster, and then all of them as one file
# under both compilers, with and without OpenMP and -march.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

read -ra flags <<< "$(dependency_flags)"
flags+=(-std=c++20 -Iinclude -Wall -Wextra -Wpedantic -Wshadow -Werror)

# Most of the time would go on the same few includes. So a header is compiled on top of the first
# of these that it includes anyway, precompiled, which shows it nothing that it would not see.
bases=(tensor/storage/tensor.hpp expr/nodes/exp.hpp expr/engine/plan.hpp expr/simd/batch.hpp)
mkdir -p build/headers
for i in "${!bases[@]}"; do
  clang++ "${flags[@]}" -xc++-header -Wno-pragma-once-outside-header "include/${bases[i]}" \
    -o "build/headers/$i.pch"
done
flags+=(-fsyntax-only -xc++)

options_for() {
  local included
  included=$(clang++ -MM -MG -nostdinc -w -Iinclude -DWEFT_CUDA_STAND_IN -xc++ "$1")
  for i in "${!bases[@]}"; do
    [[ $1 != "include/${bases[i]}" && $included == *"include/${bases[i]}"* ]] || continue
    echo -n "-include-pch build/headers/$i.pch "
    break
  done
  echo "-include $1 /dev/null"
}

for header in $(files 'include/*.hpp'); do options_for "$header"; done |
  xargs -P "$jobs" -L 1 clang++ "${flags[@]}"

compile_all() { files 'include/*.hpp' | sed 's/.*/#include "&"/' | "$@" "${flags[@]}" -; }

compile_all g++
compile_all g++ -fopenmp -march=native
compile_all clang++ -fopenmp -march=native
