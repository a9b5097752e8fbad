#pragma once

#include <expr/nodes/elementwise.hpp>
#include <expr/ops/random.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The largest `T` below a finite `x`.
template <class T>
T just_below(T x) {
  using Bits = UnsignedOfSize<sizeof(T)>;
  if (x == 0) return -std::numeric_limits<T>::denorm_min();
  return std::bit_cast<T>(static_cast<Bits>(std::bit_cast<Bits>(x) + (x > 0 ? -1 : 1)));
}

}  // namespace detail

/// A source of lazy random tensors. An element depends only on the seed, on how many tensors were
/// drawn before this one, and on its row-major position. So an expression gives the same numbers
/// every time, on any thread or peer, and a slice of it costs only its own elements.
class Random {
 public:
  /// `drawn` skips that many tensors.
  explicit Random(std::uint64_t seed, std::uint64_t drawn = 0) : seed_(seed), drawn_(drawn) {}

  /// From `low` up to but not including `high`.
  template <Element T = double, std::size_t R>
  auto uniform(const std::array<Index, R>& shape, double low = 0, double high = 1) {
    using C = Real<T>;
    const auto first = static_cast<T>(low), end = static_cast<T>(high);
    const C width = C{end} - C{first};
    if (!(width >= 0 && width < simd::infinity<C>)) {
      detail::fail<Error>("uniform: ", low, " to ", high, " is not a finite range of ",
                          detail::type_name<T>());
    }
    return draw<T>("uniform", Shape<R>{shape},
                   op::Uniform<T>{first, width, width > 0 ? detail::just_below(end) : end});
  }

  template <Element T = double, std::size_t R>
  auto normal(const std::array<Index, R>& shape, double mean = 0, double stddev = 1) {
    using C = Real<T>;
    if (!(stddev >= 0)) detail::fail<Error>("normal: the standard deviation cannot be ", stddev);
    return draw<T>("normal", Shape<R>{shape},
                   op::Normal<C>{static_cast<C>(mean), static_cast<C>(stddev)});
  }

  /// From `low` up to but not including `high`.
  template <Element T = std::int64_t, std::size_t R, std::integral Low, std::integral High>
  auto integers(const std::array<Index, R>& shape, Low low, High high) {
    static_assert(std::integral<T>,
                  "weft: integers gives integers or bools; for floats, use uniform");
    if (std::cmp_greater_equal(+low, +high) || !detail::holds<T>(low) ||
        !detail::holds<T>(high - 1)) {
      detail::fail<Error>("integers: ", +low, " up to ", +high, " is empty or does not fit in ",
                          detail::type_name<T>());
    }
    const auto first = static_cast<std::uint64_t>(low),
               count = static_cast<std::uint64_t>(high) - first;
    if (count == 0)
      detail::fail<Error>("integers: ", +low, " up to ", +high, " has 2^64 values, one too many");
    return draw<T>("integers", Shape<R>{shape}, op::Integers{first, count});
  }

  // The same, with the shape in braces.
  template <Element T = double, std::size_t R>
  auto uniform(const detail::Braced<R>& shape, double low = 0, double high = 1) {
    return uniform<T>(detail::to_shape(shape), low, high);
  }
  template <Element T = double, std::size_t R>
  auto normal(const detail::Braced<R>& shape, double mean = 0, double stddev = 1) {
    return normal<T>(detail::to_shape(shape), mean, stddev);
  }
  template <Element T = std::int64_t, std::size_t R>
  auto integers(const detail::Braced<R>& shape, std::integral auto low, std::integral auto high) {
    return integers<T>(detail::to_shape(shape), low, high);
  }

 private:
  template <class T>
  struct Checked {
    static_assert(detail::kind_of<T> == detail::Kind::real,
                  "weft: uniform and normal give half, float or double");
    using type = detail::Computed<T>;
  };
  template <class T>
  using Real = typename Checked<T>::type;

  template <class T, int R, class Distribution>
  auto draw(const char* operation, const Shape<R>& shape, Distribution distribution) {
    detail::check_shape(operation, shape, 4);
    const op::Drawing<Distribution> f{seed_, drawn_++, distribution};
    return Exp(
        detail::make_map<T>(operation, f, detail::positions(shape, detail::dense_strides(shape))));
  }

  std::uint64_t seed_, drawn_;
};

}  // namespace weft::inline WEFT_TARGET
