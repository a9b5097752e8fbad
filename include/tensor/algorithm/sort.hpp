#pragma once

#include <tensor/algorithm/ordering.hpp>

namespace weft::inline WEFT_TARGET {

template <class T, int R>
struct TopK {
  Tensor<T, R> values;
  Tensor<Index, R> indices;
};

/// A tensor with each line along `axis` in order.
template <Expression E>
auto sort(const E& e, Index axis = -1, Order order = ascending) {
  using T = detail::Ordered<E>;
  detail::Lines<T, E::rank> lines("sort", e, axis);
  const Index length = lines.length();
  const Index together = detail::KeySort<detail::UnsignedOfSize<sizeof(T)>>::lines_together(
      std::max<Index>(length, 1));
  lines.for_each_block(together, [&](Index first, Index count, detail::Scratch& scratch) {
    detail::sort_lines(lines.rows().data() + first * length, count, length, order, scratch);
  });
  return lines.template restored<detail::ValueOf<E>>(std::move(lines.rows()));
}

/// The indices along `axis` that would sort `e`.
template <Expression E>
Tensor<Index, E::rank> argsort(const E& e, Index axis = -1, Order order = ascending) {
  using T = detail::Ordered<E>;
  detail::Lines<const T, E::rank> lines("argsort", e, axis);
  return lines.template restored<Index>(detail::rank_lines(lines, order, lines.length()));
}

/// The first `k` elements that `sort` would give, by default the largest, with their indices.
template <Expression E>
TopK<detail::ValueOf<E>, E::rank> top_k(const E& e, Index k, Index axis = -1,
                                        Order order = descending) {
  using T = detail::Ordered<E>;
  detail::Lines<const T, E::rank> lines("top_k", e, axis);
  if (k < 0 || k > lines.length()) {
    detail::fail<ShapeError>("top_k: cannot take ", k, " from axis ", lines.axis(), " of shape ",
                             e.shape());
  }
  auto values = lines.template results<T>(k);
  auto indices = detail::rank_lines(lines, order, k);
  for (Index at = 0, line = 0; at < values.size(); line += lines.length()) {
    for (const Index end = at + k; at < end; ++at)
      values.data()[at] = lines.rows().data()[line + indices.data()[at]];
  }
  return {lines.template restored<detail::ValueOf<E>>(std::move(values)),
          lines.template restored<Index>(std::move(indices))};
}

}  // namespace weft::inline WEFT_TARGET
