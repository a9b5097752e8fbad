#pragma once

#include <expr/core/element.hpp>
#include <expr/core/error.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// An element type known only at run time.
struct TypeCode {
  /// One of `kinds`: NumPy's letter, or `B` for bfloat16, which NumPy lacks.
  char kind = 'b';
  Index size = 1;

  /// Each kind can stand for the ones before it, given enough digits.
  static constexpr std::string_view kinds = "buiBfc";

  bool operator==(const TypeCode&) const = default;

  /// The size of the real part, which is the unit of byte order and of alignment.
  constexpr Index word() const { return kind == 'c' ? size / 2 : size; }

  /// How many binary digits it holds exactly.
  constexpr Index digits() const {
    if (kind == 'f' || kind == 'c') return word() == 2 ? 11 : word() == 4 ? 24 : 53;
    if (kind == 'B') return 8;
    return kind == 'b' ? 1 : 8 * size - (kind == 'i' ? 1 : 0);
  }

  /// Whether every value of this type is also a value of `other`.
  constexpr bool fits_in(TypeCode other) const {
    if (kind == 'B' && other == TypeCode{'f', 2}) return false;  // half has a smaller range
    return kinds.find(kind) <= kinds.find(other.kind) && digits() <= other.digits();
  }
};

template <class T>
inline constexpr TypeCode type_code_of{
    Integer<T> ? (std::is_signed_v<T> ? 'i' : 'u') : "b-fc"[static_cast<int>(kind_of<T>)],
    sizeof(T)};

template <>
inline constexpr TypeCode type_code_of<bfloat16>{'B', 2};

/// The same for a type that is to be saved for NumPy.
template <class T>
constexpr TypeCode numpy_type_code() {
  static_assert(!std::same_as<T, bfloat16>,
                "weft: NumPy has no bfloat16; save cast<float>(...), which is exact");
  return type_code_of<T>;
}

template <class... Ts>
struct TypeList {};

using ElementTypes = TypeList<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                              std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, half,
                              bfloat16, float, double, std::complex<float>, std::complex<double>>;

/// NumPy's name for the type, or null if a tensor cannot hold it.
template <class... Ts>
const char* type_name(TypeCode type, TypeList<Ts...> /*candidates*/) {
  const char* name = nullptr;
  ((name = type == type_code_of<Ts> ? type_name<Ts>() : name), ...);
  return name;
}

inline const char* type_name(TypeCode type) { return type_name(type, ElementTypes{}); }

}  // namespace weft::inline WEFT_TARGET::detail
