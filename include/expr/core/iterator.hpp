#pragma once

#include <expr/core/shape.hpp>

#include <compare>
#include <iterator>

namespace weft::inline WEFT_TARGET::detail {

/// A random-access iterator over strided memory, in row-major order. A step within a row is one
/// addition; only a move to another row divides.
template <class T, int R>
class StridedIterator {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = Index;
  using pointer = T*;
  using reference = T&;
  // NOLINTEND(readability-identifier-naming)

  StridedIterator() = default;
  StridedIterator(T* data, const Shape<R>& shape, const Shape<R>& strides) : data_(data) {
    // Axes that continue each other are joined, so that dense memory is one long row.
    int own = axes - 1;
    extents_.fill(1);
    for (int axis = R - 1; axis >= 0; --axis) {
      if (shape[axis] <= 1) continue;
      if (extents_[own] > 1 && strides[axis] != strides_[own] * extents_[own]) --own;
      if (extents_[own] == 1) strides_[own] = strides[axis];
      extents_[own] *= shape[axis];
    }
  }

  T& operator*() const { return data_[row_offset_ + (position_ - row_start_) * strides_.back()]; }
  T* operator->() const { return &**this; }
  T& operator[](Index distance) const { return *(*this + distance); }

  StridedIterator& operator+=(Index distance) {
    position_ += distance;
    if constexpr (R > 1) {
      if (position_ < row_start_ || position_ - row_start_ >= extents_.back()) find_row();
    }
    return *this;
  }
  StridedIterator& operator-=(Index distance) { return *this += -distance; }
  StridedIterator& operator++() { return *this += 1; }
  StridedIterator& operator--() { return *this -= 1; }
  StridedIterator operator++(int) { return std::exchange(*this, *this + 1); }
  StridedIterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend StridedIterator operator+(StridedIterator at, Index distance) { return at += distance; }
  friend StridedIterator operator+(Index distance, StridedIterator at) { return at += distance; }
  friend StridedIterator operator-(StridedIterator at, Index distance) { return at -= distance; }
  friend Index operator-(const StridedIterator& a, const StridedIterator& b) {
    return a.position_ - b.position_;
  }
  friend bool operator==(const StridedIterator& a, const StridedIterator& b) { return a - b == 0; }
  friend auto operator<=>(const StridedIterator& a, const StridedIterator& b) {
    return a.position_ <=> b.position_;
  }

 private:
  static constexpr int axes = R > 0 ? R : 1;

  void find_row() {
    Index row = position_ / extents_.back();
    row_start_ = row * extents_.back();
    row_offset_ = 0;
    for (int axis = axes - 2; axis > 0; row /= extents_[axis--]) {
      row_offset_ += row % extents_[axis] * strides_[axis];
    }
    row_offset_ += row * strides_[0];
  }

  /// A zero that takes no room: one axis is one row.
  struct Zero {
    constexpr operator Index() const { return 0; }  // NOLINT(google-explicit-constructor)
  };
  using RowIndex = std::conditional_t<(R > 1), Index, Zero>;

  T* data_ = nullptr;
  Index position_ = 0;
  /// The position of the first element in this row, and its distance from `data_`.
  [[no_unique_address]] RowIndex row_start_{};
  [[no_unique_address]] RowIndex row_offset_{};
  std::array<Index, axes> extents_{};
  std::array<Index, axes> strides_{};
};

}  // namespace weft::inline WEFT_TARGET::detail
