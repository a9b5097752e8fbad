#pragma once

#include <tensor/dist/global/peers.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// `sample_at(i)` for one `i` in each `step` of every peer's `count`, in order. The places follow
/// no period that the data might have.
template <class SampleAt>
auto samples_of_all(Peers& peers, Index count, Index step, const SampleAt& sample_at) {
  std::vector<decltype(sample_at(0))> own(ceil_div(count, step));
  for (Index first = 0; auto& sample : own) {
    const std::uint64_t noise = dist::hash_step(dist::hash_step(first, count), 0) >> 32;
    const auto choices = static_cast<std::uint64_t>(std::min(step, count - first));
    sample =
        sample_at(std::exchange(first, first + step) + static_cast<Index>(noise * choices >> 32));
  }
  return peers.from_all(own);
}

}  // namespace weft::inline WEFT_TARGET::detail::global
