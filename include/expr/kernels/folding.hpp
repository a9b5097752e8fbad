#pragma once

#include <expr/kernels/states.hpp>
#include <expr/kernels/stepper.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Reads one element at a time, for a reducer that does not take batches.
template <class T>
struct LoadElement {
  static constexpr int inputs = 1;
  static constexpr int width = 1;
  static constexpr int cost = 8;

  template <int N, int First>
  Bundle<T, 1> at(const auto& cursor, const auto& reach, Ints<0> /*batches*/) const {
    return {{load_element<T>(cursor.at[First] + reach.column * cursor.column[First])}};
  }
};

template <class T, bool Vectorised>
using LoadAs = std::conditional_t<Vectorised, Load<T>, LoadElement<T>>;

/// The formulas of inputs of `Ts` that are read from memory as they are.
template <class Op, class... Ts>
using Loads = Arguments<LoadAs<Ts, ReducerTraits<Op, Ts...>::vectorised>...>;

struct SideBySide {
  template <class... Bundles>
  [[gnu::always_inline]] Tuple<Bundles...> operator()(const Bundles&... bundles) const {
    return {{bundles}...};
  }
};

/// A reducer as the fold kernels run it: in the narrow types of `Run` for a short run of elements,
/// which then widens to those of `Stored`. It does not depend on where the elements come from, so
/// many formulas share the code that handles only states.
template <class Op, class Run, class Stored, int Lanes, bool Vectorised>
struct FoldStates : ReducerLanes<Op, Run, Lanes, Vectorised> {
  static constexpr bool positional = Positional<Op>;
  static constexpr bool commutative = Commutative<Op>;
  static constexpr int run = run_of<Op>;
  static constexpr int wide_lanes =
      std::min(Lanes, largest(1, simd::register_bytes / state_width<Stored>));

  const FoldStates& states() const { return *this; }

  /// Lanes `First` to `First + wide_lanes` of a state, in the types that memory holds.
  template <int First, class State>
  static auto widened(const State& state) {
    if constexpr (Lanes == 1) {
      return state;
    } else {
      return each_plane<State>([&]<class I>(I /*plane*/) {
        return simd::convert<PlaneOf<I::value, Stored>>(
            simd::part<wide_lanes, First>(plane<I::value>(state)));
      });
    }
  }

  /// The merge of all such parts of a state.
  [[gnu::always_inline]] auto all_widened(const auto& state) const {
    auto merged = widened<0>(state);
    unrolled<Lanes / wide_lanes - 1>([&]<class I>(I /*part*/) {
      merged = this->merge(merged, widened<(I::value + 1) * wide_lanes>(state));
    });
    return merged;
  }

  /// As `widened`, for a state whose lanes lie side by side in `positions`, from `column` on. Its
  /// indices, which count rows of that, become positions.
  template <int First>
  static auto placed(const auto& state, [[maybe_unused]] const Stream& positions,
                     [[maybe_unused]] Index column) {
    auto wide = widened<First>(state);
    if constexpr (positional) {
      auto& index = std::get<plane_count<Stored> - 1>(wide);
      index =
          values_of<wide_lanes>(Position(), Cursor<1>(&positions, 0, 0), Along<1>{column + First})
              .items[0] +
          index * simd::Batch<Index, wide_lanes>(positions.row);
    }
    return wide;
  }
};

/// `FoldStates` bound to the formulas that give their elements. For a positional reducer a last
/// operand holds positions, and indices within a run have the type `RunIndex`.
template <class Base, class RunIndex, class Sources, int Cost>
struct Folding : Base {
  static constexpr int inputs = Sources::inputs + Base::positional;
  static constexpr int cost = Cost;

  Sources sources;

  /// The index within a run: `first` in the first lane, and `step` more in each next one.
  static auto index(Index first, Index step = 0) {
    return Base::template indices<RunIndex>(first, step);
  }

  static auto advanced(auto indices) {
    if constexpr (Base::positional) indices = indices + index(Base::lanes);
    return indices;
  }

  template <class Reach>
  [[gnu::always_inline]] auto read(const auto& cursor, const Reach& reach) const {
    return sources.template pass<Base::lanes, 0>(SideBySide(), cursor, reach,
                                                 IntsBelow<Reach::count>());
  }

  /// The state of batch `i` of some `elements`, whose index is `at`.
  template <int... I, class... Bundles>
  [[gnu::always_inline]] auto start(const IndexedTuple<Ints<I...>, Bundles...>& elements, int i,
                                    auto at) const {
    return Base::own_start(at, member<I>(elements).items[i]...);
  }

  /// The state of four batches from `i` on, if the reducer has a quicker way to it than by steps.
  template <class Bundles>
  [[gnu::always_inline]] auto start_four(const IndexedTuple<Ints<0>, Bundles>& elements,
                                         int i) const requires
      requires(const Base& base, Bundles own) {
    (*base.op).start_four(own.items[0], own.items[0], own.items[0], own.items[0]);
  }
  {
    const auto* const batch = member<0>(elements).items + i;
    return (*this->op).start_four(batch[0], batch[1], batch[2], batch[3]);
  }

  template <int... I, class... Bundles>
  [[gnu::always_inline]] auto step(const auto& state,
                                   const IndexedTuple<Ints<I...>, Bundles...>& elements, int i,
                                   auto at) const {
    return Base::step(state, at, member<I>(elements).items[i]...);
  }
};

/// `Run` and `Stored` are as in `ReducerTraits`.
template <class Op, class Run, class Stored, bool Vectorised, class RunIndex, class Sources>
using FoldingOf =
    Folding<FoldStates<Op, Run, Stored,
                       Vectorised ? simd::register_bytes /
                                        largest(Sources::width, width_of<Op>, state_width<Run>)
                                  : 1,
                       Vectorised>,
            RunIndex, Sources, Sources::cost + cost_of<Op>>;

/// The folding of `Op` over `Sources`, which are formulas of `Ts`.
template <class Op, class Sources, class... Ts>
using ElementFolding =
    FoldingOf<Op, typename ReducerTraits<Op, Ts...>::Run, typename ReducerTraits<Op, Ts...>::Stored,
              ReducerTraits<Op, Ts...>::vectorised,
              std::conditional_t<Positional<Op>, typename ReducerTraits<Op, Ts...>::RunIndex, void>,
              Sources>;

}  // namespace weft::inline WEFT_TARGET::detail
