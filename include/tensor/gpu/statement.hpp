#pragma once

#include <expr/engine/schedule/stage.hpp>
#include <tensor/gpu/kernels/rows.hpp>
#include <tensor/gpu/memory.hpp>

// What the host keeps track of while it turns nodes into readers.

namespace weft::inline WEFT_TARGET::detail::device {

/// What the launches of one assignment share: the stages that have been computed, and other memory
/// that readers point into.
class Statement {
 public:
  /// The memory of a stage. `compute(memory)` fills it, unless that was done for a copy.
  template <class N>
  GpuMemory<ValueOf<N>, N::rank> stage(const N& node, const auto& compute) {
    using T = ValueOf<N>;
    if constexpr (requires { node.identity; }) {
      for (const auto& [identity, data] : stages_) {
        if (identity == node.identity)
          return {node.shape, dense_strides(node.shape), static_cast<T*>(data)};
      }
    }
    auto memory = room<T>(node.shape);
    if (product(node.shape) > 0) compute(memory);
    if constexpr (requires { node.identity; }) stages_.emplace_back(node.identity, memory.data);
    return memory;
  }

  template <class T, int R>
  GpuMemory<T, R> room(const Shape<R>& shape) {
    auto memory = new_memory<T>("eval", shape);
    kept_.push_back(memory.owner);
    return memory;
  }

  template <class T>
  const T* upload(const T* items, Index count) {
    const Index bytes = count * Index{sizeof(T)};
    std::byte* const copy = room<std::byte>(Shape<1>{{bytes}}).data;
    upload_bytes(copy, items, bytes);
    return reinterpret_cast<const T*>(copy);
  }

 private:
  std::vector<std::pair<Identity, void*>> stages_;
  std::vector<Owner> kept_;
};

/// What is learnt of one launch from its operands.
class Launch {
 public:
  Launch() = default;
  /// It is to write `destination`.
  explicit Launch(const Region& destination) : written_(&destination) { note_order(destination); }

  /// `in_step` says that each thread reads only the indices that it, or its team, writes. Returns
  /// whether the operand is written in place, so that a thread must read no other's elements.
  bool note_read(const Region& operand, bool in_step) {
    if (written_ == nullptr) return false;
    if (in_step) note_order(operand);
    if (in_step && operand.same_as(*written_) && !written_->may_repeat()) return true;
    is_hazard |= may_overlap(operand, *written_);
    return false;
  }

  /// The slot of a term whose rows, of `shape`, are folded or kept in groups of `lanes`.
  TermSlot add_term(const Identity& identity, std::span<const Index> shape, int lanes,
                    Index bytes) {
    const auto lead = shape.first(shape.size() - 1);
    suits_rows &= shape.back() > 0 && shape.back() < INT32_MAX / 64 &&
                  std::equal(lead.begin(), lead.end(), written_->shape.begin());
    for (const auto& [known, offset] : terms_) {
      if (known == identity) return {offset, false};
    }
    rows.length = std::max(rows.length, shape.back());
    rows.groups = std::max(rows.groups, ceil_div(shape.back(), lanes));
    terms_.emplace_back(identity, static_cast<int>(rows.slot_bytes));
    rows.slot_bytes += round_up(bytes, 16);
    return {terms_.back().second, true};
  }

  /// Whether it would overwrite something before that is read.
  bool is_hazard = false;
  /// An axis of the destination on which some transposed memory is contiguous, or -1.
  int across = -1;
  bool suits_rows = true;
  RowNeeds rows;

 private:
  void note_order(const Region& memory) {
    const int last = memory.rank() - 1, missing = written_->rank() - memory.rank();
    if (last < 1 || missing < 0 || memory.shape[last] < 8 || magnitude(memory.strides[last]) <= 1)
      return;
    for (int axis = 0; axis < last; ++axis) {
      if (magnitude(memory.strides[axis]) == 1 && memory.shape[axis] >= 8) across = missing + axis;
    }
  }

  const Region* written_ = nullptr;
  std::vector<std::pair<Identity, int>> terms_;
};

/// Where a node stands in a launch. Unless `Lead` is -1, the launch goes by rows with that many
/// leading axes, and a reduction or `cache` that stands here is one of its terms.
template <int Lead>
struct Site {
  Statement& statement;
  Launch& launch;
  bool in_step = true;

  /// That of an operand of a map or a term.
  template <bool SameRank>
  Site<SameRank ? Lead : -1> operand() const {
    return {statement, launch, in_step};
  }

  /// That of the child of a structural node.
  Site<-1> routed() const { return {statement, launch, false}; }
};

}  // namespace weft::inline WEFT_TARGET::detail::device
