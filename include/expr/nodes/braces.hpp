#pragma once

#include <expr/nodes/leaves.hpp>

#include <initializer_list>

namespace weft::inline WEFT_TARGET::detail {

template <class T, int R>
struct Nesting {
  using type = std::initializer_list<typename Nesting<T, R - 1>::type>;
};
template <class T>
struct Nesting<T, 0> {
  using type = T;
};

/// `R` levels of braces around values.
template <class T, int R>
using Nested = typename Nesting<T, R>::type;

template <int R, class List>
void measure(const List& list, Index* extents) {
  if constexpr (R > 0) {
    *extents = std::ssize(list);
    if (list.size() > 0) measure<R - 1>(*list.begin(), extents + 1);
  }
}

template <int R, class List, class T>
void flatten(const char* operation, const List& list, const Index* extents, T*& out) {
  if constexpr (R == 0) {
    *out++ = list;
  } else {
    if (std::ssize(list) != *extents) {
      fail<ShapeError>(operation, ": a row of ", list.size(), " values stands beside one of ",
                       *extents);
    }
    for (const auto& row : list) flatten<R - 1>(operation, row, extents + 1, out);
  }
}

/// Values in braces, in new memory.
template <class T, int R>
Memory<T, R> from_braces(const Nested<T, R>& values) {
  Shape<R> shape{};
  measure<R>(values, shape.data());
  auto memory = new_memory<T>("Tensor", shape);
  T* out = memory.data;
  flatten<R>("Tensor", values, shape.data(), out);
  return memory;
}

}  // namespace weft::inline WEFT_TARGET::detail
