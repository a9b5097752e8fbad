#pragma once

#include <expr/engine/schedule/assignment.hpp>
#include <expr/plans/restride.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Typed code passes its shapes by value, so that they need be in memory only here.
template <class From, class To>
[[gnu::noinline]] void check_fit(From source, To destination) {
  if (broadcasts_to(source, destination)) return;
  fail<ShapeError>("assign: shape ", source, " cannot be broadcast to ", destination);
}

/// `source` with the shape of a destination that it fits.
WEFT_ENGINE Plan& broadcast_plan(Plan& source, std::span<const Index> shape, Scratch& scratch) {
  const int rank = static_cast<int>(shape.size());
  bool same = source.rank() == rank;
  for (int axis = 0; same && axis < rank; ++axis) same = source.shape()[axis] == shape[axis];
  if (same) return source;
  check_fit(source.shape(), shape);
  static constexpr Dims origin{};
  const auto axes = scratch.array<AxisStep>(shape.size());
  for (int axis = 0; axis < rank; ++axis) {
    const int own = axis + source.rank() - rank;
    axes[axis] = {own >= 0 && source.shape()[own] == shape[axis] ? own : -1};
  }
  return restride_plan(shape, axes.data(), origin.data(), source, scratch);
}

/// Assigns a source, broadcast, to a destination, as if it were evaluated first.
WEFT_ENGINE void assign_plans(Plan& destination, Plan& source, Scratch& scratch) {
  Plan* const sides[] = {&destination, &broadcast_plan(source, destination.shape(), scratch)};
  if (destination.size() > 0) Assignment({sides, 1}, {sides + 1, 1}, scratch).run();
}

/// The same for several, as if all were evaluated first. It edits the two lists.
WEFT_ENGINE void assign_jointly(std::span<Plan*> destinations, std::span<Plan*> sources,
                                Scratch& scratch) {
  std::size_t count = 0;
  for (const int i : Below(sources.size())) {
    sources[count] = &broadcast_plan(*sources[i], destinations[i]->shape(), scratch);
    destinations[count] = destinations[i];
    count += destinations[i]->size() > 0 ? 1 : 0;
  }
  if (count == 1) assign_plans(*destinations[0], *sources[0], scratch);
  if (count > 1) Assignment<true>(destinations.first(count), sources.first(count), scratch).run();
}

}  // namespace weft::inline WEFT_TARGET::detail
