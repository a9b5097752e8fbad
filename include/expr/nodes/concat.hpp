#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/nodes/fixed/structure.hpp>
#include <expr/nodes/statement/by_slices.hpp>
#include <expr/plans/concat.hpp>

#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Calls `visit(piece, part)` for each piece, with its part of some memory of the whole's shape.
template <class T, int R>
void for_each_part(const auto& pieces, int axis, const Memory<T, R>& whole, const auto& visit) {
  Index first = 0;
  pieces.for_each([&](const auto& piece) {
    if (product(piece.shape) > 0) visit(piece, part_of(whole, axis, first, piece.shape[axis]));
    first += piece.shape[axis];
  });
}

void store_in_parts(const auto& pieces, int axis, const auto& values, Frame& frame) {
  for_each_part(pieces, axis, values,
                [&](const auto& piece, const auto& part) { store_directly(piece, part, frame); });
}

/// Writes the elements of a slice from number `done` on, for as long as they lie in a piece that
/// begins at index `start`. Returns how many are then done.
template <class Piece, int R>
WEFT_INLINE Index write_piece(const Piece& piece, int axis, Index start, const IndexSteps<R>& steps,
                              const Memory<ValueOf<Piece>, R>& out, Index done, Frame& frame) {
  if (done == out.shape[axis]) return done;
  IndexSteps<R> own{copy_of(steps.first), copy_of(steps.step)};
  own.first[axis] = steps.at(axis, done) - start;
  if (own.first[axis] >= piece.shape[axis]) return done;
  const Index count = own.count_below(axis, out.shape[axis] - done, piece.shape[axis]);
  write_slice_of(piece, own, part_of(out, axis, done, count), frame);
  return done + count;
}

template <class T, int R, class... Pieces>
struct Concat {
  using value_type = T;
  static constexpr int rank = R;
  static constexpr bool writable = (... && WritableNode<Pieces>);
  static constexpr bool stores = (... && Stores<Pieces>);

  Shape<R> shape;
  int axis;
  Children<Pieces...> children;

  WEFT_INLINE Concat(const Shape<R>& extents, int along, Children<Pieces...>&& pieces)
      : shape(copy_of(extents)), axis(along), children(std::move(pieces)) {}
  WEFT_INLINE_VALUE(Concat);

  template <class... Others>
  Concat<T, R, Others...> with(Others... others) const {
    return {shape, axis, {std::move(others)...}};
  }

  Plan& plan(Scratch& scratch) const {
    return concat_plan(shape, axis, child_plans(*this, scratch), scratch);
  }

  template <int Piece = 0>
  ElementOrValue<T, writable> element(Shape<R> at, Frame& frame) const {
    const auto& piece = child<Piece>(*this);
    if constexpr (Piece + 1 < sizeof...(Pieces)) {
      if (Index& index = at[R > 1 ? axis : 0]; index >= piece.shape[R > 1 ? axis : 0])
        return index -= piece.shape[R > 1 ? axis : 0], element<Piece + 1>(at, frame);
    }
    return element_at(piece, at, frame);
  }

  void write(const Memory<T, R>& out, Frame& frame) const {
    for_each_part(children, axis, out,
                  [&](const auto& piece, const auto& part) { write_part(piece, part, frame); });
  }

  WEFT_INLINE void write_slice(const IndexSteps<R>& steps, const Memory<T, R>& out,
                               Frame& frame) const {
    const int along = R > 1 ? axis : 0;
    Index start = 0, done = 0;
    children.for_each([&](const auto& piece) WEFT_INLINE_LAMBDA {
      done = write_piece(piece, along, start, steps, out, done, frame);
      start += piece.shape[along];
    });
  }

  void store(const Memory<const T, R>& values, Frame& frame) const {
    store_in_parts(children, axis, values, frame);
  }
};

/// A concat of a number of pieces that is known only at run time.
template <class Piece>
struct ConcatList {
  using value_type = ValueOf<Piece>;
  static constexpr int rank = Piece::rank;
  static constexpr bool writable = WritableNode<Piece>;
  static constexpr bool stores = Stores<Piece>;

  Shape<rank> shape;
  int axis;
  SharedList<Piece> children;
  /// Where each piece starts on the axis, counted from the start of the list that it was made from.
  SharedList<Index> starts;

  template <class Other>
  ConcatList<Other> with(SharedList<Other> others) const {
    return {shape, axis, std::move(others), starts};
  }

  Index piece_at(Index index) const {
    const std::span<const Index> all = starts.nodes;
    return std::upper_bound(all.begin(), all.end(), all[0] + index) - all.begin() - 1;
  }

  /// Drops the pieces that hold no index from `low` to `high`. Returns how many indices went from
  /// the front.
  Index narrow(Index low, Index high) {
    const std::span<const Index> all = starts.nodes;
    const Index first = piece_at(low), last = piece_at(high);
    shape[axis] = all[last] + children.nodes[last].shape[axis] - all[first];
    children.nodes = children.nodes.subspan(first, last - first + 1);
    starts.nodes = all.subspan(first, last - first + 1);
    return all[first] - all[0];
  }

  Plan& plan(Scratch& scratch) const {
    const auto plans = scratch.array<Plan*>(children.nodes.size());
    for (std::size_t i = 0; i < plans.size(); ++i) plans[i] = &children.nodes[i].plan(scratch);
    return concat_plan(shape, axis, plans, scratch);
  }

  /// A plan that is right only at some indices of the axis, which it sorts. Zeros stand in for each
  /// run of pieces that holds none of them.
  Plan& plan_at(std::span<Index> indices, Scratch& scratch) const {
    std::sort(indices.begin(), indices.end());
    const auto plans = scratch.array<Plan*>(2 * indices.size() + 1);
    Index count = 0, end = 0;
    const auto skip_to = [&](Index start) {
      auto& gap = scratch.make<Shape<rank>>(shape);
      gap[axis] = start - std::exchange(end, start);
      plans[count++] = &constant_plan(gap, scratch.make<value_type>(), scratch);
    };
    for (const Index index : indices) {
      if (index < end) continue;
      const Index i = piece_at(index);
      skip_to(starts.nodes[i] - starts.nodes[0]);
      plans[count++] = &children.nodes[i].plan(scratch);
      end += children.nodes[i].shape[axis];
    }
    skip_to(shape[axis]);
    return concat_plan(shape, axis, plans.first(count), scratch);
  }

  void write(const Memory<value_type, rank>& out, Frame& frame) const {
    for_each_part(children, axis, out,
                  [&](const Piece& piece, const auto& part) { write_part(piece, part, frame); });
  }

  void write_slice(const IndexSteps<rank>& steps, const Memory<value_type, rank>& out,
                   Frame& frame) const {
    for (Index done = 0; done < out.shape[axis];) {
      const Index piece = piece_at(steps.at(axis, done));
      done = write_piece(children.nodes[piece], axis, starts.nodes[piece] - starts.nodes[0], steps,
                         out, done, frame);
    }
  }

  void store(const Memory<const value_type, rank>& values, Frame& frame) const {
    store_in_parts(children, axis, values, frame);
  }

  ElementOrValue<value_type, writable> element(Shape<rank> at, Frame& frame) const {
    const Index piece = piece_at(at[axis]);
    at[axis] -= starts.nodes[piece] - starts.nodes[0];
    return element_at(children.nodes[piece], at, frame);
  }
};

/// Lengthens `total` by one more piece, given the shape of the first.
inline void append_piece(const char* operation, std::span<Index> total,
                         std::span<const Index> first, std::span<const Index> piece, int axis) {
  for_each_axis(static_cast<int>(first.size()), [&](int other) {
    if (other == axis || piece[other] == first[other]) return;
    fail<ShapeError>(operation, ": shapes ", first, " and ", piece, " differ on axis ", other,
                     ", but only axis ", axis, " may differ");
  });
  total[axis] = add_extents(operation, total[axis], piece[axis]);
  check_shape(operation, total, 1);
}

template <class T, class First, class... Rest>
auto concat_nodes(int axis, First first, Rest... rest) {
  auto shape = first.shape;
  (append_piece("concat", shape, first.shape, rest.shape, axis), ...);
  return Concat<T, First::rank, First, Rest...>{
      shape, axis, {std::move(first), std::move(rest)...}};
}

template <class Piece>
ConcatList<Piece> concat_list(int axis, std::vector<Piece> pieces) {
  auto shape = pieces[0].shape;
  std::vector<Index> starts(pieces.size());
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    starts[i] = shape[axis];
    append_piece("concat", shape, pieces[0].shape, pieces[i].shape, axis);
  }
  return {shape, axis, SharedList<Piece>::of(std::move(pieces)),
          SharedList<Index>::of(std::move(starts))};
}

/// How `concat` and `stack` differ: `stack` gives each piece the axis first.
template <bool Stacks>
struct Joining {
  static constexpr const char* name = Stacks ? "stack" : "concat";

  template <int Axis, int R>
  static constexpr bool check_axis() {
    constexpr bool exists = R + Stacks == 0 || (Axis >= -(R + Stacks) && Axis < R + Stacks);
    static_assert(exists, "weft: the axis is out of range for the rank of the expressions");
    return exists;
  }

  template <int R, int... Others>
  static constexpr bool check_ranks() {
    constexpr bool same = (... && (Others == R));
    static_assert(same, "weft: the expressions to join must all have the same rank");
    static_assert(R + Stacks > 0, "weft: rank-0 expressions cannot be concatenated; use stack");
    return same && R + Stacks > 0;
  }

  template <class N>
  static auto piece(N node, [[maybe_unused]] const Shape<N::rank>& first,
                    [[maybe_unused]] int axis) {
    if constexpr (Stacks) {
      if (node.shape != first)
        fail<ShapeError>("stack: shapes ", first, " and ", node.shape, " differ");
      const auto how = changing_axes<N::rank + 1>(node.shape, 0, 1U << axis);
      return restride(std::move(node), how);
    } else {
      return node;
    }
  }

  template <class First, class... Rest>
  static auto each(Index given, First first, Rest... rest) {
    if constexpr (check_ranks<First::rank, Rest::rank...>()) {
      using T = Promote<ValueOf<First>, ValueOf<Rest>...>;
      const int axis = wrap_axis(name, given, First::rank + Stacks);
      const auto shape = first.shape;
      return Exp(concat_nodes<T>(axis, piece(convert_node<T>(std::move(first)), shape, axis),
                                 piece(convert_node<T>(std::move(rest)), shape, axis)...));
    } else {
      return Exp(std::move(first));
    }
  }

  /// The same along an axis that is known, which keeps known extents known.
  template <int Axis, class First, class... Rest>
  WEFT_INLINE static auto along(First first, Rest... rest) {
    if constexpr (check_axis<Axis, First::rank>() && check_ranks<First::rank, Rest::rank...>() &&
                  (is_held<First> && ... && is_held<Rest>)) {
      using T = Promote<ValueOf<First>, ValueOf<Rest>...>;
      return join_held<Stacks, Axis>(convert_node<T>(first), convert_node<T>(rest)...);
    } else {
      return each(Axis, std::move(first), std::move(rest)...);
    }
  }

  template <class List>
  static auto list(Index given, List&& parts) {
    using N = NodeOf<decltype(*std::begin(parts))>;
    check_ranks<N::rank>();
    const int axis = wrap_axis(name, given, N::rank + Stacks);
    std::vector<decltype(piece(std::declval<N>(), {}, 0))> pieces;
    Shape<N::rank> first{};
    for (auto&& part : parts) {
      if (pieces.empty()) first = part.shape();
      pieces.push_back(piece(node_of(part), first, axis));
    }
    if (pieces.empty()) fail<ShapeError>(name, ": the list is empty");
    return Exp(concat_list(axis, std::move(pieces)));
  }
};

}  // namespace detail

/// A `std::vector` or other range of tensors, views or expressions.
template <class List>
concept ExpressionList = !Expression<List> && requires(List & parts) {
  { *std::begin(parts) } -> Expression;
};

/// The expressions end to end on an axis, in their common type. Writable if they all are.
template <Expression First, Expression... Rest>
auto concat(std::integral auto axis, First&& first, Rest&&... rest) {
  return detail::Joining<false>::each(axis, detail::node_of(std::forward<First>(first)),
                                      detail::node_of(std::forward<Rest>(rest))...);
}

template <ExpressionList List>
auto concat(std::integral auto axis, List&& parts) {
  return detail::Joining<false>::list(axis, parts);
}

/// The same, with the axis checked at compile time.
template <int Axis, Expression First, Expression... Rest>
WEFT_INLINE auto concat(First&& first, Rest&&... rest) {
  return detail::Joining<false>::along<Axis>(detail::node_of(std::forward<First>(first)),
                                             detail::node_of(std::forward<Rest>(rest))...);
}

template <int Axis, ExpressionList List>
auto concat(List&& parts) {
  detail::Joining<false>::check_axis<Axis, detail::rank_of<decltype(*std::begin(parts))>>();
  return concat(Axis, parts);
}

/// Expressions of one shape side by side on a new axis. It takes the same forms as `concat`.
template <Expression First, Expression... Rest>
auto stack(std::integral auto axis, First&& first, Rest&&... rest) {
  return detail::Joining<true>::each(axis, detail::node_of(std::forward<First>(first)),
                                     detail::node_of(std::forward<Rest>(rest))...);
}

template <ExpressionList List>
auto stack(std::integral auto axis, List&& parts) {
  return detail::Joining<true>::list(axis, parts);
}

template <int Axis, Expression First, Expression... Rest>
WEFT_INLINE auto stack(First&& first, Rest&&... rest) {
  return detail::Joining<true>::along<Axis>(detail::node_of(std::forward<First>(first)),
                                            detail::node_of(std::forward<Rest>(rest))...);
}

template <int Axis, ExpressionList List>
auto stack(List&& parts) {
  detail::Joining<true>::check_axis<Axis, detail::rank_of<decltype(*std::begin(parts))>>();
  return stack(Axis, parts);
}

}  // namespace weft::inline WEFT_TARGET
