// Compiled twice: as `plain` for any x86-64 processor, and as `wide` for AVX-512 with OpenMP.
#include "halves.hpp"

#include <sstream>

#ifndef HALF
#define HALF plain
#endif

using namespace weft;

// Members that nothing below calls must keep apart too.
template class weft::Tensor<float, 2>;

namespace {

Tensor<float, 2> make(const Shape<2>& shape) {
  return reshape(arange<float>(shape[0] * shape[1]), shape);
}

View<float, 1> last_column(Tensor<float, 2> matrix) { return matrix(_, -1); }

half total(View<const float, 1> values) { return sum(sqrt(values * values)).item(); }

void add_to(Tensor<float, 2>& matrix, const Tensor<float, 2>& other) { matrix += other; }

void show_all(std::ostream& out) { out << unabridged; }

const char* check(const Half& other) {
  Tensor<float, 2> matrix = other.make({3, 20});
  if (matrix.shape() != Shape<2>{3, 20} || matrix(2, 19) != 59) return "a returned tensor";
  other.add_to(matrix, make({1, 20}));
  if (matrix(2, 19) != 78) return "a tensor passed by reference";

  const View<float, 1> column = other.last_column(std::move(matrix));
  if (total(column) != 38 + 58 + 78) return "a view that outlives its tensor";
  if (other.total(column) != 38 + 58 + 78) return "a view passed by value";

  Tensor<float, 2> large = make({400, 500});
  other.add_to(large, large);
  if (large(-1, -1) != 2 * 199'999) return "a tensor that is worth threads";

  std::ostringstream text;
  other.show_all(text);
  if (detail::unabridged_flag(text) == 0) return "a setting of a stream";

  const Index mistakes = detail::mistakes.count;
  try {
    other.add_to(large, make({1, 3}));
  } catch (const ShapeError& error) {
    if (detail::mistakes.count != mistakes + 1) return "the count of errors, which peers compare";
    return std::string_view(error.what()).find("(1, 3)") == std::string_view::npos ? "a message"
                                                                                   : nullptr;
  }
  return "an exception";
}

}  // namespace

const Half HALF = {simd::register_bytes, make, last_column, total, add_to, show_all, check};
