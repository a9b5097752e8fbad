#pragma once

#include <expr/direct/packed.hpp>
#include <expr/kernels/map.hpp>
#include <expr/plans/assign.hpp>
#include <expr/plans/map.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Runs a kernel into scratch, and copies the result to the first stream; false if it is too large.
WEFT_ENGINE bool map_by_way_of_scratch(const Kernel& kernel, Stream* streams, const Loops& loops,
                                       const ErasedElement& element, Index room, Scratch& scratch) {
  const Index row = loops.columns * element.size;
  if (loops.rows * row > room) return false;
  const Stream out =
      std::exchange(streams[0], {scratch.take(loops.rows * row), 0, row, element.size});
  kernel.run(kernel.context, streams, loops);
  copy_stream(out, streams[0], loops, element);
  return true;
}

/// Runs a kernel, or without one copies, if two loops cover the job; false if they do not. An
/// operand that is strided or endangered goes through scratch whole, so the job must then be small.
template <int R, int Count>
WEFT_INLINE bool map_in_two_loops(const Kernel* kernel, const LoopOperand<R>* operands,
                                  Scratch& scratch) {
  const LoopOperand<R>& out = operands[0];
  Stream streams[Count];
  TwoLoops<R, Count> two(operands, streams);
  if (!two.join_all(out.shape)) return false;
  if (two.loops.rows > 1 && magnitude(streams[0].row) < magnitude(streams[0].column))
    two.exchange();

  const bool takes_batches = kernel != nullptr && kernel->lanes > 1;
  const AddressRange written = out.region().range();
  bool indirect = takes_batches && streams[0].column != out.element->size;
  Index room = tuning::direct_bytes;
  bool fits = true;
  for_each_axis<Count - 1>([&](int input) WEFT_INLINE_LAMBDA {
    const LoopOperand<R>& in = operands[1 + input];
    if (!(takes_batches && two.is_strided(1 + input)) && !in.is_endangered_by(out, written)) return;
    indirect = indirect || in.is_table;
    fits = fits && (in.is_table || pack(streams[1 + input], two.loops, *in.element, room, scratch));
  });
  if (!fits) return false;
  if (kernel == nullptr)
    return copy_stream(streams[0], streams[Count - 1], two.loops, *out.element), true;
  if (indirect)
    return map_by_way_of_scratch(*kernel, streams, two.loops, *out.element, room, scratch);
  if (!suits_map(*kernel, streams, two.loops)) return false;
  kernel->run(kernel->context, streams, two.loops);
  return true;
}

/// The same on packed operands, which make one line.
template <int R, int Count>
[[gnu::noinline]] bool map_packed(const Kernel* kernel, const LoopOperand<R>* operands,
                                  Scratch& scratch) {
  const LoopOperand<R>& out = operands[0];
  if (kernel == nullptr && product(out.shape) <= tuning::direct_bytes / out.element->size &&
      (operands[1].is_fresh || !operands[1].region().range().meets(out.region().range())))
    return copy_in_slices(out, operands[1]), true;
  if (product(out.shape) > tuning::elements_per_call) return false;
  return run_packed<R, Count>(operands, out.shape, 0, scratch, [&](const LoopOperand<R>* packed) {
    Stream streams[Count];
    TwoLoops<R, Count> two(packed, streams);
    two.join_all(out.shape);
    kernel != nullptr ? kernel->run(kernel->context, streams, two.loops)
                      : copy_stream(streams[0], streams[Count - 1], two.loops, *out.element);
    return true;
  });
}

WEFT_ENGINE void map_by_plans(const Kernel* kernel, int cost, std::span<Plan*> plans,
                              Scratch& scratch) {
  Plan& out = *plans[0];
  assign_plans(out,
               kernel == nullptr
                   ? *plans[1]
                   : map_plan(out.shape(), out.element(), *kernel, cost, plans.subspan(1), scratch),
               scratch);
}

/// Writes the first operand from the others through a kernel, or without one copies the second. It
/// takes any size, layout and overlap: a large job that two loops cannot do goes to plans.
template <int R, int Count>
[[gnu::noinline]] void map_operands(const Kernel* kernel, int cost, LoopOperand<R>* operands) {
  const Index size = product(operands[0].shape);
  if (size == 0) return;
  Scratch scratch;
  if (is_serial(size, cost + Count)) {
    if (map_in_two_loops<R, Count>(kernel, operands, scratch)) return;
    if constexpr (R > 1) {
      if (map_packed<R, Count>(kernel, operands, scratch)) return;
    }
  }
  map_by_plans(kernel, cost, operand_plans<R>({operands, Count}, scratch), scratch);
}

/// The same through the kernel of a formula. A copy or a fill needs none.
template <class T, int R, class Formula>
WEFT_INLINE void map_by_kernel(Formula formula, LoopOperand<R>* operands) {
  if constexpr (std::same_as<Formula, Load<T>> || std::same_as<Formula, Load<T, true>>) {
    map_operands<R, 2>(nullptr, 0, operands);
  } else if constexpr (std::same_as<Formula, Constant<T>>) {
    LoopOperand<R> both[2]{operands[0]};
    both[1].set(&formula.value, erased<T>, Shape<0>(), Shape<0>(), 0, true);
    map_operands<R, 2>(nullptr, 0, both);
  } else {
    const Kernel kernel = map_kernel<T>(formula);
    map_operands<R, 1 + Formula::inputs>(&kernel, Formula::cost, operands);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail
