#pragma once

#include <tensor/dist/move/mover.hpp>

#include <span>
#include <utility>
#include <vector>

namespace weft::detail::dist {

/// `gather` if the call has a root, else `all_gather`.
class Gathering final : public Movement {
 public:
  using Movement::Movement;

 private:
  bool is_to_root() const override { return true; }

  void arrange() override {
    const int receiver = call_.root ? root_host() : everyone;
    JoinedShape joined(name(), *call_.axis);
    for (int part = 0; part < placement_.parts(); ++part) {
      move(part, Box(shape_of(part)), receiver, 0, joined.add(shape_of(part)));
    }
    if (receiver == everyone || receiver == cal_.rank()) writer().open(name(), 0, joined.shape());
  }
};

class Broadcasting final : public Movement {
 public:
  using Movement::Movement;

 private:
  void arrange() override {
    writer().open(name(), 0, shape_of(*call_.root));
    move(*call_.root, Box(shape_of(*call_.root)), everyone, 0, 0);
  }
};

class Scattering final : public Movement {
 public:
  /// Without `extents`, the parts are as even as can be.
  Scattering(const Group& group, const Call& call, std::vector<Index> extents)
      : Movement(group, call), extents_(std::move(extents)) {}

 private:
  std::span<const Index> notes() const override { return extents_; }

  void arrange() override {
    const Box whole(shape_of(*call_.root));
    const int axis = *call_.axis;
    const std::span<const Index> extents = notes_of(*call_.root);
    if (!extents.empty()) check_extents(extents, whole.extent[axis]);
    Index begin = 0;
    for (int part = 0; part < placement_.parts(); ++part) {
      const Index extent = extents.empty()
                               ? block_of(whole.extent[axis], placement_.parts(), part).size()
                               : extents[part];
      const Box box = whole.clipped(axis, begin, begin + extent);
      const int host = placement_.hosts[part];
      if (host == cal_.rank()) writer().open(name(), placement_.slots[part], box.shape());
      move(*call_.root, box, host, placement_.slots[part], -begin);
      begin += extent;
    }
  }

  void check_extents(std::span<const Index> extents, Index length) const {
    Index left = length;
    for (const Index extent : extents) left = extent < 0 || left < 0 ? -1 : left - extent;
    if (left == 0 && std::ssize(extents) == placement_.parts()) return;
    fail<ShapeError>(name(), ": extents ", extents, " do not cut an axis of ", length, " into ",
                     placement_.parts(), " parts");
  }

  std::vector<Index> extents_;
};

/// Sends each vertex's tensor to its next host, if that is another.
class Migration final : public Movement {
 public:
  Migration(const Cage& cage, const Placement& next)
      : Movement(Group(cage), {"remap"}), next_(next) {}

 private:
  void arrange() override {
    for (int part = 0; part < placement_.parts(); ++part) {
      const int host = next_.hosts[part];
      if (host == placement_.hosts[part]) continue;
      if (host == cal_.rank()) writer().open(name(), next_.slots[part], shape_of(part));
      move(part, Box(shape_of(part)), host, next_.slots[part], 0);
    }
  }

  const Placement& next_;
};

}  // namespace weft::detail::dist
