#pragma once

#include <expr/nodes/assign.hpp>

namespace weft::detail::dist {

/// Lays its inputs side by side in records, so that a collective can treat them as one operand.
class ZippedPlan final : public Plan {
 public:
  /// A record has one field of the same size for each input.
  ZippedPlan(std::span<const Index> shape, const ErasedElement& record,
             std::span<Plan* const> inputs)
      : Plan(shape, record), inputs_(inputs) {
    for (Plan* input : inputs) adopt(*input, rank());
  }

  const char* name() const override { return "zip"; }

  void fill(const Box& box, const Strided& out, Scratch& scratch) const override {
    Strided field{out.data, nullptr, out.stride};
    for (const Plan* input : inputs_) {
      field.element = &input->element();
      input->fill(box, field, scratch);
      field.data += element().size / std::ssize(inputs_);
    }
  }

 private:
  std::span<Plan* const> inputs_;
};

template <class... Ts>
inline constexpr Index field_bytes = largest(sizeof(Ts)...);

template <class... Ts>
inline constexpr const ErasedElement& record_layout =
    erased_of_size<sizeof...(Ts) * field_bytes<Ts...>>;

/// The plan of some broadcast nodes as records. The nodes must outlive it.
template <class... Nodes>
Plan& zipped_plan(const char* operation, Scratch& scratch, const Nodes&... nodes) {
  const auto& shape =
      scratch.make<Shape<largest(Nodes::rank...)>>(common_shape(operation, nodes...));
  const auto inputs = plans_of(scratch, nodes...);
  for (Plan*& input : inputs) input = &broadcast_plan(*input, shape, scratch);
  return scratch.make<ZippedPlan>(shape, record_layout<ValueOf<Nodes>...>, inputs);
}

}  // namespace weft::detail::dist
