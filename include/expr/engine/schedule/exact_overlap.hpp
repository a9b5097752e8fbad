#pragma once

#include <expr/engine/schedule/schedule.hpp>

namespace weft::detail {

/// The bytes of one element.
struct ByteRun {
  std::uintptr_t begin, end;
};

/// Writes nothing, but lists the elements that it is asked to write.
class AddressLister final : public Plan {
 public:
  AddressLister(const Plan& destination, ByteRun*& next)
      : Plan(destination.shape(), destination.element()), next_(next) {}

  void fill(const Box& box, const Strided& out, Scratch& /*scratch*/) const override {
    Strided walked = out;
    Nest(box, {&walked, 1}).walk(box.rank, [&] {
      const auto begin = reinterpret_cast<std::uintptr_t>(walked.data);
      *next_++ = {begin, begin + element().size};
    });
  }

 private:
  ByteRun*& next_;
};

/// Whether any two elements of some destinations, none empty, overlap. It is exact, but sorts
/// their addresses, so it is for when `Footprint` has not ruled that out.
[[gnu::noinline]] inline bool share_a_byte(std::span<Plan* const> destinations, Scratch& scratch) {
  const Scratch::Scope scope(scratch);
  Index count = 0;
  for (const Plan* plan : destinations) count += plan->size();
  const auto runs = scratch.array<ByteRun>(count);
  ByteRun* next = runs.data();
  for (const Plan* plan : destinations) {
    transfer(AddressLister(*plan, next), *plan, plan->whole(), scratch);
  }
  std::qsort(runs.data(), runs.size(), sizeof(ByteRun), [](const void* a, const void* b) {
    const auto begin = [](const void* run) { return static_cast<const ByteRun*>(run)->begin; };
    return begin(a) < begin(b) ? -1 : begin(a) > begin(b) ? 1 : 0;
  });
  for (Index i = 1; i < count; ++i) {
    if (runs[i].begin < runs[i - 1].end) return true;
  }
  return false;
}

}  // namespace weft::detail
