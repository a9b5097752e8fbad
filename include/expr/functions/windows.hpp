#pragma once

#include <expr/functions/axes.hpp>

namespace weft::inline WEFT_TARGET {

/// Every window of these extents on these axes. Each axis then counts the places of its window, and
/// the windows' own axes come last. Nothing is copied, and it is read-only.
template <Expression E, detail::IndexList Window, detail::IndexList Axes>
auto sliding_window(E&& e, const Window& window, const Axes& axes) {
  constexpr int rank = detail::rank_of<E>;
  constexpr int count = detail::length_of<Window>;
  static_assert(count == detail::length_of<Axes>,
                "weft: sliding_window needs one axis for each extent of the window");
  auto how = detail::changing_axes<rank + count>(e.shape(), 0, ~detail::all_axes(rank));
  for (int i = 0; i < count; ++i) {
    const int axis = detail::wrap_axis("sliding_window", detail::as_list(axes)[i], rank);
    const Index extent = detail::as_list(window)[i];
    if (extent < 0 || extent > how.shape[axis]) {
      detail::fail<ShapeError>("sliding_window: a window of ", extent, " does not fit axis ", axis,
                               " of shape ", e.shape());
    }
    how.shape[axis] -= extent - 1;
    how.shape[rank + i] = extent;
    how.axes[rank + i].axis = axis;
  }
  detail::check_shape("sliding_window", how.shape, 1);
  return Exp(detail::restride(detail::read_only(detail::node_of(std::forward<E>(e))), how));
}

template <Expression E, std::size_t N, std::size_t M>
auto sliding_window(E&& e, const detail::Braced<N>& window, const detail::Braced<M>& axes) {
  return sliding_window(std::forward<E>(e), detail::to_shape(window), detail::to_shape(axes));
}

/// The same on the last axes.
template <Expression E, detail::IndexList Window>
auto sliding_window(E&& e, const Window& window) {
  constexpr int count = detail::length_of<Window>;
  static_assert(count <= detail::rank_of<E>, "weft: the window has more axes than the expression");
  return sliding_window(std::forward<E>(e), window, detail::consecutive_axes<count>());
}

template <Expression E, std::size_t N>
auto sliding_window(E&& e, const detail::Braced<N>& window) {
  return sliding_window(std::forward<E>(e), detail::to_shape(window));
}

}  // namespace weft::inline WEFT_TARGET
