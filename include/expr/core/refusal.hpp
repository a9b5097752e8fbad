#pragma once

#include <expr/core/target.hpp>

#include <cstddef>

namespace weft::inline WEFT_TARGET::detail {

/// Text as a template argument, which GCC then prints.
template <std::size_t Size>
struct Cure {
  char text[Size]{};

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Cure(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
};

}  // namespace weft::inline WEFT_TARGET::detail

/// Declares a member function template that is deleted, as C++26's `= delete("cure")` does. Unlike
/// a `static_assert` in a body, it is the call's first error, and a concept sees the call fail.
#if defined(__CUDACC__)
#define WEFT_REFUSED(cure, parameter, ...) static_assert(true)
#elif defined(__clang__)
#define WEFT_REFUSED(cure, parameter, ...) \
  template <parameter>                     \
  __VA_ARGS__ __attribute__((unavailable(cure)))
#else
#define WEFT_REFUSED(cure, parameter, ...)      \
  template <parameter, detail::Cure Why = cure> \
  __VA_ARGS__ = delete
#endif
