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

/// Whether an operand is dense in the order of the product's axes, with all of the depth. Its lines
/// are then read in place, as dot products.
inline bool lies_along_depth(const MemoryPlan& plan, const int* axes, int rank,
                             std::span<const Index> depth) {
  Index stride = plan.element().size;
  for (Index axis = rank + std::ssize(depth) - 1; axis >= 0; --axis) {
    const Index own = std::find(axes, axes + plan.rank(), axis) - axes;
    const Index extent = own < plan.rank() ? plan.shape()[own] : 1;
    if ((extent > 1 && plan.memory.stride[own] != stride) ||
        (axis >= rank && extent != depth[axis - rank]))
      return false;
    stride *= extent;
  }
  return true;
}

/// The columns of an operand that is a dense matrix with a row for each term of the sum; or 0.
inline Index columns_across_depth(MemoryPlan& plan, const int* axes, int rank,
                                  std::span<const Index> depth) {
  const AxisSet varies = ProductOperand{&plan, axes}.varies();
  if (depth.size() != 1 || std::popcount(varies) != 2 || !contains(varies, rank)) return 0;
  const Index columns = plan.size() / depth[0], size = plan.element().size;
  for (const int axis : Below(plan.rank())) {
    const Index stride = axes[axis] == rank ? columns * size : size;
    if (plan.shape()[axis] > 1 && plan.memory.stride[axis] != stride) return 0;
  }
  return columns;
}

/// The plan of a product `of` with the operand `node`, if the kernels can apply its scales; or
/// null. They can if a block's length is a power of two, and it is either a run of memory that
/// fills a batch, or a part of a column whose elements are summed.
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
    // A block lies along the last axis, or else along the one before.
    constexpr int last = rank_of<decltype(scales)> - 1;
    const int axis = scales.shape[last] == 1 ? last : std::max(last - 1, 0);
    auto blocks = weights.shape;
    const auto block = static_cast<std::uint64_t>(std::exchange(blocks[axis], 1));
    const Index uses = std::llround(of.uses_of(node));
    if (weights.shape != formula.shape || scales.shape != blocks || !weights.is_dense() ||
        !scales.is_dense() || !std::has_single_bit(block) ||
        (axis == last && block < kernels.lanes) || uses > tuning::few_rows) {
      return nullptr;
    }
    // The kernels find a scale from the address of its weight, so no weight may ever be copied.
    // Of plain memory every box is lent, which is not so of a reshape.
    const Plan& laid_out = Quantised<N>::plan(node, scratch);
    if (laid_out.size() == 0 || !laid_out.lends(laid_out.whole()).granted) return nullptr;
    auto& raw =
        scratch.make<MemoryPlan>(laid_out.shape(), laid_out.read(laid_out.whole(), scratch));
    raw.is_pinned = true;
    const Index columns = columns_across_depth(raw, axes, of.rank, of.depth);
    const bool by_dots = columns == 0 && of.depth.back() % kernels.lanes == 0 &&
                         suits_dots(uses, INT64_MAX, product(of.depth), tuning::few_rows) &&
                         lies_along_depth(raw, axes, of.rank, of.depth);
    const bool by_rows = columns > 0 && (axis == last ? columns % static_cast<Index>(block) == 0
                                                      : columns == blocks[last]);
    if (raw.memory.data != bytes_at(weights.data) || !(by_rows || (by_dots && axis == last)))
      return nullptr;
    auto& scaled = scratch.make<ProductKernels>(kernels);
    if (by_rows) scaled.dots = nullptr;
    const int shift = std::countr_zero(block);
    scaled.scales = &scratch.make<BlockScales>(BlockScales{bytes_at(weights.data), scales.data,
                                                           axis == last ? 0 : shift,
                                                           axis == last ? shift : 0, columns});
    Stage& stage = product_plan(of.shape, of.depth, {&other.plan(scratch), other_axes},
                                {&raw, axes}, addend, scaled, factor, of.identity, scratch);
    static_cast<ProductPlan&>(stage.body)
        .also_read(scratch.make<TablePlan>(static_cast<MemoryPlan&>(scales.plan(scratch))));
    return &stage;
  }
  return nullptr;
}

}  // namespace weft::inline WEFT_TARGET::detail
