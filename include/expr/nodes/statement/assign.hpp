#pragma once

#include <expr/core/promotion.hpp>
#include <expr/nodes/fixed/vectors.hpp>
#include <expr/nodes/restride.hpp>
#include <expr/nodes/statement/survey.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether `From` goes into `To` without a `cast`. Says why not, and only that.
template <class To, class From>
constexpr bool check_assignable() {
  constexpr bool allowed = kind_of<From> <= kind_of<To>;
  static_assert(allowed,
                "weft: this assignment would change the kind of element (such as float to "
                "integer); use cast<T>(...)");
  return allowed;
}

template <class Destination, class Source>
[[gnu::noinline]] void assign_by_plan(const Destination& destination, const Source& source) {
  if constexpr (PuttingNode<Destination>) {
    destination.put(source);
  } else {
    Scratch scratch;
    assign_plans(destination.plan(scratch), source.plan(scratch), scratch);
  }
}

/// Calls `write(rows, scratch)` for blocks of rows that fit the first-level cache.
WEFT_ENGINE void for_each_block(std::span<const Index> shape, const Survey& survey,
                                Scratch& scratch, FunctionRef<void(const Rows&, Scratch&)> write) {
  const Box all(shape.first(survey.row_axes()));
  const Index per_row = ceil_div(survey.widest(), all.size());
  const Tiling blocks(all, tile_extents(all, Dims{}, ceil_div(tuning::row_block, per_row)));
  parallel_for(blocks.size(), survey.work(), scratch, [&](Index i, Scratch& own) {
    const Box block = blocks[i];
    write({block.rank, block.offset.data(), block.extent.data()}, own);
  });
}

/// Whether a node's own loop sees to it that nothing is overwritten before it is read.
template <class N>
concept GuardsItself = requires(const N& node) {
  node.loop_shape();
};

/// Runs a statement that is too large for its frame a block of rows at a time, if it can.
template <class T, int R, class Source>
[[gnu::noinline]] bool assign_in_blocks(const Memory<T, R>& destination, const Source& source,
                                        Scratch& scratch) {
  const Region written = destination.region();
  const Survey survey(source, &written);
  if (survey.row_axes() == 0 || written.may_repeat() || is_streamed(survey.widest(), erased<T>) ||
      survey.widest() / product(written.shape.first(survey.row_axes())) > tuning::block_elements) {
    return false;
  }
  for_each_block(destination.shape, survey, scratch, [&](const Rows& rows, Scratch& own) {
    Frame::Value values[needs_as_input<Source>.values];
    Frame frame(values, &own);
    write_apart(source, destination, rows, frame);
  });
  return true;
}

/// Runs a statement that keeps arrays in its frame, or else by plans.
template <class Destination, class Source>
[[gnu::noinline, gnu::flatten]] void assign_in_frame(const Destination& destination,
                                                     const Source& source) {
  constexpr bool in_place = is_memory<Destination> && Destination::rank == Source::rank;
  Scratch scratch;
  Frame::Value values[needs_as_input<Source>.values + needs_of<Destination>().values + 1];
  Frame frame(values, &scratch);
  const bool fits = broadcasts_to(source.shape, destination.shape);
  const Index size = product(destination.shape);
  if (fits && size == 0) return;
  if constexpr (in_place) {
    const Region written = destination.region();
    const Survey survey(source, GuardsItself<Source> ? nullptr : &written);
    if (source.shape == destination.shape && !survey.overlaps()) {
      // Rows that would leave the cache between two loops go in blocks, however small their values.
      const bool goes_whole = survey.widest() <= tuning::task_box || survey.row_axes() == 0;
      if (survey.is_small() && goes_whole) return write_apart(source, destination, {}, frame);
      if constexpr (FollowsRows<Source> && Source::rank > 0) {
        if (assign_in_blocks(destination, source, scratch)) return;
      }
      return assign_by_plan(destination, source);
    }
  }
  // The result is broadcast, overlaps its operands or is put in place, so it is computed first.
  if (fits &&
      std::max(size, product(source.shape)) <=
          tuning::direct_bytes / Index{sizeof(ValueOf<Source>)} &&
      Survey(source, nullptr).is_small() && Survey(destination, nullptr).is_small()) {
    return store_directly(destination, stored(source, frame), frame);
  }
  assign_by_plan(destination, source);
}

/// Runs a statement whose frame holds no arrays. Its loops take any size and overlap themselves.
template <class T, int R, class Source>
WEFT_INLINE void assign_in_line(const Memory<T, R>& destination, const Source& source) {
  Frame::Value values[needs_as_input<Source>.values + 1];
  Frame frame(values, nullptr);
  if constexpr (Source::rank > 0) {
    if (!same_shape(source.shape, destination.shape)) [[unlikely]]
      check_fit(source.shape, destination.shape);
  }
  if constexpr (Leaf<Source> || Source::rank < R) {
    copy_directly(destination, lend(source, {}, frame), {}, !is_memory<Source>);
  } else {
    source.write(destination, {}, frame);
  }
}

/// Has a result of some shape computed once, and then copies it to a larger destination.
template <class T, int R>
[[gnu::noinline]] void broadcast_result(const Memory<T, R>& destination, const Shape<R>& shape,
                                        FunctionRef<void(const Memory<T, R>&)> compute) {
  check_fit(shape, destination.shape);
  if (product(destination.shape) == 0) return;
  Scratch scratch;
  const auto result = room_for<T>(shape, scratch);
  compute(result);
  copy_directly(destination, borrowed(result), {}, true);
}

template <class T, int R, class Source>
[[gnu::noinline, gnu::flatten]] void assign_out_of_line(const Memory<T, R>& destination,
                                                        const Source& source) {
  if constexpr (!Leaf<Source> && Source::rank == R) {
    if (source.shape != destination.shape) [[unlikely]] {
      return broadcast_result<T, R>(destination, source.shape, [&](const Memory<T, R>& room) {
        assign_out_of_line(room, source);
      });
    }
  }
  assign_in_line(destination, source);
}

/// A node whose `write` is only a call, and broadcasts by itself.
template <class N>
concept WritesInLine = N::in_line;

/// Writes `source`, broadcast, through `destination`.
template <class Destination, class Source>
WEFT_INLINE void assign(const Destination& destination, const Source& source) {
  using T = ValueOf<Destination>;
  static_assert(WritableNode<Destination> || PuttingNode<Destination>);
  constexpr int rank = Destination::rank;
  constexpr Needs needs = Source::rank < rank ? needs_as_input<Source> : needs_of<Source>();
  constexpr bool direct = needs.direct && Source::rank <= rank && Stores<Destination>;
  if constexpr (!std::same_as<T, ValueOf<Source>>) {
    if constexpr (check_assignable<T, ValueOf<Source>>()) {
      assign(destination, convert_node<T>(source));
    }
  } else if constexpr (on_gpu<Destination> || on_gpu<Source>) {
    assign_on_gpu(destination, source);
  } else if constexpr (direct && (needs.room || !is_memory<Destination>)) {
    assign_in_frame(destination, source);
  } else if constexpr (direct &&
                       (rank == 0 || WritesInLine<Source> ||
                        (rank == 1 && (Leaf<Source> || Fusable<Source> || Source::rank == 0)))) {
    assign_in_line(destination, source);
  } else if constexpr (direct) {
    assign_out_of_line(destination, source);
  } else {
    assign_by_plan(destination, source);
  }
}

/// The same for a rare case. It takes copies, so that the originals can stay in registers.
template <class Destination, class Source>
[[gnu::noinline, gnu::cold]] void assign_copies(Destination destination, Source source) {
  assign(destination, source);
}

/// The same for an expression as its user has passed it.
template <class E, class Source>
WEFT_INLINE void assign_to(E&& target, const Source& source) {
  if constexpr (HasDestination<E>) {
    static_cast<E&&>(target).receive(source);
  } else if constexpr (check_writable<E>() && OfKnownLength<OwnNode<E>, Source>) {
    if (!assign_known_length(target.node(), source)) assign_copies(target.node(), source);
  } else if constexpr (check_writable<E>()) {
    assign(target.node(), source);
  }
}

/// Exchanges the elements of two writable nodes of one shape.
template <class A, class B>
[[gnu::noinline]] void exchange_elements(const A& a, const B& b) {
  Scratch scratch;
  const auto kept = room_for<ValueOf<A>>(a.shape, scratch);
  assign(kept, a);
  assign(a, b);
  assign(b, kept);
}

/// The one element of a node of size 1.
template <class N>
WEFT_INLINE ValueOf<N> only_element(const N& node) {
  if (product(node.shape) != 1) fail<ShapeError>("item: shape ", node.shape, " is not one element");
  if constexpr (is_memory<N>) {
    return *node.data;
  } else if constexpr (is_held<N>) {
    return node.elements[0];
  } else {
    ValueOf<N> value{};
    assign(Memory<ValueOf<N>, N::rank>{node.shape, node.shape, &value}, node);
    return value;
  }
}

/// The elements of `node` in new row-major memory.
template <class T, class N>
Memory<T, N::rank> evaluate(const N& node) {
  auto memory = new_memory<T>("eval", node.shape);
  assign(memory, node);
  return memory;
}

}  // namespace weft::inline WEFT_TARGET::detail
