#pragma once

#include <expr/core/element.hpp>
#include <expr/core/error.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace weft::inline WEFT_TARGET::detail {

/// Formats one family of numbers as NumPy does: in columns of one width, with the points in line.
/// Every number goes through `survey`, then every number through `measure`, before any is
/// formatted.
template <class T>
class NumberFormat;

inline std::string padded(std::string text, Index width) {
  return text.insert(0, std::max<Index>(0, width - std::ssize(text)), ' ');
}

template <std::integral T>
class NumberFormat<T> {
 public:
  explicit NumberFormat(const std::ios_base& /*stream*/) {}

  void survey(T /*value*/) {}
  void measure(T value) { width_ = std::max<Index>(width_, std::ssize((*this)(value))); }

  std::string operator()(T value) const {
    if constexpr (std::same_as<T, bool>) {
      return value ? " True" : "False";
    } else {
      return padded(message(value), width_);
    }
  }

 private:
  Index width_ = 0;
};

template <class T>
requires(kind_of<T> == Kind::real) class NumberFormat<T> {
 public:
  explicit NumberFormat(const std::ios_base& stream, bool always_signed = false)
      : precision_(stream.precision() < 0 ? 6 : std::min<Index>(stream.precision(), most_digits)),
        notation_(stream.flags() & std::ios_base::floatfield),
        plus_(always_signed || (stream.flags() & std::ios_base::showpos) != 0) {}

  void survey(T value) {
    const Real size = std::abs(static_cast<Real>(value));
    if (size == 0 || !std::isfinite(size)) return;
    smallest_ = smallest_ == 0 ? size : std::min(smallest_, size);
    largest_ = std::max(largest_, size);
  }

  void measure(T value) {
    const auto x = static_cast<Real>(value);
    if (!std::isfinite(x)) {
      width_ = std::max<Index>(width_, std::ssize(special(x)));
      return;
    }
    const Parts parts = split(x, -1);
    whole_ = std::max<Index>(whole_, std::ssize(parts.whole));
    fraction_ = std::max<Index>(fraction_, std::ssize(parts.fraction));
    exponent_ = std::max<Index>(exponent_, std::ssize(parts.exponent));
  }

  std::string operator()(T value) const {
    const auto x = static_cast<Real>(value);
    const Index width = std::max(width_, whole_ + 1 + fraction_ + exponent_);
    if (!std::isfinite(x)) return padded(special(x), width);
    Parts parts = split(x, -1);
    if (is_scientific() && std::ssize(parts.fraction) < fraction_) parts = split(x, fraction_);
    parts.fraction.resize(fraction_, ' ');
    if (is_scientific()) parts.exponent.insert(2, exponent_ - std::ssize(parts.exponent), '0');
    return padded(parts.whole + '.' + parts.fraction + parts.exponent, width);
  }

 private:
  using Real = Computed<T>;
  static constexpr int most_digits = 340;

  /// `-1.5e+03` is `-1`, `5` and `e+03`.
  struct Parts {
    std::string whole, fraction, exponent;
  };

  static Real rounded(double x) { return static_cast<Real>(static_cast<T>(static_cast<Real>(x))); }

  bool is_scientific() const {
    constexpr Real limit = sizeof(T) == 2 ? 1e3 : sizeof(T) == 4 ? 1e6 : 1e8;
    if (notation_ != 0) return notation_ != std::ios_base::fixed;
    return largest_ >= limit ||
           (largest_ > 0 && (smallest_ < rounded(1e-4) || rounded(largest_ / smallest_) > 1000));
  }

  std::string special(Real x) const {
    return message(x < 0 ? "-" : plus_ ? "+" : "", std::isnan(x) ? "nan" : "inf");
  }

  /// With a negative count of `digits`, as few as tell `x` from its neighbours of type `U`.
  template <class U>
  static std::string digits_of(U x, std::chars_format format, Index digits) {
    char text[2 * most_digits];
    char* const end = text + sizeof text;
    return {text, digits < 0 ? std::to_chars(text, end, x, format).ptr
                             : std::to_chars(text, end, x, format, static_cast<int>(digits)).ptr};
  }

  /// The float whose shortest form is also that of `x` as a `T`.
  static Real shortest(Real x) {
    if constexpr (!std::same_as<T, Real>) {
      for (Index digits = 0; digits < 5; ++digits) {
        // At a power of two, a tie may be told apart only when it is rounded up.
        for (const Real tried : {x, std::nextafter(x, 2 * x)}) {
          // libc++ 19 has no `from_chars` for floats. Without its point, the text reads the same in
          // every locale.
          std::string text = digits_of(tried, std::chars_format::scientific, digits);
          std::erase(text, '.');
          const std::size_t e = text.find('e');
          text = message(text.substr(0, e + 1), std::stoi(text.substr(e + 1)) - digits);
          const Real near = std::strtof(text.c_str(), nullptr);
          if (rounded(near) == x) return near;
        }
      }
    }
    return x;
  }

  /// `x` with so many `digits` after the point; if negative, with as many as it needs and may have.
  Parts split(Real x, Index digits) const {
    if (notation_ != 0) digits = precision_;
    const auto format = is_scientific() ? std::chars_format::scientific : std::chars_format::fixed;
    const std::string text = digits_of(digits < 0 ? shortest(x) : x, format, digits);
    const std::size_t exponent = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), exponent);
    const std::size_t fraction = std::min(point + 1, exponent);
    Parts parts{text.substr(0, point), text.substr(fraction, exponent - fraction),
                text.substr(exponent)};
    if (plus_ && text[0] != '-') parts.whole.insert(0, 1, '+');
    if (digits < 0 && std::ssize(parts.fraction) > precision_) {
      parts = split(x, precision_);
      parts.fraction.erase(parts.fraction.find_last_not_of('0') + 1);
    }
    return parts;
  }

  Index precision_;
  std::ios_base::fmtflags notation_;
  bool plus_;
  Real smallest_ = 0;
  Real largest_ = 0;
  Index whole_ = 0;
  Index fraction_ = 0;
  Index exponent_ = 0;
  Index width_ = 0;
};

template <Complex T>
class NumberFormat<T> {
 public:
  explicit NumberFormat(const std::ios_base& stream) : real_(stream), imag_(stream, true) {}

  void survey(T value) {
    real_.survey(value.real());
    imag_.survey(value.imag());
  }

  void measure(T value) {
    real_.measure(value.real());
    imag_.measure(value.imag());
  }

  std::string operator()(T value) const {
    std::string text = real_(value.real()) + imag_(value.imag());
    return text.insert(text.find_last_not_of(' ') + 1, 1, 'j');
  }

 private:
  NumberFormat<RealOf<T>> real_, imag_;
};

}  // namespace weft::inline WEFT_TARGET::detail
