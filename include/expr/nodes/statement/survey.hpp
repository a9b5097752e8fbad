#pragma once

#include <expr/nodes/statement/by_elements.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A node whose children write straight to its own memory.
template <class N>
concept PassesOn = N::passes_on;

/// Walks a statement before it runs, to see whether it can do so directly, and how.
class Survey {
 public:
  /// With a destination, it also looks at how the operands lie. Use the functions below, each of
  /// which compiles only the part of the walk that its answer needs. It gives up at a loop of more
  /// than `most` elements.
  template <class N>
  WEFT_INLINE Survey(const N& root, const Region* destination, Index most = INT64_MAX)
      : destination_(destination), most_(most) {
    row_axes_ = free_axes_ = FollowsRows<N> ? N::rank : 0;
    visit(root, N::rank, false);
  }

  /// Whether all that is computed on the way fits the first-level cache at once.
  WEFT_INLINE bool is_small() const { return nodes_agree_ && room_ <= tuning::direct_bytes; }

  /// How many leading axes can be cut into blocks that each hold all they need.
  int row_axes() const { return nodes_agree_ ? row_axes_ : 0; }
  /// How many of those the memory of the operands and the destination allows too.
  int block_axes() const { return std::min(row_axes(), free_axes_); }

  /// The most elements that any loop runs over.
  WEFT_INLINE Index widest() const { return widest_; }
  double work() const { return work_; }

 private:
  /// The indices of `node` follow those of the root on `aligned` leading axes.
  template <class N>
  WEFT_INLINE void visit(const N& node, int aligned, bool is_stored) {
    if constexpr (is_memory<N>) {
      if (destination_ != nullptr) visit_memory(node.region(), aligned);
    } else if constexpr (is_table<N>) {
      if (destination_ == nullptr) return;
      constexpr Index size = sizeof(ValueOf<N>);
      visit_memory(Region{node.data, size, size, std::span(&node.extent, 1), &node.stride}, 0);
    } else if constexpr (!Leaf<N>) {
      if constexpr (requires { node.goes_by_elements(); }) {
        if (node.goes_by_elements()) return visit_followed(node);
      }
      if constexpr (requires { node.suits_direct(); }) {
        if (!node.suits_direct()) return void(nodes_agree_ = false);
      }
      const Index size = lesser(product(node.shape), too_many), room_before = room_;
      // Anything but a loop over its inputs is direct only while it is small.
      if (is_stored || !FollowsRows<N>) room_ += size * Index{sizeof(ValueOf<N>)};
      int followed = 0;
      if constexpr (FollowsRows<N>) followed = std::min(aligned, node.aligned_axes());
      // A stage must be computed once. Anything else may be computed for each block, if it is
      // small.
      if (Staged<N> || 4 * size > tuning::row_block) row_axes_ = std::min(row_axes_, followed);
      const auto each = [&](const auto& shape) WEFT_INLINE_LAMBDA {
        widest_ = greater(widest_, product(shape));
        if (!usually(product(shape) <= most_)) nodes_agree_ = false;
        return [&, followed]<class Input>(const Input& input) WEFT_INLINE_LAMBDA {
          int shared = 0;
          if constexpr (Input::rank == std::tuple_size_v<std::remove_cvref_t<decltype(shape)>> ||
                        LendsItself<N>) {
            while (shared < std::min(followed, Input::rank) &&
                   input.shape.data()[shared] == shape.data()[shared])
              ++shared;
          }
          visit(input, shared, !PassesOn<N> || Staged<Input>);
        };
      };
      if constexpr (requires { node.loop_shape(); }) {
        work_ += static_cast<double>(product(node.loop_shape())) * N::loop_cost();
        auto visit_input = each(node.loop_shape());
        node.for_each_input(visit_input);
      } else if constexpr (requires { node.sliced_size(); }) {
        each(node.shape);
        const Index sliced = lesser(node.sliced_size(), too_many);
        room_ += sliced * Index{sizeof(ValueOf<N>)};
        if (4 * sliced > tuning::row_block) row_axes_ = 0;
        visit_followed(child(node));
      } else {
        for_each_child(node, each(node.shape));
      }
      if constexpr (Staged<N> && !Summary<N>) {
        // Copies of a `cache` share their room.
        if (node.identity.has(last_stage_)) room_ = room_before;
        node.identity.get(last_stage_);
      }
    }
  }

  /// Of a node that goes by elements or slices, only the stages are computed.
  template <class N>
  WEFT_INLINE void visit_followed(const N& node) {
    if constexpr (FollowsIndex<N>) {
      if (destination_ == nullptr && needs_of<N>().values == 0) return;
      for_each_child(node, [&](const auto& each) WEFT_INLINE_LAMBDA { visit_followed(each); });
    } else {
      visit(node, 0, true);
    }
  }

  [[gnu::noinline]] void visit_memory(const Region& memory, int aligned) {
    // Plans pack transposed operands in larger blocks.
    const int last = memory.rank() - 1;
    if (last > 0 && memory.shape[last] > 1 && magnitude(memory.strides[last]) > 1) free_axes_ = 0;
    if (memory.range().meets(destination_->range()))
      free_axes_ = std::min(free_axes_, memory.same_as(*destination_) ? aligned : 0);
  }

  /// Keeps the bytes of a huge broadcast from overflowing.
  static constexpr Index too_many = Index{1} << 48;

  const Region* destination_;
  Index most_;

  bool nodes_agree_ = true;
  int row_axes_, free_axes_;
  Index room_ = 0, widest_ = 0;
  Identity::Key last_stage_{};
  double work_ = 0;
};

/// The most elements in any loop of a node that is small, or -1 if it is not.
template <class N>
[[gnu::flatten]] WEFT_OUT_OF_LINE Index widest_if_small(const N& node) {
  const Survey survey(node, nullptr);
  return survey.is_small() ? survey.widest() : -1;
}

template <class N>
bool is_small(const N& node) {
  if constexpr (Leaf<N>) {
    return true;
  } else {
    return widest_if_small(node) >= 0;
  }
}

template <class N>
[[gnu::flatten]] WEFT_OUT_OF_LINE Survey survey_for_blocks(const N& node,
                                                           const Region& destination) {
  return {node, &destination};
}

}  // namespace weft::inline WEFT_TARGET::detail
