#pragma once

#include <tensor/algorithm/sort.hpp>
#include <tensor/dist/functions/samples.hpp>
#include <tensor/storage/view.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// Where a run of values ends if they are in order: those below `low`, equal to it, below `high`,
/// equal to that, and above. A NaN is in none.
using RunEnds = std::array<Index, 5>;

template <class T>
RunEnds run_ends(std::span<const T> values, T low, T high) {
  Index below_low = 0, up_to_low = 0, below_high = 0, up_to_high = 0, numbers = 0;
  vector_loop(std::ssize(values), [&](Index i) {
    const T x = values[i];
    below_low += x < low, up_to_low += x <= low;
    below_high += x < high, up_to_high += x <= high;
    numbers += !is_nan(x);
  });
  return {below_low, up_to_low, low < high ? below_high : up_to_low, up_to_high, numbers};
}

/// Copies the values that are `wanted`. There must be room for one more, which spares a branch.
template <class T>
void keep_if(std::span<const T> values, T* room, const auto& wanted) {
  for (const T x : values) *room = x, room += wanted(x);
}

/// Finds the values that a sort would put at some rising `places`; false if there is a NaN. The
/// peers' `own` values together fill the places from `first` up to `end`.
///
/// Floyd and Rivest's selection: two samples nearly always enclose the middle place, with few other
/// values between them. Each peer goes on with a copy of those, so only samples and counts travel.
template <class T>
bool select_places(Peers& peers, std::span<const T> own, Index first, Index end,
                   std::span<const Index> places, double* found) {
  const auto total = static_cast<double>(end - first);
  const Index step =
      end - first <= tuning::gathered_selection
          ? 1
          : static_cast<Index>(std::max(std::cbrt(total), total / tuning::most_samples));
  const std::vector<T> gathered =
      samples_of_all(peers, std::ssize(own), step, [&](Index i) { return own[i]; });
  const Tensor<T, 1> samples = sort(view(gathered));
  if (is_nan(samples(-1))) return false;
  // Which of two zeros is met depends on the peers, so a sum makes either +0.
  const auto note = [&](T value) { *found++ = static_cast<double>(value) + 0.0; };
  if (step == 1) {
    for (const Index place : places) note(samples(place - first));
    return true;
  }
  // The margin is at least three standard deviations of the guess.
  const auto count = static_cast<double>(samples.size()), margin = 1.5 * std::sqrt(count);
  const double guess = static_cast<double>(places[places.size() / 2] - first) / total * count;
  const T low = samples(static_cast<Index>(std::max(guess - margin, 0.0)));
  const T high = samples(static_cast<Index>(std::min(guess + margin, count - 1)));
  const RunEnds own_ends = run_ends(own, low, high);
  RunEnds ends = own_ends;
  peers.add_up(ends);
  if (first + ends.back() < end) return false;
  for (const int run : Below(ends.size())) {
    const auto inside =
        places.first(std::ranges::lower_bound(places, first + ends[run]) - places.begin());
    places = places.subspan(inside.size());
    if (run % 2 == 1) {
      for (std::size_t i = 0; i < inside.size(); ++i) note(run == 1 ? low : high);
    } else if (!inside.empty()) {
      const Index size = own_ends[run] - (run > 0 ? own_ends[run - 1] : 0);
      auto kept = empty<T>({size + 1});
      if (run == 0) keep_if(own, kept.data(), [=](T x) { return x < low; });
      if (run == 2) keep_if(own, kept.data(), [=](T x) { return (x > low) & (x < high); });
      if (run == 4) keep_if(own, kept.data(), [=](T x) { return x > high; });
      select_places<T>(peers, {kept.data(), kept.data() + size},
                       first + (run > 0 ? ends[run - 1] : 0), first + ends[run], inside, found);
      found += inside.size();
    }
  }
  return true;
}

}  // namespace weft::inline WEFT_TARGET::detail::global
