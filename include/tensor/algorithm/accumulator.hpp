#pragma once

#include <expr/core/merge_tree.hpp>
#include <expr/nodes/reduce.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// The state of `count` elements. With none, the state means nothing.
template <class Steps>
struct CountedState {
  using Stepper = Steps;

  typename Steps::State state{};
  Index count = 0;

  /// Adds the elements of `later`.
  void append(const Steps& steps, CountedState later) {
    if (later.count == 0) return;
    state = count == 0 ? std::move(later.state) : steps.merge(std::move(state), later.state);
    count += later.count;
  }
};

/// Merges `part(0)` to `part(count - 1)` in order.
template <class Steps>
CountedState<Steps> merge_parts(const Steps& steps, Index count, const auto& part) {
  if (count == 0) return {};
  const auto merge = [&](CountedState<Steps> left, CountedState<Steps> right) {
    left.append(steps, std::move(right));
    return left;
  };
  return merge_tree(
      Subtree{0, count}, [&](Index i) { return CountedState<Steps>(part(i)); }, merge);
}

/// Folds elements as they come. Short runs of them meet in a binary tree, so that sums stay
/// accurate at any length.
template <class Steps>
class Accumulator {
  using State = typename Steps::State;

 public:
  /// Adds one element: an index, and the inputs.
  [[gnu::always_inline]] void add_one(const Steps& steps, auto... xs) {
    open_ = count_ % run > 0 ? steps.step(std::move(open_), xs...) : steps.start(xs...);
    if (++count_ % run == 0) close(steps);
  }

  /// Adds the state of several elements, which count as one.
  [[gnu::always_inline]] void add_state(const Steps& steps, const State& state) {
    open_ = count_ % run > 0 ? steps.merge(open_, state) : state;
    if (++count_ % run == 0) close(steps);
  }

  /// Adds `count` elements. `with_element(i, f)` calls `f` with an index and the inputs.
  [[gnu::always_inline]] void add(const Steps& steps, Index count, const auto& with_element) {
    for (Index i = 0; i < count;) {
      const auto open = static_cast<Index>(count_ % run);
      const Index end = std::min(count, i + Index{run} - open);
      count_ += end - i;
      State state = open > 0 ? std::move(open_)
                             : with_element(i++, [&](auto... xs) { return steps.start(xs...); });
      for (; i < end; ++i)
        state = with_element(i, [&](auto... xs) { return steps.step(std::move(state), xs...); });
      open_ = std::move(state);
      if (count_ % run == 0) close(steps);
    }
  }

  /// Gives all that was added, and starts afresh.
  CountedState<Steps> take(const Steps& steps) {
    for (bool open = count_ % run != 0; !closed_.empty(); closed_.pop_back(), open = true) {
      open_ = open ? steps.merge(std::move(closed_.back()), open_) : std::move(closed_.back());
    }
    return {std::move(open_), static_cast<Index>(std::exchange(count_, 0))};
  }

 private:
  static constexpr std::uint64_t run = 32;

  [[gnu::noinline]] void close(const Steps& steps) {
    for (int left = Subtree::merges_after(count_ / run - 1); left > 0; --left, closed_.pop_back()) {
      open_ = steps.merge(std::move(closed_.back()), open_);
    }
    closed_.push_back(std::move(open_));
  }

  State open_{};
  std::uint64_t count_ = 0;
  /// The totals of whole runs: one for each bit of their number.
  std::vector<State> closed_;
};

}  // namespace weft::inline WEFT_TARGET::detail
