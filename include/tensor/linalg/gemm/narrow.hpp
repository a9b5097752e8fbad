#pragma once

#include <expr/nodes/reshape.hpp>
#include <expr/nodes/restride.hpp>
#include <expr/ops/arithmetic.hpp>
#include <tensor/linalg/gemm/plan.hpp>

// The operands that a product's kernels can compute in registers, as they load them.

namespace weft::inline WEFT_TARGET::detail {

/// Memory of a narrower type, which the kernels can widen as they load it.
template <class N>
inline constexpr bool is_widened = false;
template <class T, int R, class Stored>
inline constexpr bool is_widened<Map<T, R, Unchanged, Memory<const Stored, R>>> =
    sizeof(Stored) < sizeof(T) && !Complex<T> && !std::same_as<Stored, bool>;

/// Such memory times other memory, perhaps reshaped and transposed: weights with a scale for each
/// block. `formula` is that product, and `plan` gives the node without its scales.
template <class N>
struct Quantised;

template <class T, int R, class A, class B>
requires(is_widened<A>&& is_memory<B>) ||
    (is_memory<A> && is_widened<B>)struct Quantised<Map<T, R, op::Multiply, A, B>> {
  static const auto& formula(const Map<T, R, op::Multiply, A, B>& node) { return node; }
  static const auto& weights(const auto& node) {
    return child(child < is_widened<A> ? 0 : 1 > (node));
  }
  static const auto& scales(const auto& node) { return child < is_widened<A> ? 1 : 0 > (node); }
  static Plan& plan(const auto& node, Scratch& scratch) { return weights(node).plan(scratch); }
};

template <class N>
concept IsQuantised = requires {
  sizeof(Quantised<N>);
};

template <IsQuantised Child, int R>
struct Quantised<Reshape<Child, R>> {
  static const auto& formula(const auto& node) { return Quantised<Child>::formula(child(node)); }
  static Plan& plan(const auto& node, Scratch& scratch) {
    return reshape_plan(node.shape, Quantised<Child>::plan(child(node), scratch), scratch);
  }
};

template <IsQuantised Child, int R>
struct Quantised<Restride<Child, R>> {
  static const auto& formula(const auto& node) { return Quantised<Child>::formula(child(node)); }
  static Plan& plan(const auto& node, Scratch& scratch) {
    return restride_plan(node.shape, node.axes.data(), node.first.data(),
                         Quantised<Child>::plan(child(node), scratch), scratch);
  }
};

/// Whether an operand is the memory from `first` on, in the order of the product's axes and with
/// all of the depth. Its lines are then read in place, as dot products.
inline bool lies_along_depth(const ProductOperand& operand, const void* first, int rank,
                             std::span<const Index> depth, Scratch& scratch) {
  const Plan& plan = *operand.plan;
  if (plan.size() == 0 || !plan.lends(plan.whole()).granted) return false;
  const Strided memory = plan.read(plan.whole(), scratch);
  Index stride = plan.element().size;
  for (Index axis = rank + std::ssize(depth) - 1; axis >= 0; --axis) {
    const Index own = std::find(operand.axes, operand.axes + plan.rank(), axis) - operand.axes;
    const Index extent = own < plan.rank() ? plan.shape()[own] : 1;
    if ((extent > 1 && memory.stride[own] != stride) ||
        (axis >= rank && extent != depth[axis - rank]))
      return false;
    stride *= extent;
  }
  return memory.data == first;
}

/// The plan of a product `of` with the operand `node`, if the kernels can apply its scales; or
/// null. They can if each scale is for a run of the depth, whose length is a power of two and fills
/// a batch.
template <IsQuantised N>
Plan* quantised_product(const auto& of, const N& node, const int* axes, const auto& other,
                        const int* other_axes, Plan* addend, const void* factor, Scratch& scratch) {
  const auto& formula = Quantised<N>::formula(node);
  using Factors = Quantised<std::remove_cvref_t<decltype(formula)>>;
  const auto& weights = Factors::weights(formula);
  const auto& scales = Factors::scales(formula);
  using Stored = ValueOf<decltype(weights)>;
  constexpr ProductKernels kernels = ProductLoops<Wrapping<ValueOf<N>>, Stored, true>::kernels();
  if constexpr (rank_of<decltype(weights)> == rank_of<decltype(scales)> &&
                rank_of < decltype(scales) >> 0) {
    auto blocks = weights.shape;
    const auto block = static_cast<std::uint64_t>(std::exchange(blocks.back(), 1));
    if (weights.shape != formula.shape || scales.shape != blocks || !weights.is_dense() ||
        !scales.is_dense() || !std::has_single_bit(block) || block < kernels.lanes ||
        of.depth.back() % kernels.lanes != 0 ||
        !suits_dots(std::llround(of.uses_of(node)), product(of.depth), tuning::few_rows)) {
      return nullptr;
    }
    const ProductOperand raw{&Quantised<N>::plan(node, scratch), axes};
    if (!lies_along_depth(raw, weights.data, of.rank, of.depth, scratch)) return nullptr;
    for_each_leaf(*raw.plan, 0, [](Plan& leaf, int /*shared*/) {
      static_cast<MemoryPlan&>(leaf).is_pinned = true;
    });
    auto& scaled = scratch.make<ProductKernels>(kernels);
    scaled.scales = &scratch.make<BlockScales>(
        BlockScales{bytes_at(weights.data), std::countr_zero(block * sizeof(Stored)), scales.data});
    Stage& stage = product_plan(of.shape, of.depth, {&other.plan(scratch), other_axes}, raw, addend,
                                scaled, factor, of.identity, scratch);
    static_cast<ProductPlan&>(stage.body)
        .also_read(scratch.make<TablePlan>(static_cast<MemoryPlan&>(scales.plan(scratch))));
    return &stage;
  }
  return nullptr;
}

}  // namespace weft::inline WEFT_TARGET::detail
