#pragma once

#include <expr/core/index.hpp>

#include <concepts>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft {  // for all targets

/// The base of everything that Weft throws. Thrown itself for a bad value, such as a step of 0.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Shapes that do not fit together, or an axis that does not exist.
struct ShapeError : Error {
  using Error::Error;
};

/// An index outside its axis.
struct IndexError : Error {
  using Error::Error;
};

/// A matrix that is singular, not positive definite or not finite where it has to be.
struct LinAlgError : Error {
  using Error::Error;
};

/// A file that cannot be read or written.
struct IoError : Error {
  using Error::Error;
};

/// A failure between peers.
struct CommError : Error {
  using Error::Error;
};

namespace any_target {

/// The errors in formulas (shapes, indices, bad values) that a thread has raised. One in the right
/// side of `all_reduce(...) = a + b` skips the collective, so peers compare their counts.
struct Mistakes {
  Index count;
  int excuses;  // while positive, none is counted
  char latest[244];
};
inline thread_local constinit Mistakes mistakes{};

}  // namespace any_target
}  // namespace weft

namespace weft::inline WEFT_TARGET {
namespace detail {

// These stay out of line, or each message would compile them again.

WEFT_OUT_OF_LINE inline void append(std::string& text, const char* part) { text += part; }
WEFT_OUT_OF_LINE inline void append(std::string& text, std::string_view part) { text += part; }

template <class T>
WEFT_OUT_OF_LINE void append_number(std::string& text, T number) {
  // `to_string` takes longer to compile, and would write 1e-9 as 0.000000.
  char digits[32];
  if constexpr (std::is_floating_point_v<T>) {
    std::snprintf(digits, sizeof digits, "%.*Lg", sizeof(T) == 4 ? 7 : 15,
                  static_cast<long double>(number));
  } else if constexpr (std::is_signed_v<T>) {
    std::snprintf(digits, sizeof digits, "%jd", std::intmax_t{number});
  } else {
    std::snprintf(digits, sizeof digits, "%ju", std::uintmax_t{number});
  }
  append(text, digits);
}

/// Writes a shape as NumPy does: `(2, 3)`, `(2,)`, `()`.
WEFT_ENGINE void append_shape(std::string& text, std::span<const Index> shape) {
  append(text, "(");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) append(text, ", ");
    append_number(text, shape[axis]);
  }
  append(text, shape.size() == 1 ? ",)" : ")");
}

template <class T>
requires std::is_arithmetic_v<T>
void append(std::string& text, T number) { append_number(text, number); }
inline void append(std::string& text, std::span<const Index> shape) { append_shape(text, shape); }

/// Joins words, numbers and shapes.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

WEFT_ENGINE void note_mistake(const std::string& text) {
  if (mistakes.excuses > 0) return;
  ++mistakes.count;
  mistakes.latest[text.copy(mistakes.latest, sizeof mistakes.latest - 1)] = '\0';
}

/// Throws `E` with the joined parts. Out of line, so that a check costs its caller one branch, and
/// by value, so that what it checks can stay in registers.
template <class E, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  const std::string text = message(parts...);
  if (std::same_as<E, ShapeError> || std::same_as<E, IndexError> || std::same_as<E, Error>)
    note_mistake(text);
  throw E(text);
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
