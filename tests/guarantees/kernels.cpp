#include "kernels.hpp"

#include <complex>

namespace weft::test {
namespace kinds {

using namespace detail;

struct Blend {
  auto operator()(auto a, auto b) const { return a + a + a - b; }
};

template <class T>
struct ScalarBlend {
  T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      return static_cast<T>(plain::blend(a, b));
    } else {
      return a + a + a - b;
    }
  }
};

/// A polynomial hash: associative, and different for any other order of the elements.
struct Hash {
  template <class X>
  auto start(X x) const {
    return std::tuple{x, X(std::uint64_t{31})};
  }
  auto merge(auto a, auto b) const {
    return std::tuple{std::get<0>(a) * std::get<1>(b) + std::get<0>(b),
                      std::get<1>(a) * std::get<1>(b)};
  }
  auto finish(auto state) const { return std::get<0>(state); }
};

template <class T, class F = Blend>
const auto& blend_formula() {
  static const auto node = make_map<T>("blend", F(), Memory<T, 1>{}, Memory<T, 1>{});
  static const auto formula = node.formula();
  return formula;
}

template <class To, class From>
Kernel conversion() {
  if constexpr (Complex<To> || Complex<From> || std::same_as<To, From>) {
    return {};
  } else {
    static const auto node = convert_node<To>(Memory<From, 1>{});
    static const auto formula = node.formula();
    return map_kernel<To>(formula);
  }
}

template <class T>
void store(std::byte* to, plain::Int value, int divisor) {
  T element = static_cast<T>(value);
  if constexpr (Complex<T>) element.imag(static_cast<double>(-2 * value));
  if constexpr (Inexact<T>) element /= static_cast<RealOf<T>>(divisor);
  std::memcpy(to, &element, sizeof element);
}

template <class T>
ElementKind element(const char* name) {
  static const ScalarBlend<T> scalar;
  using Wrapped = std::conditional_t<Inexact<T>, plain::Int, T>;
  return {name,
          &erased<T>,
          Inexact<T>,
          [](plain::Int value) { return plain::Int{static_cast<Wrapped>(value)}; },
          store<T>,
          map_kernel<T>(blend_formula<T>()),
          element_kernel<T, T, T>(scalar),
          map_kernel<T>(blend_formula<T, op::Add>()),
          conversion<T, Index>(),
          conversion<Index, T>(),
          indexed_kernel<T, Direction::take>,
          indexed_kernel<T, Direction::put>};
}

template <class Op>
inline constexpr Op instance{};

template <class T, class Op, int Inputs = 1>
ReducerKind reducer(const char* name, plain::Fold::Kind meaning, test::Kind from, test::Kind to) {
  const auto erase = [](Index count, Scratch& scratch) -> const ErasedReducer& {
    return erase_reducer<T>(instance<Op>, count, scratch);
  };
  const auto kernels = [](Scratch& scratch) -> const FoldKernels& {
    if constexpr (Inputs == 2) {
      using Formula = std::remove_cvref_t<decltype(blend_formula<T>())>;
      return element_folds<T>(instance<Op>, Arguments<Formula>{{{blend_formula<T>()}}}, scratch);
    } else {
      return element_folds<T>(instance<Op>, Arguments<Load<T>>{}, scratch);
    }
  };
  return {name, meaning, from, to, Inputs, erase, kernels};
}

}  // namespace kinds

const ElementKind& element_kind(Kind kind) {
  using kinds::element;
  static const ElementKind kinds[] = {
      element<std::uint8_t>("uint8"), element<std::int16_t>("int16"), element<float>("float"),
      element<Index>("int64"), element<std::complex<double>>("complex")};
  return kinds[kind];
}

std::span<const ReducerKind> reducer_kinds() {
  using kinds::reducer;
  using plain::Fold;
  static const ReducerKind kinds[] = {
      reducer<float, op::Sum, 2>("sum", Fold::sum, float_kind, float_kind),
      reducer<std::uint8_t, op::Sum>("sum", Fold::sum, uint8_kind, index_kind),
      reducer<std::int16_t, op::Max>("max", Fold::max, int16_kind, int16_kind),
      reducer<float, op::ArgExtreme<true>>("argmax", Fold::argmax, float_kind, index_kind),
      reducer<std::uint8_t, op::ArgExtreme<true>>("argmax", Fold::argmax, uint8_kind, index_kind),
      reducer<std::uint64_t, kinds::Hash>("hash", Fold::hash, index_kind, index_kind)};
  return kinds;
}

std::span<const ScanKind> scan_kinds() {
  using detail::scan_kernels;
  using plain::Fold;
  static const ScanKind kinds[] = {
      {"sum", Fold::sum, float_kind, scan_kernels<float>(op::sum)},
      {"max", Fold::max, uint8_kind, scan_kernels<std::uint8_t>(op::max)},
      {"hash", Fold::hash, index_kind, scan_kernels<std::uint64_t>(kinds::instance<kinds::Hash>)}};
  return kinds;
}

detail::Kernel positions_kernel() {
  static const auto node = detail::positions(Shape<1>{}, Shape<1>{});
  static const auto formula = node.formula();
  return detail::map_kernel<Index>(formula);
}

}  // namespace weft::test
