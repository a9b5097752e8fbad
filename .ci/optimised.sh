#!/usr/bin/env bash
# What only an optimiser shows: fused products, rearranged arithmetic and late warnings.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

folder=optimised
test_subset test "ranges;maths/exact.cpp;maths/random.cpp;aggregates/statistics.cpp;fixed/same_bits.cpp" \
  -DCMAKE_CXX_FLAGS_RELEASE=-O3

# Each line is a program of .ci/programs, and a compiler with its flags.
# shellcheck disable=SC2016  # the inner shell expands these
xargs -P "$jobs" -L 1 bash -ec 'echo "$0: $*"; program=build/optimised/$0-$$
  "$@" -std=c++20 -O2 -Werror -Iinclude ".ci/programs/$0.cpp" -o "$program"
  "$program"
  rm "$program"' << END
formulas g++
formulas g++ -march=native -Wall -Wextra
fast_math g++ -DWEFT_ALLOW_FAST_MATH -ffast-math
fast_math g++ -DWEFT_ALLOW_FAST_MATH -ffast-math -march=native
fast_math clang++ -DWEFT_ALLOW_FAST_MATH -ffast-math -march=native
fast_math clang++ -DWEFT_ALLOW_FAST_MATH -funsafe-math-optimizations
END
