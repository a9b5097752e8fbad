#pragma once

#include <expr/core/promotion.hpp>
#include <expr/nodes/fixed/vectors.hpp>
#include <expr/nodes/map.hpp>
#include <expr/nodes/restride.hpp>
#include <expr/nodes/statement/between_seams.hpp>
#include <expr/nodes/statement/by_rows.hpp>
#include <expr/nodes/statement/in_line.hpp>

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

/// Runs a statement that keeps arrays in its frame if it is small, and else by plans.
template <class Destination, class Source>
[[gnu::noinline]] void assign_in_frame(const Destination& destination, const Source& source) {
  using T = ValueOf<Source>;
  constexpr int value_count = needs_as_input<Source>.values + values_to_store<Destination>() + 1;
  Scratch scratch;
  Frame::Value values[value_count];
  Frame frame(values, &scratch);
  if constexpr (is_memory<Destination> && Destination::rank == Source::rank) {
    if (source.shape == destination.shape) [[likely]] {
      if (product(destination.shape) == 0) return;
      if (!may_spoil(destination, source)) {
        // Plans keep an operand in cache from one loop to the next, however small the values are.
        if (!is_small(source, tuning::task_box)) return assign_by_plan(destination, source);
        return write_apart(source, destination, frame);
      }
    }
  }
  // The result is broadcast, overlaps its operands or is put in place, so it is computed first.
  const Index size = product(destination.shape);
  if (broadcasts_to(source.shape, destination.shape)) {
    if (size == 0) return;
    if constexpr (Stores<Destination>) {
      if (size <= tuning::direct_bytes / Index{sizeof(T)} && is_small(source) &&
          is_small(destination))
        return store_directly(destination, stored(source, frame), frame);
    } else if (size <= tuning::followed_elements && is_small(source)) {
      return store_by_elements(destination, stored(source, frame), frame);
    }
  }
  assign_by_plan(destination, source);
}

template <bool InLine = false, class Destination, class Source>
void assign(const Destination& destination, const Source& source);

// For rare cases. They take copies, so that the originals can stay in registers.

template <class Destination, class Source>
[[gnu::noinline, gnu::cold]] void assign_copies(Destination destination, Source source) {
  assign(destination, source);
}

template <class Destination, class Source>
[[gnu::noinline, gnu::cold]] void assign_copies_by_plan(Destination destination, Source source) {
  assign_by_plan(destination, source);
}

/// Runs a statement whose nodes stay in registers.
template <bool InLine, class T, int R, class Source>
WEFT_INLINE void assign_in_line(const Memory<T, R>& destination, const Source& source) {
  constexpr bool has_room = needs_at_rank<R, Source>.room;
  const bool fits = Source::rank == 0 || usually(same_shape(source.shape, destination.shape));
  if (!fits) check_fit(copy_of(source.shape), copy_of(destination.shape));
  ThreadRoom<Scratch> scratch;
  if constexpr (has_room) {
    if (!usually(Survey(source, tuning::task_box).is_small()))
      return assign_copies_by_plan(destination, source);
    scratch.take();
  }
  Frame::Value values[needs_as_input<Source>.values + 1];
  Frame frame(values, scratch.held);
  write_result<InLine>(destination, source, fits, frame, scratch);
}

/// The same as a function of its own.
template <class T, int R, class Source>
[[gnu::noinline, gnu::flatten]] void assign_apart(const Memory<T, R>& destination,
                                                  const Source& source) {
  assign_in_line<false>(destination, source);
}

template <class T, int R, class Source>
[[gnu::noinline, gnu::flatten]] void assign_rows_apart(const Memory<T, R>& destination,
                                                       const Source& source) {
  if (!assign_by_rows<false>(destination, source)) assign_in_frame(destination, source);
}

/// Writes `source`, broadcast, through `destination`. With `InLine`, a small statement is compiled
/// into the caller. The compiler then optimises a copy of it for each inline
/// function on the way, so there are as few of those as can be.
template <bool InLine, class Destination, class Source>
WEFT_INLINE void assign(const Destination& destination, const Source& source) {
  using T = ValueOf<Destination>;
  static_assert(WritableNode<Destination> || PuttingNode<Destination>);
  constexpr int rank = Destination::rank;
  constexpr Needs needs = needs_at_rank<rank, Source>;
  constexpr bool in_line =
      InLine && needs_as_input<Source>.in_line && (Source::rank == rank || !needs.room);
  if constexpr (!std::same_as<T, ValueOf<Source>>) {
    if constexpr (check_assignable<T, ValueOf<Source>>()) {
      assign<InLine>(destination, convert_node<T>(source));
    }
  } else if constexpr (on_gpu<Destination> || on_gpu<Source>) {
    assign_on_gpu(destination, source);
#ifdef __CUDA_ARCH__
  } else if constexpr (true) {
    // nvcc's pass for the GPU never runs this, and would refuse vectors in a user's functor.
#endif
  } else if constexpr (is_distributed<Destination> || is_distributed<Source>) {
    assign_distributed(destination, source);
  } else if constexpr (InLine && OfKnownLength<Destination, Source>) {
    if (!assign_known_length(destination, source)) assign_copies(destination, source);
  } else if constexpr (InLine && is_memory<Destination> && rank == 1 && FormulaOfRolls<Source>) {
    if (!write_between_seams(destination, source)) assign_copies(destination, source);
  } else if constexpr (!needs.direct || !(Stores<Destination> || StoresByElements<Destination>)) {
    assign_by_plan(destination, source);
  } else if constexpr (Source::rank > rank) {
    check_fit(copy_of(source.shape), copy_of(destination.shape));
    auto kept = destination.shape;
    std::copy(source.shape.end() - rank, source.shape.end(), kept.begin());
    assign(destination, restride(source, broadcasting(source.shape, kept)));
  } else if constexpr (is_memory<Destination> && Source::rank == rank && RowFormula<Source>) {
    if constexpr (!InLine || sizeof(Source) > tuning::inline_tree_bytes) {
      assign_rows_apart(destination, source);
    } else if (!assign_by_rows<true>(destination, source)) {
      if constexpr (in_line) {
        assign_in_line<true>(destination, source);
      } else {
        assign_in_frame(for_call(destination), Source(source));
      }
    }
  } else if constexpr (!is_memory<Destination> || (needs.room && !in_line)) {
    assign_in_frame(destination, source);
  } else if constexpr (in_line) {
    assign_in_line<true>(destination, source);
  } else {
    assign_apart(destination, source);
  }
}

/// The same for an expression as its user has passed it.
template <class E, class Source>
WEFT_INLINE void assign_to(E&& target, const Source& source) {
  if constexpr (HasDestination<E>) {
    static_cast<E&&>(target).receive(source);
  } else if constexpr (requires { requires decltype(target.borrowed_node())::writable; }) {
    assign<true>(target.borrowed_node(), source);
  } else if constexpr (check_writable<E>()) {
    assign<true>(target.node(), source);
  }
}

/// The node of the right side of an assignment to elements of type `T`.
template <class T, class Source>
WEFT_INLINE decltype(auto) source_node(const Source& source) {
  if constexpr (requires { source.borrowed_node(); }) {
    return source.borrowed_node();
  } else if constexpr (Expression<Source>) {
    return source.node();
  } else if constexpr (check_assignable<T, Source>()) {
    return Scalar<T>{scalar_as<T>(source)};
  } else {
    return Scalar<T>{};
  }
}

/// Exchanges the elements of two writable nodes of one shape.
template <class A, class B>
[[gnu::noinline]] void exchange_elements(const A& a, const B& b) {
  if constexpr (is_memory<A> && is_memory<B> && A::rank == 1) {
    if (const Index count = a.shape[0]; count <= tuning::task_box && a.strides[0] != 0 &&
                                        b.strides[0] != 0 && !may_overlap(a.region(), b.region())) {
      for (Index i = 0; i < count; ++i)
        std::swap(a.data[i * a.strides[0]], b.data[i * b.strides[0]]);
      return;
    }
  }
  Scratch scratch;
  const auto kept = room_for<ValueOf<A>>(a.shape, scratch);
  assign(kept, a);
  assign(a, b);
  assign(b, kept);
}

/// The one element of a node of size 1.
template <class N>
WEFT_INLINE ValueOf<N> only_element(const N& node) {
  if (product(node.shape) != 1)
    fail<ShapeError>("item: shape ", copy_of(node.shape), " is not one element");
  if constexpr (is_memory<N>) {
    return *node.data;
  } else if constexpr (is_held<N>) {
    return node.elements[0];
  } else {
    ValueOf<N> value{};
    assign<N::rank == 0>(Memory<ValueOf<N>, N::rank>{node.shape, node.shape, &value}, node);
    return value;
  }
}

/// For a function that copies all of its operand.
template <class N>
constexpr void refuse_distributed() {
  static_assert(!is_distributed<N>,
                "weft: this would need all of a distributed array on each peer; if that is meant, "
                "assign it to a Tensor first");
}

/// The elements of `node` in new row-major memory. Only the user `Gathers` a distributed array.
template <class T, bool Gathers = false, class N>
Memory<T, N::rank> evaluate(const N& node) {
  if constexpr (!Gathers) refuse_distributed<N>();
  auto memory = new_memory<T>("eval", node.shape);
  assign(memory, node);
  return memory;
}

}  // namespace weft::inline WEFT_TARGET::detail
