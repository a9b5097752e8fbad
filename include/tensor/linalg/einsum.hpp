#pragma once

#include <tensor/linalg/gemm/chain.hpp>
#include <tensor/linalg/gemm/factors.hpp>
#include <tensor/linalg/subscripts.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// An expression with a label on each axis.
template <AxisLabels L, class E>
struct Term {
  static constexpr AxisLabels labels = L;
  E value;
};

/// Where in `space` each of `Count` labels is.
template <int Count>
constexpr std::array<int, Count> places(const AxisLabels& labels, const AxisLabels& space) {
  std::array<int, Count> axes{};
  for (int axis = 0; axis < Count; ++axis) axes[axis] = space.find(labels.at[axis]);
  return axes;
}

/// `e` with a diagonal for each repeated label, and summed over the labels that are not `Needed`.
template <AxisLabels L, LabelSet Needed, class E>
auto simplified(E e) {
  if constexpr (constexpr int repeat = L.repeat(); repeat < L.count) {
    auto how = changing_axes<L.count - 1>(e.shape(), 1U << repeat, 0);
    how.axes[L.find(L.at[repeat])].twin = repeat;
    return simplified<L.without(repeat), Needed>(restrided(std::move(e), how));
  } else if constexpr ((L.set() & ~Needed) != 0) {
    constexpr AxisLabels summed = AxisLabels().followed_by(L, ~Needed);
    auto total = cast<ValueOf<E>>(sum(std::move(e), places<summed.count>(summed, L)));
    return Term<AxisLabels().followed_by(L, Needed), decltype(total)>{std::move(total)};
  } else {
    return Term<L, E>{std::move(e)};
  }
}

/// The product of two simplified terms, with the labels `Result`.
template <AxisLabels Result, class A, class B>
auto contracted(A a, B b) {
  constexpr AxisLabels space = Result.followed_by(A::labels, ~Result.set());
  constexpr int left = A::labels.count;
  constexpr int right = B::labels.count;
  constexpr Contracting<Result.count, space.count - Result.count, left, right> how{
      places<left>(A::labels, space), places<right>(B::labels, space)};
  constexpr bool reuses = A::labels.set() != B::labels.set();
  return contract<reuses>("einsum", how, std::move(a.value), std::move(b.value));
}

template <Literal Text, int... Ranks>
struct Einsum {
  static constexpr EinsumSubscripts<sizeof...(Ranks)> parsed{Text.text, {Ranks...}};

  static constexpr bool check() {
    using Fault = SubscriptFault;
    static_assert(parsed.fault != Fault::syntax,
                  "weft: einsum's subscripts are letters, commas, one -> and one ... in each term");
    static_assert(parsed.fault != Fault::operand_count,
                  "weft: einsum needs one term of subscripts for each operand");
    static_assert(parsed.fault != Fault::rank,
                  "weft: einsum needs one subscript for each axis of an operand");
    static_assert(parsed.fault != Fault::output_repeat,
                  "weft: a subscript appears twice in einsum's output");
    static_assert(parsed.fault != Fault::output_unknown,
                  "weft: einsum's output has a subscript that no operand has");
    static_assert(parsed.fault != Fault::dots,
                  "weft: einsum's output needs ... for the axes that ... stands for in an operand");
    return parsed.fault == Fault::none;
  }

  /// The labels that operand `i` and those after it, or the result, have.
  static constexpr LabelSet needed_from(std::size_t i) {
    return parsed.used_from(i) | parsed.result.set();
  }

  /// The labels that the result or an operand other than `i` has.
  static constexpr LabelSet needed_beside(std::size_t i) {
    LabelSet needed = needed_from(i + 1);
    while (i > 0) needed |= parsed.operands[--i].set();
    return needed;
  }

  /// It does not if nothing is summed, or if one operand has every label: no product is then larger
  /// than that operand.
  static constexpr bool order_matters() {
    const LabelSet all = parsed.used_from(0);
    return sizeof...(Ranks) > 2 && sizeof...(Ranks) <= ChainPlanner::most_operands &&
           all != parsed.result.set() &&
           std::none_of(parsed.operands.begin(), parsed.operands.end(),
                        [&](const AxisLabels& each) { return each.set() == all; });
  }

  template <class T, int... I, class... Es>
  static auto chain(Ints<I...> /*each*/, Es... operands) {
    const auto join = []<class... Terms>(Terms... terms) {
      return Exp(make_chain<ChainLabels<parsed.result, Terms::labels...>>(
          operand_as<Multiplied<T>>(std::move(terms.value))...));
    };
    return cast<T>(join(simplified<parsed.operands[I], needed_beside(I)>(std::move(operands))...));
  }

  /// Multiplies `so_far`, whose labels are `L`, by operand `I` and then by the others.
  template <AxisLabels L, std::size_t I, class E, class Next, class... Rest>
  static auto fold(E so_far, Next next, Rest... rest) {
    constexpr LabelSet needed = needed_from(I + 1);
    auto a = simplified<L, needed_from(I)>(std::move(so_far));
    auto b = simplified<parsed.operands[I], needed | L.set()>(std::move(next));
    constexpr AxisLabels left = decltype(a)::labels;
    constexpr AxisLabels right = decltype(b)::labels;
    constexpr AxisLabels result =
        sizeof...(Rest) == 0 ? parsed.result : left.paired_with(right, needed);
    return fold<result, I + 1>(contracted<result>(std::move(a), std::move(b)), std::move(rest)...);
  }

  template <AxisLabels L, std::size_t I, class E>
  static auto fold(E last) {
    if constexpr (I > 1) {
      return last;
    } else {
      auto term = simplified<L, parsed.result.set()>(std::move(last));
      constexpr int rank = parsed.result.count;
      constexpr auto axes = places<rank>(decltype(term)::labels, parsed.result);
      return spread<rank>(std::move(term.value), axes);
    }
  }
};

}  // namespace detail

/// Einstein summation, as NumPy's: `einsum<"bij,bjk->bik">(a, b)`. Subscripts and ranks are
/// checked at compile time. Operands are multiplied in pairs, in the order that costs least.
template <detail::Literal Text, Expression... Es>
auto einsum(Es&&... operands) {
  using Einsum = detail::Einsum<Text, detail::rank_of<Es>...>;
  if constexpr (Einsum::check()) {
    const std::span<const Index> shapes[] = {operands.shape()...};
    detail::check_labels(Einsum::parsed.operands, shapes);
    using T = detail::Common<Es...>;
    // Bools must go back to 0 and 1 after each product, or their counts could wrap.
    if constexpr (Einsum::order_matters() && !std::same_as<T, bool>) {
      return Einsum::template chain<T>(detail::IntsBelow<sizeof...(Es)>(),
                                       cast<T>(std::forward<Es>(operands))...);
    } else {
      return Einsum::template fold<Einsum::parsed.operands[0], 1>(
          cast<T>(std::forward<Es>(operands))...);
    }
  }
}

}  // namespace weft::inline WEFT_TARGET
