#pragma once

#include <expr/core/promotion.hpp>
#include <expr/engine/schedule/assignment.hpp>
#include <expr/nodes/direct_map.hpp>
#include <expr/nodes/restride.hpp>

namespace weft::detail {

/// Whether `From` goes into `To` without a `cast`. Says why not, and only that.
template <class To, class From>
constexpr bool check_assignable() {
  constexpr bool allowed = kind_of<From> <= kind_of<To>;
  static_assert(allowed,
                "weft: this assignment would change the kind of element (such as float to "
                "integer); use cast<T>(...)");
  return allowed;
}

/// `source` with the shape of a destination that it fits.
[[gnu::noinline]] inline Plan& broadcast_plan(Plan& source, std::span<const Index> shape,
                                              Scratch& scratch) {
  const int rank = static_cast<int>(shape.size());
  bool same = source.rank() == rank;
  for (int axis = 0; same && axis < rank; ++axis) same = source.shape()[axis] == shape[axis];
  if (same) return source;
  if (!broadcasts_to(source.shape(), shape)) {
    fail<ShapeError>("assign: shape ", source.shape(), " cannot be broadcast to ", shape);
  }
  static constexpr Dims origin{};
  const auto axes = scratch.array<AxisStep>(shape.size());
  for (int axis = 0; axis < rank; ++axis) {
    const int own = axis + source.rank() - rank;
    axes[axis] = {own >= 0 && source.shape()[own] == shape[axis] ? own : -1};
  }
  return scratch.make<RestridePlan>(shape, axes.data(), origin.data(), source);
}

/// Assigns each source, broadcast, to its destination, as if all were evaluated first. It edits the
/// two lists.
[[gnu::noinline]] inline void assign_plans(std::span<Plan*> destinations, std::span<Plan*> sources,
                                           Scratch& scratch) {
  std::size_t count = 0;
  for (const int i : Below(sources.size())) {
    sources[count] = &broadcast_plan(*sources[i], destinations[i]->shape(), scratch);
    destinations[count] = destinations[i];
    count += destinations[i]->size() > 0 ? 1 : 0;
  }
  if (count > 0) Assignment(destinations.first(count), sources.first(count), scratch).run();
}

inline void assign_plans(Plan& destination, Plan& source, Scratch& scratch) {
  Plan* plans[] = {&destination, &source};
  assign_plans({plans, 1}, {plans + 1, 1}, scratch);
}

template <class Destination, class Source>
[[gnu::noinline]] void assign_by_plan(const Destination& destination, const Source& source) {
  Scratch scratch;
  assign_plans(destination.plan(scratch), source.plan(scratch), scratch);
}

/// Writes `source`, broadcast, through `destination`.
template <class Destination, class Source>
void assign(const Destination& destination, const Source& source) {
  using T = ValueOf<Destination>;
  static_assert(WritableNode<Destination> || PuttingNode<Destination>);
  if constexpr (!std::same_as<T, ValueOf<Source>>) {
    if constexpr (check_assignable<T, ValueOf<Source>>()) {
      assign(destination, convert_node<T>(source));
    }
  } else if constexpr (PuttingNode<Destination>) {
    destination.put(source);
  } else {
    if constexpr (Source::rank == Destination::rank &&
                  requires { assign_directly(destination, source); }) {
      if (source.shape == destination.shape && assign_directly(destination, source)) return;
    }
    assign_by_plan(destination, source);
  }
}

/// The same for an expression as its user has passed it.
template <class E, class Source>
[[gnu::always_inline]] inline void assign_to(E&& target, const Source& source) {
  if constexpr (check_writable<E>()) assign(target.node(), source);
}

/// The one element of a node of size 1.
template <class N>
ValueOf<N> only_element(const N& node) {
  if (product(node.shape) != 1) fail<ShapeError>("item: shape ", node.shape, " is not one element");
  if constexpr (is_memory<N>) {
    return *node.data;
  } else {
    ValueOf<N> value{};
    assign(Memory<ValueOf<N>, N::rank>{node.shape, node.shape, &value, {}}, node);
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

}  // namespace weft::detail
