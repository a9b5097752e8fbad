#pragma once

#include <expr/direct/fold.hpp>
#include <expr/nodes/fixed/elementwise.hpp>
#include <expr/nodes/fixed/structure.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Whether a reduction is computed at once. The axis is a run-time number, so the result's extents
/// are known only if all axes go, or one of a square matrix.
template <int Dropped, class Op, class... Nodes>
constexpr bool folds_at_once() {
  if constexpr ((... && is_held<Nodes>)) {
    using H = HeldBy<bool, Broadcast<Nodes...>>;
    const bool is_line = H::rank == 2 && Dropped == 1 && H::size == H::columns * H::columns;
    return ReducerTraits<Op, ValueOf<Nodes>...>::vectorised && Broadcast<Nodes...>::fit() &&
           (is_line || Dropped == H::rank) && (is_line ? H::columns : H::size) <= tuning::held_fold;
  } else {
    return false;
  }
}

/// Folds of `Count` elements each, of nodes that are stretched to the shape of `H`.
template <class H, Index Count, class Op, class... Nodes>
struct HeldFold {
  using Traits = ReducerTraits<Op, ValueOf<Nodes>...>;
  using Result = typename Traits::Result;
  using Scalars =
      std::conditional_t<(Count <= run_of<Op>), typename Traits::Run, typename Traits::Stored>;
  static constexpr int width = largest(state_width<Scalars>, width_of<Op>, simd::lane_bytes<Result>,
                                       simd::lane_bytes<ValueOf<Nodes>>...);
  static constexpr bool by_one = Plain<Op> && (... && ShortRow<ValueOf<Nodes>, H::columns>);
  using Single = Chunk<1, by_one ? 1 : 16 / width, H::columns>;

  template <class C>
  WEFT_INLINE static auto steps_for(const Op& op) {
    return ReducerLanes<Op, Scalars, C::lanes, true>{Callable<Op>(op)};
  }

  /// The states of `Length` chunks in order, of which the first lies in row 0, and each next one
  /// `Step` elements further on.
  template <Index Length, Index Step, class C>
  WEFT_INLINE static auto run(const Op& op, C first, const Nodes&... nodes) {
    using I = std::conditional_t<(Count <= run_of<Op>), typename Traits::RunIndex, Index>;
    const auto steps = steps_for<C>(op);
    auto state = steps.start(steps.template indices<I>(0), chunk_of<H>(nodes, 0, first)...);
    for_each_below<Length, 1>([&](Index i) WEFT_INLINE_LAMBDA {
      const C next{first.column + i * Step % H::columns};
      state = steps.step(state, steps.template indices<I>(i),
                         chunk_of<H>(nodes, i * Step / H::columns, next)...);
    });
    return state;
  }

  template <class C>
  WEFT_INLINE static auto finish(const Op& op, const auto& state) {
    return as_batch<Result, C::lanes>(Reducing<Op>{op}.finish(state, Count));
  }

  WEFT_INLINE static auto down_columns(const Op& op, const Nodes&... nodes) {
    using Out = Held<Result, H::columns>;
    typename Out::Value result(NoValues{});
    Out::Chunks::template generate<by_one, width>(
        result.data(), [&]<class C>(Index /*row*/, C chunk) WEFT_INLINE_LAMBDA {
          return finish<C>(op, run<Count, H::columns>(op, chunk, nodes...));
        });
    return result;
  }

  WEFT_INLINE static auto whole(const Op& op, const Nodes&... nodes) {
    typename decltype(steps_for<Single>(op))::State total{};
    if constexpr (Commutative<Op> && !Positional<Op>) {
      for_each_chunk<H::columns, width, by_one>([&](auto chunk) WEFT_INLINE_LAMBDA {
        const auto own = across<decltype(chunk)::count>(
            op, run<H::size / H::columns, H::columns>(op, chunk, nodes...));
        total = chunk.column == 0 ? own : Reducing<Op>{op}.merge(total, own);
      });
    } else {
      total = run<Count, 1>(op, Single{0}, nodes...);
    }
    return typename Held<Result>::Value(finish<Single>(op, total)[0]);
  }

 private:
  /// The merge of the first `Used` lanes, in the first lane of the narrowest batch.
  template <int Used, class State>
  WEFT_INLINE static auto across(const Op& op, const State& state) {
    constexpr int lanes = largest(Used / 2, Single::lanes);
    const auto from = [&]<int First>(Ints<First> /*lane*/) WEFT_INLINE_LAMBDA {
      return each_plane<State>([&]<class I>(I /*plane*/) {
        const auto& own = plane<I::value>(state);
        return simd::shuffle<lanes, simd::counting_from<First, Used / 2>>(own, own);
      });
    };
    if constexpr (Used == 1) {
      return state;
    } else {
      return across<Used / 2>(op, Reducing<Op>{op}.merge(from(Ints<0>()), from(Ints<Used / 2>())));
    }
  }
};

/// The reduction of `axes`, as a `Fixed`, if `folds_at_once`.
template <int Dropped, class Op, class... Nodes>
WEFT_INLINE auto reduce_held(const Op& op, [[maybe_unused]] AxisSet axes, const Nodes&... nodes) {
  using H = HeldBy<bool, Broadcast<Nodes...>>;
  if constexpr (Dropped == H::rank) {
    return HeldFold<H, H::size, Op, Nodes...>::whole(op, nodes...);
  } else {
    const auto upright = [&]<class N>(const N& node) WEFT_INLINE_LAMBDA {
      constexpr auto strides = strides_within<H, N>();
      const Shape<2> turned{{strides[axes == 1 ? 0 : 1], strides[axes == 1 ? 1 : 0]}};
      return gathered<typename H::template As<ValueOf<N>>>(node.elements, turned).node();
    };
    return HeldFold<H, H::columns, Op, decltype(upright(nodes))...>::down_columns(
        op, upright(nodes)...);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
