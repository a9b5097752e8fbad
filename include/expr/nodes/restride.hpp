#pragma once

#include <expr/nodes/statement/by_slices.hpp>
#include <expr/nodes/statement/may_fail.hpp>
#include <expr/plans/restride.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// An affine map from indices of rank `R` to indices of rank `Source`. It expresses slices, flips,
/// transposes, broadcasts, diagonals and sliding windows.
template <int R, int Source>
struct Restriding {
  Shape<R> shape{};
  InlineArray<AxisStep, R> axes{};
  /// The source's index of the first element.
  Shape<Source> first{};
};

/// The elements of memory, or the positions, that `how` picks.
template <class N, int R>
WEFT_INLINE auto restride_memory(N node, const Restriding<R, N::rank>& how) {
  Shape<R> strides{};
  for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
    strides.data()[axis] = stride_along(how.axes.data()[axis], node.strides.data());
  });
  Index offset = 0;
  for_each_axis<N::rank>([&](int axis) WEFT_INLINE_LAMBDA {
    offset += how.first.data()[axis] * node.strides.data()[axis];
  });
  if constexpr (is_positions<N>) {
    return Positions<R>{how.shape, strides, node.first + offset};
  } else {
    return Memory<std::remove_pointer_t<decltype(node.data)>, R>{
        how.shape, strides, moved_by(node.data, offset), std::move(node.owner)};
  }
}

template <class Child, int R>
struct Restride : Restriding<R, Child::rank> {
  using value_type = ValueOf<Child>;
  static constexpr int rank = R;
  static constexpr bool writable = WritableNode<Child>;
  static constexpr bool summary = Summary<Child>;
  static constexpr bool takes_any_size = true;
  static constexpr bool slices_child = PassesSlices<Child> && has_slices<Child>;

  Children<Child> children;

  // GCC would copy the base as bytes, and those wide loads would wait for the narrow stores.
  WEFT_INLINE Restride(const Restriding<R, Child::rank>& how, Children<Child>&& source)
      : Restriding<R, Child::rank>{copy_of(how.shape), {}, copy_of(how.first)},
        children(std::move(source)) {
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
      const AxisStep& along = how.axes.data()[axis];
      this->axes.data()[axis] = {along.axis, along.step, along.twin};
    });
  }
  WEFT_INLINE Restride(const Restride& other) : Restride(other, Children<Child>(other.children)) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it is if a user's callable's is
  WEFT_INLINE Restride(Restride&& other) noexcept(std::is_nothrow_move_constructible_v<Child>)
      : Restride(other, std::move(other.children)) {}
  Restride& operator=(const Restride&) = default;
  Restride& operator=(Restride&&) = default;  // NOLINT(performance-noexcept-move-constructor)
  WEFT_INLINE ~Restride() = default;

  template <class Other>
  Restride<Other, R> with(Other other) const {
    return {*this, {std::move(other)}};
  }

  Plan& plan(Scratch& scratch) const {
    return restride_plan(this->shape, this->axes.data(), this->first.data(),
                         child(*this).plan(scratch), scratch);
  }

  ElementOrValue<value_type, writable> element(const Shape<R>& at, Frame& frame) const {
    Shape<Child::rank> own = copy_of(this->first);
    for_each_axis<R>([&](int axis) WEFT_INLINE_LAMBDA {
      const AxisStep& along = this->axes.data()[axis];
      for_each_axis<Child::rank>([&](int source) WEFT_INLINE_LAMBDA {
        own.data()[source] += along.moves(source) ? along.step * at.data()[axis] : 0;
      });
    });
    return element_at(child(*this), own, frame);
  }

  bool goes_by_elements() const requires FollowsIndex<Child> && has_elements<Child> {
    const Index size = product(this->shape);
    if (slices_child && size < tuning::least_sliced * (Child::rank > 1 ? 4 : 1)) return true;
    return size <= tuning::followed_elements &&
           (hidden() >= tuning::followed_cost * size || !suits_direct());
  }

  /// Otherwise all of the child is computed, or a slice of it. That is right for a stage, and else
  /// if the elements that are not shown are few, and computing them can neither throw nor call the
  /// user's code.
  bool suits_direct() const {
    return Staged<Child> || hidden() <= (may_fail<Child> ? 0 : tuning::elements_per_call);
  }

  Index sliced_size() const requires slices_child { return product(cover().shape); }

  Memory<const value_type, R> lend(Frame& frame) const {
    if constexpr (requires { goes_by_elements(); }) {
      if (goes_by_elements()) {
        const auto room = room_for<value_type>(this->shape, frame.scratch());
        return write_by_elements(*this, room, frame), borrowed(room);
      }
    }
    if constexpr (slices_child) {
      const Cover slice = cover();
      const auto room = room_for<value_type>(slice.shape, frame.scratch());
      write_slice_of(child(*this), slice.steps, room, frame);
      return shown_in(borrowed(room), slice);
    } else {
      return restride_memory(detail::lend(child(*this), frame), *this);
    }
  }

  void write(const Memory<value_type, R>& out, Frame& frame) const requires slices_child {
    const Cover slice = cover();
    Memory<value_type, Child::rank> inverse(slice.shape, {}, out.data);
    bool is_one_to_one = slice.gapless == 0 && !goes_by_elements();
    for (int axis = 0; axis < R; ++axis) {
      const AxisStep& along = this->axes.data()[axis];
      if (this->shape.data()[axis] == 1) continue;
      is_one_to_one = is_one_to_one && along.axis >= 0 && along.twin < 0;
      if (is_one_to_one)
        inverse.strides[Child::rank > 1 ? along.axis : 0] = out.strides.data()[axis];
    }
    if (usually(is_one_to_one)) return write_slice_of(child(*this), slice.steps, inverse, frame);
    copy_directly(out, lend(frame), true);
  }

 private:
  /// A slice of the child that holds all that is shown.
  struct Cover {
    IndexSteps<Child::rank> steps;
    Shape<Child::rank> shape;
    /// Windows move along these axes of the child in two ways, so no index of them is skipped.
    AxisSet gapless;
  };

  Cover cover() const {
    Cover slice{IndexSteps<Child::rank>::all(), {}, 0};
    for (int source = 0; source < Child::rank; ++source) {
      Index low = this->first[source], high = low, count = 1, step = 1;
      for (int axis = 0; axis < R; ++axis) {
        if (!this->axes.data()[axis].moves(source) || this->shape.data()[axis] == 1) continue;
        if (count != 1) slice.gapless |= 1U << source;
        count = this->shape.data()[axis], step = this->axes.data()[axis].step;
        low += lesser(step * (count - 1), 0), high += greater(step * (count - 1), 0);
      }
      const bool gapless = contains(slice.gapless, source);
      slice.steps.first[source] = gapless ? low : this->first[source];
      slice.steps.step[source] = gapless ? 1 : step;
      slice.shape[source] = gapless ? high - low + 1 : count;
    }
    return slice;
  }

  /// Its own elements, given those of such a slice.
  Memory<const value_type, R> shown_in(const auto& memory, const Cover& slice) const {
    Memory<const value_type, R> shown(this->shape, {}, memory.data);
    for (int source = 0; source < Child::rank; ++source) {
      const Index stride = memory.strides[source];
      shown.data += (this->first[source] - slice.steps.first[source]) * stride;
      for (int axis = 0; axis < R; ++axis) {
        if (!this->axes.data()[axis].moves(source)) continue;
        shown.strides.data()[axis] +=
            (contains(slice.gapless, source) ? this->axes.data()[axis].step : 1) * stride;
      }
    }
    return shown;
  }

  Index hidden() const {
    if constexpr (slices_child) return sliced_size() - product(this->shape);
    return product(child(*this).shape) - product(this->shape);
  }
};

template <class N, int R>
WEFT_INLINE auto restride(N node, const Restriding<R, N::rank>& how);

/// The same restriding for an argument that a map broadcasts.
template <class Arg, int R, int Source>
auto restride_argument(Arg arg, const Restriding<R, Source>& how) {
  if constexpr (Arg::rank == 0 && !is_positions<Arg>) {
    return arg;
  } else {
    const auto own_axis = [&](int axis) {
      const int own = axis - (Source - Arg::rank);
      return axis < 0 || own < 0 || arg.shape[own] == 1 ? -1 : own;
    };
    Restriding<R, Arg::rank> own;
    for (int axis = 0; axis < R; ++axis) {
      const AxisStep& along = how.axes[axis];
      const int one = own_axis(along.axis);
      const int other = own_axis(along.twin);
      own.axes[axis] = {std::max(one, other), along.step, std::min(one, other)};
      own.shape[axis] = own.axes[axis].axis < 0 ? 1 : how.shape[axis];
    }
    for (int axis = 0; axis < Source; ++axis) {
      if (own_axis(axis) >= 0) own.first[own_axis(axis)] = how.first[axis];
    }
    return restride(std::move(arg), own);
  }
}

/// A slice of a map is the map of the slices, so it stays fused and computes only what it keeps.
template <template <class, int, class, class...> class Kind, class T, int Source, class F,
          class... Args, int R>
auto restride_map(const Kind<T, Source, F, Args...>& map, const Restriding<R, Source>& how) {
  return Kind<T, R, F, decltype(restride_argument(std::declval<Args>(), how))...>{
      how.shape, map.f,
      map.children.mapped([&](const auto& arg) { return restride_argument(arg, how); })};
}

/// The elements of `node` that `how` picks. Memory stays memory.
template <class N, int R>
WEFT_INLINE auto restride(N node, const Restriding<R, N::rank>& how) {
  if constexpr (is_memory<N> || is_positions<N>) {
    return restride_memory(std::move(node), how);
  } else if constexpr (GpuLeaf<N>) {
    return N::of(restride_memory(std::move(node), how));
  } else if constexpr (DistributedLeaf<N>) {
    return std::move(node).restrided(how);
  } else if constexpr (is_map<N>) {
    return restride_map(node, how);
  } else if constexpr (requires { node.narrow(0, 0); }) {
    // A slice of a long list keeps only the pieces that it shows.
    Restriding<R, N::rank> narrowed = how;
    Index low = how.first[node.axis], high = low;
    for (int axis = 0; axis < R; ++axis) {
      const Index reach = how.axes[axis].step * (how.shape[axis] - 1);
      if (how.axes[axis].moves(node.axis)) (reach < 0 ? low : high) += reach;
    }
    if (product(how.shape) > 0) narrowed.first[node.axis] -= node.narrow(low, high);
    return Restride<N, R>{narrowed, {std::move(node)}};
  } else {
    return Restride<N, R>{how, {std::move(node)}};
  }
}

/// Lays the axes of `shape` that are not `dropped`, in order, on those that are not `added`.
template <int R, int Source>
WEFT_INLINE Restriding<R, Source> changing_axes(const Shape<Source>& shape, AxisSet dropped,
                                                AxisSet added) {
  Restriding<R, Source> how;
  for (int axis = 0, source = 0; axis < R; ++axis) {
    while (contains(dropped, source)) ++source;
    how.shape[axis] = contains(added, axis) ? 1 : shape.data()[source];
    if (!contains(added, axis)) how.axes[axis].axis = source++;
  }
  return how;
}

/// Stretches a shape, or drops its leading axes of extent 1, to one that it is known to fit.
template <int R, int Source>
Restriding<R, Source> broadcasting(const Shape<Source>& from, const Shape<R>& to) {
  Restriding<R, Source> how{to};
  for (int axis = std::max(0, R - Source); axis < R; ++axis) {
    const int source = axis + Source - R;
    if (from[source] == to[axis]) how.axes[axis].axis = source;
  }
  return how;
}

}  // namespace weft::inline WEFT_TARGET::detail
