#pragma once

#include <expr/nodes/reduce.hpp>
#include <expr/plans/scan.hpp>
#include <expr/plans/scan_kernel.hpp>

namespace weft::inline WEFT_TARGET::detail {

WEFT_ENGINE Plan& scan_plan(std::span<const Index> shape, const ErasedElement& element,
                            const ScanKernels& kernels, int cost, std::span<const Index> source,
                            std::span<Plan*> inputs, const ScanOrder& order,
                            const Identity& identity, Scratch& scratch) {
  for (Plan*& input : inputs) input = &broadcast_plan(*input, source, scratch);
  auto& plan = scratch.make<ScanPlan>(shape, element, kernels, cost, inputs, order);
  return scratch.make<Stage>(plan, identity, order.axis);
}

/// Scans with the kernels. The first operand gets the results, and the others are inputs of `Ts`.
template <bool Shifted, class... Ts, class Op, int R>
[[gnu::noinline]] void scan_operands(Callable<Op> op, ScanOrder order, Index source_length,
                                     const LoopOperand<R>* operands) {
  using Steps = SingleStepper<Op, Ts...>;
  typename Steps::Result initial{};
  if constexpr (Shifted) {
    initial = Steps{op}.empty_result();
    order.initial = &initial;
  }
  constexpr int count = 1 + sizeof...(Ts);
  const ScanKernels kernels = scan_kernels<Ts...>(*op);
  Scratch scratch;
  if constexpr (R == 1 && !Shifted) {
    // A contiguous line is as the kernel takes it.
    Stream streams[count];
    bool is_plain = !order.reverse;
    for_each_axis<count>([&](int i) WEFT_INLINE_LAMBDA {
      streams[i] = {operands[i].data, 0, 0, operands[i].step(0)};
      is_plain = is_plain && streams[i].column == operands[i].element->size;
    });
    if (is_plain) {
      std::byte* const carry = scratch.take(kernels.along.carry_bytes(source_length));
      return kernels.along.scan(&*op, streams, {1, 0, source_length, 0, 1, carry, 1, false});
    }
  }
  Strided memories[count];
  for (const int i : Below(count)) operands[i].get(memories[i]);
  scan_directly(operands[0].shape, source_length, kernels, order, memories, scratch);
}

/// The running results of `Op` along one axis of its broadcast inputs. If `Shifted`, the first is
/// the result for no elements.
template <bool Shifted, class Op, class... Args>
struct Scan {
  using Steps = SingleStepper<Op, ValueOf<Args>...>;
  using value_type = typename Steps::Result;
  static constexpr int rank = largest(Args::rank...);
  static constexpr bool in_line = rank == 1;
  static_assert(Element<value_type>, "weft: a reducer's finish must return a number");

  Shape<rank> shape, source;
  ScanOrder order;
  Op op;
  Children<Args...> children;
  Identity identity;

  WEFT_INLINE Scan(const Shape<rank>& extents, const Shape<rank>& scanned, const ScanOrder& how,
                   Op reducer, Children<Args...>&& inputs, Identity original = {})
      : shape(copy_of(extents)),
        source(copy_of(scanned)),
        order{how.axis, how.reverse},
        op(std::move(reducer)),
        children(std::move(inputs)),
        identity(original) {}
  WEFT_INLINE_VALUE(Scan);

  template <class... Others>
  Scan<Shifted, Op, Others...> with(Others... others) const {
    return {shape, source, order, op, {std::move(others)...}, identity};
  }

  Plan& plan(Scratch& scratch) const {
    ScanOrder own = order;
    if constexpr (Shifted) {
      own.initial = &scratch.make<value_type>(Steps{Callable<Op>(op)}.empty_result());
    }
    const auto inputs = child_plans(*this, scratch);
    return scan_plan(shape, erased<value_type>, scan_kernels<ValueOf<Args>...>(op), 2 * cost_of<Op>,
                     source, inputs, own, identity, scratch);
  }

  /// Lines that go side by side have a carry each, which must fit the scratch on the stack.
  WEFT_INLINE bool suits_direct() const {
    return rank == 1 || product(shape) <= tuning::direct_scan_lines * shape[order.axis];
  }

  WEFT_INLINE void write(const Memory<value_type, rank>& out, Frame& frame) const {
    children.apply([&](const Args&... nodes) WEFT_INLINE_LAMBDA {
      if constexpr (rank == 1 && sizeof...(Args) == 1 && (... && CheapFormula<Args>)) {
        scan_formula(out, nodes..., frame);
      } else {
        scan_elements(out, IntsBelow<sizeof...(Args)>(), lend(nodes, frame)...);
      }
    });
  }

 private:
  WEFT_INLINE int axis() const { return rank == 1 ? 0 : order.axis; }

  WEFT_INLINE bool goes_singly() const {
    return usually(shape[axis()] <= tuning::one_lane_scan &&
                   product(shape) <= tuning::one_lane_scans) ||
           product(shape) == 0;
  }

  WEFT_INLINE void scan_by_kernel(const Memory<value_type, rank>& out,
                                  const auto&... inputs) const {
    LoopOperand<rank> operands[1 + sizeof...(Args)];
    LoopOperand<rank>* next = operands;
    next->set(for_call(out));
    (..., (++next)->set(for_call(inputs)));
    scan_operands<Shifted, ValueOf<Args>...>(Callable<Op>(op), {order.axis, order.reverse},
                                             source[axis()], operands);
  }

  /// A short scan computes each element as it comes to it, while it waits for the step before.
  WEFT_INLINE void scan_formula(const Memory<value_type, 1>& out, const auto& node,
                                Frame& frame) const {
    auto formula = node.formula(frame);
    using Formula = decltype(formula);
    LoopOperand<1> lines[1 + Formula::inputs];
    ArrayCollector<1> collect{{lines + 1, frame}};
    node.for_each_input(collect);
    if (!goes_singly()) {
      const auto room = room_for<ValueOf<Args>...>(source, frame.scratch());
      lines[0].set(room);
      map_by_kernel<ValueOf<Args>...>(formula,
                                      OperandCopies<1, 1 + Formula::inputs>(lines).operands);
      return scan_by_kernel(out, room);
    }
    const auto scan = [&](const InlineLines<Formula::inputs>& in) WEFT_INLINE_LAMBDA {
      scan_line(out.data, out.strides[0], 0, [&](Index i, const auto& take) WEFT_INLINE_LAMBDA {
        return take(values_of<16 / Formula::width>(formula, in.from(i), OneElement()).items[0][0]);
      });
    };
    constexpr IntsBelow<Formula::inputs> inputs;
    // Unless an input is broadcast, the strides stay constants.
    if (InlineLines<Formula::inputs> in(lines, source[0], inputs); usually(in.exist))
      return scan(in);
    for_each_axis<Formula::inputs>(
        [&](int i) WEFT_INLINE_LAMBDA { lines[1 + i].stride[0] = lines[1 + i].step(0); });
    scan({lines, source[0], inputs});
  }

  template <int... I>
  WEFT_INLINE void scan_elements(const Memory<value_type, rank>& out, Ints<I...> /*each*/,
                                 const auto&... inputs) const {
    if (!goes_singly()) return scan_by_kernel(out, inputs...);
    const std::array strides{out.strides, stretched_strides<rank>(inputs)...};
    const int axis = this->axis();
    Shape<rank> lines = copy_of(shape);
    lines[axis] = 1;
    for_each_offset(lines, strides, [&](const auto& at) WEFT_INLINE_LAMBDA {
      scan_line(out.data + at[0], out.strides[axis], axis,
                [&](Index i, const auto& take) WEFT_INLINE_LAMBDA {
                  return take(inputs.data[at[1 + I] + i * strides[1 + I][axis]]...);
                });
    });
  }

  /// `pass(i, take)` gives `take` the elements at index `i` of the line.
  WEFT_INLINE void scan_line(value_type* out, Index stride, int axis, const auto& pass) const {
    const Steps steps{Callable<Op>(op)};
    // The index of position `p` in a line of `length`.
    const auto index_of = [&](Index p, Index length)
                              WEFT_INLINE_LAMBDA { return order.reverse ? length - 1 - p : p; };
    if constexpr (Shifted) out[index_of(0, shape[axis]) * stride] = steps.empty_result();
    typename Steps::State state{};
    for (Index p = 0; p < shape[axis] - Shifted; ++p) {
      const Index i = index_of(p, source[axis]);
      state = pass(i, [&](auto... xs) WEFT_INLINE_LAMBDA {
        // A step takes it that indices rise, and would keep the later of a tie.
        if constexpr (Positional<Op>) {
          if (p > 0 && order.reverse)
            return steps.merge(state, steps.start(steps.indices(i), Steps::in_every_lane(xs)...));
        }
        if (!usually(p > 0)) return steps.start(steps.indices(i), Steps::in_every_lane(xs)...);
        return steps.step(std::move(state), steps.indices(i), Steps::in_every_lane(xs)...);
      });
      out[index_of(p + Shifted, shape[axis]) * stride] =
          Steps::first_lane(steps.finish(state, p + 1));
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
