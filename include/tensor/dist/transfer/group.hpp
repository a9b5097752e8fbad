#pragma once

#include <expr/nodes/concat.hpp>
#include <tensor/dist/cal/collective.hpp>
#include <tensor/dist/graph/cage.hpp>
#include <tensor/dist/transfer/writer.hpp>

#include <cstring>
#include <optional>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Those who take part in a collective: the peers of a `Cal`, or the vertices of a `Cage`.
class Group {
 public:
  explicit Group(Cal& cal) : cal_(&cal) {}
  explicit Group(const Cage& cage) : cal_(&cage.cal()), cage_(cage) {}

  Cal& cal() const { return *cal_; }
  const Cage& cage() const { return *cage_; }
  const Placement& placement() const {
    return cage_ ? *cage_->state().placement : *cal_->state().one_part_per_peer;
  }
  const std::vector<int>& hosted() const { return placement().parts_of_peer[cal_->rank()]; }
  bool is_cage() const { return cage_.has_value(); }
  const char* member() const { return cage_ ? "vertex " : "peer "; }

 private:
  Cal* cal_;
  std::optional<Cage> cage_;
};

/// The arguments of a collective that are neither tensors nor reducers.
struct Call {
  Word name;
  std::optional<int> root{};
  std::optional<int> axis{};
  bool unordered = false;
  /// Whether only the operand of the root is used.
  bool is_from_root = false;
};

/// What the collectives over tensors share.
class TensorCollective : public Collective {
 public:
  TensorCollective(const Group& group, const Call& call)
      : Collective(group.cal(), call.name),
        group_(group),
        placement_(group.placement()),
        call_(call) {
    attempt([&] {
      if (!call.root || (*call.root >= 0 && *call.root < placement_.parts())) return;
      fail<IndexError>(name(), ": the root is ", group.member(), *call.root,
                       ", but there are only ", placement_.parts());
    });
  }

  const Group& group() const { return group_; }
  const Call& call() const { return call_; }

  Workspace workspace;

 protected:
  void describe(Terms& terms) const override {
    if (group_.is_cage()) terms.add(" on cage ", group_.cage().state().id);
    if (call_.root) terms.add(" with root ", *call_.root);
    if (call_.axis) terms.add(" along axis ", *call_.axis);
    if (call_.unordered) terms.add(" ", Word("unordered"));
  }

  void abandon() override { workspace.is_abandoned = true; }

  static void describe_type(Terms& terms, const TensorType& type) {
    terms.add(" of ", type.name);
    terms.add(", rank ", type.rank);
  }

  /// A chunk of `size` bytes that `fill` has written. After a failure it is empty instead, so that
  /// the other peers keep in step until the next check.
  ///
  /// A `staged` chunk is computed in scratch and then copied. If another core was the last to read
  /// the chunk's memory, computing straight into it takes two to three times as long.
  Message make_chunk(Index size, bool staged, FunctionRef<void(std::byte*)> fill) {
    Message chunk;
    attempt([&] {
      chunk = cal_.allocate(size);
      const Scratch::Scope scope(workspace);
      std::byte* bytes = staged ? workspace.take(size) : chunk.data();
      fill(bytes);
      if (staged) std::memcpy(chunk.data(), bytes, size);
    });
    return failed() ? Message(0) : std::move(chunk);
  }

  Group group_;
  const Placement& placement_;
  Call call_;
};

/// The shape of `count` parts joined along `axis`.
inline Box joined_shape(const char* operation, int axis, int count,
                        FunctionRef<std::span<const Index>(int)> shape_of) {
  Box whole(shape_of(0));
  for (int part = 1; part < count; ++part)
    append_piece(operation, std::span(whole.extent).first(whole.rank), shape_of(0), shape_of(part),
                 axis);
  return whole;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
