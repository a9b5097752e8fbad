#pragma once

// One program for every processor. The CMake function `weft_add_kernels` builds some files once for
// each level of x86-64, and `dispatch` picks the best build that can run.

#include <expr/core/target.hpp>

#ifndef WEFT_KERNEL_LEVEL
#define WEFT_KERNEL_LEVEL 1
#endif

/// Offers this build's functions to `dispatch<Table>()`. `Table` is a struct of function pointers,
/// and the other arguments fill it. Write it once, outside any namespace.
#define WEFT_KERNELS(Table, ...)                                    \
  template <>                                                       \
  Table weft::any_target::kernels_for<Table, WEFT_KERNEL_LEVEL>() { \
    return Table{__VA_ARGS__};                                      \
  }                                                                 \
  static_assert(true)

namespace weft::any_target {

/// Level 1 is built with the program's own flags, 3 for x86-64-v3, 4 for x86-64-v4, and 5 for
/// that with VBMI.
template <class Table, int Level>
Table kernels_for();

}  // namespace weft::any_target

namespace weft::inline WEFT_TARGET {

/// The `WEFT_KERNELS` of the best build that this processor and its operating system can run.
template <class Table>
Table dispatch() {
#if defined(__x86_64__) && defined(__ELF__)
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  const bool has_vbmi =
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512ifma");
  if (has_avx2 && has_avx512 && has_vbmi) return any_target::kernels_for<Table, 5>();
  if (has_avx2 && has_avx512) return any_target::kernels_for<Table, 4>();
  if (has_avx2) return any_target::kernels_for<Table, 3>();
#endif
  return any_target::kernels_for<Table, 1>();
}

}  // namespace weft::inline WEFT_TARGET
