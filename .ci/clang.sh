#!/usr/bin/env bash
# Tests under Clang.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

mkdir -p build
clang++-19 -std=c++23 -stdlib=libc++ -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_DEBUG \
  -Iinclude .ci/programs/mdspan.cpp -o build/mdspan
build/mdspan

# The step sanitize runs structure, files, scans and sorts under Clang too.
aggregates=$(printf ';aggregates/%s.cpp' across clustering grouping reducers statistics)
test_subset clang "compile;engine;maths;nn;dist$aggregates"
