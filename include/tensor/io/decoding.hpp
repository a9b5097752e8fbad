#pragma once

#include <expr/engine/copy/packing.hpp>
#include <tensor/io/npy_header.hpp>

#include <cstring>

namespace weft::inline WEFT_TARGET::detail {

using Widen = void (*)(std::byte* to, const std::byte* from, Index count);

template <class To, class From>
void widen(std::byte* __restrict to, const std::byte* __restrict from, Index count) {
  vector_loop(count, [=](Index i) {
    const auto value = static_cast<Computed<From>>(reinterpret_cast<const From*>(from)[i]);
    reinterpret_cast<To*>(to)[i] = static_cast<To>(static_cast<Computed<To>>(value));
  });
}

/// The loop that turns `from` into `To`; null if they are the same or a value could change.
/// Only those few loops are compiled.
template <class To, class... Froms>
Widen widening(TypeCode from, TypeList<Froms...> /*candidates*/) {
  Widen found = nullptr;
  const auto consider = [&]<class From>(From* /*tag*/) {
    constexpr TypeCode code = type_code_of<From>;
    if constexpr (code != type_code_of<To> && code.fits_in(type_code_of<To>)) {
      if (from == code) found = widen<To, From>;
    }
  };
  (consider(static_cast<Froms*>(nullptr)), ...);
  return found;
}

inline std::uint16_t byte_swapped(std::uint16_t word) { return __builtin_bswap16(word); }
inline std::uint32_t byte_swapped(std::uint32_t word) { return __builtin_bswap32(word); }
inline std::uint64_t byte_swapped(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
void swap_bytes(std::byte* data, Index bytes) {
  vector_loop(bytes / Index{sizeof(Word)}, [data](Index i) {
    Word word;
    std::memcpy(&word, data + i * sizeof word, sizeof word);
    word = byte_swapped(word);
    std::memcpy(data + i * sizeof word, &word, sizeof word);
  });
}

/// Turns the elements of a file into those of a tensor.
struct Decoder {
  TypeCode from;
  bool swapped;
  const ErasedElement* element;
  Widen widen;

  /// Whether the file's bytes are the tensor's. A file's bool may be any byte.
  bool is_identity() const { return !swapped && widen == nullptr && from.kind != 'b'; }

  /// Writes `count` elements to `to`, of which `fetch(raw)` supplies the file's bytes.
  void operator()(std::byte* to, Index count, FunctionRef<void(std::byte*)> fetch,
                  Scratch& scratch) const {
    const Index bytes = count * from.size;
    std::byte* raw = widen == nullptr ? to : scratch.take(bytes);
    fetch(raw);
    if (swapped && from.word() == 2) swap_bytes<std::uint16_t>(raw, bytes);
    if (swapped && from.word() == 4) swap_bytes<std::uint32_t>(raw, bytes);
    if (swapped && from.word() == 8) swap_bytes<std::uint64_t>(raw, bytes);
    if (from.kind == 'b') {
      vector_loop(bytes, [raw](Index i) { raw[i] = std::byte{raw[i] != std::byte{0}}; });
    }
    if (widen != nullptr) widen(to, raw, count);
  }
};

/// `stored` names the file's type if it is none of a tensor's, and narrower than `header.type`.
inline void check_fits(const NpyHeader& header, TypeCode type, int rank, const FileJob& job,
                       std::string_view stored = {}) {
  if (std::ssize(header.shape) != rank) {
    job.fail("the file has shape ", header.shape, ", but rank ", rank, " was asked for");
  }
  if (!header.type.fits_in(type)) {
    job.fail("the file holds ", stored.empty() ? type_name(header.type) : stored, ", and ",
             type_name(type), " cannot hold every such value; load it as ", type_name(header.type),
             " and cast");
  }
}

template <class T>
Decoder decoder_for(const NpyHeader& header) {
  return {header.type, header.swapped, &erased<T>, widening<T>(header.type, ElementTypes{})};
}

}  // namespace weft::inline WEFT_TARGET::detail
