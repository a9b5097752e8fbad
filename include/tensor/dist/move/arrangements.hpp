#pragma once

#include <tensor/dist/move/mover.hpp>

#include <span>

namespace weft::inline WEFT_TARGET::detail::dist {

/// `gather` if the call has a root, else `all_gather`.
inline void arrange_gather(Mover& mover) {
  const Placement& placement = mover.group().placement();
  const int axis = *mover.call().axis;
  const int receiver = mover.call().root ? placement.hosts[*mover.call().root] : Mover::everyone;
  const auto shape_of = [&](int part) { return mover.shape_of(part); };
  mover.open(receiver, 0, joined_shape(mover.name(), axis, placement.parts(), shape_of).shape());
  Index offset = 0;
  for (int part = 0; part < placement.parts(); offset += shape_of(part++)[axis])
    mover.move(part, Box(shape_of(part)), receiver, 0, offset);
}

inline void arrange_broadcast(Mover& mover) {
  const int root = *mover.call().root;
  mover.open(Mover::everyone, 0, mover.shape_of(root));
  mover.move(root, Box(mover.shape_of(root)), Mover::everyone, 0, 0);
}

/// Without extents from the root, the blocks are as even as can be.
inline void arrange_scatter(Mover& mover) {
  const Placement& placement = mover.group().placement();
  const int root = *mover.call().root;
  const int axis = *mover.call().axis;
  const Box whole(mover.shape_of(root));
  const std::span<const Index> extents = mover.extents_of(root);
  Index left = whole.extent[axis];
  for (const Index extent : extents) left = extent < 0 || left < 0 ? -1 : left - extent;
  if (!extents.empty() && (left != 0 || std::ssize(extents) != placement.parts())) {
    fail<ShapeError>(mover.name(), ": extents ", extents, " do not cut an axis of ",
                     whole.extent[axis], " into ", placement.parts(), " parts");
  }
  Index begin = 0;
  for (int part = 0; part < placement.parts(); ++part) {
    const Index extent = extents.empty()
                             ? block_of(whole.extent[axis], placement.parts(), part).size()
                             : extents[part];
    const Box box = whole.clipped(axis, begin, begin + extent);
    mover.open(placement.hosts[part], placement.slots[part], box.shape());
    mover.move(root, box, placement.hosts[part], placement.slots[part], -begin);
    begin += extent;
  }
}

/// Part `to` gets block `to` of every part, end to end.
inline void arrange_all_to_all(Mover& mover) {
  const Placement& placement = mover.group().placement();
  const int axis = *mover.call().axis, parts = placement.parts();
  Box joined =
      joined_shape(mover.name(), axis, parts, [&](int part) { return mover.shape_of(part); });
  for (int to = 0; to < parts; ++to) {
    const auto block = [&](int from) { return block_of(mover.shape_of(from)[axis], parts, to); };
    joined.extent[axis] = 0;
    for (int from = 0; from < parts; ++from) joined.extent[axis] += block(from).size();
    mover.open(placement.hosts[to], placement.slots[to], joined.shape());
    Index offset = 0;
    for (int from = 0; from < parts; offset += block(from++).size()) {
      const auto [begin, end] = block(from);
      mover.move(from, Box(mover.shape_of(from)).clipped(axis, begin, end), placement.hosts[to],
                 placement.slots[to], offset - begin);
    }
  }
}

/// Sends each vertex's tensor to its `next` host, if that is another.
inline void arrange_remap(Mover& mover, const Placement& next) {
  for (int part = 0; part < next.parts(); ++part) {
    if (next.hosts[part] == mover.group().placement().hosts[part]) continue;
    mover.open(next.hosts[part], next.slots[part], mover.shape_of(part));
    mover.move(part, Box(mover.shape_of(part)), next.hosts[part], next.slots[part], 0);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
