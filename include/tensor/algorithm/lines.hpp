#pragma once

#include <tensor/algorithm/elements.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// The type in which elements of `E` are compared.
template <class E>
struct Comparable {
  static_assert(!Complex<ValueOf<E>>, "weft: complex numbers have no order");
  using type = Computed<ValueOf<E>>;
};

template <class E>
using Ordered = typename Comparable<E>::type;

template <class T>
bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// The lines of an expression along one axis, each contiguous. They are a copy, unless `T` is const
/// and they lie that way already.
template <class T, int R>
class Lines {
  static_assert(R > 0, "weft: an expression of rank 0 has no axis to order");
  using Rows =
      std::conditional_t<std::is_const_v<T>, View<T, R>, Tensor<std::remove_const_t<T>, R>>;

 public:
  template <class E>
  Lines(const char* operation, const E& e, Index axis)
      : axis_(wrap_axis(operation, axis, R)), rows_(rows_of(swapaxes(e, axis_, -1))) {}

  int axis() const { return axis_; }
  Index length() const { return rows_.shape().back(); }
  Rows& rows() { return rows_; }

  /// Room for `length` results for each line.
  template <class U>
  Tensor<U, R> results(Index length) const {
    Shape<R> shape = rows_.shape();
    shape.back() = length;
    return empty<U>(shape);
  }

  /// Calls `visit(first, count, scratch)` for blocks of at most `together` lines that have
  /// elements, on several threads.
  void for_each_block(Index together, FunctionRef<void(Index, Index, Scratch&)> visit) {
    if (rows_.size() == 0) return;
    Scratch scratch;
    const Index count = rows_.size() / length();
    const double work = 32 * static_cast<double>(rows_.size());
    parallel_for(ceil_div(count, together), work, scratch, [&](Index i, Scratch& own) {
      visit(i * together, std::min(together, count - i * together), own);
    });
  }

  /// Calls `visit(number, line, scratch)` for each line that has elements, on several threads.
  void for_each(FunctionRef<void(Index, std::span<T>, Scratch&)> visit) {
    for_each_block(1, [&](Index i, Index /*count*/, Scratch& scratch) {
      visit(i, {rows_.data() + i * length(), static_cast<std::size_t>(length())}, scratch);
    });
  }

  /// `results` as elements of `U`, with the axis back in its place.
  template <class U, class V>
  Tensor<U, R> restored(Tensor<V, R>&& results) const {
    if constexpr (std::same_as<U, V>) {
      if (axis_ == R - 1) return std::move(results);
    }
    return cast<U>(swapaxes(results, axis_, -1));
  }

 private:
  template <class E>
  static Rows rows_of(const E& e) {
    if constexpr (is_distributed<OwnNode<E>>) {
      refuse_distributed<OwnNode<E>>();
      return Rows(Memory<T, R>());
    } else if constexpr (std::is_const_v<T>) {
      return Rows(in_dense_memory<std::remove_const_t<T>>(e));
    } else {
      return cast<T>(e);
    }
  }

  int axis_;
  Rows rows_;
};

}  // namespace weft::inline WEFT_TARGET::detail
