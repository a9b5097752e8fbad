#pragma once

#include <tensor/algorithm/search.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Finds the bins of values among rising edges: by arithmetic if those are even, else by a search.
template <class Edge>
class BinFinder {
 public:
  /// Only edges of type double may be `even`.
  BinFinder(std::span<const Edge> edges, bool even)
      : edge_(edges.data()), bins_(std::ssize(edges) - 1), is_even_(even) {
    if constexpr (std::same_as<Edge, double>) {
      if (!even) return;
      scale_ = static_cast<double>(bins_) / (edges.back() - edges.front());
      for (Index i = 0; i <= bins_; ++i)
        slack_ =
            std::max(slack_, std::abs((edge_[i] - edge_[0]) * scale_ - static_cast<double>(i)));
      // This covers the rounding of a place, which the compiler may or may not fuse away.
      slack_ += static_cast<double>(bins_) * 0x1p-50;
    }
  }

  /// Writes the bin of each value, or the number of bins for a value in none.
  template <class T>
  void find(const T* x, Index count, Index* found) const {
    if constexpr (std::same_as<Edge, double>) {
      if (is_even_) return BinFinder(*this).compute(x, count, found);
    }
    inner().search(x, count, Side::right, found);
    for (Index i = 0; i < count; ++i) leave_out(is_inside(x[i]), found[i]);
  }

 private:
  SortedTable<Edge> inner() const { return {edge_ + 1, bins_ - 1}; }
  bool is_inside(auto x) const { return (x >= edge_[0]) & (x <= edge_[bins_]); }
  void leave_out(bool inside, Index& bin) const { bin += (bins_ - bin) & -Index{!inside}; }

  /// A value's place, `(x - low) * scale`, never falls as the value rises, and that of edge `i` is
  /// within `slack_` of `i`. So a place that is further than that from any whole number gives the
  /// bin, and only the others need to be compared with the edges.
  void compute(const double* x, Index count, Index* found) const {
    constexpr int lanes = simd::register_bytes / sizeof(double);
    using Values = simd::Batch<double, lanes>;
    const Values low(edge_[0]), high(edge_[bins_]), none(static_cast<double>(bins_));
    Index i = 0;
    for (; i + lanes <= count; i += lanes) {
      const Values some = simd::load<double, lanes>(x + i);
      const Values place = (some - low) * Values(scale_);
      const Values whole = simd::to_whole<simd::Towards::down>(place);
      const auto inside = (some >= low) & (some <= high);
      const auto clear = simd::absolute(place - whole - Values(0.5)) < Values(0.5 - slack_);
      simd::store(found + i, simd::convert<Index>(simd::select(inside & clear, whole, none)));
      if (simd::any_lane(inside & ~clear)) compare(x + i, lanes, found + i);
    }
    compare(x + i, count - i, found + i);
  }

  /// Arithmetic finds the bin, unless rounding has put it beside the right one.
  void compare(const double* x, Index count, Index* found) const {
    const auto last = static_cast<double>(bins_ - 1);
    for (Index i = 0; i < count; ++i) {
      found[i] = static_cast<Index>(std::min(last, std::max(0.0, (x[i] - edge_[0]) * scale_)));
      const bool inside = is_inside(x[i]);
      const bool fits = (x[i] >= edge_[found[i]]) & (x[i] < edge_[found[i] + 1]);
      if (inside != fits) inner().search(x + i, 1, Side::right, found + i);
      leave_out(inside, found[i]);
    }
  }

  const Edge* edge_;
  Index bins_;
  bool is_even_;
  double scale_ = 0, slack_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail
