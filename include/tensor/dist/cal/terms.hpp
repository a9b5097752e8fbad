#pragma once

#include <expr/core/error.hpp>
#include <tensor/dist/cal/placement.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A name whose hash is known at compile time.
struct Word {
  const char* text;
  std::uint64_t hash = 0;

  consteval Word(const char* letters) : text(letters) {  // NOLINT(google-explicit-constructor)
    for (; *letters != '\0'; ++letters) hash = hash_step(hash, *letters);
  }
};

/// What the peers of a collective must agree on. Only a hash travels; the words are written when
/// hashes differ.
class Terms {
 public:
  explicit Terms(bool in_words) : in_words_(in_words) {}

  /// Adds a word or number to the description of the call. `label` is only for the reader.
  void add(const char* label, Word word) {
    if (in_words_) spell(call, label, word.text);
    mix(word.hash);
  }
  void add(const char* label, std::integral auto number) {
    if (in_words_) spell(call, label, Index{number});
    mix(number);
  }

  /// For a list that may be too long to spell out.
  void add_hash(const char* label, const auto& numbers) {
    std::uint64_t sum = 0;
    for (const auto number : numbers) sum = hash_step(sum + 1, number);
    add(label, static_cast<Index>(sum >> 16));
  }

  void add_shape(std::span<const Index> shape) {
    if (in_words_) spell(shapes, shapes.empty() ? "" : ", ", shape);
    for (const Index extent : shape) mix(extent);
  }

  std::uint64_t hash = 0;
  std::string call;
  std::string shapes;

 private:
  [[gnu::cold, gnu::noinline]] static void spell(std::string& text, const char* label, auto value) {
    text += message(label, value);
  }
  /// Each value is hashed with its position and added, so the processor can hash several at once.
  void mix(std::uint64_t value) {
    salt_ += 0xd1b54a32d192ed03;
    hash += hash_step(hash_step(salt_, value), 0);
  }

  bool in_words_;
  std::uint64_t salt_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
