#pragma once

#include <expr/nodes/statement/by_elements.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A node whose children write straight to its own memory.
template <class N>
concept PassesOn = N::passes_on;

/// A node that is one loop over its inputs, or as quick as that at any size.
template <class N>
concept TakesAnySize = N::takes_any_size || requires(const N& node) {
  node.loop_shape();
};

/// Walks a statement before it runs, to see whether it can do so directly.
class Survey {
 public:
  /// It gives up at a loop of more than `most` elements.
  template <class N>
  WEFT_INLINE Survey(const N& root, Index most) : most_(most) {
    visit(root, false);
  }

  /// Whether all that is computed on the way fits the first-level cache at once.
  WEFT_INLINE bool is_small() const { return nodes_agree_ && room_ <= tuning::direct_bytes; }

 private:
  template <class N>
  WEFT_INLINE void visit(const N& node, [[maybe_unused]] bool is_stored) {
    if constexpr (!Leaf<N>) {
      if constexpr (requires { node.goes_by_elements(); }) {
        if (node.goes_by_elements()) return visit_followed(node);
      }
      if constexpr (requires { node.suits_direct(); }) {
        if (!node.suits_direct()) return void(nodes_agree_ = false);
      }
      const Index room_before = room_;
      if (is_stored || !TakesAnySize<N>) take_room<N>(product(node.shape));
      const auto visit_input = [&]<class Input>(const Input& input) WEFT_INLINE_LAMBDA {
        visit(input, !PassesOn<N> || Staged<Input>);
      };
      if constexpr (requires { node.loop_shape(); }) {
        check_loop(node.loop_shape());
        node.for_each_input(visit_input);
      } else if constexpr (requires { node.sliced_size(); }) {
        check_loop(node.shape);
        take_room<N>(node.sliced_size());
        visit_followed(child(node));
      } else {
        check_loop(node.shape);
        for_each_child(node, visit_input);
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
    if constexpr (!FollowsIndex<N>) {
      visit(node, true);
    } else if constexpr (needs_of<N>().values > 0) {
      for_each_child(node, [&](const auto& each) WEFT_INLINE_LAMBDA { visit_followed(each); });
    }
  }

  template <class N>
  WEFT_INLINE void take_room(Index size) {
    // The bytes of a huge broadcast must not overflow.
    room_ += lesser(size, Index{1} << 48) * Index{sizeof(ValueOf<N>)};
  }

  WEFT_INLINE void check_loop(const auto& shape) {
    if (!usually(product(shape) <= most_)) nodes_agree_ = false;
  }

  Index most_;
  bool nodes_agree_ = true;
  Index room_ = 0;
  Identity::Key last_stage_{};
};

/// What a survey finds, as a function of its own.
template <class N>
[[gnu::flatten]] WEFT_OUT_OF_LINE bool is_small(const N& node, Index most = INT64_MAX) {
  return Survey(node, most).is_small();
}

}  // namespace weft::inline WEFT_TARGET::detail
