#!/usr/bin/env bash
# Builds and runs a project outside the checkout: from the archive, from git and with pkg-config.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/.ci/consumer" "$work"
cd "$work"

# Packaging may need none of the libraries that the tests and the optional parts do.
absent=(-DCMAKE_DISABLE_FIND_PACKAGE_{Boost,Eigen3,MPI,OpenMP,benchmark}"=ON")
cmake -S "$root" -B weft-build --no-warn-unused-cli "${absent[@]}" > /dev/null
cmake --build weft-build --target package > /dev/null
mkdir prefix
tar -xf weft-build/weft-*.tar.gz -C prefix --strip-components=1
[[ $(ls prefix/include) == weft ]]

# consume FOLDER CMAKE_OPTION...
consume() {
  local commands
  cmake -S consumer -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -B "$@" > /dev/null
  commands=$(grep '"command"' "$1/compile_commands.json")
  if [[ $(wc -l <<< "$commands") != 1 || $commands =~ \ -[fmOWD] ]]; then
    echo "Weft added targets or flags to the project that uses it: $commands" >&2
    return 1
  fi
  cmake --build "$1" > "$1/log" || { cat "$1/log" && return 1; }
  "$1/consumer"

  # Then the optional parts, whose libraries bring flags of their own.
  cmake "$1" -DWITH_PARTS=ON -DPython3_EXECUTABLE=/usr/bin/python3 > /dev/null
  cmake --build "$1" -j "$jobs" > "$1/log" || { cat "$1/log" && return 1; }
  "$1/parts/parts"
  PYTHONPATH=$1/parts /usr/bin/python3 -c \
    'import consumer_module, numpy; assert list(consumer_module.last_row(numpy.eye(2))) == [0, 1]'

  "$1/portable/portable"
  [[ $(uname -m) != x86_64 ]] || qemu-x86_64 -cpu qemu64 "$1/portable/portable"
  if nm -C "$1/portable/CMakeFiles/portable.dir/kernels.cpp.o" | grep 'vtable for .*Plan$'; then
    echo "With weft::engine, a file of formulas should compile none of these plans." >&2
    return 1
  fi
}

consume from-archive -DCMAKE_PREFIX_PATH="$work/prefix"
consume from-git -DWEFT_URL="file://$root" -DWEFT_TAG="$(git -C "$root" rev-parse HEAD)"

cmake from-archive -DWEFT_USE_FFTW=ON > /dev/null
cmake --build from-archive --target parts > /dev/null
[[ $(ldd from-archive/parts/parts) == *libfftw3f* ]]
from-archive/parts/parts

read -ra flags <<< "$(PKG_CONFIG_PATH=prefix/share/pkgconfig pkg-config --cflags weft)"
c++ -std=c++20 "${flags[@]}" consumer/main.cpp -o from-pkg-config
./from-pkg-config
