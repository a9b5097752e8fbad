#pragma once

#include <expr/nodes/statement/assign.hpp>

#include <tuple>

// The results of `together` one after another. One whose destination is still to be read waits in a
// temporary until the end: the first in `together(u, v) = zip(v, u)`.

namespace weft::inline WEFT_TARGET::detail {

/// One result of `together`, and its place.
template <class Out, class Source>
struct JointResult {
  const Out& out;
  const Source& source;
};

WEFT_INLINE bool destinations_meet([[maybe_unused]] const auto& first, const auto&... later) {
  if constexpr (sizeof...(later) == 0) {
    return false;
  } else {
    return (... || may_meet(first.out, later.out)) || destinations_meet(later...);
  }
}

/// Whether a result after number `Own` reads the destination of that one.
template <int Own>
WEFT_INLINE bool is_read_later([[maybe_unused]] const auto& first, const auto&... later) {
  if constexpr (Own > 0) {
    return is_read_later<Own - 1>(later...);
  } else {
    return (... || may_meet(first.out, later.source));
  }
}

/// Whether a result fits its destination and the frame, and is too small to gain from blocks.
template <class Out, class Source>
WEFT_INLINE bool is_small_result(JointResult<Out, Source> result) {
  const auto& [out, source] = result;
  Index widest = product(out.shape);
  if (!usually(widest > 0 && !out.region().may_repeat())) return false;
  if (!usually(same_shape(source.shape, out.shape)) &&
      !broadcasts_to(copy_of(source.shape), copy_of(out.shape)))
    return false;
  if constexpr (needs_of<Source>().room || (Staged<Source> && Source::rank > 0)) {
    const Index inside = widest_if_small(source);
    if (inside < 0) return false;
    widest = std::max(widest, inside);
  } else if constexpr (requires { source.loop_shape(); }) {
    widest = std::max(widest, product(source.loop_shape()));
  }
  return usually(widest <= tuning::input_box);
}

/// A number or a reduction goes into the frame anyway, and does so before anything is written. It
/// is then a leaf that no write endangers.
template <class N>
WEFT_INLINE decltype(auto) computed_first(const N& node, Frame& frame) {
  if constexpr (N::rank == 0) {
    return Scalar<ValueOf<N>>{value_of(node, frame)};
  } else if constexpr (Staged<N> && !LendsItself<N> && !Fusable<N>) {
    return lend(node, {}, frame);
  } else {
    return node;
  }
}

/// Writes a result to its destination, or to scratch if it `waits`. Gives the memory that has it.
template <class T, int R, class Source>
WEFT_INLINE Memory<T, R> start_result(JointResult<Memory<T, R>, Source> result, bool waits,
                                      Frame& frame) {
  const auto& [out, source] = result;
  Memory<T, R> target(out.shape, out.strides, out.data);
  if constexpr (!Leaf<Source> && !GuardsItself<Source>)
    waits = waits || may_meet<Test::ranges>(out, source);
  if (waits) {
    target.data = frame.scratch().array<T>(product(out.shape)).data();
    target.strides = dense_strides(out.shape);
  }
  if constexpr (R == 0) {
    *target.data = source.value;
  } else if constexpr (R == 1 && (Leaf<Source> || (Fusable<Source> && !needs_of<Source>().room))) {
    write_formula(target, source, {}, frame);
  } else {
    if constexpr (Source::rank == R && WritesItself<Source>) {
      if (source.shape == out.shape) return write_apart(source, target, {}, frame), target;
    }
    copy_directly(target, lend(source, {}, frame));
  }
  return target;
}

template <int... I, class... Results>
WEFT_INLINE void write_in_turn(Ints<I...> /*each*/, Frame& frame, Results... results) {
  // Braces go from left to right.
  Tuple<decltype(start_result(results, false, frame))...> targets{
      {start_result(results, is_read_later<I>(results...), frame)}...};
  const auto finish = []<class T, int R>(const Memory<T, R>& out,
                                         const Memory<T, R>& target) WEFT_INLINE_LAMBDA {
    if (target.data != out.data)
      copy_directly(Memory<T, R>(out.shape, out.strides, out.data), borrowed(target), {}, true);
  };
  (finish(results.out, member<I>(targets)), ...);
}

/// Writes small results without plans; false, with nothing done, if they are not small or their
/// destinations may overlap.
template <class... Outs, class... Sources>
WEFT_INLINE bool assign_in_turn([[maybe_unused]] Scratch& scratch,
                                [[maybe_unused]] JointResult<Outs, Sources>... results) {
  if constexpr ((... &&
                 (is_memory<Outs> && needs_of<Sources>().direct && Sources::rank <= Outs::rank))) {
    if (!(... && is_small_result(results)) || destinations_meet(results...)) return false;
    Frame::Value values[(1 + ... + needs_as_input<Sources>.values)];
    Frame frame(values, &scratch);
    [&]<class... Ready>(const Ready&... ready) WEFT_INLINE_LAMBDA {
      write_in_turn(IntsBelow<sizeof...(Outs)>(), frame,
                    JointResult<Outs, Ready>{results.out, ready}...);
    }(computed_first(results.source, frame)...);
    return true;
  } else {
    return false;
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
