#pragma once

#include <tensor/io/decoding.hpp>

#include <cmath>

namespace weft::inline WEFT_TARGET::detail {

/// An element type of the safetensors format.
struct SafetensorsType {
  std::string_view dtype;
  /// As NumPy and PyTorch call it.
  std::string_view name;
  Index size;
  /// A type of tensor that holds every value.
  TypeCode held_in;

  /// Whether a tensor can have this very type, as it can all but the floats of 8 bits.
  bool is_native() const { return held_in.size == size; }
};

template <class T>
constexpr SafetensorsType native_type(std::string_view dtype) {
  return {dtype, type_name<T>(), sizeof(T), type_code_of<T>};
}

inline constexpr SafetensorsType safetensors_types[] = {
    native_type<bool>("BOOL"),
    native_type<std::uint8_t>("U8"),
    native_type<std::uint16_t>("U16"),
    native_type<std::uint32_t>("U32"),
    native_type<std::uint64_t>("U64"),
    native_type<std::int8_t>("I8"),
    native_type<std::int16_t>("I16"),
    native_type<std::int32_t>("I32"),
    native_type<std::int64_t>("I64"),
    native_type<half>("F16"),
    native_type<float>("F32"),
    native_type<double>("F64"),
    native_type<std::complex<float>>("C64"),
    native_type<bfloat16>("BF16"),
    {"F8_E4M3", "float8_e4m3fn", 1, type_code_of<half>},
    {"F8_E5M2", "float8_e5m2", 1, type_code_of<half>}};

/// Null for a type that Weft cannot read.
inline const SafetensorsType* safetensors_type(std::string_view dtype) {
  for (const SafetensorsType& type : safetensors_types) {
    if (type.dtype == dtype) return &type;
  }
  return nullptr;
}

/// Null for a type that the format lacks.
inline const SafetensorsType* safetensors_type(TypeCode code) {
  for (const SafetensorsType& type : safetensors_types) {
    if (type.is_native() && type.held_in == code) return &type;
  }
  return nullptr;
}

/// The upper half of a half.
inline float from_e5m2(std::uint8_t bits) {
  return half::from_bits(static_cast<std::uint16_t>(bits << 8));
}

/// Four bits of exponent and three of fraction. In a half's places they are worth 256 times too
/// little. There is no infinity, and all ones is NaN.
inline float from_e4m3(std::uint8_t bits) {
  const int size = (bits & 0x7f) == 0x7f ? 0x7e00 : (bits & 0x7f) << 7;
  return 256 * float{half::from_bits(static_cast<std::uint16_t>((bits & 0x80) << 8 | size))};
}

template <class To, float (*Value)(std::uint8_t)>
void widen_float8(std::byte* __restrict to, const std::byte* __restrict from, Index count) {
  vector_loop(count, [=](Index i) {
    const float value = Value(reinterpret_cast<const std::uint8_t*>(from)[i]);
    reinterpret_cast<To*>(to)[i] = static_cast<To>(static_cast<Computed<To>>(value));
  });
}

/// For a `T` that holds every value of `type`.
template <class T>
Decoder decoder_for(const SafetensorsType& type) {
  Widen widen = nullptr;
  if (type.is_native()) {
    widen = widening<T>(type.held_in, ElementTypes{});
  } else if constexpr (Inexact<T>) {
    widen = type.dtype == "F8_E4M3" ? widen_float8<T, from_e4m3> : widen_float8<T, from_e5m2>;
  }
  return {{type.held_in.kind, type.size}, false, &erased<T>, widen};
}

}  // namespace weft::inline WEFT_TARGET::detail
