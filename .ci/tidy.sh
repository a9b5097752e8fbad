#!/usr/bin/env bash
# Runs clang-tidy on all the C++ code. Most of its time goes on the headers that a file includes,
# so the library is checked as one file, and so are the test suites of each folder and the sweep.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

units=build/tidy
rm -rf $units
mkdir -p $units
alone=()
while read -r file; do
  if [[ $file == include/* ]]; then
    echo "#include \"$root/$file\"" >> $units/library.cpp
  elif [[ $file == tests/* ]] && grep -q '^BOOST_.*_TEST_SUITE(' "$file"; then
    echo "#include \"$root/$file\"" >> "$units/$(dirname "$file" | tr / _).cpp"
  elif [[ $file == bench/breadth/* ]]; then
    # Each defines bench::add_rows, which gets a name of its own.
    rows=add_rows_of_$(basename "$file" .cpp)
    printf '%s\n' "namespace bench { void $rows(); }" "#define add_rows $rows" \
      "#include \"$root/$file\"" "#undef add_rows" >> $units/sweep.cpp
  else
    alone+=("$file")
  fi
done < <(files 'include/*.hpp' '*.cpp' ':!tests/*/fail/*')

read -ra flags <<< "$(dependency_flags)"
printf '%s\n' $units/*.cpp "${alone[@]}" | xargs -P "$jobs" -I FILE \
  clang-tidy --quiet FILE -- -std=c++20 -fopenmp -DBOOST_TEST_DYN_LINK "${flags[@]}" \
  -I"$root"/{include,tests,examples,bench} 2>&1 | sed '/ generated\.$/d'
