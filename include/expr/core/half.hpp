#pragma once

#include <expr/core/index.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace weft::inline WEFT_TARGET::detail {

// These conversions have no branches, so that each serves a scalar and a vector alike.

/// The bits of the binary16 nearest to the float with these bits; ties go to even.
template <class Floats, class Words>
constexpr Words narrow_to_half(Words bits) {
  constexpr int overflow = 0x47800000, smallest_normal = 0x38800000, one_half = 0x3f000000;
  const Words size = bits & 0x7fffffff;
  const Words finite = size < overflow ? size : (bits & 0) + overflow;
  const Words normal = (finite - (112 << 23) + 0xfff + ((finite >> 13) & 1)) >> 13;
  // The last place of 0.5 is the smallest subnormal, so this sum does the rounding.
  const Words subnormal = std::bit_cast<Words>(std::bit_cast<Floats>(finite) + 0.5F) - one_half;
  const Words number = finite < smallest_normal ? subnormal : normal;
  return (size > 0x7f800000 ? (bits & 0) + 0x7e00 : number) | ((bits >> 16) & 0x8000);
}

/// The bits of the float that equals the binary16 with these bits.
template <class Floats, class Words>
constexpr Words widen_from_half(Words bits) {
  const Words size = bits & 0x7fff;
  const Words normal = (size << 13) + (112 << 23);
  const Words subnormal = std::bit_cast<Words>(std::bit_cast<Floats>(size | 0x3f000000) - 0.5F);
  const Words magnitude = size < 0x400 ? subnormal : size < 0x7c00 ? normal : normal | 0x7f800000;
  return bits < 0x8000 ? magnitude : magnitude | INT32_MIN;
}

/// The bits of the bfloat16 nearest to the float with these bits; ties go to even.
template <class Words>
constexpr Words narrow_to_bfloat(Words bits) {
  const Words size = bits & 0x7fffffff;
  const Words number = size > 0x7f800000 ? (bits & 0) + 0x7fc00000 : size;
  return ((number + 0x7fff + ((number >> 16) & 1)) >> 16) | ((bits >> 16) & 0x8000);
}

/// A double's bits, cut to 13 digits, with the last of them set if anything was cut. That is a
/// float, and rounding it to 11 digits or fewer is the same as rounding the double itself.
template <class Words>
constexpr Words rounded_to_odd(Words bits) {
  constexpr std::int64_t cut = (std::int64_t{1} << 40) - 1;
  return (bits | ((bits & cut) + cut)) & ~cut;
}

}  // namespace weft::inline WEFT_TARGET::detail

namespace weft::any_target {

template <class T>
concept BuiltInNumber = std::is_arithmetic_v<T>;

/// A number that is stored as 16 bits, of which `Digits` are its precision, and computed as float.
template <class Self, int Digits>
struct SixteenBits {
  std::uint16_t bits;

  SixteenBits() = default;

  template <BuiltInNumber T>
  WEFT_SHARED_INLINE explicit constexpr SixteenBits(T value) : bits(nearest(value)) {}

  template <class Other, int OtherDigits>
  WEFT_SHARED_INLINE explicit constexpr SixteenBits(SixteenBits<Other, OtherDigits> value)
      : bits(nearest<float>(value)) {}

  WEFT_PER_TARGET static constexpr Self from_bits(std::uint16_t pattern) {
    return std::bit_cast<Self>(pattern);
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  WEFT_PER_TARGET constexpr operator float() const {
    const std::int32_t word = bits;
    return std::bit_cast<float>(Digits == 8 ? word << 16 : widen_from_half<float>(word));
  }

  WEFT_PER_TARGET constexpr Self operator+() const { return from_bits(bits); }
  WEFT_PER_TARGET constexpr Self operator-() const { return from_bits(bits ^ 0x8000); }

  WEFT_PER_TARGET constexpr Self& operator+=(float x) {
    return static_cast<Self&>(*this) = float{*this} + x;
  }
  WEFT_PER_TARGET constexpr Self& operator-=(float x) {
    return static_cast<Self&>(*this) = float{*this} - x;
  }
  WEFT_PER_TARGET constexpr Self& operator*=(float x) {
    return static_cast<Self&>(*this) = float{*this} * x;
  }
  WEFT_PER_TARGET constexpr Self& operator/=(float x) {
    return static_cast<Self&>(*this) = float{*this} / x;
  }

 private:
  template <class T>
  WEFT_PER_TARGET static constexpr std::uint16_t nearest(T value) {
    if constexpr (std::floating_point<T> && sizeof(T) > sizeof(float)) {
      constexpr double most = std::numeric_limits<float>::max();
      const auto wide = std::bit_cast<std::int64_t>(static_cast<double>(value));
      const auto odd = std::bit_cast<double>(rounded_to_odd(wide));
      return nearest(static_cast<float>(odd > most ? most : odd < -most ? -most : odd));
    } else {
      const auto word = std::bit_cast<std::int32_t>(static_cast<float>(value));
      return static_cast<std::uint16_t>(Digits == 8 ? narrow_to_bfloat(word)
                                                    : narrow_to_half<float>(word));
    }
  }
};

}  // namespace weft::any_target

namespace weft {  // for all targets

// Both convert to and from the built-in numbers, rounding to nearest. Arithmetic on two of one type
// gives that type. Their constructors are not inherited, since GCC would drop WEFT_SHARED_INLINE.
// NOLINTBEGIN(readability-identifier-naming): spelled like the built-in types

/// An IEEE 754 binary16 number: 11 binary digits, up to 65504.
struct half : detail::SixteenBits<half, 11> {
  half() = default;
  template <detail::BuiltInNumber T>
  WEFT_SHARED_INLINE constexpr half(T value) : SixteenBits(value) {}
  template <class Other, int Digits>
  WEFT_SHARED_INLINE explicit constexpr half(SixteenBits<Other, Digits> value)
      : SixteenBits(value) {}
};

/// The upper half of a float: 8 binary digits, over the whole range of float.
struct bfloat16 : detail::SixteenBits<bfloat16, 8> {
  bfloat16() = default;
  template <detail::BuiltInNumber T>
  WEFT_SHARED_INLINE constexpr bfloat16(T value) : SixteenBits(value) {}
  template <class Other, int Digits>
  WEFT_SHARED_INLINE explicit constexpr bfloat16(SixteenBits<Other, Digits> value)
      : SixteenBits(value) {}
};

// NOLINTEND(readability-identifier-naming)

}  // namespace weft

namespace weft::inline WEFT_TARGET {
namespace detail {
template <class T>
concept ShortFloat = std::same_as<T, half> || std::same_as<T, bfloat16>;
}  // namespace detail

// Templates, so that one beside any other number is plain float arithmetic, and not ambiguous.
template <detail::ShortFloat H>
constexpr H operator+(H a, H b) {
  return a += b;
}
template <detail::ShortFloat H>
constexpr H operator-(H a, H b) {
  return a -= b;
}
template <detail::ShortFloat H>
constexpr H operator*(H a, H b) {
  return a *= b;
}
template <detail::ShortFloat H>
constexpr H operator/(H a, H b) {
  return a /= b;
}

}  // namespace weft::inline WEFT_TARGET

/// What is not restated here, such as having NaN and subnormals, is as for float.
template <>
class std::numeric_limits<weft::half> : public std::numeric_limits<float> {
 public:
  static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
  static constexpr int min_exponent = -13, min_exponent10 = -4;
  static constexpr int max_exponent = 16, max_exponent10 = 4;

  WEFT_PER_TARGET static constexpr weft::half min() noexcept { return 0x1p-14; }
  WEFT_PER_TARGET static constexpr weft::half max() noexcept { return 65504; }
  WEFT_PER_TARGET static constexpr weft::half lowest() noexcept { return -65504; }
  WEFT_PER_TARGET static constexpr weft::half epsilon() noexcept { return 0x1p-10; }
  WEFT_PER_TARGET static constexpr weft::half round_error() noexcept { return 0.5; }
  WEFT_PER_TARGET static constexpr weft::half denorm_min() noexcept { return 0x1p-24; }
  WEFT_PER_TARGET static constexpr weft::half infinity() noexcept {
    return weft::half::from_bits(0x7c00);
  }
  // NOLINTBEGIN(readability-identifier-naming)
  WEFT_PER_TARGET static constexpr weft::half quiet_NaN() noexcept {
    return weft::half::from_bits(0x7e00);
  }
  WEFT_PER_TARGET static constexpr weft::half signaling_NaN() noexcept {
    return weft::half::from_bits(0x7d00);
  }
  // NOLINTEND(readability-identifier-naming)
};

template <>
class std::numeric_limits<weft::bfloat16> : public std::numeric_limits<float> {
  using T = weft::bfloat16;

 public:
  static constexpr int digits = 8, digits10 = 2, max_digits10 = 4;
  static constexpr bool is_iec559 = false;

  WEFT_PER_TARGET static constexpr T min() noexcept { return 0x1p-126; }
  WEFT_PER_TARGET static constexpr T max() noexcept { return 0x1.fep127; }
  WEFT_PER_TARGET static constexpr T lowest() noexcept { return -0x1.fep127; }
  WEFT_PER_TARGET static constexpr T epsilon() noexcept { return 0x1p-7; }
  WEFT_PER_TARGET static constexpr T round_error() noexcept { return 0.5; }
  WEFT_PER_TARGET static constexpr T denorm_min() noexcept { return T::from_bits(1); }
  WEFT_PER_TARGET static constexpr T infinity() noexcept { return T::from_bits(0x7f80); }
  // NOLINTBEGIN(readability-identifier-naming)
  WEFT_PER_TARGET static constexpr T quiet_NaN() noexcept { return T::from_bits(0x7fc0); }
  WEFT_PER_TARGET static constexpr T signaling_NaN() noexcept { return T::from_bits(0x7fa0); }
  // NOLINTEND(readability-identifier-naming)
};

// Each converts to the other, so the compiler cannot choose; this is what their sum has.
template <weft::detail::ShortFloat H, class T>
requires std::is_arithmetic_v<T> && std::same_as<T, std::remove_cv_t<T>>
struct std::common_type<H, T> : std::common_type<float, T> {
};
template <class T, weft::detail::ShortFloat H>
requires std::is_arithmetic_v<T> && std::same_as<T, std::remove_cv_t<T>>
struct std::common_type<T, H> : std::common_type<float, T> {
};
