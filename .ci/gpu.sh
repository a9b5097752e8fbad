#!/usr/bin/env bash
# Where nvcc is installed: compiles the GPU code for sm_90 and inspects it. It needs no GPU.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/common.sh"

if ! command -v nvcc > /dev/null; then
  echo "There is no nvcc, so the GPU code is checked only on host threads, by the step tests."
  exit
fi
out=build/gpu
nvcc=(nvcc -std=c++20 --expt-relaxed-constexpr --extended-lambda -arch=sm_90 -Iinclude -Itests)

WEFT_GPU_ARCH=sm_90 scripts/gpu build
/usr/bin/python3 .ci/gpu/inspect_kernels.py $out/workloads.log $out/workloads.kept/weft.ptx

# From a function marked WEFT_DEVICE, nvcc turns a call of one that is not into a call of a null
# pointer, and a constant array that is not into a trap. Only unoptimised code still shows them.
check_calls() {
  "${nvcc[@]}" -G -ptx -Xcompiler -march=native -DBOOST_TEST_DYN_LINK $out/tests.cu \
    -o $out/unoptimised.ptx
  awk '/\.(func|entry) / { name = $0 }
       /\.callprototype|trap;/ && name !~ /refuse_scalar|__trap/ { print name; found = 1 }
       END { exit found }' $out/unoptimised.ptx ||
    { echo "These use something that lacks WEFT_DEVICE or WEFT_DEVICE_TABLE." >&2 && return 1; }
}
check_calls &
calls=$!

refusal=$("${nvcc[@]}" -ptx .ci/gpu/host_calls.cu -o $out/refused.ptx 2>&1 || true)
for name in OnlyOnHost::merge unmarked_helper; do
  grep -q "error.*calling a __host__ function(.*$name" <<< "$refusal" ||
    { echo "A call of $name, which only the host has, was not refused: $refusal" >&2 && exit 1; }
done

# Processor time, which other work on the machine changes little. MatX takes 16 seconds.
cmake -S .ci/gpu -B $out/consumer -G Ninja -DCMAKE_BUILD_TYPE=Release > /dev/null
TIMEFORMAT=%0U
seconds=$({ time cmake --build $out/consumer --clean-first > $out/consumer.log 2>&1; } 2>&1) ||
  { cat $out/consumer.log && exit 1; }
echo "A file of two statements took $seconds s to build."
((seconds < 16))
[[ $($out/consumer/two_statements) =~ ^(328|"gpu: there is no usable GPU: ".*)$ ]]
wait $calls
