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

/// Whether a result broadcasts to its destination, fits the frame, and is too small to gain from
/// blocks.
template <class Out, class Source>
WEFT_INLINE bool is_small_result(JointResult<Out, Source> result) {
  const auto& [out, source] = result;
  const Index size = product(out.shape);
  return usually(size > 0 && size <= tuning::input_box && !out.region().may_repeat()) &&
         (Source::rank == 0 || usually(same_shape(source.shape, out.shape)) ||
          broadcasts_to(copy_of(source.shape), copy_of(out.shape))) &&
         usually(Survey(source, tuning::input_box).is_small());
}

/// A number or a reduction goes into the frame anyway, and does so before anything is written. It
/// is then a leaf that no write endangers.
template <class N>
WEFT_INLINE decltype(auto) computed_first(const N& node, Frame& frame) {
  if constexpr (N::rank == 0) {
    return Scalar<ValueOf<N>>{value_of(node, frame)};
  } else if constexpr (Staged<N> && !LendsItself<N> && !Fusable<N>) {
    return lend(node, frame);
  } else {
    return node;
  }
}

/// Writes a result to its destination, or to scratch if it `waits`.
template <class T, int R, class Source>
WEFT_INLINE void start_result(Target<T, R>& target, const Source& source, bool waits, Frame& frame,
                              ThreadRoom<Scratch>& scratch) {
  const bool fits = Source::rank == 0 || usually(same_shape(source.shape, target.memory.shape));
  if (waits) target.wait(copy_of(target.memory.shape), scratch);
  write_result<true>(target.memory, source, fits, frame, scratch);
}

template <int... I, class... Results>
WEFT_INLINE void write_in_turn(Ints<I...> /*each*/, Frame& frame, ThreadRoom<Scratch>& scratch,
                               Results... results) {
  [&](auto&&... targets) WEFT_INLINE_LAMBDA {
    (start_result(targets, results.source, is_read_later<I>(results...), frame, scratch), ...);
    (targets.deliver(results.out), ...);
  }(Target(results.out)...);
}

/// Writes small results without plans; false, with nothing done, if they are not small or their
/// destinations may overlap.
template <class... Outs, class... Sources>
WEFT_INLINE bool assign_in_turn([[maybe_unused]] JointResult<Outs, Sources>... results) {
  if constexpr ((... &&
                 (is_memory<Outs> && needs_of<Sources>().direct && Sources::rank <= Outs::rank))) {
    if (!usually((... && is_small_result(results)) && !destinations_meet(results...))) return false;
    ThreadRoom<Scratch> scratch;
    if constexpr ((... || (needs_at_rank<Outs::rank, Sources>.room ||
                           (Staged<Sources> && Sources::rank > 0))))
      scratch.take();
    Frame::Value values[(1 + ... + needs_as_input<Sources>.values)];
    Frame frame(values, scratch.held);
    [&]<class... Ready>(const Ready&... ready) WEFT_INLINE_LAMBDA {
      write_in_turn(IntsBelow<sizeof...(Outs)>(), frame, scratch,
                    JointResult<Outs, Ready>{results.out, ready}...);
    }(computed_first(results.source, frame)...);
    return true;
  } else {
    return false;
  }
}

/// The same if some destinations are not memory. All the results wait in scratch.
template <class... Outs, class... Sources>
bool assign_by_way_of_scratch(JointResult<Outs, Sources>... results) {
  const auto is_few = [](const auto& result) {
    return product(result.out.shape) <= tuning::followed_elements && is_small(result.source) &&
           broadcasts_to(result.source.shape, result.out.shape);
  };
  if (!(... && is_few(results)) || destinations_meet(results...)) return false;
  Scratch scratch;
  Frame::Value values[(1 + ... + needs_as_input<Sources>.values)];
  Frame frame(values, &scratch);
  [&](const auto&... kept) { (assign(results.out, kept), ...); }(stored(results.source, frame)...);
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail
