#pragma once

#include <expr/nodes/restride.hpp>

namespace weft::inline WEFT_TARGET {

/// The type of `_`: a whole axis, or a bound left out of a `range`.
struct Everything {};
struct NewAxis {};
struct Ellipsis {};

inline constexpr Everything
    _;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
/// Adds an axis of extent 1.
inline constexpr NewAxis newaxis;
/// Stands for as many whole axes as are not named.
inline constexpr Ellipsis ellipsis;

/// Python's `start:stop:step`; make one with `range`.
struct Range {
  /// An index, or `_`.
  struct Bound {
    Index index = 0;
    bool given = false;

    WEFT_INLINE constexpr Bound(Everything /*open*/) {}  // NOLINT(google-explicit-constructor)
    template <std::integral I>
    WEFT_INLINE constexpr Bound(I at)  // NOLINT(google-explicit-constructor)
        : index(std::is_unsigned_v<I> && static_cast<Index>(at) < 0 ? INT64_MAX
                                                                    : static_cast<Index>(at)),
          given(true) {}
  };

  Bound start, stop;
  Index step;
  /// Without a mutable member, GCC keeps a `const` range in memory, and forgets that its step is 1.
  [[no_unique_address]] mutable Everything unused{};
};

/// Indices from `start` up to `stop`. Negative bounds count from the end, and bounds are clipped.
WEFT_INLINE constexpr Range range(Range::Bound start, Range::Bound stop,
                                  detail::Integral step = 1) {
  return {start, stop, step.value};
}

/// Indices from 0 up to `stop`.
WEFT_INLINE constexpr Range range(Range::Bound stop) { return {_, stop, 1}; }

namespace detail {

struct ResolvedRange {
  Index first, count, step;
};

WEFT_INLINE ResolvedRange resolve(const Range& range, Index extent) {
  const Index step = range.step;
  if (step == 1) {
    // Bounds nearly always lie in the axis, and a branch on that delays nothing that follows.
    const auto first = static_cast<std::uint64_t>(range.start.given ? range.start.index : 0);
    const auto stop = static_cast<std::uint64_t>(range.stop.given ? range.stop.index : extent);
    if (__builtin_expect(first <= stop && stop <= static_cast<std::uint64_t>(extent), true)) {
      return {static_cast<Index>(first), static_cast<Index>(stop - first), 1};
    }
  }
  if (step == 0) fail<IndexError>("slice: the step cannot be 0");
  const Index low = step > 0 ? 0 : -1;
  const Index high = extent + low;
  const auto clip = [&](Range::Bound bound, Index open) WEFT_INLINE_LAMBDA {
    if (!bound.given) return open;
    return lesser(greater(bound.index < 0 ? bound.index + extent : bound.index, low), high);
  };
  const Index first = clip(range.start, step > 0 ? low : high);
  const Index span = clip(range.stop, step > 0 ? high : low) - first;
  if (step > 0 ? span <= 0 : span >= 0) return {0, 0, 1};
  const Index count = step == 1 ? span : (span - (step > 0 ? 1 : -1)) / step + 1;
  // A huge step would overflow a stride.
  return {first, count, count == 1 ? 1 : step};
}

/// One index: an integer, or a rank-0 integer expression such as `argmax(a)`.
template <class S>
concept SingleIndex = std::integral<S> ||(Expression<S>&& rank_of<S> == 0 && Integer<ValueOf<S>>);

/// Many indices for one axis.
template <class S>
concept IndexArray = Expression<S> &&(rank_of<S> > 0) && Integer<ValueOf<S>>;

/// Bools that select from as many axes as they have.
template <class S>
concept MaskArray = Expression<S> &&(rank_of<S> > 0) && std::same_as<ValueOf<S>, bool>;

template <class S>
inline constexpr int array_axes = IndexArray<S> ? 1 : 0;
template <MaskArray S>
inline constexpr int array_axes<S> = rank_of<S>;

template <SingleIndex S>
WEFT_INLINE auto index_value(const S& index) {
  if constexpr (std::integral<S>) {
    return index;
  } else {
    return index.item();
  }
}

template <class S, class... Types>
inline constexpr int count_of = (0 + ... + std::same_as<S, Types>);

/// What `subscripts` do to an expression of rank `Source`. The axes of an array among them are kept
/// whole, for a gather to choose from.
template <int Source, class... Subscripts>
struct Subscripting {
  static constexpr int indices = (0 + ... + SingleIndex<Subscripts>);
  static constexpr int ranges =
      count_of<Range, Subscripts...> + count_of<Everything, Subscripts...>;
  static constexpr int added = count_of<NewAxis, Subscripts...>;
  static constexpr int ellipses = count_of<Ellipsis, Subscripts...>;
  static constexpr int arrays = (0 + ... + (array_axes<Subscripts> > 0));
  static constexpr int gathered = (0 + ... + array_axes<Subscripts>);
  static constexpr int named = indices + ranges + gathered;
  static_assert(indices + ranges + added + ellipses + arrays == sizeof...(Subscripts),
                "weft: a subscript must be an integer, range(...), _, newaxis, ellipsis, or an "
                "expression of integers or bools");
  static_assert(named <= Source, "weft: more subscripts than the expression has axes");
  static_assert(ellipses <= 1, "weft: only one ellipsis is allowed");

  static constexpr int rank = largest(0, Source - indices + added);
  static constexpr bool picks_element = indices == Source && indices == sizeof...(Subscripts);

  /// The axes of the source, and of the result, that one subscript stands for.
  template <class S>
  static constexpr int whole = count_of<Everything, S> + array_axes<S> +
                               count_of<Ellipsis, S>*(Source - named);
  template <class S>
  static constexpr int taken = whole<S> + count_of<Range, S> + SingleIndex<S>;
  template <class S>
  static constexpr int given = whole<S> + count_of<Range, S> + count_of<NewAxis, S>;

  /// The axis of the result after the last one that an array chooses from.
  static constexpr int gathered_end() {
    int axis = 0, end = 0;
    ((axis += given<Subscripts>, end = array_axes<Subscripts> > 0 ? axis : end), ...);
    return end;
  }

  WEFT_INLINE static Restriding<rank, Source> of(const Shape<Source>& shape,
                                                 const Subscripts&... subscripts) {
    Restriding<rank, Source> how;
    if constexpr (named <= Source && ellipses <= 1) take<0, 0>(how, shape, subscripts...);
    return how;
  }

 private:
  /// Applies the subscripts from axis `From` of the source, and `To` of the result, on.
  template <int From, int To, class S, class... Rest>
  WEFT_INLINE static void take(Restriding<rank, Source>& how, const Shape<Source>& shape,
                               [[maybe_unused]] const S& subscript, const Rest&... rest) {
    if constexpr (SingleIndex<S>) {
      how.first[From] = wrap_index("subscript", index_value(subscript), From, shape[From]);
    } else if constexpr (std::same_as<S, Range>) {
      ResolvedRange slice = resolve(subscript, shape[From]);
      how.first[From] = slice.first;
      how.shape[To] = slice.count;
      how.axes[To].axis = From;
      how.axes[To].step = slice.step;
    } else if constexpr (std::same_as<S, NewAxis>) {
      how.shape[To] = 1;
    } else {
      keep<From, To>(how, shape, IntsBelow<whole<S>>());
    }
    take<From + taken<S>, To + given<S>>(how, shape, rest...);
  }

  template <int From, int To>
  WEFT_INLINE static void take(Restriding<rank, Source>& how, const Shape<Source>& shape) {
    keep<From, To>(how, shape, IntsBelow<Source - From>());
  }

  template <int From, int To, int... I>
  WEFT_INLINE static void keep([[maybe_unused]] Restriding<rank, Source>& how,
                               [[maybe_unused]] const Shape<Source>& shape, Ints<I...> /*axes*/) {
    ((how.shape[To + I] = shape[From + I], how.axes[To + I].axis = From + I), ...);
  }
};

template <int Source, class... Subscripts>
WEFT_INLINE auto parse_subscripts(const Shape<Source>& shape, const Subscripts&... subscripts) {
  return Subscripting<Source, Subscripts...>::of(shape, subscripts...);
}

/// The shape of a slice of `N` by subscripts that are no ranges or arrays.
template <class N, class... Subscripts>
struct Sliced {
  using Parsed = Subscripting<N::rank, Subscripts...>;

  static constexpr Shape<Parsed::rank> extents() {
    Shape<Parsed::rank> all{};
    int axis = 0, source = 0;
    [[maybe_unused]] const auto take = [&](int kept, int dropped, int added) {
      for (; kept > 0; --kept) all.data()[axis++] = N::shape.data()[source++];
      if (added > 0) all.data()[axis++] = 1;
      source += dropped;
    };
    (take(Parsed::template whole<Subscripts>, SingleIndex<Subscripts>,
          count_of<NewAxis, Subscripts>),
     ...);
    take(N::rank - source, 0, 0);
    return all;
  }
  static constexpr Shape<Parsed::rank> shape = extents();
};

template <int Rank, class... Subscripts, class Parsed = Subscripting<Rank, Subscripts...>>
constexpr bool keeps_extents_known() {
  return count_of<Range, Subscripts...> + Parsed::arrays == 0 && Parsed::named <= Rank;
}

/// Such a slice of the elements of a held node.
template <class N, class... Subscripts>
WEFT_INLINE auto slice_held(const ValueOf<N>* elements, const Subscripts&... subscripts) {
  auto how = parse_subscripts(N::shape, subscripts...);
  const auto places = restride_memory(Positions<N::rank>{N::shape, N::strides, 0}, how);
  using Own = HeldBy<ValueOf<N>, Sliced<N, Subscripts...>>;
  return gathered<Own>(elements + places.first, places.strides).node();
}

/// `node(subscripts...)` without arrays, with NumPy's meaning.
template <class N, class... Subscripts>
WEFT_INLINE auto slice(N node, const Subscripts&... subscripts) {
  if constexpr (is_held<N> && keeps_extents_known<N::rank, Subscripts...>()) {
    return slice_held<N>(node.elements, subscripts...);
  } else {
    auto how = parse_subscripts(node.shape, subscripts...);
    return restride(std::move(node), how);
  }
}

/// The offset of one element, in elements. With `Checked`, negative indices wrap.
template <bool Checked, int R, class... Indices>
WEFT_INLINE Index element_offset([[maybe_unused]] const Shape<R>& shape,
                                 [[maybe_unused]] const Shape<R>& strides,
                                 const Indices&... indices) {
  static_assert(sizeof...(Indices) == R, "weft: an element needs one index for each axis");
  Index offset = 0;
  [[maybe_unused]] int axis = 0;
  if constexpr (Checked) {
    ((offset += wrap_index("subscript", index_value(indices), axis, shape[axis]) * strides[axis],
      ++axis),
     ...);
  } else {
    ((offset += static_cast<Index>(indices) * strides[axis++]), ...);
  }
  return offset;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
