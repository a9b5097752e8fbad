#pragma once

#include <expr/core/index.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <memory>
#include <numbers>
#include <vector>

namespace weft::inline WEFT_TARGET::detail {

/// The powers of `exp(-2 pi i / n)`. Each is the product of entries of two tables of about
/// `sqrt(n)`, which is much quicker than a sine and a cosine, and within a last digit or two.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(Index n)
      : shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) / 2) {
    for (Index k = 0; k < Index{1} << shift_; ++k) fine_.push_back(root(k, n));
    for (Index k = 0; k < n; k += Index{1} << shift_) coarse_.push_back(root(k, n));
  }

  /// Power `k`, from 0 to `n - 1`.
  template <class T>
  std::complex<T> power(Index k) const {
    // Quarter turns are exact, so that small whole numbers transform to whole numbers.
    const auto z = coarse_[k >> shift_] * fine_[k & (std::ssize(fine_) - 1)];
    const auto part = [](long double x) { return std::abs(x) < 1e-15L ? T{0} : static_cast<T>(x); };
    return {part(z.real()), part(z.imag())};
  }

 private:
  static std::complex<long double> root(Index k, Index n) {
    return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
  }

  int shift_;
  std::vector<std::complex<long double>> fine_, coarse_;
};

/// `Tables(n)`. Each thread keeps the last few that it used, since making them takes longer than a
/// transform.
template <class Tables>
std::shared_ptr<Tables> tables_for(Index n) {
  thread_local std::array<std::pair<Index, std::shared_ptr<Tables>>, 4> kept;
  auto found = std::find_if(kept.begin(), kept.end() - 1, [n](auto& e) { return e.first == n; });
  if (found->first != n) *found = {n, std::make_shared<Tables>(n)};
  std::rotate(kept.begin(), found, found + 1);
  return kept.front().second;
}

}  // namespace weft::inline WEFT_TARGET::detail
