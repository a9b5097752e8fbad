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

  /// The bytes of a chunk, where the most that flows between two peers is `longest` bytes. A long
  /// flow has a usual chunk for each thread, so that a team meets as seldom as one thread sends.
  Index chunk_bytes_for(Index longest) const {
    const Index chunk = cal_.chunk_bytes();
    if (!cal_.has_usual_chunks()) return chunk;
    return chunk * std::clamp<Index>(longest / chunk / tuning::least_team_chunks, 1, widest_team());
  }

  static double work_of(std::span<Plan* const> plans) {
    double work = 0;
    for (const Plan* plan : plans) work += plan != nullptr ? plan->work() : 0;
    return work;
  }

  /// Calls `task(piece, position, scratch)` for the pieces of a stretch, whose elements have `size`
  /// bytes. They are the same on every peer. The threads are those of an assignment with this
  /// `work`, which is that of the whole collective. Each gets the same pieces in every step, so
  /// what it has computed stays in its own cache until it is sent.
  void in_pieces(const Stretch& stretch, Index size, double work,
                 FunctionRef<void(const Stretch&, Index, Scratch&)> task) {
    const Index length = round_up(
        std::min(ceil_div(stretch.count, widest_team()), ceil_div(tuning::chunk_bytes, size)),
        cache_line);
    parallel_for(ceil_div(stretch.count, length), work, workspace, [&](Index i, Scratch& scratch) {
      const Index at = i * length;
      task({stretch.first + at, std::min(length, stretch.count - at), stretch.strip}, at, scratch);
    });
  }

  /// Writes the elements of a stretch, which lie side by side in `chunk`, unless that is empty.
  /// `total` is how many the collective writes in all.
  void write_chunk(const Writer& writer, const Stretch& stretch, const ErasedElement& element,
                   const Message& chunk, Index total) {
    if (chunk.size() == 0) return;
    attempt([&] {
      in_pieces(stretch, element.size, writer.shared_work(static_cast<double>(total)),
                [&](const Stretch& piece, Index at, Scratch& scratch) {
                  writer.write(piece, element, chunk.data() + at * element.size, scratch);
                });
    });
  }

  /// A chunk of `size` bytes that `fill` has written. After a failure it is empty instead, so that
  /// the other peers keep in step until the next check.
  Message make_chunk(Index size, FunctionRef<void(std::byte*)> fill) {
    Message chunk;
    attempt([&] {
      chunk = cal_.allocate(size);
      fill(chunk.data());
    });
    return failed() ? Message(0) : std::move(chunk);
  }

  /// Where to compute `size` bytes that belong at `to`, in a chunk. If another core was the last to
  /// read the chunk's memory, computing straight into it takes two to three times as long as a
  /// copy, so the bytes are `staged` in scratch.
  static std::byte* room_for(std::byte* to, Index size, bool staged, Scratch& scratch) {
    return staged ? scratch.take(size) : to;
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
